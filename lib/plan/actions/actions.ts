/**
 * Which chains follow, and which run in this step?
 *
 * A chain is actions that run in order and stop at the first failure. `attach.ts`, `let-go.ts`, `allocate.ts` and
 * `tag.ts` make those that call EC2, `cluster.ts` the others, and `schedule.ts` picks what fits in the step.
 * `public-ips.ts` gives a former holder its own public IP back.
 */

import { type Fault, isTransient } from '../../model/faults.js';
import { indexBy } from '../../model/lists.js';
import type { Lookups } from '../../model/lookups.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import { type Chain, namespaceOf } from '../../model/plan.js';
import type { Problem } from '../../model/reasons.js';
import { type Context, type Due, earliestDue, pollMs } from '../context.js';
import { isOpen } from '../journal/journal.js';
import type { MarkPlan } from '../marks/marks.js';
import { holdChains } from '../pause/pause.js';
import type { PlacedAddress, Placement, Stranded } from '../placement/placement.js';
import type { Routing } from '../routes/routes.js';
import { isLabelledReady, type Target } from '../targets/targets.js';
import { allocationChains } from './allocate.js';
import { dryRunChain, moveChain, moveKey } from './attach.js';
import { choreChains, deletedHolderChains, markChain, markKey, noticeChains } from './cluster.js';
import { detach, exposureChain, letGo, type Work } from './let-go.js';
import { type PublicIpWork, planPublicIps } from './public-ips.js';
import { type Budget, type Progress, progressOf, schedule } from './schedule.js';
import { planTagging } from './tag.js';

export interface PlanOptions {
  /** Starts each new allocation request's id. It must differ from that of every earlier plan that was applied. */
  nonce?: string;
  budget?: Budget;
}

interface ClaimWork extends Due {
  placement: Placement;
  chains: Chain[];
  /** What a pause holds back, beside moves. */
  held: Chain[];
  /** The outgoing addresses that the claim is not done with yet. */
  unfinished: (Work & { placed: PlacedAddress })[];
  /** What holds up a detachment or a release, and what a change of tags. */
  problems: Record<'lettingGo' | 'tagging', Problem[]>;
  tagKeys: readonly string[];
}

/** Its `chains` are those that run now. */
export interface ClaimActions extends ClaimWork, Progress {
  /** The targets whose marks are wrong, and what refused to correct them. */
  unmarked: { target: Target; fault: Fault }[];
  publicIps: PublicIpWork;
  routing?: Routing;
}

export interface Actions {
  claims: ClaimActions[];
  chains: Chain[];
  /** Every chain that has not failed, whether or not it runs now, with the namespace that it is for. */
  open: { namespace?: string; chain: Chain }[];
  lookups: Lookups;
  /** The namespaces whose work waits for those. */
  lookingUp: string[];
  /** Lookups that failed, and may succeed next time. */
  unread: string[];
}

/** What the stages before this one have decided. */
interface Decided {
  placements: Placement[];
  stranded: Stranded[];
  routes: ReadonlyMap<Placement, Routing>;
  marks: MarkPlan;
}

/** A plan without a budget is only shown, so it shows the move itself. */
function moveChains(
  { placements, routes, marks }: Decided,
  { budget }: PlanOptions,
  context: Context,
): (placement: Placement) => Chain[] {
  const isAnyFailover = placements.some(({ assignments }) => assignments.some(({ canWait }) => !canWait));
  return (placement) =>
    placement.assignments.flatMap((assignment) => {
      const dryRuns = budget ? marks.dryRunsBefore(assignment, placement.view) : [];
      if (dryRuns.length > 0) return dryRuns.map((action) => dryRunChain(action, assignment, isAnyFailover));
      const move = moveChain(assignment, marks.afterMove.get(assignment) ?? [], context);
      return { ...move, ...routes.get(placement)?.withMove.get(assignment) };
    });
}

function workOf(placement: Placement, moves: Chain[], newRequestId: () => string, { budget }: PlanOptions): ClaimWork {
  const { view, kept, outgoing, assignments, context } = placement;
  const moving = new Set(assignments.map(({ placed }) => placed));
  const unfinished = outgoing.flatMap((placed) => {
    const work = letGo(placed, view, context, !budget);
    return work ? { ...work, placed } : [];
  });
  const misplaced = kept.filter((placed) => placed.misplaced && !moving.has(placed));
  const lettingGo = [...misplaced.map((placed) => detach(placed, 'its holder is gone', view)), ...unfinished];
  const tagging = planTagging(placement, context);
  const calls = [
    ...lettingGo.flatMap(({ chain }) => chain ?? []),
    ...allocationChains(placement, newRequestId, context),
    ...tagging.work.flatMap(({ chain }) => chain ?? []),
  ];
  const { chains: allowed, held } = holdChains(calls, placement);
  const chains = [...moves, ...deletedHolderChains(view, context), ...allowed];
  const problemsOf = (work: Work[]): Problem[] => work.flatMap(({ problem }) => problem ?? []);
  const problems = { lettingGo: problemsOf(lettingGo), tagging: problemsOf(tagging.work) };
  // A deleted claim stays until reads show what it has just allocated.
  const awaitsRead = view.claim.deleting && !view.journal.allocations.every(isOpen);
  const dueAt = earliestDue([...lettingGo, ...tagging.work, awaitsRead ? { dueAt: context.now + pollMs } : {}]);
  return { placement, chains, held, unfinished, problems, tagKeys: tagging.keys, dueAt };
}

