/** The reads that a plan asks for. Each can cost a list of the whole cluster, so none comes before a failover. */
import pLimit from 'p-limit';
import { within } from '../../model/clock.js';
import type { Node } from '../../model/cluster.js';
import type { Address } from '../../model/ec2.js';
import { attempt, Fault, type Read } from '../../model/faults.js';
import { type KubeObject, resources } from '../../model/kube.js';
import { indexBy } from '../../model/lists.js';
import type { AttachedAddress, IpUsers, Lookups, ReleaseCheck } from '../../model/lookups.js';
import { pauseOf } from '../../model/pause.js';
import type { ListQuery } from '../../model/ports.js';
import { everyScope } from '../../model/scopes.js';
import type { Snapshot } from '../../model/snapshot.js';
import { namedAddresses, native } from '../../sources/index.js';
import { namespacesOf } from './claims.js';
import { claimCrdRef, isBeingDeleted } from './deletion.js';
import type { Environment } from './environment.js';
import { readAllNodes } from './nodes.js';
import { viewOfPod } from './views.js';

const listsAtOnce = 8;

async function everywhere<Item>(
  { settings }: Environment,
  list: (query: ListQuery) => Promise<Item[]>,
): Promise<Item[]> {
  return (await Promise.all(namespacesOf(everyScope, settings).map((namespace) => list({ namespace })))).flat();
}

async function checkReleases(due: Address[], environment: Environment): Promise<ReleaseCheck[]> {
  const { cluster, ec2, clock } = environment.ports;
  const names = new Set(due.flatMap(({ allocationId, publicIp }) => [allocationId, publicIp]));
  const isCrdDeleting = await isBeingDeleted(claimCrdRef, cluster);
  const isKept = (claim: KubeObject): boolean =>
    pauseOf(claim, clock.now()) !== undefined || (native.claims.deletionProtection(claim) ?? isCrdDeleting);
  const [current, named] = await Promise.all([
    ec2.addresses(),
    everywhere(environment, (query) =>
      cluster.listAs(resources.claim, query, (object) => {
        const isGoing = object.metadata.deletionTimestamp && !isKept(object);
        return isGoing ? [] : namedAddresses(object).filter((name) => names.has(name));
      }),
    ),
  ]);
  const [byId, inUse] = [indexBy(current, ({ allocationId }) => allocationId), new Set(named.flat())];
  return due.map(({ allocationId, publicIp, tags }) => ({
    isNamed: inUse.has(allocationId) || inUse.has(publicIp),
    expectedTags: tags,
    tags: byId.get(allocationId)?.tags,
  }));
}

async function podsWithIp(address: AttachedAddress, node: Node, environment: Environment): Promise<IpUsers['pods']> {
  const { ports, sources } = environment;
  const onNode = await everywhere(environment, (query) =>
    ports.cluster.listAs(resources.pod, { ...query, nodeName: node.name }, (object) => viewOfPod(object, sources)),
  );
  const pods = onNode.filter(({ ip, finished }) => ip === address.association.privateIp && !finished);
  return Promise.all(
    pods.map(async ({ namespace, uid }) => {
      const records = await ports.cluster.listAs(resources.claim, { namespace }, (object) =>
        native.claims.state(object).addresses.filter(({ allocationId }) => allocationId === address.allocationId),
      );
      return { namespace, uid, isRecordedHolder: records.flat().some(({ holder }) => holder?.uid === uid) };
    }),
  );
}

async function findIpUsers(asked: AttachedAddress[], snapshot: Snapshot, environment: Environment): Promise<IpUsers[]> {
  const byInstance = ({ nodes }: Pick<Snapshot, 'nodes'>): Map<string | undefined, Node> =>
    indexBy([...nodes.values()], ({ instanceId }) => instanceId);
  const known = byInstance(snapshot);
  const areAllKnown = asked.every(({ association }) => known.has(association.instanceId));
  const [nodes, interfaces] = await Promise.all([
    areAllKnown ? known : readAllNodes(environment).then(byInstance),
    environment.ports.ec2.interfaces({ ids: [...new Set(asked.map((each) => each.association.networkInterfaceId))] }),
  ]);
  const primaryIps = new Map(interfaces.map(({ id, primaryIp }) => [id, primaryIp]));
  return pLimit(listsAtOnce).map(asked, async (address) => {
    const { instanceId, networkInterfaceId, privateIp } = address.association;
    const node = nodes.get(instanceId);
    if (!node || (primaryIps.get(networkInterfaceId) ?? privateIp) === privateIp) return { isPodIp: false, pods: [] };
    return { isPodIp: true, pods: await podsWithIp(address, node, environment) };
  });
}

async function withAnswers<Asked extends Address, Answer>(
  earlier: ReadonlyMap<string, Read<Answer>> | undefined,
  asked: Asked[],
  ask: (asked: Asked[]) => Promise<Answer[]>,
): Promise<ReadonlyMap<string, Read<Answer>> | undefined> {
  if (asked.length === 0) return earlier;
  const read = await attempt(ask(asked));
  const answers = asked.map(({ allocationId }, index): [string, Read<Answer>] => [
    allocationId,
    read.known ? { known: true, value: read.value[index] as Answer } : read,
  ]);
  return new Map([...(earlier ?? []), ...answers]);
}

export function hasLookups({ releaseChecks, ipUsers }: Lookups): boolean {
  return releaseChecks.length + ipUsers.length > 0;
}

/** One that is past the deadline counts as failed. */
export async function lookUp(
  lookups: Lookups,
  snapshot: Snapshot,
  environment: Environment,
  deadlineMs?: number,
): Promise<Snapshot> {
  const byDeadline = async <Answer>(asking: Promise<Answer>): Promise<Answer> => {
    const answer = await (deadlineMs ? within(deadlineMs, asking, environment.ports.clock) : asking);
    return answer ?? Promise.reject(new Fault('transient', `The look-up took more than ${deadlineMs} ms`));
  };
  const [releaseChecks, ipUsers] = await Promise.all([
    withAnswers(snapshot.releaseChecks, lookups.releaseChecks, (due) => byDeadline(checkReleases(due, environment))),
    withAnswers(snapshot.ipUsers, lookups.ipUsers, (asked) => byDeadline(findIpUsers(asked, snapshot, environment))),
  ]);
  return { ...snapshot, releaseChecks, ipUsers };
}
