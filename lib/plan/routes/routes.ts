/**
 * Which routes lead to which holder, and which nodes may forward?
 *
 * `claimed.ts` says which routes are the claim's, `gateways.ts` which address each table follows, and `source-check.ts`
 * which nodes may forward. `changes.ts` has the calls that follow from those, and `calls.ts` their journal. A move takes
 * its routes with it:
 *
 *   record it ─┬─ associate ─┬─ replace each route
 *              │             └─ the taker's source check off, unless it is already
 *              └─ the old holder's source check on, which the associate waits for unless that holder is dead
 */
import { type Fault, isTransient } from '../../model/faults.js';
import type { Chain } from '../../model/plan.js';
import { missingRights, type Problem } from '../../model/reasons.js';
import type { Memory, RouteRecord } from '../../model/state.js';
import { type Due, earliest, earliestDue } from '../context.js';
import type { Known } from '../journal/journal.js';
import type { Assignment, Placement } from '../placement/placement.js';
import { describeTarget, selectedTables } from '../targets/targets.js';
import { isSet, settledAt } from './calls.js';
import type { Call } from './chains.js';
import { callsWithMove, standingCheckCalls, standingRouteCalls } from './changes.js';
import { rivalsOf } from './claimed.js';
import { type Draft, draftOf } from './draft.js';
import { nextTryToPrepare } from './source-check.js';
import { memoryOf, recordsOf } from './stored.js';

export { withAnswer, withIntent, withoutGatewayRefusals, withoutIntent } from './calls.js';

export interface Routing extends Due {
  /** The calls that belong to no move. */
  chains: Chain[];
  withMove: ReadonlyMap<Assignment, Pick<Chain, 'before' | 'beside' | 'afterAssociate'>>;
  /** Interfaces that a route leads to, and that may still forward. No address is detached from one. */
  stillForwarding: ReadonlySet<string>;
  /** Interfaces that traffic may reach by a route. None gets a public IP of its own. */
  routed: ReadonlySet<string>;
  records: readonly RouteRecord[];
  memory: Pick<Memory, 'gatewayCalls' | 'forwarding'>;
  problems: Problem[];
  /** Why the tables could not be read, if that may pass. */
  unread?: Fault;
  /** A deleted claim waits, since its memory goes with it. */
  isUnsettled: boolean;
}

function hasRoutes({ view: { spec, claim } }: Placement): boolean {
  const { routes, memory } = claim.state;
  const hasHadThem = routes.length + memory.gatewayCalls.length + memory.forwarding.length > 0;
  return !claim.forgeable && (spec.routes !== undefined || hasHadThem);
}

function whyUnread({ kind, message }: Fault): Problem {
  const cause = `The route tables could not be read: ${message}`;
  return kind === 'denied' ? missingRights(cause) : { reason: 'Pending', message: `${cause}. It is tried again.` };
}

function withoutGateway({ routes, choices, placement }: Draft): Problem | undefined {
  const unserved = routes.find(({ use, route }) => use === 'keep' && !choices.get(route.routeTableId)?.gateway);
  const holder = placement.kept.find((placed) => placed.holder?.routedBy)?.holder;
  if (!holder)
    return unserved && { reason: 'Pending', message: `${unserved.route.routeTableId} waits for a holder to lead to.` };
  const message = `${describeTarget(holder)} is in a subnet that the claim routes, by ${holder.routedBy}, so it cannot be its gateway. Select only nodes in a public subnet.`;
  return { reason: 'NoInternetRoute', message };
}

const chainsOf = (calls: Call[]): Chain[] => calls.flatMap(({ chain }) => chain ?? []);

function awaitingCheck({ checks, mustCheck }: Draft): string[] {
  return [...checks.values()].flatMap(({ networkInterfaceId: id, setting }) =>
    mustCheck.has(id) && setting.value !== undefined && !isSet(setting, 'on') ? id : [],
  );
}

function routingOf(draft: Draft, all: Draft[], stillForwarding: string[]): Routing {
  const { placement, routes, checks, choices, mustCheck, routed } = draft;
  const { view, context, assignments } = placement;
  const standing = [...standingCheckCalls(draft, all), ...standingRouteCalls(draft)];
  const withMove = assignments.map((assignment) => {
    const { before, beside, afterAssociate } = callsWithMove(assignment, draft);
    return [
      assignment,
      { before: chainsOf(before), beside: chainsOf(beside), afterAssociate: chainsOf(afterAssociate) },
    ] as const;
  });
  const fault = context.snapshot.routeFacts?.known === false ? context.snapshot.routeFacts.fault : undefined;
  const [records, memory] = [recordsOf(draft), memoryOf(draft, all)];
  const settings = [...routes, ...checks.values()].map(({ setting }) => setting);
  // It may be another claim's standby.
  const interfaces = all.flatMap((each) => [...each.checks.keys()]);
  const isCheckedForNow = interfaces.some((id) => mustCheck.has(id) && !routed.has(id)) && !view.claim.deleting;
  return {
    chains: chainsOf(standing),
    withMove: new Map(withMove),
    stillForwarding: new Set(stillForwarding),
    routed: new Set([...routed, ...stillForwarding]),
    records,
    memory,
    problems: [
      ...standing.flatMap(({ problem }) => problem ?? []),
      ...((!view.claim.deleting && selectedTables(view.claim, context)?.problems) || []),
      ...draft.problems,
      ...[fault && whyUnread(fault), withoutGateway(draft)].flatMap((problem) => problem ?? []),
    ],
    unread: fault && isTransient(fault) ? fault : undefined,
    isUnsettled: routes.length + memory.forwarding.length > 0,
    dueAt: earliest([
      earliestDue([...standing, ...settings, ...choices.values()]),
      isCheckedForNow ? settledAt(memory.gatewayCalls, context.now) : undefined,
      nextTryToPrepare(placement),
    ]),
  };
}

/** For each claim that has routes, or has had them. */
export function planRoutes(placements: Placement[], context: Known): Map<Placement, Routing> {
  const routing = placements.filter(hasRoutes);
  if (routing.length === 0) return new Map();
  const rivals = rivalsOf(routing, context.claims);
  const drafts = routing.map((placement) => draftOf(placement, rivals));
  // Of all claims, since one may have taken over the routes that lead to another's holder.
  const stillForwarding = drafts.flatMap(awaitingCheck);
  return new Map(drafts.map((draft) => [draft.placement, routingOf(draft, drafts, stillForwarding)]));
}
