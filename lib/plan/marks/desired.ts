import type { Node, Pod } from '../../model/cluster.js';
import { keys } from '../../model/keys.js';
import type { StringMap } from '../../model/kube.js';
import { groupBy, sortBy } from '../../model/lists.js';
import type { Context } from '../context.js';
import type { ActiveClaim, KnownAddress } from '../journal/journal.js';
import { type Assignment, hasBetterHolder, type PlacedAddress, type Placement } from '../placement/placement.js';
import {
  hasRunningInstance,
  hasWayOut,
  isFailing,
  isLabelledReady,
  isStartingNode,
  readyLabelsOf,
  type Target,
} from '../targets/targets.js';

/** What the claims want one pod or node to say. */
export interface DesiredMarks {
  labels: StringMap;
  annotations: StringMap;
  /** The address that it holds. */
  publicIp?: string;
  /** `leaveAsIs`: its address's claim cannot act. `addNothing`: its address may have left. */
  unsure?: 'leaveAsIs' | 'addNothing';
}

/** One address on one target. A node has one for each interface that a claim uses. */
export interface Holding {
  view: ActiveClaim;
  target: Target;
  address: KnownAddress;
  isReady: boolean;
}

/** By uid. */
export type Holdings = ReadonlyMap<string, Holding[]>;

/** The annotations, and the label `public-ip`, show the address of the lowest device. */
export function desiredMarks(object: Node | Pod, holdings: Holding[], standbyLabels: StringMap = {}): DesiredMarks {
  const [shown] = sortBy(holdings, ({ view: { spec } }) => [spec.deviceIndex ?? 0, spec.attachTo === 'Node']);
  if (!shown) return { labels: standbyLabels, annotations: {} };
  const { publicIp, allocationId } = shown.address;
  const ready = holdings.flatMap(({ view, isReady }) => (isReady ? readyLabelsOf(view) : []));
  const ofNode = { ...Object.fromEntries(ready.map((label) => [label, 'true'])), [keys.publicIp]: publicIp };
  const { allocationAnnotation = keys.allocationId } = shown.view.spec.marks;
  return {
    labels: object.kind === 'Node' ? { ...standbyLabels, ...ofNode } : {},
    annotations: { [keys.publicIp]: publicIp, [keys.allocationId]: allocationId, [allocationAnnotation]: allocationId },
    publicIp,
  };
}

/** By uid: the labels that say of a selected node that it holds nothing. */
export function standbyLabelsOf(placements: Placement[]): Map<string, StringMap> {
  const labels = new Map<string, StringMap>();
  for (const { view } of placements) {
    const { readyLabel, standbyValue } = view.spec.marks;
    if (!readyLabel || standbyValue === undefined || view.claim.deleting) continue;
    for (const { id } of view.targets) labels.set(id, { ...labels.get(id), [readyLabel]: standbyValue });
  }
  return labels;
}

/** Whether it is too early to say that traffic can flow through it. */
function isUnproven(target: Target, isStarting = isStartingNode(target)): boolean {
  return target.isSubnetPending || target.mayBeClosed || (isStarting && !target.hasStaleSign);
}

function hasReadyLabel(target: Target, placed: PlacedAddress, placement: Placement, context: Context): boolean {
  if (target.object?.kind !== 'Node' || !hasWayOut(target)) return false;
  // A node that may only have lost touch with the control plane is better than no gateway at all.
  if (isFailing(target) && (hasBetterHolder(target, placement) || !hasRunningInstance(target, context))) return false;
  // A network agent that restarts can look like one that is starting, while traffic goes on.
  return (
    isLabelledReady(target, placement.view) || !isUnproven(target, placed.holderStarting || isStartingNode(target))
  );
}

/** A pass that was killed after marking the target of a move had seen that move succeed, although it could not store so. */
function markedTaker({ allocationId, openMove }: KnownAddress, view: ActiveClaim): Target | undefined {
  const taker = openMove?.to && view.findHolder({ ...openMove.to, associationId: '' });
  return taker?.object?.annotations[keys.allocationId] === allocationId ? taker : undefined;
}

export function holdingsOf(placements: Placement[], context: Context): Holdings {
  const holdings = placements.flatMap((placement) =>
    placement.kept.flatMap((placed) => {
      const [{ view }, { address }] = [placement, placed];
      // While a move is open, the address may be on either.
      const targets = new Set([placed.holder, markedTaker(address, view)].filter((each) => each !== undefined));
      return [...targets].map((target) => ({
        view,
        target,
        address,
        isReady: hasReadyLabel(target, placed, placement, context),
      }));
    }),
  );
  return groupBy(holdings, ({ target }) => target.id);
}

export function holdingAfter({ placed, taker }: Assignment, view: ActiveClaim): Holding {
  // The next plan weighs a last resort against the other holders.
  const isReady = hasWayOut(taker) && !isUnproven(taker) && !taker.isLastResort;
  return { view, target: taker, address: placed.address, isReady };
}
