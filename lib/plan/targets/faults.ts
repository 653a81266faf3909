/** When each fault of a target began and ended, as we saw it. No wait of seconds may go by a node's own clock. */
import type { Claim } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import { indexBy } from '../../model/lists.js';
import type { TargetFault } from '../../model/state.js';

/** By the uid of a node or pod. */
export type Faults = ReadonlyMap<string, TargetFault>;

/** How long a fault counts against a target. */
export const recentMs = 15 * 60_000;

/** How many are remembered beside the holders'. One that is left out seems to have just begun. */
export const maxOtherFaults = 200;

/** One that has ended makes room for another. */
export function isFull(faults: Faults): boolean {
  return [...faults.values()].filter(({ endedAt }) => !endedAt).length >= maxOtherFaults;
}

export function knownFaults({ state }: Claim): Faults {
  return indexBy(state.memory.faults, ({ uid }) => uid);
}

export function unreadyState(object: Node | Pod): TargetFault['state'] {
  if (object.kind === 'Pod') return 'ContainersNotReady';
  return object.unknown ? 'Unknown' : 'NotReady';
}

/** Of a node that is not Ready, or a pod whose containers are not. */
export function unreadySince(object: Node | Pod, faults: Faults, now: number): number {
  const [state, known] = [unreadyState(object), faults.get(object.uid)];
  const isSameSpell = known?.state === state && known.stamp === object.readyChangedAt && !known.endedAt;
  if (isSameSpell) return Math.min(Date.parse(known.since), now);
  // The control plane writes that state, by its own clock.
  return state === 'Unknown' ? Math.min(object.readyChangedAt, now) : now;
}

/** When the latest fault of the target or its node ended. One that is not on record as ended has lasted until now. */
export function lastFaultAt(objects: (Node | Pod | undefined)[], faults: Faults, now: number): number | undefined {
  const known = objects.flatMap((object) => (object && faults.get(object.uid)) ?? []);
  return known.length > 0 ? Math.max(...known.map(({ endedAt }) => (endedAt ? Date.parse(endedAt) : now))) : undefined;
}
