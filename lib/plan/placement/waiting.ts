import type { Node, Pod } from '../../model/cluster.js';
import { placeKey } from '../../model/ec2.js';
import { isTransient } from '../../model/faults.js';
import type { Rejection } from '../../model/reasons.js';
import { lagMs } from '../../model/time.js';
import { type Context, earliest, pollMs } from '../context.js';
import { describeTarget, hasWayOut, instanceOf, isStartingNode, noticeOf, type Target } from '../targets/targets.js';
import type { Choice } from './choice.js';
import { blockedMove } from './dry-run.js';
import {
  keptForAnother,
  lastResort,
  occupied,
  occupiedNow,
  rejectAddress,
  rejectMismatch,
  rejectPair,
  rejectTarget,
  rejectUnfit,
  silent,
  unsupported,
} from './filters.js';
import { holderOutweighs, startingHolderYieldsAt } from './handovers.js';
import type { PlacedAddress } from './holders.js';
import { failBackAt } from './preferred.js';
import { nextBetterHolder } from './suspects.js';

/** What is left of a claim once its addresses have been assigned. */
export interface Unassigned extends Choice {
  /** The addresses that need a holder, and get none now. */
  unassigned: PlacedAddress[];
  /** Targets that could hold an address and hold none of this claim's, whether or not they get one now. */
  waiting: Target[];
}

/** Whether the claim has, or would allocate, an address for this target. */
export function couldServe(left: Unassigned, target: Target): boolean {
  const { view, kept, unassigned } = left;
  const source = view.spec.addresses;
  const allocates =
    source.kind === 'allocate' && ('perTarget' in source.size || (kept.length === 0 && source.size.count > 0));
  return allocates || unassigned.some((placed) => !rejectPair(placed, target, left));
}

/** A holder that is suspect, or has no way out, is weighed against a target only once that has a place. */
function mayServeOncePlaced(left: Unassigned, target: Target): boolean {
  const awaitsPlace = ({ holder }: PlacedAddress): boolean =>
    holder !== undefined && (holder.health === 'suspect' || !hasWayOut(holder));
  return left.unassigned.some(awaitsPlace) || couldServe(left, target);
}

/** The targets that it could serve, and that are unknown for a fault that may pass. */
export function unreadTakers(left: Unassigned): Target[] {
  const { view, waiting, unassigned } = left;
  const mayTake = (target: Target): boolean =>
    target.isLastResort
      ? unassigned.some((placed) => placed.holder !== target && !rejectPair(placed, target, left))
      : waiting.includes(target) && mayServeOncePlaced(left, target);
  return view.targets.filter((target) => target.unread && isTransient(target.unread) && mayTake(target));
}

/** Why this target gets none of these addresses. What is wrong with one that it may have by name is told first. */
export function whyUnserved(target: Target, offered: PlacedAddress[], left: Unassigned): Rejection | undefined {
  const forIt = offered.filter((placed) => !keptForAnother(placed, target, left));
  // That explains a refusal by EC2, which a failover meets if it has not waited to learn the target's border group.
  const mismatches = forIt.map((placed) => rejectMismatch(placed, target, left));
  const lasting = (mismatches.includes(undefined) ? undefined : mismatches[0]) ?? rejectTarget(target, left);
  if (lasting) return lasting;
  const rejections = (forIt.length > 0 ? forIt : offered.slice(0, 1)).map(
    (placed) => rejectPair(placed, target, left) ?? rejectAddress(placed, left),
  );
  return rejections.includes(undefined) ? undefined : rejections[0];
}

/** Why this target, which holds none of the claim's addresses, could not be relied on to take one over. */
export function whyNoStandby(target: Target, left: Unassigned): Rejection | undefined {
  if (target.health !== 'healthy')
    return { reason: 'NoTarget', message: `${describeTarget(target)} ${target.summary}.` };
  const [first] = left.kept;
  const isMatched = !first || left.kept.some((placed) => !rejectMismatch(placed, target, left));
  return (
    unsupported(target, left) ??
    lastResort(target, left) ??
    silent(target, left) ??
    occupiedNow(target, left) ??
    (isMatched ? undefined : rejectMismatch(first, target, left))
  );
}

function isNewlyChanged({ createdAt, readyChangedAt }: Node | Pod, { snapshot }: Context): boolean {
  return Math.max(createdAt, readyChangedAt) + lagMs > snapshot.readAt;
}

/** A node can be Ready while reads still show its instance as it was before it started. */
function mayHaveStarted(node: Node | undefined, context: Context): boolean {
  if (!node?.ready || !isNewlyChanged(node, context)) return false;
  const [state, notice] = [instanceOf(node, context)?.state, noticeOf(node, context)];
  const wasReadyBeforeStop = notice !== undefined && node.readyChangedAt <= Date.parse(notice.at);
  return state === 'pending' || (state === 'stopped' && !wasReadyBeforeStop);
}

/** The cluster knows of a new IP or instance before EC2's reads do. */
function mayBeAheadOfEc2({ object, mayBeLag }: Target, context: Context): boolean {
  return mayBeLag === true && object !== undefined && isNewlyChanged(object, context);
}

/** When time alone will make a holder give its address to a target that is waiting now. */
function nextHandover(left: Unassigned): number | undefined {
  const { context, view, kept, unassigned, candidates } = left;
  if (candidates.length === 0) return undefined;
  const ofStarting = kept.map((placed) => startingHolderYieldsAt(placed, left)).filter((at) => at && at > context.now);
  const ofPreferred = view.spec.failBackAfterSeconds
    ? unassigned.flatMap((placed) => candidates.map((each) => failBackAt(placed, each, view, context.now)))
    : [];
  const ofSuspects = unassigned
    .filter(({ holder }) => holder?.health === 'suspect')
    .flatMap((placed) =>
      candidates.map((each) => (rejectTarget(each, left) ? undefined : holderOutweighs(placed, each, left)?.until)),
    );
  // A starting node that has had its chance gets another when its sign grows stale.
  const ofSigns = unassigned.some(({ holder }) => holder?.health === 'failed')
    ? candidates.filter(isStartingNode).map(({ changesAt }) => changesAt)
    : [];
  return earliest([
    ...ofStarting,
    ...ofSuspects,
    ...ofSigns,
    ...ofPreferred.filter((at) => at && at > context.snapshot.readAt),
  ]);
}

/** When what keeps an address and a waiting target apart comes to an end: a refusal, a late attempt or a lagging read. */
export function nextChance(left: Unassigned): number | undefined {
  const { context, view, unassigned, candidates, occupants } = left;
  const isAhead = view.targets.some(
    (target) =>
      mayHaveStarted(target.node, context) || (mayBeAheadOfEc2(target, context) && mayServeOncePlaced(left, target)),
  );
  const ofAddresses = candidates.length > 0 ? unassigned.map((placed) => rejectAddress(placed, left)?.until) : [];
  const ofTargets = candidates.map((target) => {
    const at = rejectUnfit(target, left)?.until;
    const fits = (placed: PlacedAddress): boolean => !rejectAddress(placed, left) && !rejectPair(placed, target, left);
    const awaitsRepeat = occupants.get(placeKey(target.place))?.openMove?.to !== undefined;
    return at && (awaitsRepeat || (!occupied(target, left) && unassigned.some(fits))) ? at : undefined;
  });
  return earliest([
    isAhead ? context.now + pollMs : undefined,
    ...ofAddresses,
    ...ofTargets,
    blockedMove(unassigned, left)?.rejection.until,
    nextHandover(left),
    nextBetterHolder(left),
  ]);
}
