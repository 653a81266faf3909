/** The faults of its targets that a claim remembers. */
import type { Claim } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import { sameJson } from '../../model/json.js';
import { indexBy, sortBy } from '../../model/lists.js';
import type { Memory, TargetFault } from '../../model/state.js';
import { timestamp } from '../../model/time.js';
import { type Faults, knownFaults, maxOtherFaults, recentMs, unreadySince, unreadyState } from './faults.js';
import type { Target } from './selected.js';

/** To be starting is no fault. */
function currentFaults(target: Target, faults: Faults, now: number): TargetFault[] {
  const { node, object, health, cause } = target;
  const unready = (each: Node | Pod): TargetFault => ({
    uid: each.uid,
    state: unreadyState(each),
    stamp: each.readyChangedAt,
    since: timestamp(unreadySince(each, faults, now)),
  });
  const down = ({ uid }: Node): TargetFault => {
    const known = faults.get(uid);
    return known?.state === 'Down' && !known.endedAt ? known : { uid, state: 'Down', since: timestamp(now) };
  };
  if (!node || health === 'starting' || health === 'gone') return [];
  return [
    ...(node.ready ? [] : [unready(node)]),
    ...(node.ready && health === 'failed' && cause ? [down(node)] : []),
    ...(object?.kind === 'Pod' && !object.containersReady ? [unready(object)] : []),
  ];
}

/** For the memory. What has expired is dropped with the next real change, so that a converged cluster sees no write. */
export function faultsOf(claim: Claim, targets: Target[], holders: Target[], now: number): Memory['faults'] {
  const [stored, faults, isHolder] = [claim.state.memory.faults, knownFaults(claim), new Set(holders)];
  const uidsOf = (some: Target[]): Set<string | undefined> => new Set(some.flatMap(({ id, node }) => [id, node?.uid]));
  const [selected, held] = [uidsOf(targets), uidsOf(holders)];
  const lasting = targets.filter(
    (target) => isHolder.has(target) || target.object?.kind !== 'Pod' || !target.object.deleting,
  );
  const current = lasting.flatMap((target) => currentFaults(target, faults, now));
  const unexpired = stored.filter(({ endedAt }) => !endedAt || Date.parse(endedAt) + recentMs > now);
  const counted = unexpired.filter(({ uid, endedAt }) => selected.has(uid) || !endedAt);
  const ended = counted.flatMap((fault) =>
    selected.has(fault.uid) ? { ...fault, endedAt: fault.endedAt ?? timestamp(now) } : [],
  );
  const all = sortBy([...indexBy([...ended, ...current], ({ uid }) => uid).values()], ({ uid, endedAt }) => [
    !held.has(uid),
    endedAt !== undefined,
    uid,
  ]);
  const next = sortBy(all.slice(0, held.size + maxOtherFaults), ({ uid }) => [uid]);
  return sameJson(next, counted) ? stored : next;
}
