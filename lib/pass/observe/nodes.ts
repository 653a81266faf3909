import type { Claim } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import type { Address } from '../../model/ec2.js';
import type { Read } from '../../model/faults.js';
import { keys } from '../../model/keys.js';
import { resources } from '../../model/kube.js';
import { indexBy } from '../../model/lists.js';
import { pauseOf } from '../../model/pause.js';
import { mayUse, type Rights, rightsOf } from '../../model/rights.js';
import { privilegedScope, type Scope } from '../../model/scopes.js';
import { selectionOf, selectsByTags } from '../../model/selection.js';
import { formatSelector, hasLabel, type Selector } from '../../model/selector.js';
import type { Snapshot } from '../../model/snapshot.js';
import { tagKeys } from '../../model/tags.js';
import { type Environment, tagSchemesOf } from './environment.js';
import { viewOfNode } from './views.js';

/** Past these, one list of all nodes is quicker. */
const most = { selectors: 8, names: 100 } as const;

/** `isAll`: a node that is not among them does not exist. */
export interface NodeRead {
  nodes: Snapshot['nodes'];
  isAll: boolean;
}

const byName = (nodes: Node[]): Snapshot['nodes'] => indexBy(nodes, ({ name }) => name);

function list(selector: Selector | undefined, environment: Environment): Promise<Node[]> {
  return environment.ports.cluster.listAs(resources.node, { selector }, (object) => viewOfNode(object, environment));
}

export async function readAllNodes(environment: Environment): Promise<NodeRead> {
  return { nodes: byName(await list(undefined, environment)), isAll: true };
}

/** Those that are marked, or that a claim selects. */
export async function readClaimedNodes(scope: Scope, claims: Claim[], environment: Environment): Promise<NodeRead> {
  if (scope !== privilegedScope) return { nodes: new Map(), isAll: false };
  const selections = claims.flatMap((claim) => selectionOf(claim, environment.settings) ?? []);
  const selectors = indexBy(
    selections.flatMap(({ kind, selector }) => (kind === 'Node' ? selector : [])),
    formatSelector,
  );
  if (selectors.size > most.selectors || selectors.has('')) return readAllNodes(environment);
  const lists = [hasLabel(keys.marked), ...selectors.values()].map((selector) => list(selector, environment));
  return { nodes: byName((await Promise.all(lists)).flat()), isAll: false };
}

/** The same, and those of these names that exist. */
export async function withNodesNamed(read: NodeRead, names: string[], environment: Environment): Promise<NodeRead> {
  const missing = read.isAll ? [] : [...new Set(names)].filter((name) => !read.nodes.has(name));
  if (missing.length > most.names) return readAllNodes(environment);
  const objects = await Promise.all(
    missing.map((name) => environment.ports.cluster.get({ resource: resources.node, name })),
  );
  const found = objects.flatMap((object) => (object ? viewOfNode(object, environment) : []));
  return { ...read, nodes: byName([...read.nodes.values(), ...found]) };
}

/** Holders, and nodes that an address is kept for. One may only be out of the selection, which is not the same as gone. */
export async function namesOfHolders(claims: Claim[], reading: Promise<Read<Address[]>>): Promise<string[]> {
  const isPerNode = ({ spec }: Claim): boolean =>
    spec?.target.kind === 'nodes' && spec.addresses.kind === 'allocate' && 'perTarget' in spec.addresses.size;
  const owners = new Set<string | undefined>(claims.filter(isPerNode).map(({ key }) => key));
  const read = owners.size > 0 ? await reading : undefined;
  return [
    ...claims
      .flatMap(({ state }) => state.addresses)
      .flatMap(({ holder }) => (holder?.kind === 'Node' ? holder.name : [])),
    ...(read?.known ? read.value : []).flatMap(
      ({ tags }) => (owners.has(tags[tagKeys.claim]) && tags[tagKeys.target]) || [],
    ),
  ];
}

function asksFor({ key, spec, state }: Claim, { allocationId, publicIp, tags }: Address, rights: Rights): boolean {
  if (rights.owner === key || state.addresses.some((record) => record.allocationId === allocationId)) return true;
  if (spec?.addresses.kind === 'matchTags') return selectsByTags(spec.addresses.tags, tags, rights);
  return (
    spec?.addresses.kind === 'existing' &&
    spec.addresses.names.some((name) => name === allocationId || name === publicIp)
  );
}

/** All nodes, if a claim asks for an address that is on an instance of which only a list of all can say whose it is. */
export async function withNodesOfAddresses(
  { nodes, isAll }: NodeRead,
  claims: Claim[],
  addresses: Address[],
  environment: Environment,
): Promise<Snapshot['nodes']> {
  const instanceIds = new Set([...nodes.values()].map(({ instanceId }) => instanceId));
  // A pause keeps an address on a node's own IP, and on no pod's, which only the node can tell apart.
  const unpaused = claims.filter(({ object }) => !pauseOf(object, environment.ports.clock.now()));
  const records = unpaused.flatMap(({ state }) => state.addresses);
  const recorded = new Set(records.map((record) => `${record.allocationId} ${record.networkInterfaceId}`));
  const namespaces = [...new Set(claims.map(({ namespace }) => namespace))];
  const tagSchemes = tagSchemesOf(environment);
  const isUnexplained = (address: Address): boolean => {
    const { instanceId, networkInterfaceId } = address.association ?? {};
    if (!instanceId || instanceIds.has(instanceId) || recorded.has(`${address.allocationId} ${networkInterfaceId}`))
      return false;
    const rights = rightsOf(address.tags, tagSchemes);
    const isUsable = namespaces.some((namespace) => mayUse(rights, namespace, environment.settings));
    return isUsable && claims.some((claim) => asksFor(claim, address, rights));
  };
  if (isAll || !addresses.some(isUnexplained)) return nodes;
  // A node that has been read is kept as it was, since its instance may not have been described.
  return new Map([...(await readAllNodes(environment)).nodes, ...nodes]);
}
