/** When a scope runs again after its reconcile, and whether the invocation waits for that. */
import type { Backoff } from '../../model/backoff.js';
import { privilegedScope } from '../../model/scopes.js';
import type { Entry, WorkQueue } from '../../queue/queue.js';
import { priorities } from '../lease/stored.js';
import type { Failure, Result } from '../result.js';

const backoffs = {
  failover: { firstMs: 250, maxMs: 2_000 },
  /** A read that fails there may hide a gateway's failure. */
  privileged: { firstMs: 500, maxMs: 4_000 },
  transient: { firstMs: 500, maxMs: 30_000 },
  contended: { firstMs: 250, maxMs: 300_000 },
  lasting: { firstMs: 30_000, maxMs: 300_000 },
} as const satisfies Record<string, Backoff>;

/** Any number of tenants may wait for a zone that is down, so after about half a minute their failovers back off like the rest. */
const quickFailoversOfTenant = 15;

/** An invocation waits for this many retries. Later ones are left to the forwarder's call, or to its trigger's retry. */
const awaitedRetries = 3;

/** A failover's tries are counted afresh, and other failures stop short of using them up. */
function failuresAfter({ failures, priority }: Entry, kind: Failure['kind']): number {
  if (failures >= quickFailoversOfTenant) return failures + 1;
  if (kind !== 'failover') return Math.min(failures + 1, quickFailoversOfTenant - 1);
  return priority === priorities.failover ? failures + 1 : 1;
}

function retry(queue: WorkQueue, entry: Entry, error: Failure): void {
  // A read that fails between a failover's tries holds it up too.
  const kind = error.kind === 'transient' && entry.priority === priorities.failover ? 'failover' : error.kind;
  const [{ key }, failures] = [entry, failuresAfter(entry, kind)];
  const isQuick = kind === 'failover' && (key === privilegedScope || failures <= quickFailoversOfTenant);
  const transient = key === privilegedScope ? backoffs.privileged : backoffs.transient;
  const slow = kind === 'contended' || kind === 'lasting' ? backoffs[kind] : transient;
  queue.retry(key, isQuick ? backoffs.failover : slow, isQuick ? priorities.failover : priorities.routine, failures);
}

export function requeue(queue: WorkQueue, entry: Entry, { error, unfinished, requeueAt, enqueue = [] }: Result): void {
  const { routine, triggered } = priorities;
  if (error) retry(queue, entry, error);
  else queue.forget(entry.key);
  if (unfinished) queue.add(entry.key, { priority: unfinished === 'urgent' ? triggered : routine });
  else if (requeueAt !== undefined) queue.add(entry.key, { at: requeueAt, priority: triggered });
  // Two scopes can wait for each other, so neither cuts the other's back-off short.
  for (const scope of enqueue) if (queue.failuresOf(scope) === 0) queue.add(scope, { priority: triggered });
}

/** When the next of the entries that this invocation sees to is ready. A failover is tried for as long as it has time. */
export function nextAwaited(entries: Entry[], now: number, waitsUntil: number): number {
  const isAwaited = ({ failures, priority, at }: Entry): boolean => {
    const isQuickRetry = failures > 0 && at - now <= backoffs.failover.maxMs;
    if (isQuickRetry && (failures <= awaitedRetries || priority === priorities.failover)) return true;
    return at <= (priority === priorities.triggered ? Math.max(now, waitsUntil) : now);
  };
  return Math.min(...entries.filter(isAwaited).map(({ at }) => at));
}