/** Those whose marks steer traffic: the holders, and a former one that still has the ready label. */
function markedTargets({ view, kept }: Placement): Target[] {
  const holders = kept.flatMap(({ holder }) => holder ?? []);
  return [...new Set([...holders, ...view.targets.filter((target) => isLabelledReady(target, view))])];
}

/** A node stops forwarding before its address is detached, or packets would leave from another. */
function withoutEarlyDetach(chains: Chain[], routing: Routing | undefined): Chain[] {
  if (!routing) return chains;
  const mustWait = ({ actions: [first] }: Chain): boolean =>
    first?.type === 'disassociate' && routing.stillForwarding.has(first.from.networkInterfaceId);
  return chains.filter((chain) => !mustWait(chain));
}

function lookupsOf(work: ClaimWork[], stranded: Stranded[]): Pick<Actions, 'lookups' | 'lookingUp' | 'unread'> {
  const releases = work.flatMap(({ placement, unfinished }) =>
    unfinished.flatMap(({ toCheck }) =>
      toCheck ? { address: toCheck, namespace: placement.view.claim.namespace } : [],
    ),
  );
  const unexplained = stranded.filter(({ state }) => state === 'toLookUp');
  const faults = [
    ...work.flatMap(({ unfinished }) => unfinished.flatMap(({ unread }) => unread ?? [])),
    ...stranded.flatMap((each) => (each.state === 'unread' ? each.fault : [])),
  ];
  return {
    lookups: {
      releaseChecks: releases.map(({ address }) => address),
      ipUsers: unexplained.map(({ address }) => address),
    },
    lookingUp: [...releases, ...unexplained].map(({ namespace }) => namespace),
    unread: [
      ...new Set(faults.filter(isTransient).map(({ message }) => `An address could not be looked up: ${message}`)),
    ],
  };
}

export function* planActions(decided: Decided, options: PlanOptions, context: Context): InParts<Actions> {
  const [{ placements, stranded, routes, marks }, { nonce = 'plan', budget }] = [decided, options];
  let requests = 0;
  const movesOf = moveChains(decided, options, context);
  const routed = new Set([...routes.values()].flatMap((routing) => [...routing.routed]));
  const work = yield* mapInParts(placements, (placement) => {
    const own = workOf(placement, movesOf(placement), () => `${nonce}-${requests++}`, options);
    const publicIps = planPublicIps(placement, own.chains, routed, budget?.failed);
    const routing = routes.get(placement);
    const [ofRoutes, ofPublicIps] = [
      holdChains(routing?.chains ?? [], placement),
      holdChains(publicIps.chains, placement),
    ];
    return {
      ...own,
      chains: [...withoutEarlyDetach(own.chains, routing), ...ofRoutes.chains],
      held: [...own.held, ...ofRoutes.held, ...ofPublicIps.held],
      routing,
      publicIps: { ...publicIps, chains: ofPublicIps.chains },
      dueAt: earliestDue([own, publicIps, routing ?? {}]),
    };
  });
  // A move's own chain marks both of its ends.
  const moves = [...marks.afterMove.keys()].filter((each) => !budget?.failed.has(moveKey(each)));
  const inAMove = new Set(moves.flatMap(({ placed, taker }) => [placed.holder?.object, taker.object]));
  const marking = marks.corrections.filter(({ object }) => !inAMove.has(object)).map(markChain);
  const others = [
    ...stranded.flatMap(exposureChain),
    ...marking,
    ...work.flatMap(({ publicIps }) => publicIps.chains),
    ...noticeChains(context),
    ...choreChains(context),
  ];
  const chosen = schedule(work, others, budget);
  const byKey = indexBy(marking, ({ key }) => key);
  const claims = yield* mapInParts(work, (each) => {
    const marked = markedTargets(each.placement).flatMap((target) => {
      const chain = target.object && byKey.get(markKey(target.object));
      return chain ? { target, chain, fault: budget?.failed.get(chain.key) } : [];
    });
    const unmarked = marked.flatMap(({ target, fault }) => (fault ? { target, fault } : []));
    return {
      ...each,
      unmarked,
      ...progressOf(
        each.chains,
        marked.map(({ chain }) => chain),
        chosen,
        budget,
      ),
    };
  });
  const open = [
    ...work.flatMap(({ placement, chains }) =>
      chains.map((chain) => ({ namespace: placement.view.claim.namespace, chain })),
    ),
    ...others.map((chain) => ({ namespace: namespaceOf(chain), chain })),
  ].filter(({ chain }) => !budget?.failed.has(chain.key));
  return { claims, chains: others.filter((chain) => chosen.has(chain)), open, ...lookupsOf(work, stranded) };
}
