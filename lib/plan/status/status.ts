/**
 * What does each claim say afterwards?
 *
 * `records.ts` has its addresses, `history.ts` their changes of holder, `memory.ts` what it must remember, and
 * `condition.ts` and `warnings.ts` its `Ready` condition. `events.ts` and `notifications.ts` tell of a change.
 * `report.ts` has what only an invocation's report says, and `scopes.ts` what the Lease must keep for later passes.
 */

import type { Claim } from '../../model/claim.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import type { ClaimPlan } from '../../model/plan.js';
import { isReady, type Problem, type Warning } from '../../model/reasons.js';
import type { Condition } from '../../model/state.js';
import { kubeTimestamp } from '../../model/time.js';
import type { ClaimActions } from '../actions/actions.js';
import { type Context, isOwnScope } from '../context.js';
import { addressOf, type ClaimView, type Known } from '../journal/journal.js';
import { withDisposition } from '../ownership/ownership.js';
import { type Placement, whyNoStandby } from '../placement/placement.js';
import { auditOf } from './audit.js';
import { type Readiness, readinessOf } from './condition.js';
import { deletionWarnings } from './deletion.js';
import { addressEvents, conditionEvents, heldBack, waitingEvent, warningEvents, whoToTell } from './events.js';
import { changesOf, historyWith } from './history.js';
import { memoryOf } from './memory.js';
import { notificationsOf } from './notifications.js';
import { otherConditionsOf } from './other-conditions.js';
import { pauseWarnings } from './pause.js';
import { departuresOf, recordsOf } from './records.js';
import { standbyMemory } from './standby-loss.js';
import { warningsOf } from './warnings.js';

export { askDoctor, awaitsCni, type Outbound, outboundOfTarget, reliesOnSnat } from './outbound.js';
export { blockedWork, subnetsKnown, unclaimedAddresses } from './report.js';
export { concernedScopes, scopePlans } from './scopes.js';

function conditionOf({ state, object }: Claim, readiness: Readiness, now: number, warnings: Warning[] = []): Condition {
  const { reason } = readiness;
  const message = [readiness, ...warnings].map((each) => each.message).join(' ');
  const status = isReady(reason) ? 'True' : 'False';
  const lastTransitionTime =
    state.condition?.status === status ? state.condition.lastTransitionTime : kubeTimestamp(now);
  return { type: 'Ready', status, reason, message, lastTransitionTime, observedGeneration: object.metadata.generation };
}

/** A claim that is invalid, forbidden or unread only says so. If it is deleted, it leaves its addresses as they are. */
function frozenPlan({ claim, spec, pause }: ClaimView, problem: Problem, context: Context): ClaimPlan {
  // A name may come back while nobody can see it, so the wait before a release starts again.
  const addresses = claim.state.addresses.map((record) => ({ ...record, absentSince: undefined }));
  const warnings = deletionWarnings(claim);
  const otherConditions = claim.state.otherConditions.filter(({ type }) => pause || type !== 'Paused');
  const state = {
    ...claim.state,
    addresses,
    otherConditions,
    condition: conditionOf(claim, problem, context.now, warnings),
  };
  const finalizer = claim.deleting && !spec ? 'remove' : 'leave';
  const [events, notifications] = [
    conditionEvents(claim, problem, warnings),
    notificationsOf(claim, state, {}, context),
  ];
  return { claim, state, finalizer, chains: [], events, notifications, waiting: 0, notStandbys: [], warnings };
}

/** Whether the claim has let go of all its addresses, and reads bear that out. Its memory goes with it. */
function isFinished(
  { placement: { view, owned }, unfinished, publicIps, routing }: ClaimActions,
  { addresses }: Known,
): boolean {
  const isUnseen = view.journal.allocations.some((call) => addresses.get(addressOf(call)?.allocationId ?? '')?.unseen);
  const open = unfinished.length + withDisposition(owned.addresses, 'wait').length + owned.shortage.awaited;
  return open === 0 && !view.unsettled && !isUnseen && !publicIps.isUnsettled && !routing?.isUnsettled;
}

/** The targets that hold none of the claim's addresses, each with why it is no standby, if it is none. */
function standbysOf(placement: Placement): { standbys: number; notStandbys: ClaimPlan['notStandbys'] } {
  const holders = new Set(placement.kept.map(({ holder }) => holder));
  const others = placement.view.claim.deleting ? [] : placement.view.targets.filter((each) => !holders.has(each));
  const notStandbys = others.flatMap((target) => {
    const rejection = whyNoStandby(target, placement);
    return rejection ? { holder: target.holder, ...rejection } : [];
  });
  return { standbys: others.length - notStandbys.length, notStandbys };
}

function activePlan(actions: ClaimActions, context: Known): ClaimPlan {
  const { view } = actions.placement;
  const { claim } = view;
  const [blocked, earlier] = [heldBack(actions.placement), claim.state.memory.told];
  const { told, untold } = actions.continues ? { told: earlier, untold: [] } : whoToTell(blocked, earlier);
  const addresses = recordsOf(actions, context);
  const departures = departuresOf(view, addresses, context);
  const changes = changesOf(addresses, actions.placement);
  const memory = memoryOf(actions, departures, changes, told, context);
  const readiness = readinessOf(actions, memory, context);
  const warnings = [...deletionWarnings(claim), ...pauseWarnings(claim), ...warningsOf(actions, context)];
  const condition = readiness ? conditionOf(claim, readiness, context.now, warnings) : claim.state.condition;
  const { standbys, notStandbys } = standbysOf(actions.placement);
  const state = {
    addresses,
    history: historyWith(changes, actions.placement),
    memory: { ...memory, standby: standbyMemory(standbys, claim, context.now) },
    condition,
    // Like `Ready`, they wait until the claim's work is done.
    otherConditions: readiness ? otherConditionsOf(actions, context) : claim.state.otherConditions,
    routes: actions.routing?.records ?? [],
    standbys,
  };
  const isGoing = claim.deleting && isFinished(actions, context);
  const events = [
    ...addressEvents(claim, changes, departures, context),
    ...(isGoing || !readiness ? [] : conditionEvents(claim, readiness, warnings)),
    ...(isGoing || readiness ? warningEvents(claim, warnings) : []),
    ...untold.map((target) => waitingEvent(target, claim)),
  ];
  const finalizer = isGoing ? 'remove' : claim.deleting || claim.heldDeletion ? 'leave' : 'add';
  const notifications = notificationsOf(claim, state, { changes, ...departures }, context);
  return {
    claim,
    state,
    finalizer,
    chains: actions.chains,
    events,
    notifications,
    audit: auditOf(claim, state, changes, departures, context.now),
    waiting: blocked.length,
    notStandbys,
    warnings,
  };
}

export function* claimPlans(actions: ClaimActions[], context: Known): InParts<ClaimPlan[]> {
  const own = context.claims.filter(({ claim }) => isOwnScope(claim.namespace, context));
  const active = yield* mapInParts(actions, (each) => activePlan(each, context));
  const frozen = yield* mapInParts(own, (view) => (view.frozen ? frozenPlan(view, view.frozen, context) : []));
  return [...active, ...frozen.flat()];
}
