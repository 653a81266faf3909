import type { Claim } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import type { Instance, NetworkInterface } from '../../model/ec2.js';
import { attempt, Fault, type Read } from '../../model/faults.js';
import { groupBy, indexBy } from '../../model/lists.js';
import type { Clock, Ec2, Ports } from '../../model/ports.js';
import { isPrivileged } from '../../model/rights.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Environment } from './environment.js';

/** A disrupted zone may never answer, and must not hold up a failover out of it. */
const deadlineMs = { base: 2_000, perItem: 10 } as const;

/** Nothing else can run while an answer is parsed, and each instance is over 10 kB of it. */
const instancesPerCall = 200;

export async function inTime<Value>(
  call: Promise<Value>,
  items: number,
  what: string,
  clock: Clock,
): Promise<Read<Value>> {
  const answered = new AbortController();
  const late = clock
    .sleep(deadlineMs.base + items * deadlineMs.perItem, answered.signal)
    .then((): Read<Value> => ({ known: false, fault: new Fault('transient', `EC2 did not describe ${what} in time`) }));
  try {
    return await Promise.race([attempt(call), late]);
  } finally {
    answered.abort();
  }
}

type InstanceReads = [string, Read<Instance | undefined>][];

/** A zone that has failed is not waited for again. */
async function readZone(zone: string, all: string[], ports: Ports): Promise<InstanceReads> {
  if (all.length === 0) return [];
  const [ids, rest] = [all.slice(0, instancesPerCall), all.slice(instancesPerCall)];
  const read = await inTime(
    ports.ec2.instances(ids),
    ids.length,
    `the instances in ${zone || 'an unknown zone'}`,
    ports.clock,
  );
  if (!read.known) return all.map((id) => [id, read]);
  const found = indexBy(read.value, ({ id }) => id);
  const reads: InstanceReads = ids.map((id) => [id, { known: true, value: found.get(id) }]);
  return reads.concat(await readZone(zone, rest, ports));
}

export type Whereabouts = Pick<Node, 'zone' | 'instanceId'>;

/** Zone by zone, since one instance in a disrupted zone fails the whole call. */
export async function readInstances(nodes: Whereabouts[], ports: Ports): Promise<Snapshot['instances']> {
  const reading = [...groupBy(nodes, ({ zone }) => zone)].map(([zone, inZone]) =>
    readZone(zone, [...new Set(inZone.flatMap(({ instanceId }) => instanceId ?? []))], ports),
  );
  return new Map((await Promise.all(reading)).flat());
}

type InterfaceRead = Read<NetworkInterface[]>;

async function readInterfaces(query: Parameters<Ec2['interfaces']>[0], { ec2, clock }: Ports): Promise<InterfaceRead> {
  const { length } = 'ids' in query ? query.ids : query.privateIps;
  return length > 0
    ? inTime(ec2.interfaces(query), length, 'the network interfaces', clock)
    : { known: true, value: [] };
}

export function readBranchInterfaces(pods: Pod[], ports: Ports): Promise<InterfaceRead> {
  const ids = pods.flatMap(({ branchInterfaceIds: ids }) => (ids === 'malformed' ? [] : ids));
  return readInterfaces({ ids }, ports);
}

/** The interfaces that claims name, and the claims whose interface is unknown. */
export async function readNamedInterfaces(
  claims: Claim[],
  { ports, settings }: Environment,
): Promise<{ found: NetworkInterface[]; unread: Map<string, Fault> }> {
  const targets = claims.flatMap(({ key, spec, namespace }) =>
    spec?.target.kind === 'interface' && isPrivileged(namespace, settings) ? [{ key, ...spec.target }] : [],
  );
  const privateIps = targets.flatMap(({ id, privateIp }) => (id || !privateIp ? [] : [privateIp]));
  const [byId, byIp] = await Promise.all([
    readInterfaces({ ids: targets.flatMap(({ id }) => id ?? []) }, ports),
    readInterfaces({ privateIps, vpcId: ports.vpcId }, ports),
  ]);
  const unread = targets.flatMap(({ key, id }) => {
    const read = id ? byId : byIp;
    return read.known ? [] : [[key, read.fault] as const];
  });
  return { found: [byId, byIp].flatMap((read) => (read.known ? read.value : [])), unread: new Map(unread) };
}
