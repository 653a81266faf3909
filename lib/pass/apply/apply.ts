/**
 * How is a plan carried out? In steps. A step stores each claim's intentions, and only then runs its chains, side by
 * side. A chain stops at its first failure. What the step has done gives the snapshot for the next plan.
 */

import { attempt, isTransient } from '../../model/faults.js';
import type { Patch } from '../../model/kube.js';
import { type Chain, type ClaimPlan, namespaceOf, type Plan } from '../../model/plan.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { PlanOptions } from '../../plan/plan.js';
import type { Task } from '../task.js';
import { isFailover, report, runChain } from './chain.js';
import { Effects, withEffects } from './effects.js';
import { writeEvent } from './events.js';
import type { StepContext } from './perform.js';
import type { Pass, Progress } from './progress.js';
import { plannedSave } from './reporting.js';
import { patchesFor, save } from './save.js';
import { allOf, asCall, runWrites } from './writes.js';

/**
 * How many claims are stored, and how many pods and nodes marked, in one step. It grows with the scope, since a plan of
 * that follows each step, and nothing else can run meanwhile.
 */
function clusterBatch({ claims, pods }: Snapshot): number {
  const size = [...pods.values()].reduce((sum, { size }) => sum + size, claims.length);
  return Math.max(40, Math.ceil(size / 8));
}

/** The part of a plan that is carried out before the next plan is made. */
export interface Step {
  claims: { plan: ClaimPlan; patches: Patch[] }[];
  chains: Chain[];
  urgent: boolean;
}

/** The last step of a pass begins nothing. */
export function budgetOf({ pace, failed }: Progress, snapshot: Snapshot, isLast: boolean): PlanOptions['budget'] {
  return { addressChains: isLast ? 0 : pace.batch, clusterChains: isLast ? 0 : clusterBatch(snapshot), failed };
}

/** A status that can wait is not stored beside a failover. In the last step, only outcomes are. */
export function nextStep(
  plan: Plan,
  snapshot: Snapshot,
  { progress, sources }: Pass,
  isLast = false,
): Step | undefined {
  const open = plan.claims.filter(({ claim }) => !snapshot.unsavedClaims.has(claim.key));
  const urgent = [plan, ...open].some(({ chains }) => chains.some((chain) => chain.urgent));
  const isBusy = (claimPlan: ClaimPlan): boolean => writesJournal(claimPlan, progress);
  const claims = open.filter(isBusy).map((busy) => ({ plan: busy, patches: patchesFor(busy, sources) }));
  const limit = urgent || isLast ? 0 : claims.length + clusterBatch(snapshot);
  for (const other of open) {
    if (claims.length >= limit) break;
    const patches = isBusy(other) ? [] : patchesFor(other, sources);
    if (patches.length > 0) claims.push({ plan: other, patches });
  }
  return claims.length + plan.chains.length > 0 ? { claims, chains: plan.chains, urgent } : undefined;
}

function writesJournal({ chains, claim }: ClaimPlan, { dirty }: Progress): boolean {
  return chains.length > 0 || dirty.has(claim.key);
}

async function applyClaim(plan: ClaimPlan, patches: Patch[], context: StepContext): Promise<void> {
  const { ports, sources, progress, effects } = context;
  const { claim } = plan;
  const saving = attempt(save(plan, patches, ports.cluster));
  const saved = await (writesJournal(plan, progress) ? asCall(saving, context.activity) : saving);
  if (patches.length > 0) report(plannedSave(plan), saved.known ? undefined : saved.fault, context);
  // A save that failed may have stored the status, and then no later plan would find these changes.
  const mayBeStored = saved.known || saved.fault.kind === 'transient' || plan.finalizer === 'remove';
  if (patches.length > 0 && mayBeStored) context.audit?.(plan.audit ?? []);
  progress.dirty.delete(claim.key);
  if (!saved.known && isTransient(saved.fault))
    progress.failoverBlocked ||= plan.chains.some((chain) => chain.actions.some((each) => isFailover(each, chain)));
  if (!saved.known) return void effects.unsaved.set(claim.key, progress.noteFault(plannedSave(plan), saved.fault));
  effects.saved.set(claim.key, saved.value);
  if (patches.length > 0 && plan.notifications.length > 0) context.notify?.(plan.notifications);
  if (plan.finalizer === 'remove') {
    effects.deleted.add(claim.key);
    // Its source's chores were worked out while it existed, and may now be to make another of its name.
    progress.stale ||= patches.length > 0 && sources.some(({ name, chores }) => name === claim.source && chores);
  }
  await allOf([
    ...plan.chains.map((chain) => runChain(chain, context, claim)),
    ...plan.events.map((event) => writeEvent(event, ports)),
  ]);
}

/** `isCutShort`: it was interrupted, and has not waited for writes that were slow to end. */
export async function apply(
  { claims, chains, urgent }: Step,
  snapshot: Snapshot,
  pass: Task & Pass,
  interrupted?: AbortSignal,
): Promise<{ snapshot: Snapshot; isCutShort: boolean }> {
  const [{ progress, ports }, effects] = [pass, new Effects()];
  const context = { ...pass, effects, activity: { calls: 0, isCutShort: false } };
  const writes = [
    ...claims.map(({ plan, patches }) => ({
      isBulk: !writesJournal(plan, progress),
      run: () => applyClaim(plan, patches, context),
    })),
    ...chains.map((chain) => ({ isBulk: namespaceOf(chain) !== undefined, run: () => runChain(chain, context) })),
  ];
  const { leftOver } = await runWrites(writes, context, interrupted);
  const faults = effects.calls.map(({ outcome }) => outcome.fault);
  progress.pace.note(faults, urgent, ports.clock.now());
  if (faults.length > 0) pass.reads.noteWrite();
  // A mark that lands late may be out of date by then.
  if (leftOver) pass.enqueueLater(leftOver.then(() => [pass.scope]));
  return { snapshot: withEffects(snapshot, effects), isCutShort: leftOver !== undefined };
}
