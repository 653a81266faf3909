import type { Claim } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import { keys } from '../../model/keys.js';
import { groupBy } from '../../model/lists.js';
import { isPrivileged } from '../../model/rights.js';
import { everyScope, scopeOf } from '../../model/scopes.js';
import { matcher } from '../../model/selector.js';
import { type Context, isOwnScope } from '../context.js';
import type { Known, KnownAddress } from '../journal/journal.js';
import {
  addressesIn,
  type ClaimedAddress,
  mayBelongToUnreadClaim,
  type OwnedAddresses,
} from '../ownership/ownership.js';
import type { Placement } from '../placement/placement.js';
import { instanceHealth, instanceOf, readyLabelsOf, type Target } from '../targets/targets.js';
import type { DesiredMarks } from './desired.js';
import { only } from './keys.js';
import { addressFinder } from './node-address.js';

/** Whether an address's holder keeps its marks on this claim's account, even if the claim cannot act on it. */
function protectsMarks({ view }: OwnedAddresses, { address, record, disposition }: ClaimedAddress): boolean {
  if (disposition.type === 'wait' || view.claim.deleting) return disposition.type === 'wait';
  // A claim that could not be read or stored may have just been handed an address that it has no record of yet.
  if (disposition.type === 'keep' && view.spec) return true;
  if (!record || view.frozen) return record !== undefined;
  const holder = view.findHolder(address.association, record);
  const marked = holder?.object?.annotations[keys.allocationId] ?? record.allocationId;
  return holder !== undefined && marked === record.allocationId;
}

/**
 * Addresses that nodes are marked with, and that no claim in view has. Short of every scope that proves nothing: a claim
 * whose namespace has lost its privilege may still have an address on a node.
 */
export function unexplainedOnNodes(owners: OwnedAddresses[], { snapshot, addresses }: Known): KnownAddress[] {
  if (snapshot.claimsComplete || snapshot.scope === everyScope) return [];
  const explained = new Set(addressesIn(owners.flatMap((owned) => owned.addresses)));
  return [...snapshot.nodes.values()].flatMap(({ annotations, instanceId }) => {
    const address = addresses.get(annotations[keys.allocationId] ?? '');
    return address?.association && address.association.instanceId === instanceId && !explained.has(address)
      ? address
      : [];
  });
}

/** Only a tenant's own claims mark its pods, whoever else an address has been retagged for. */
function mayBeMarkedUnseen(address: KnownAddress, context: Context): boolean {
  const areMarkersKnown = !isOwnScope(undefined, context) && context.snapshot.unreadNamespaces?.length === 0;
  return !areMarkersKnown && mayBelongToUnreadClaim(address, context);
}

/** EC2 frees such an address by itself, and no event tells when. */
function isOnEndedInstance({ association }: KnownAddress, context: Context): boolean {
  const nodes = association?.instanceId ? [...context.snapshot.nodes.values()] : [];
  return nodes.some(
    (node) => node.instanceId === association?.instanceId && instanceHealth(node, context).health === 'gone',
  );
}

/** Addresses that no claim can act on now, although one has them, or may. Their holders' marks stay as they are. */
export function addressesLeftAlone(owners: OwnedAddresses[], placements: Placement[], context: Known): KnownAddress[] {
  const actedOn = new Set(addressesIn(placements.flatMap(({ kept, outgoing }) => [...kept, ...outgoing])));
  const shielded = new Set(addressesIn(owners.flatMap((of) => of.addresses.filter((each) => protectsMarks(of, each)))));
  const unexplained = new Set(unexplainedOnNodes(owners, context));
  const inPlace = addressesIn(placements.flatMap(({ heldBack }) => heldBack?.inPlace ?? []));
  const paused = new Set(inPlace.filter((each) => !isOnEndedInstance(each, context)));
  return [...context.addresses.values()].filter(
    (each) =>
      paused.has(each) ||
      (!actedOn.has(each) && (shielded.has(each) || unexplained.has(each) || mayBeMarkedUnseen(each, context))),
  );
}

/** Such marks stay: the claim may just have moved the address here, which only its journal would show. */
export function mayBeMarkedByUnreadClaim(object: Node | Pod, leftAlone: KnownAddress[], context: Known): boolean {
  const [{ snapshot, settings, addresses }, id] = [context, object.annotations[keys.allocationId]];
  const scope = scopeOf(object.kind === 'Pod' ? object.namespace : undefined, settings);
  const isUnread = snapshot.unreadNamespaces?.some((namespace) => scopeOf(namespace, settings) === scope) ?? true;
  if (id === undefined || !isUnread) return false;
  const address = addresses.get(id);
  return !address || leftAlone.includes(address);
}

/** Anybody can write an invalid or forbidden claim, so its word is not enough: its holders show which labels it sets. */
function labelsSetBy({ view: { spec }, addresses }: OwnedAddresses, { snapshot }: Context): string[] {
  if (spec) return spec.marks.readyLabel ? [spec.marks.readyLabel] : [];
  return addresses.flatMap(({ address, record, disposition }) => {
    const node = record?.holder?.kind === 'Node' ? snapshot.nodes.get(record.holder.name) : undefined;
    const isThere = disposition.type === 'keep' && address.association?.instanceId === node?.instanceId;
    return node && isThere ? node.written.labels : [];
  });
}

