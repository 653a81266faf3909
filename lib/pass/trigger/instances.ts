import type { Claim } from '../../model/claim.js';
import { type KubeObject, resources } from '../../model/kube.js';
import type { Notice } from '../../model/notice.js';
import { privilegedScope } from '../../model/scopes.js';
import { nodeView } from '../../model/views.js';
import { readClaims } from '../observe/claims.js';
import type { Environment } from '../observe/environment.js';
import type { NodeEvent } from './news.js';

function mayHoldAnAddress(instanceIds: string[], { state }: Claim): boolean {
  const places = [...state.addresses, ...state.memory.moves.map(({ to }) => to)];
  return places.some((place) => instanceIds.includes(place?.instanceId ?? ''));
}

/** A node that has joined since so recent a list holds no address yet. A small cluster is listed each time, which is cheap. */
const index = { maxAgeMs: 10_000, leastNodes: 200 } as const;

/** Nodes cannot be selected by instance, and events come for the whole account, so most are about none of them. */
async function nodesOn(instanceIds: string[], claims: Claim[], environment: Environment): Promise<KubeObject[]> {
  const [{ warm = {} }, { cluster, clock }] = [environment, environment.ports];
  const [at, { listed }] = [clock.now(), warm];
  const records = claims.flatMap(({ state }) => state.addresses).filter(({ holder }) => holder?.kind === 'Node');
  const holders = new Map(records.map(({ instanceId, holder }) => [instanceId, holder?.name]));
  const nameOf = (id: string): string | undefined => holders.get(id) ?? listed?.names.get(id);
  const wanted = listed && at - listed.at < index.maxAgeMs ? instanceIds.filter(nameOf) : instanceIds;

  // A name spares a failover the list of all nodes.
  const getting = wanted.map(async (id) => {
    const name = nameOf(id);
    const node = name ? await cluster.get({ resource: resources.node, name }) : undefined;
    // One that is not Ready may have been left behind by a kubelet that now has another name.
    return node && nodeView(node).instanceId === id && nodeView(node).ready ? node : undefined;
  });
  const named = await Promise.all(getting);
  if (named.every((node) => node !== undefined)) return named;

  const names = new Map<string | undefined, string>();
  const keep = (node: KubeObject): boolean => {
    const { instanceId, name } = nodeView(node);
    names.set(instanceId, name);
    return wanted.some((id) => id === instanceId);
  };
  const nodes = await cluster.list(resources.node, { keep });
  warm.listed = names.size >= index.leastNodes ? { at, names } : undefined;
  return nodes;
}

/** `undefined` if the cluster has nothing to do with any of the instances. */
export async function eventsOfInstances(
  instances: { instanceId: string; notice?: Notice }[],
  environment: Environment,
): Promise<NodeEvent[] | undefined> {
  if (instances.length === 0) return undefined;
  const notices = new Map(instances.map(({ instanceId, notice }) => [instanceId, notice]));
  const ids = [...notices.keys()];
  // The API server brings its cache of a kind up to date at most every 100 ms, so a consistent list here would make the
  // pass's own wait that long.
  const { claims, unread } = await readClaims(privilegedScope, environment, { mayBeStale: true });
  const events = (await nodesOn(ids, claims, environment)).map((node): NodeEvent => {
    const notice = notices.get(nodeView(node).instanceId ?? '');
    return { name: node.metadata.name, node, news: notice && { notice } };
  });
  // An instance can matter without a Node: that may be deleted already, or a claim may name one of its interfaces.
  const mayMatter = unread.length > 0 || claims.some((claim) => mayHoldAnAddress(ids, claim));
  return events.length > 0 || mayMatter ? events : undefined;
}
