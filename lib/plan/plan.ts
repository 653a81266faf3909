import { describeRef } from '../model/kube.js';
import type { Chain, Chore, Plan } from '../model/plan.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import { claimPlan, frozenPlan } from './claim-plan.js';
import { claimViews } from './claims.js';
import type { Context } from './context.js';
import { decide } from './decision.js';
import { buildLedger } from './ledger.js';
import { deletedHolderChains, markChains, noticeChains } from './marks.js';
import { moveChain } from './moves.js';
import { estatesOf } from './ownership.js';
import { progressOf } from './progress.js';
import { type Budget, schedule } from './schedule.js';
import { standingsOf } from './standing.js';
import { unclaimedAddresses } from './unclaimed.js';
import { blockedWork, nextGraceEnd, noteWhatIsDue } from './waiting.js';

export interface PlanOptions {
  /** Starts each new allocation request's id. It must differ from that of every earlier plan that was applied. */
  nonce?: string;
  budget?: Budget;
}

function choreKey({ actions }: Chore): string {
  return `chore/${actions.map(({ type, ref }) => `${type} ${describeRef(ref)}`).join()}`;
}

/** What should happen next, as a value. The same arguments give the same plan. */
export function plan(
  snapshot: Snapshot,
  settings: Settings,
  now: number,
  { nonce = 'plan', budget }: PlanOptions = {},
): Plan {
  const dueTimes: number[] = [];
  let requests = 0;
  const context: Context = {
    snapshot,
    settings,
    now,
    due: (at) => void dueTimes.push(at),
  };

  const views = claimViews(context);
  const ledger = buildLedger(views, context);
  const estates = estatesOf(views, ledger, context);
  const decisions = decide(estates, ledger, () => `${nonce}-${requests++}`, context);
  const standings = standingsOf(estates, decisions, ledger, context);
  for (const decision of decisions) noteWhatIsDue(decision, context);
  const graceEndsAt = nextGraceEnd(decisions);
  if (graceEndsAt) context.due(graceEndsAt);

  const work = decisions.map((decision) => {
    const { pairings, view, endings, allocation, tagging } = decision;
    const moves = pairings.map((pairing) => moveChain(pairing, view, standings, context));
    const chains = [
      ...moves,
      ...deletedHolderChains(view, context),
      ...endings,
      ...allocation.chains,
      ...tagging.chains,
    ];
    return { decision, moves, chains };
  });
  const covered = new Set(
    work.flatMap(({ moves }) => moves.flatMap(({ key, covers }) => (budget?.failed.has(key) ? [] : covers))),
  );
  const marks = markChains(standings, context).filter(({ key }) => !covered.has(key));
  const chores = snapshot.chores.map((chore): Chain => ({ ...chore, key: choreKey(chore), urgent: false }));
  const others = [...marks, ...noticeChains(context), ...chores];
  const chosen = schedule(
    work.map(({ chains }) => chains),
    others,
    budget,
  );

  const marking = new Map(marks.map((chain) => [chain.key, chain]));
  const claims = [
    ...work.map(({ decision, chains }) =>
      claimPlan(decision, progressOf(decision, chains, marking, chosen, budget), ledger, context),
    ),
    ...views.flatMap((view) => (view.frozen ? [frozenPlan(view, view.frozen, context)] : [])),
  ];
  return {
    claims,
    chains: others.filter((chain) => chosen.has(chain)),
    dueAt: dueTimes.length > 0 ? dueTimes.reduce((earliest, at) => Math.min(earliest, at)) : undefined,
    graceEndsAt,
    blocked: blockedWork(views, decisions, context),
    unclaimed: unclaimedAddresses(estates, decisions, ledger, context),
  };
}
