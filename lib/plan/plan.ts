/**
 * The planner: what should happen next, as a value. It has no SDK, clock, logger or environment, so the same arguments
 * give the same plan. Each folder is a stage, and reads only the results of those before it.
 */

import { type InParts, withoutPause } from '../model/parts.js';
import type { Plan } from '../model/plan.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import { type PlanOptions, planActions } from './actions/actions.js';
import type { Context } from './context.js';
import { applyJournals } from './journal/journal.js';
import { planMarks } from './marks/marks.js';
import { assignOwners } from './ownership/ownership.js';
import { holdMoves } from './pause/pause.js';
import { place, strandedAddresses } from './placement/placement.js';
import { planRoutes } from './routes/routes.js';
import {
  blockedWork,
  claimPlans,
  concernedScopes,
  scopePlans,
  subnetsKnown,
  unclaimedAddresses,
} from './status/status.js';
import { resolveTargets } from './targets/targets.js';

export type { PlanOptions };

/** A plan of thousands of claims or pods takes long, so the stages go through them in parts. */
export function* planInParts(
  snapshot: Snapshot,
  settings: Settings,
  now: number,
  options: PlanOptions = {},
): InParts<Plan> {
  const context: Context = { snapshot, settings, now };

  const claims = yield* resolveTargets(context);
  const known = { ...context, ...(yield* applyJournals(claims, context)) };
  const owners = yield* assignOwners(known);
  const placements = (yield* place(owners, known)).map(holdMoves);
  const stranded = strandedAddresses(owners, placements, known);
  const routes = planRoutes(placements, known);
  const marks = yield* planMarks(owners, placements, stranded, known);
  const actions = yield* planActions({ placements, stranded, routes, marks }, options, known);

  return {
    claims: yield* claimPlans(actions.claims, known),
    chains: actions.chains,
    scopes: scopePlans(owners, actions, known),
    concerns: concernedScopes(owners, placements, known),
    subnetsKnown: subnetsKnown(placements, known),
    lookups: actions.lookups,
    blocked: [
      ...blockedWork(placements, known),
      ...actions.unread,
      ...[...routes.values()].flatMap(({ unread }) => unread?.message ?? []),
    ],
    unclaimed: unclaimedAddresses(owners, actions.claims, known),
  };
}

export function plan(...args: Parameters<typeof planInParts>): Plan {
  return withoutPause(planInParts(...args));
}
