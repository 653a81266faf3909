import { placeKey } from '../../model/ec2.js';
import { isTransient } from '../../model/faults.js';
import type { ScopePlan } from '../../model/plan.js';
import { everyScope, isWatched, type Scope, scopeOf } from '../../model/scopes.js';
import type { Actions } from '../actions/actions.js';
import { earliest, isOwnScope } from '../context.js';
import type { Known } from '../journal/journal.js';
import { unexplainedOnNodes } from '../marks/marks.js';
import { isRecordedHere, type OwnedAddresses } from '../ownership/ownership.js';
import { couldServe, nextGraceEnd, type Placement, unreadTakers } from '../placement/placement.js';

export function scopePlans(owners: OwnedAddresses[], actions: Actions, context: Known): Map<Scope, ScopePlan> {
  const plans = new Map<Scope, ScopePlan>();
  function add(namespace: string | undefined, more: Partial<ScopePlan>): void {
    if (!isOwnScope(namespace, context)) return;
    const scope = scopeOf(namespace, context.settings);
    const sofar = plans.get(scope);
    plans.set(scope, {
      dueAt: earliest([sofar?.dueAt, more.dueAt]),
      graceEndsAt: earliest([sofar?.graceEndsAt, more.graceEndsAt]),
      hasWork: sofar?.hasWork || more.hasWork || false,
      hasUrgentWork: sofar?.hasUrgentWork || more.hasUrgentWork || false,
      isBlocked: sofar?.isBlocked || more.isBlocked,
    });
  }
  for (const { view, dueAt } of owners) {
    const awaitsEc2 = view.journal.moves.length + view.journal.releases.length > 0;
    add(view.claim.namespace, { dueAt: earliest([dueAt, awaitsEc2 ? context.dueAt : undefined, view.pause?.until]) });
  }
  for (const { placement, dueAt } of actions.claims) {
    const graceEndsAt = nextGraceEnd([placement]);
    const isBlocked = awaitsRead(placement, context) || inTheWay(placement, context).length > 0;
    add(placement.view.claim.namespace, { dueAt: earliest([dueAt, placement.dueAt]), graceEndsAt, isBlocked });
  }
  for (const { namespace, chain } of actions.open) add(namespace, { hasWork: true, hasUrgentWork: chain.urgent });
  for (const namespace of actions.lookingUp) add(namespace, { hasWork: true });
  return plans;
}

/** A target that it could serve is unknown, for a fault that may pass. */
function awaitsRead(placement: Placement, { snapshot }: Known): boolean {
  const fault = snapshot.unreadTargets.get(placement.view.claim.key);
  return (fault !== undefined && isTransient(fault)) || unreadTakers(placement).length > 0;
}

/** A pod's IP can be reused in another namespace while an address is still on it. */
function inTheWay(placement: Placement, context: Known): Scope[] {
  const { settings, occupants } = context;
  return placement.waiting.flatMap((target) => {
    const { cluster, namespace } = (target.place && occupants.get(placeKey(target.place))?.rights) ?? {};
    const scope = scopeOf(namespace, settings);
    const isOfAnother = cluster === settings.clusterName && scope !== scopeOf(placement.view.claim.namespace, settings);
    return isOfAnother && isWatched(scope, settings) && couldServe(placement, target) ? scope : [];
  });
}

/** An address that was retagged may be on a target of any scope, which is still marked with it. */
function takesFromAnother({ view, assignments }: Placement): boolean {
  return assignments.some(
    ({ placed }) => placed.address.association && !placed.holder && !isRecordedHere(view, placed.address),
  );
}

export function concernedScopes(owners: OwnedAddresses[], placements: Placement[], context: Known): Scope[] {
  if (context.snapshot.scope === everyScope) return [];
  const hasUnexplainedMarks = isOwnScope(undefined, context) && unexplainedOnNodes(owners, context).length > 0;
  const own = placements.filter(({ view }) => isOwnScope(view.claim.namespace, context));
  return [
    ...new Set(own.flatMap((placement) => inTheWay(placement, context))),
    ...(hasUnexplainedMarks || own.some(takesFromAnother) ? [everyScope] : []),
  ];
}
