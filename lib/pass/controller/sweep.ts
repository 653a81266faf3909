/** A sweep only reads. It plans every scope at once, from a few lists of the whole cluster, to find those with work. */

import { observations } from '../../model/audit-records.js';
import { groupBy } from '../../model/lists.js';
import type { Plan } from '../../model/plan.js';
import { everyScope, type Scope, scopeOf } from '../../model/scopes.js';
import type { Snapshot } from '../../model/snapshot.js';
import { findingsOf } from '../apply/reporting.js';
import { needsSaving } from '../apply/save.js';
import { observe } from '../observe/observe.js';
import { withOutboundFacts } from '../observe/outbound.js';
import type { Failure, Result } from '../result.js';
import type { Task } from '../task.js';

export interface Found {
  scope: Scope;
  /** Its plan is not empty. */
  work?: 'urgent' | 'routine';
  dueAt?: number;
}

function foundIn(planned: Plan, snapshot: Snapshot, { settings, sources }: Task): Found[] {
  const claims = groupBy(planned.claims, ({ claim }) => scopeOf(claim.namespace, settings));
  return [...planned.scopes].map(([scope, { hasWork, hasUrgentWork, isBlocked, dueAt }]) => {
    const differs = hasWork || isBlocked || claims.get(scope)?.some((each) => needsSaving(each, snapshot, sources));
    return { scope, dueAt, work: hasUrgentWork ? 'urgent' : differs ? 'routine' : undefined };
  });
}

/** Throws a `Fault` if the cluster cannot be read. */
export async function sweep(task: Task, onFound: (found: Found) => void): Promise<Result> {
  const { ports, settings, retriesRefusals } = task;
  const planAll = (snapshot: Snapshot): Promise<Plan> => task.yieldToTriggers().then(() => task.plan(snapshot));
  await task.yieldToTriggers();
  const ec2 = task.reads.since(task.queuedAt);
  let snapshot = await observe(everyScope, { ec2, isThorough: true, retriesRefusals }, task);
  let planned = await planAll(snapshot);
  let found = foundIn(planned, snapshot, task);
  const reading = withOutboundFacts(planned, snapshot, true, ec2, ports);
  if (reading) {
    found.filter(({ work }) => work === 'urgent').forEach(onFound);
    snapshot = await reading;
    planned = await planAll(snapshot);
    found = foundIn(planned, snapshot, task).map((each) => ({ ...each, work: each.work && 'routine' }));
  }
  found.forEach(onFound);
  task.audit?.(observations(planned, snapshot, settings));
  const error: Failure | undefined =
    snapshot.errors.length > 0 ? { kind: 'transient', messages: [...snapshot.errors] } : undefined;
  return { error, warnings: [...snapshot.warnings], findings: findingsOf(planned, snapshot) };
}