/** A node's labels that may come from a claim that cannot say, just now, which nodes it selects. */
export function standbyLabelsLeftAlone(owners: OwnedAddresses[], context: Known): (node: Node) => string[] {
  const frozen = owners.flatMap((owned) => {
    const [labels, target] = [owned.view.frozen ? labelsSetBy(owned, context) : [], owned.view.claim.spec?.target];
    return labels.length > 0 ? { labels, matches: matcher(target?.kind === 'nodes' ? target.selector : {}) } : [];
  });
  const areClaimsKnown =
    context.snapshot.unreadNamespaces?.length === 0 && unexplainedOnNodes(owners, context).length === 0;
  if (!areClaimsKnown) return (node) => Object.keys(node.labels);
  return (node) => frozen.flatMap(({ labels, matches }) => (matches(node.labels) ? labels : []));
}

/** A tenant's pod has an address on its node's own IP only by a claim from when its namespace was privileged. */
function mayHoldOnHost({ namespace }: Pod, { association }: KnownAddress, { snapshot, settings }: Context): boolean {
  const putItThere = ({ state }: Claim): boolean =>
    [...state.addresses, ...state.memory.moves.map(({ to }) => to)].some(
      (each) => each?.privateIp === association?.privateIp,
    );
  return (
    isPrivileged(namespace, settings) ||
    snapshot.claims.some((claim) => claim.namespace === namespace && putItThere(claim))
  );
}

/** Finds the one of these addresses that a pod or node may hold: on its own IP, or elsewhere on its instance. */
export function leftAloneFinder(
  addresses: KnownAddress[],
  context: Context,
): (object: Node | Pod) => KnownAddress | undefined {
  const onOwnIp = addressFinder(addresses, context);
  const byInstance = groupBy(addresses, ({ association }) => association?.instanceId);
  const onInstanceOf = (node: Node | undefined): KnownAddress[] =>
    (node?.instanceId && byInstance.get(node.instanceId)) || [];
  const isMarkedOn = (object: Node | Pod, { allocationId }: KnownAddress): boolean =>
    object.annotations[keys.allocationId] === allocationId;

  function onAnotherDevice(node: Node): KnownAddress | undefined {
    const devices = instanceOf(node, context)?.interfaces ?? [];
    const isOnPrimaryIp = ({ association }: KnownAddress): boolean =>
      devices.some(({ primaryIp }) => primaryIp === association?.privateIp);
    // On any other IP of a device, it has gone to one of the node's pods.
    const isOnUnreadDevice = ({ association }: KnownAddress): boolean =>
      !devices.some(({ id }) => id === association?.networkInterfaceId);
    return onInstanceOf(node).find((each) => isOnPrimaryIp(each) || (isMarkedOn(node, each) && isOnUnreadDevice(each)));
  }

  function onHost(pod: Pod): KnownAddress | undefined {
    const node = context.snapshot.nodes.get(pod.nodeName ?? '');
    const address = node && !pod.finished ? onOwnIp(node) : undefined;
    return address && isMarkedOn(pod, address) && mayHoldOnHost(pod, address, context) ? address : undefined;
  }

  return (object) => onOwnIp(object) ?? (object.kind === 'Node' ? onAnotherDevice(object) : onHost(object));
}

/**
 * The marks of an object that has an address which is left alone, if a claim that can act has another place on it. That
 * claim decides its own ready label, unless the other claim sets that too, and the rest stay.
 */
export function besideLeftAlone(
  object: Node | Pod,
  desired: DesiredMarks,
  address: KnownAddress,
  owners: OwnedAddresses[],
  placements: Placement[],
): DesiredMarks | undefined {
  const isElsewhere = ({ id, place }: Target): boolean =>
    id === object.uid && place !== undefined && place.privateIp !== address.association?.privateIp;
  const active = object.kind === 'Node' ? placements.filter(({ view }) => view.targets.some(isElsewhere)) : [];
  if (active.length === 0 && desired.publicIp === undefined) return undefined;
  const decided = new Set<string | undefined>([keys.publicIp, ...active.flatMap(({ view }) => readyLabelsOf(view))]);
  for (const { view, addresses } of owners) {
    if (view.frozen && addressesIn(addresses).includes(address)) decided.delete(view.spec?.marks.readyLabel);
  }
  const labels = {
    ...only(object.labels, (key) => object.written.labels.includes(key) && !decided.has(key)),
    ...desired.labels,
  };
  const { publicIp, allocationId } = address;
  if (object.annotations[keys.allocationId] !== allocationId) return { ...desired, labels };
  const annotations = { [keys.publicIp]: publicIp, [keys.allocationId]: allocationId };
  return { labels: object.kind === 'Node' ? { ...labels, [keys.publicIp]: publicIp } : labels, annotations, publicIp };
}
