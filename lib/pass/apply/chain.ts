import { auditOfAction } from '../../model/audit-records.js';
import type { Claim } from '../../model/claim.js';
import { attempt, Fault, isTransient } from '../../model/faults.js';
import type { Action, Chain } from '../../model/plan.js';
import type { ActionReport } from '../../model/report.js';
import { timestamp } from '../../model/time.js';
import { perform, type StepContext } from './perform.js';
import { plannedAction } from './reporting.js';
import { allOf } from './writes.js';

export function report(action: ActionReport, fault: Fault | undefined, { ports, actions }: StepContext): void {
  const finishedAt = timestamp(ports.clock.now());
  actions.push({ ...action, outcome: fault ? 'failed' : 'done', error: fault?.message, finishedAt });
}

/** A missing right fails the marks of every pod in a namespace alike. */
function causeOf(action: Action, { kind }: Fault): string | undefined {
  if (kind !== 'denied' || 'ref' in action || !('object' in action)) return undefined;
  return action.object.kind === 'Pod' ? `pods in ${action.object.namespace}` : undefined;
}

/** Whether traffic waits for it. */
export function isFailover(action: Action, { urgent }: Chain): boolean {
  return urgent && (action.type === 'associate' || 'subject' in action);
}

/** Tells whether the chain goes on. */
async function runAction(action: Action, chain: Chain, context: StepContext, claim?: Claim): Promise<boolean> {
  const { progress, activity } = context;
  if (activity.isCutShort) return false;
  const planned = plannedAction(action, chain, claim);
  const tried = await attempt(perform(action, planned, context));
  const result = tried.known ? tried.value : progress.noteFault(planned, tried.fault, causeOf(action, tried.fault));
  const mayPass = result === 'throttled' || (result instanceof Fault && isTransient(result));
  progress.failoverBlocked ||= mayPass && isFailover(action, chain);
  progress.hasMoved ||= result === 'done' && action.type === 'associate';
  if (result === 'done') report(planned, undefined, context);
  if (result === 'done') context.audit?.(auditOfAction(action, chain, claim, context.ports.clock.now()));
  if (typeof result === 'string') return result !== 'throttled';
  report(planned, result, context);
  progress.failed.set(chain.key, result);
  for (const skipped of chain.actions.slice(chain.actions.indexOf(action) + 1))
    context.actions.push({ ...plannedAction(skipped, chain, claim), outcome: 'skipped' });
  return false;
}

export async function runChain(chain: Chain, context: StepContext, claim?: Claim): Promise<void> {
  const { before = [], beside = [], afterAssociate = [] } = chain;
  const [first, ...rest] = chain.actions;
  const start = (chains: Chain[]): Promise<void>[] => chains.map((each) => runChain(each, context, claim));

  async function runRest(): Promise<void> {
    for (const action of rest) if (!(await runAction(action, chain, context, claim))) return;
    context.progress.noteRun(chain);
  }

  async function runOwn(): Promise<void> {
    if (first && (await runAction(first, chain, context, claim))) return allOf([...start(afterAssociate), runRest()]);
    for (const action of afterAssociate.flatMap(({ actions }) => actions)) {
      if ('subject' in action) context.effects.unsent.push({ claimKey: claim?.key, action });
    }
  }

  if (before.length > 0) await allOf(start(before));
  context.effects.begun.add(chain.actions);
  await allOf([runOwn(), ...start(beside)]);
}
