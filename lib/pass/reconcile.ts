/**
 * Reconciles one scope: observes it, and then plans and applies in `steps.ts`. It knows nothing of workers or retries:
 * its result says what is left, and the controller decides when that is done.
 */

import { unlessAborted } from '../model/clock.js';
import { observe } from './observe/observe.js';
import type { Result } from './result.js';
import { Steps } from './steps.js';
import type { Task } from './task.js';

/** Throws a `Fault` if the scope cannot be read. A read that `canWait` is given up for a trigger, since it can take long. */
export async function reconcile(
  task: Task,
  mayBePartial = !task.isThorough,
  canWait = task.isThorough,
): Promise<Result> {
  const { scope, isThorough, retriesRefusals, interrupted } = task;
  const { now } = task.ports.clock;
  if (isThorough) await task.yieldToTriggers();
  if (canWait && interrupted.aborted) return { unfinished: 'routine' };
  const [startedAt, ec2] = [now(), task.reads.since(task.queuedAt)];
  const reading = observe(scope, { ec2, isThorough, mayBePartial, retriesRefusals }, task);
  const snapshot = await (canWait ? unlessAborted(reading, interrupted) : reading);
  if (!snapshot) return { unfinished: 'routine' };

  const steps = new Steps(snapshot, task, now() - startedAt);
  const result = await steps.run();
  if (!snapshot.isPartial) return result;
  // It has served for failovers only. If it made none, the rest cannot wait, or a stream of triggers would starve it.
  return reconcile({ ...task, queuedAt: now(), retriesRefusals: false }, false, steps.hasMoved);
}
