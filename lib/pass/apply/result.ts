import type { Claim } from '../../model/claim.js';
import { groupBy } from '../../model/lists.js';
import type { ClaimPlan, Plan, ScopePlan } from '../../model/plan.js';
import { type Scope, scopeOf } from '../../model/scopes.js';
import type { Snapshot } from '../../model/snapshot.js';
import { hasUnansweredCall, unsettledUntil } from '../../plan/journal/journal.js';
import type { Environment } from '../observe/observe.js';
import { isExhausted } from './pace.js';
import type { Progress } from './progress.js';
import { type Findings, findingsOf } from './reporting.js';
import { patchesFor } from './save.js';

export interface PassResult
  extends Pick<Progress, 'pace' | 'errors' | 'concerns' | 'stale' | 'steps' | 'failoverBlocked' | 'heldBack'> {
  /** `unfinished`: it needs a fresh snapshot, or more time. `partial`: its snapshot served for failovers only. */
  ending: 'converged' | 'unfinished' | 'gaveWay' | 'partial';
  findings: Findings;
  scopes: ReadonlyMap<Scope, ScopePlan>;
  /** The scopes that a further step would have done something for. */
  unfinished: Set<Scope>;
  /** By `NAMESPACE/NAME`: until when reads may not show that claim's calls. */
  unsettled: Map<string, number>;
  /** The names of the nodes that have gained or lost an address. */
  readdressed: string[];
  /** Some of its work got done, whatever else failed. */
  advanced: boolean;
  hasUnansweredCall: boolean;
  warnings: string[];
}

function readdressed({ claims, nodes }: Snapshot, { claims: plans }: Plan): string[] {
  const placesOf = (states: Claim['state'][]): Set<string> =>
    new Set(
      states.flatMap(({ addresses }) =>
        addresses.map((each) => `${each.privateIp} ${each.holder?.name} ${each.publicIp}`),
      ),
    );
  const [before, after] = [placesOf(claims.map(({ state }) => state)), placesOf(plans.map(({ state }) => state))];
  const changed = [...before, ...after].filter((place) => before.has(place) !== after.has(place));
  const ipsAndNames = new Set(changed.flatMap((place) => place.split(' ')));
  return [...nodes.values()]
    .filter(
      ({ name, addresses }) =>
        ipsAndNames.has(name) ||
        addresses.some(({ type, address }) => type === 'InternalIP' && ipsAndNames.has(address)),
    )
    .map(({ name }) => name);
}

/** `first` is the snapshot that the pass began with, and `snapshot` the one that its `last` plan was made from. */
export function resultOf(
  ending: PassResult['ending'],
  last: Plan,
  first: Snapshot,
  snapshot: Snapshot,
  progress: Progress,
  { settings, sources, ports }: Environment,
): PassResult {
  const { pace, concerns, stale, steps } = progress;
  const throttled = isExhausted(pace) ? [`EC2 keeps turning calls away: ${pace.throttledBy?.message}`] : [];
  const blocked = ending === 'partial' ? [] : last.blocked;
  const isToBeSaved = (plan: ClaimPlan): boolean =>
    !snapshot.unsavedClaims.has(plan.claim.key) && patchesFor(plan, sources).length > 0;
  const byScope = groupBy(ending === 'converged' ? [] : last.claims, ({ claim }) => scopeOf(claim.namespace, settings));
  return {
    ending,
    findings: findingsOf(last, snapshot),
    scopes: last.scopes,
    unfinished: new Set([
      ...[...last.scopes].flatMap(([scope, { hasWork }]) => (hasWork && ending !== 'converged' ? scope : [])),
      ...[...byScope].flatMap(([scope, plans]) => (plans.some(isToBeSaved) ? scope : [])),
    ]),
    unsettled: new Map(
      last.claims.flatMap(({ claim, state }) => {
        const until = unsettledUntil(state.memory, ports.clock.now());
        return until > snapshot.readAt ? [[`${claim.namespace}/${claim.object.metadata.name}`, until]] : [];
      }),
    ),
    readdressed: readdressed(first, last),
    pace,
    concerns,
    stale,
    steps,
    heldBack: progress.heldBack,
    advanced: progress.runs.size > 0,
    failoverBlocked: progress.failoverBlocked,
    hasUnansweredCall: last.claims.some(({ state }) => hasUnansweredCall(state.memory, snapshot.readAt)),
    warnings: [...snapshot.warnings, ...progress.warnings.values()],
    errors: [...snapshot.errors, ...progress.errors, ...blocked, ...throttled],
  };
}
