/**
 * Reconciles one scope: observes it, and then plans and applies in `steps.ts`. It knows nothing of workers or retries:
 * its result says what is left, and the controller decides when that is done.
 */

import { unlessAborted } from '../model/clock.js';
import { observe } from './observe/observe.js';
import type { Result } from './result.js';
import { Steps } from './steps.js';
import type { Task } from './task.js';

/** How long a snapshot is worked from. A large scope is slow to read, so its snapshot is made to last. */
const snapshotAge = { leastMs: 5_000, mostMs: 15_000, timesItsRead: 4 } as const;

/** Throws a `Fault` if the scope cannot be read. */
export async function reconcile(task: Task, mayBePartial = !task.isThorough): Promise<Result> {
  const { scope, isThorough, retriesRefusals, interrupted } = task;
  const { now } = task.ports.clock;
  if (isThorough) await task.yieldToTriggers();
  const [startedAt, ec2] = [now(), task.reads.since(task.queuedAt)];
  const reading = observe(scope, { ec2, isThorough, mayBePartial, retriesRefusals }, task);
  // What only a sweep reads can take long, and can wait.
  const snapshot = await (isThorough ? unlessAborted(reading, interrupted) : reading);
  if (!snapshot) return { unfinished: 'routine' };

  const { leastMs, mostMs, timesItsRead } = snapshotAge;
  const stopAt = now() + Math.min(mostMs, Math.max(leastMs, timesItsRead * (now() - startedAt)));
  const result = await new Steps(snapshot, task, stopAt).run();
  // A partial snapshot serves for failovers only.
  return snapshot.isPartial ? reconcile({ ...task, queuedAt: now(), retriesRefusals: false }, false) : result;
}
