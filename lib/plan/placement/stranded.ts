/**
 * Addresses on a pod's IP that no claim looks after: theirs is invalid, forbidden or gone. Once the pod is gone the CNI
 * gives its IP to any other, so such an address is detached without a claim.
 */
import type { Pod } from '../../model/cluster.js';
import { placeKey } from '../../model/ec2.js';
import type { Fault } from '../../model/faults.js';
import { groupBy, indexBy } from '../../model/lists.js';
import type { AttachedAddress, IpUsers } from '../../model/lookups.js';
import { allPods } from '../../model/pods.js';
import { isPrivileged, mayUse } from '../../model/rights.js';
import { isWatched, scopeOf } from '../../model/scopes.js';
import { isOwnScope } from '../context.js';
import type { ClaimView, Known, KnownAddress } from '../journal/journal.js';
import { isRecordedHere, mayBelongToUnreadClaim, type OwnedAddresses } from '../ownership/ownership.js';
import { nodeIp } from '../targets/targets.js';
import type { Assignment } from './assign.js';
import type { PlacedAddress } from './holders.js';

type Placement = { kept: PlacedAddress[]; outgoing: PlacedAddress[]; assignments: Assignment[] };

type Attached = KnownAddress & AttachedAddress;

export type Stranded = { address: Attached; namespace: string } & (
  | { state: 'onItsPod'; pod: Pod }
  | { state: 'toLookUp' }
  | { state: 'unread'; fault: Fault }
  | { state: 'exposed'; reason: string }
);

/** What is known of why the address is where it is. */
interface Provenance {
  /** Where its pod would be. */
  namespace: string;
  /** A claim put it on a pod's IP. Otherwise it may have been adopted ahead of its claim, or be an interface target's. */
  wasPutOnPod: boolean;
  /** The only pod that may have it, where a claim that cannot choose another says so. */
  podUid?: string;
}

function provenanceOf(address: Attached, views: ClaimView[], { settings }: Known): Provenance | undefined {
  const { allocationId, association, rights } = address;
  const view = views.find((each) => mayUse(rights, each.claim.namespace, settings) && isRecordedHere(each, address));
  const namespace = rights.namespace ?? view?.claim.namespace;
  if (namespace === undefined) return undefined;
  const { holder, privateIp } = view?.records.get(allocationId) ?? {};
  if (holder && privateIp === association.privateIp) {
    const wasPutOnPod = holder.kind === 'Pod';
    if (wasPutOnPod || rights.namespace) return { namespace, wasPutOnPod, podUid: view?.spec ? undefined : holder.uid };
  }
  if (!rights.namespace) return undefined;
  // An ordinary namespace's claims can target nothing but pods.
  return { namespace, wasPutOnPod: !isPrivileged(namespace, settings) && (view ?? rights.owner) !== undefined };
}

function isItsPod(pod: Pick<Pod, 'namespace' | 'uid'>, { namespace, wasPutOnPod, podUid }: Provenance): boolean {
  return pod.namespace === namespace && (!wasPutOnPod || (podUid ?? pod.uid) === pod.uid);
}

function whyExposed({ isPodIp, pods }: IpUsers, provenance: Provenance): string | undefined {
  // An address that was retagged keeps serving the pod that its former claim gave it to.
  if (!isPodIp || pods.some((pod) => pod.isRecordedHolder || isItsPod(pod, provenance))) return undefined;
  if (provenance.wasPutOnPod) return 'its pod is gone, and no claim looks after it';
  return pods.length > 0 ? 'a pod of another namespace has its private IP' : undefined;
}

/** Those that a claim holds, moves or detaches, or may want where they are while it cannot be read. */
function lookedAfter(owners: OwnedAddresses[], placements: Placement[]): Set<KnownAddress> {
  const placed = placements.flatMap(({ kept, outgoing, assignments }) => [
    ...kept.filter(({ holder, misplaced }) => holder || misplaced),
    ...outgoing.filter(({ holder, misplaced, record }) => holder || (misplaced && record)),
    ...assignments.map((assignment) => assignment.placed),
  ]);
  const unknown = owners.flatMap(({ view: { frozen, spec }, addresses }) =>
    frozen && spec && spec.target.kind !== 'pods'
      ? addresses.filter(({ disposition }) => disposition.type !== 'blocked')
      : [],
  );
  return new Set([...placed, ...unknown].map(({ address }) => address));
}

function unattended(owners: OwnedAddresses[], placements: Placement[], context: Known): Attached[] {
  const { settings, snapshot } = context;
  const attended = lookedAfter(owners, placements);
  const candidates = [...context.addresses.values()].filter((address): address is Attached => {
    const { rights, association, openMove } = address;
    if (attended.has(address) || !association?.instanceId || openMove) return false;
    const isOurs = rights.cluster === settings.clusterName && isOwnScope(rights.namespace, context);
    return (
      isOurs && isWatched(scopeOf(rights.namespace, settings), settings) && !mayBelongToUnreadClaim(address, context)
    );
  });
  if (candidates.length === 0) return [];
  const asRead = indexBy(snapshot.addresses, ({ association }) => association && placeKey(association));
  const ofNodes = new Set([...snapshot.nodes.values()].map((node) => `${node.instanceId}/${nodeIp(node, context)}`));
  return candidates.filter(
    ({ allocationId, association }) =>
      asRead.get(placeKey(association))?.allocationId === allocationId &&
      !ofNodes.has(`${association.instanceId}/${association.privateIp}`),
  );
}

export function strandedAddresses(owners: OwnedAddresses[], placements: Placement[], context: Known): Stranded[] {
  const { pods, nodes, ipUsers } = context.snapshot;
  const addresses = unattended(owners, placements, context);
  if (addresses.length === 0) return [];
  const running = allPods(pods).filter(({ finished, hostNetwork }) => !finished && !hostNetwork);
  const podsAt = groupBy(running, ({ nodeName = '', ip }) => `${nodes.get(nodeName)?.instanceId}/${ip}`);
  return addresses.flatMap((address): Stranded[] => {
    const provenance = provenanceOf(address, context.claims, context);
    if (!provenance) return [];
    const [about, { instanceId, privateIp }] = [{ address, namespace: provenance.namespace }, address.association];
    const pod = podsAt.get(`${instanceId}/${privateIp}`)?.find((each) => isItsPod(each, provenance));
    if (pod) return [{ ...about, state: 'onItsPod', pod }];
    const users = ipUsers?.get(address.allocationId);
    if (!users) return [{ ...about, state: 'toLookUp' }];
    if (!users.known) return [{ ...about, state: 'unread', fault: users.fault }];
    const reason = whyExposed(users.value, provenance);
    return reason ? [{ ...about, state: 'exposed', reason }] : [];
  });
}
