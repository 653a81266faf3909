/** From taking the Lease to giving it back: the queue is opened from it, fed from it, and stored in it. */

import type { Node } from '../../model/cluster.js';
import { keys } from '../../model/keys.js';
import { withNews } from '../../model/node-news.js';
import { timestamp } from '../../model/time.js';
import { type Entry, WorkQueue } from '../../queue/queue.js';
import { Throttle } from '../apply/pace.js';
import { guarded } from '../lease/guarded.js';
import { type Lease, LeaseLostError } from '../lease/held-lease.js';
import type { Acquired } from '../lease/lease.js';
import { durationMs, liveWaiter } from '../lease/record.js';
import { newsIn, requestedScopes } from '../lease/requests.js';
import { forgetting, openStored, storing } from '../lease/stored.js';
import type { Environment } from '../observe/environment.js';
import { SharedReads } from '../observe/shared-reads.js';
import type { Shared } from '../task.js';
import { Workers, type WorkOptions } from './workers.js';

/** How often the holder looks for scopes that other invocations have left. A failover waits for half of it. */
const pollMs = 20;

/** An invocation by hand needs the Lease for itself. */
export function mustHandOver({ latest }: Lease, { byHand }: WorkOptions, now: number): boolean {
  return !byHand && liveWaiter(latest, now)?.force === true;
}

/** Gives the queue as the workers left it, and whether that was stored. */
export async function hold(
  { lease, scopes, moreScopes }: Acquired,
  environment: Environment & Pick<Shared, 'actions'>,
  options: WorkOptions,
): Promise<{ left: Entry[]; isStored: boolean }> {
  const ports = guarded(environment.ports, lease);
  const { clock } = ports;
  const { queue: entries, ...kept } = openStored(lease.latest.metadata.annotations, clock.now());
  const queue = new WorkQueue(clock);
  for (const entry of entries) queue.add(entry.key, entry);
  const withUnstoredNews = (node: Node): Node => newsIn(lease.latest, clock.now()).reduce(withNews, node);
  const shared = { ...environment, ...kept, ports, withUnstoredNews, readsGivenUp: new Map() };
  const workers = new Workers(queue, { ...shared, reads: new SharedReads(ports), throttle: new Throttle() }, options);
  for (const scope of scopes) workers.trigger(scope);
  if (moreScopes) workers.whenKnown(moreScopes);

  const mayGoOn = (): boolean => lease.isOurs && !mustHandOver(lease, options, clock.now());
  async function followLease(ended: AbortSignal): Promise<void> {
    for (await clock.sleep(pollMs, ended); !ended.aborted; await clock.sleep(pollMs, ended)) {
      await lease.refresh();
      const requested = requestedScopes(lease.latest);
      if (!mayGoOn()) queue.wake();
      else if (!ended.aborted && requested.length > 0) {
        for (const scope of requested) workers.makeWayFor(scope);
        const taking = lease.takeRequests();
        workers.whenKnown(taking);
        await taking;
      }
    }
  }

  const following = new AbortController();
  followLease(following.signal).catch((error) => workers.whenKnown(Promise.reject(error)));
  try {
    await workers.run(mayGoOn).finally(() => following.abort());
  } catch (error) {
    // A defect would recur at once, so the next call comes no sooner than after a crash.
    await lease.release(forgetting, error instanceof LeaseLostError ? 0 : clock.now() + durationMs);
    throw error;
  }
  const [left, now] = [queue.queued(), clock.now()];
  const succeeded = options.results.succeeded && { [keys.lastSuccess]: timestamp(now) };
  return { left, isStored: await lease.release({ ...storing({ ...kept, queue: left }, now), ...succeeded }) };
}
