import type { Claim } from '../model/claim.js';
import { placeKey } from '../model/ec2.js';
import { sameJson } from '../model/json.js';
import type { ClaimPlan } from '../model/plan.js';
import { isReady, type Problem } from '../model/reasons.js';
import type { Condition, Memory } from '../model/state.js';
import { kubeTimestamp } from '../model/time.js';
import type { ClaimView } from './claims.js';
import { type Finding, findingOf, pending } from './condition.js';
import type { Context } from './context.js';
import type { Decision } from './decision.js';
import { conditionEvents, heldBack, recordEvents, telling, waitingEvent } from './events.js';
import type { Ledger } from './ledger.js';
import { withIntent, withoutExpired } from './memory.js';
import type { Progress } from './progress.js';
import { departuresOf, formerlyOf, lostOf, recordsOf, vacatedOf } from './records.js';
import type { Target } from './targets.js';

function conditionOf({ state, object }: Claim, { reason, message }: Finding, now: number): Condition {
  const status = isReady(reason) ? 'True' : 'False';
  const lastTransitionTime =
    state.condition?.status === status ? state.condition.lastTransitionTime : kubeTimestamp(now);
  return { type: 'Ready', status, reason, message, lastTransitionTime, observedGeneration: object.metadata.generation };
}

/** A claim that is invalid, forbidden or unread only says so. If it is deleted, it leaves its addresses as they are. */
export function frozenPlan({ claim, spec }: ClaimView, problem: Problem, { now }: Context): ClaimPlan {
  // A name may come back while nobody can see it, so the wait before a release starts again.
  const addresses = claim.state.addresses.map((record) => ({ ...record, absentSince: undefined }));
  const state = { ...claim.state, addresses, condition: conditionOf(claim, problem, now) };
  return {
    claim,
    state,
    finalizer: claim.deleting && !spec ? 'remove' : 'leave',
    chains: [],
    events: conditionEvents(claim, state),
    waiting: 0,
  };
}

function memoryOf(
  decision: Decision,
  { chains }: Progress,
  notes: Pick<Memory, 'told' | 'formerly' | 'lost' | 'vacated'>,
  context: Context,
): Memory {
  const { view, allocation, tagging } = decision;
  const settled: Memory = { ...view.memory, requests: allocation.requests, tagKeys: tagging.keys, ...notes };
  const next = chains
    .flatMap(({ actions }) => actions)
    .reduce((memory, action) => withIntent(memory, action, context.now), settled);
  const stored = view.claim.state.memory;
  // What has expired is dropped with the next real change, so that a converged cluster sees no write.
  return sameJson(next, withoutExpired(stored, context)) ? stored : next;
}

function isFinished({ view, leaving, estate, allocation }: Decision, ledger: Ledger): boolean {
  const isUnseen = view.memory.requests.some(
    ({ address }) => address && ledger.entries.get(address.allocationId)?.unseen,
  );
  return (
    leaving.length + estate.suspended.length + allocation.awaited === 0 && !ledger.unsettled.has(view) && !isUnseen
  );
}

function nextFinding(decision: Decision, progress: Progress, memory: Memory, ledger: Ledger): Finding | undefined {
  if (progress.backlog) return pending('Addresses are being allocated and attached, as fast as EC2 allows.');
  // A failover that takes one step does not make the claim flicker.
  if (progress.continues) return undefined;
  const finding = findingOf(decision, memory, ledger);
  return progress.setback &&
    (isReady(finding.reason) || finding.reason === 'Pending' || finding.reason.startsWith('No'))
    ? progress.setback
    : finding;
}

function isStandby({ health, place, unread }: Target, { occupants }: Ledger): boolean {
  return health === 'healthy' && (place ? !occupants.has(placeKey(place)) : unread !== undefined);
}

export function claimPlan(decision: Decision, progress: Progress, ledger: Ledger, context: Context): ClaimPlan {
  const { claim, memory: remembered } = decision.view;
  const blocked = heldBack(decision);
  const isSettled = !progress.continues && !progress.backlog;
  const { told, untold } = isSettled ? telling(blocked, remembered.told) : { told: remembered.told, untold: [] };
  const addresses = recordsOf(decision, ledger, context);
  const departures = departuresOf(decision, addresses, ledger);
  const notes = {
    told,
    formerly: formerlyOf(decision, departures),
    lost: lostOf(decision, departures),
    vacated: vacatedOf(decision, ledger),
  };
  const memory = memoryOf(decision, progress, notes, context);
  const finding = nextFinding(decision, progress, memory, ledger);
  const state = {
    addresses,
    memory,
    condition: finding ? conditionOf(claim, finding, context.now) : claim.state.condition,
    standbys: decision.waiting.filter((target) => isStandby(target, ledger)).length,
  };
  const isGoing = claim.deleting && isFinished(decision, ledger);
  return {
    claim,
    state,
    finalizer: isGoing ? 'remove' : claim.deleting ? 'leave' : 'add',
    chains: progress.chains,
    events: [
      ...recordEvents(decision, state, departures),
      ...(isGoing ? [] : conditionEvents(claim, state)),
      ...untold.map((target) => waitingEvent(target, claim)),
    ],
    waiting: blocked.length,
  };
}
