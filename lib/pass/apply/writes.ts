/** How a step's writes run, so that neither their number nor one that hangs holds up the scope's next failover. */
import pLimit from 'p-limit';
import { within } from '../../model/clock.js';
import type { Pass } from './progress.js';

export interface Write {
  /** A tenant can make any amount of it: a status beside no call, or a pod's marks. */
  isBulk: boolean;
  run(): Promise<void>;
}

export interface Activity {
  /** Calls to EC2, and writes of the journal, that are under way. A step always waits for those. */
  calls: number;
  /** The step has ended without some of its writes. Each finishes the request that it has sent, and sends no other. */
  isCutShort: boolean;
}

export function asCall<Value>(call: Promise<Value>, activity: Activity): Promise<Value> {
  activity.calls++;
  return call.finally(() => activity.calls--);
}

/** The API server must have room for a failover, so a scope that would keep it busy for long gets less of it. */
const bulkAtOnce = (writes: Write[]): number => (writes.length > 100 ? 1 : 3);

/** How long a step that is interrupted goes on with its other writes. */
const patienceMs = 150;

/** Waits for all of them even if one throws, so that no write outlives the Lease. */
export async function allOf(tasks: Promise<unknown>[]): Promise<void> {
  const rejected = (await Promise.allSettled(tasks)).find((result) => result.status === 'rejected');
  if (rejected) throw rejected.reason;
}

/** Gives the writes that it has not waited for, if there are any. They must end before the Lease is given back. */
export async function runWrites(
  writes: Write[],
  { activity, ports: { clock }, stopAt, yieldToTriggers }: Pass & { activity: Activity },
  interrupted?: AbortSignal,
): Promise<{ leftOver?: Promise<void> }> {
  const limit = pLimit(bulkAtOnce(writes));
  async function runBulk({ run }: Write): Promise<void> {
    await yieldToTriggers();
    if (!activity.isCutShort && clock.now() < stopAt) await run();
  }
  const ended = allOf(writes.map((write) => (write.isBulk ? limit(runBulk, write) : write.run())));
  const settled = Promise.allSettled([ended]);
  for (
    let wasCalling = activity.calls > 0;
    !(await within(patienceMs, settled, clock));
    wasCalling = activity.calls > 0
  ) {
    activity.isCutShort = !wasCalling && activity.calls === 0 && interrupted?.aborted === true;
    if (activity.isCutShort) return { leftOver: ended };
  }
  await ended;
  return {};
}
