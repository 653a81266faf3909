import type { Fault } from '../model/faults.js';
import { describeRef } from '../model/kube.js';
import type { Chain, Chore, Plan, UnclaimedAddress } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import { claimPlan, frozenPlan, type Progress } from './claim-plan.js';
import { claimViews } from './claims.js';
import { pending } from './condition.js';
import type { Context } from './context.js';
import { type Decision, decide } from './decision.js';
import { buildLedger, type Ledger } from './ledger.js';
import { markChains, markKey, noticeChains } from './marks.js';
import { moveChain } from './moves.js';
import { type Estate, estatesOf, mayBeSpokenFor } from './ownership.js';
import { type Budget, schedule } from './schedule.js';
import { standingsOf } from './standing.js';
import { blockedWork, noteWhatIsDue } from './waiting.js';

export interface PlanOptions {
  /** Starts each new allocation request's id. It must differ from that of every earlier plan that was applied. */
  nonce?: string;
  budget?: Budget;
}

/** $0.005 an hour, for the 730 hours of an average month. */
const monthlyCostUsd = 3.65;

function unclaimedAddresses(
  estates: Estate[],
  decisions: Decision[],
  ledger: Ledger,
  context: Context,
): UnclaimedAddress[] {
  const inUse = new Set([
    ...estates.flatMap(({ view, kept, leaving }) => (view.frozen ? [...kept, ...leaving] : kept)),
    ...decisions.flatMap(({ leaving }) => leaving.map(({ entry }) => entry)),
  ]);
  const liveClaims = new Set(estates.map(({ view }) => view.claim.key));
  return [...ledger.entries.values()]
    .filter(
      (entry) =>
        entry.rights.cluster === context.settings.clusterName && !inUse.has(entry) && !mayBeSpokenFor(entry, context),
    )
    .map(({ allocationId, publicIp, rights: { owner }, association, pool = 'amazon' }) => ({
      allocationId,
      publicIp,
      state: owner === undefined ? 'spare' : liveClaims.has(owner) ? 'retained' : 'orphaned',
      claim: owner,
      attachedTo: association?.networkInterfaceId,
      monthlyCostUsd: pool === 'amazon' ? monthlyCostUsd : 0,
    }));
}

function choreKey({ actions }: Chore): string {
  return `chore/${actions.map(({ type, ref }) => `${type} ${describeRef(ref)}`).join()}`;
}

function setbackOf(fault: Fault | undefined): Problem | undefined {
  if (!fault) return undefined;
  if (fault.kind === 'denied')
    return {
      reason: 'AccessDenied',
      message: `${fault.message}. Restore the reconciler's rights: eipctl doctor names what is missing.`,
    };
  return pending(`A call failed, and is tried again: ${fault.message}`);
}

function progressOf(
  { seats }: Decision,
  own: Chain[],
  marking: Map<string, Chain>,
  chosen: Set<Chain>,
  budget: Budget | undefined,
): Progress {
  const ofHolders = seats.flatMap(({ holder }) => (holder?.object && marking.get(markKey(holder.object))) || []);
  const isOpen = ({ key }: Chain): boolean => !budget?.failed.has(key);
  const open = own.filter(isOpen);
  const stopped = [...own, ...ofHolders].find((chain) => !isOpen(chain));
  return {
    chains: open.filter((chain) => chosen.has(chain)),
    // `Ready` waits for the marks, so that whoever waits for it can rely on them.
    continues: open.length > 0 || ofHolders.some(isOpen),
    backlog: budget
      ? open.some((chain) => !chosen.has(chain) && !chain.urgent) && !open.some(({ urgent }) => urgent)
      : open.length > 0,
    setback: setbackOf(stopped && budget?.failed.get(stopped.key)),
  };
}

/** What should happen next, as a value. The same arguments give the same plan. */
export function plan(
  snapshot: Snapshot,
  settings: Settings,
  now: number,
  { nonce = 'plan', budget }: PlanOptions = {},
): Plan {
  let dueAt: number | undefined;
  let requests = 0;
  const context: Context = {
    snapshot,
    settings,
    now,
    due: (at) => {
      dueAt = Math.min(at, dueAt ?? at);
    },
  };

  const views = claimViews(context);
  const ledger = buildLedger(views, context);
  const estates = estatesOf(views, ledger, context);
  const decisions = decide(estates, ledger, () => `${nonce}-${requests++}`, context);
  const standings = standingsOf(estates, decisions, ledger, context);
  for (const decision of decisions) noteWhatIsDue(decision, context);

  const work = decisions.map((decision) => {
    const { pairings, view, endings, allocation, tagging } = decision;
    const moves = pairings.map((pairing) => moveChain(pairing, view, standings, context));
    return { decision, moves, chains: [...moves, ...endings, ...allocation.chains, ...tagging.chains] };
  });
  const covered = new Set(
    work.flatMap(({ moves }) => moves.flatMap(({ key, covers }) => (budget?.failed.has(key) ? [] : covers))),
  );
  const marks = markChains(standings, context).filter(({ key }) => !covered.has(key));
  const chores = snapshot.chores.map((chore): Chain => ({ ...chore, key: choreKey(chore), urgent: false }));
  const others = [...marks, ...noticeChains(context), ...chores];
  const { chosen, deferred } = schedule(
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
    deferred,
    dueAt,
    blocked: blockedWork(views, decisions, context),
    unclaimed: unclaimedAddresses(estates, decisions, ledger, context),
  };
}
