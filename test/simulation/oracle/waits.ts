/** Failovers that are due by time alone, with no further trigger. Each wait runs from a pass that saw its cause. */
import type { Address } from '../../../tools/emulator/ec2/model.js';
import { type Claim, nodeUnreadyMsOf, pauseDoubtMs } from './claims.js';
import type { Deadline } from './deadline.js';
import type { Frame } from './frame.js';
import { isStarting } from './health.js';
import { type Past, since } from './past.js';
import { spellOf } from './readiness.js';
import { betweenReadsMs, readyForMs } from './suspects.js';
import { addressAt, hasFailed, isStandby, type Target, targetsOf } from './truth.js';

const podUnreadyMs = 10_000;
/** An invocation that nobody will call back waits for little more than this. */
const unaidedMs = 15_000;

export interface Wait {
  invariant: string;
  /** What it counts as. */
  what: string;
  /** From this time on, things must stay as they are for the failover to be due. */
  from: number;
  until: number;
  mustYield?: Deadline['mustYield'];
}

/** Three moves make a suspect holder keep its address for five minutes. */
function mayBeFlapping({ allocationId }: Address, { world }: Past): boolean {
  return (
    world.sent.filter(({ operation, subject }) => operation === 'AssociateAddress' && subject === allocationId)
      .length >= 3
  );
}

function waitOf(holder: Target, claim: Claim, at: number, past: Past): Wait | undefined {
  const { node, object } = holder;
  if (!node || hasFailed(holder)) return undefined;
  if (object !== node && spellOf(object).status === 'False') {
    const until = at + podUnreadyMs + 1000;
    return { invariant: 'a grace period ends on time', what: 'grace periods', from: until, until };
  }
  const spell = spellOf(node);
  if (spell.status === 'True' || isStarting(node) || mayBeFlapping(addressAt(past.now, holder.place), past))
    return undefined;
  const isSameSpell = (target: Target, { lastHeard }: Frame) =>
    target.uid === holder.uid &&
    spellOf(target.node) === spell &&
    (spell.status === 'False' || lastHeard.has(node.metadata.name));
  const waitMs = Math.max(readyForMs, nodeUnreadyMsOf(claim)) + 2 * betweenReadsMs;
  const invariant = 'no address stays on a failing node beside a sound taker';
  return { invariant, what: 'suspect holders', from: at, until: at + waitMs, mustYield: isSameSpell };
}

function waitsOf(claim: Claim, triggeredAt: number, past: Past): Wait[] {
  const { now } = past;
  const targets = targetsOf(now, claim);
  // A standby that has come since the trigger is the business of its own.
  const hasStandby = (frame: Frame) => targetsOf(frame, claim).some((each) => isStandby(frame, each));
  if (!since(past.frames, triggeredAt).every(hasStandby)) return [];
  const from = claim.pausedUntil ? claim.pausedUntil + pauseDoubtMs + 1 : now.at;
  const ofPause = { invariant: 'a pause ends on time', what: 'pauses', from, until: from + 1000 };
  const holders = targets.filter(({ place }) => addressAt(now, place));
  return [...(claim.pausedUntil ? [ofPause] : []), ...holders.flatMap((each) => waitOf(each, claim, from, past) ?? [])];
}

/** Those that a pass has just begun, or found running. */
export function waitsAfter({ concerns, triggeredAt }: Deadline, past: Past, isCalledBack: boolean): Wait[] {
  const { claims, at } = past.now;
  return claims
    .flatMap((claim) => (concerns(claim, false) ? waitsOf(claim, triggeredAt, past) : []))
    .filter(({ until }) => isCalledBack || until <= at + unaidedMs);
}
