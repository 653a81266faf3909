/**
 * When does a request go, and for which scopes? Scopes wait in a work queue, and one request takes all that are ready.
 *
 * An invocation goes on when its request is given up, so none ever is. Instead a further request waits until the Lease
 * shows that the functions are at work. It waits only for requests of its own priority or a higher one, so a gateway's
 * failover never waits for a tenant. `due.ts` reads when work is due.
 */
import { backoffMs } from '../../model/backoff.js';
import type { KubeObject } from '../../model/kube.js';
import type { Clock, Log } from '../../model/ports.js';
import { everyScope, everything, maxHintedScopes, privilegedScope, type Scope } from '../../model/scopes.js';
import type { Post, RequestDetails } from '../../model/webhook.js';
import { type AddOptions, type Entry, WorkQueue } from '../../queue/queue.js';
import { DueTime } from './due.js';

/** Stands in the queue for the work that the Lease says is due. No scope has this name. */
const dueKey = '(due)';
const priorities = { tenant: 0, due: 1, privileged: 2 };

/** One invocation works, one waits, and a third returns at once. */
const maxOpenRequests = 3;
/** A function writes the Lease or answers sooner. A request that has done neither may be lost on its way. */
const lostAfterMs = 2_000;

/** The pause after a request doubles while changes keep coming, so that a few go quickly and a storm costs little. */
const pause = { firstMs: 25, maxMs: 500 };
const retry = { firstMs: 200, maxMs: 4_000 };
/** After ten minutes of refusals, cost counts for more than speed. A request that hung has paced itself. */
const slowRetry = { afterFailures: 150, unlessOpenMs: 10_000, ms: 30_000 };

const idleMs = 600_000;
const namedReasons = 5;

interface OpenRequest {
  priority: number;
  sentAt: number;
  hasSeenProgress: boolean;
}

/** A request that names no scope concerns all, unless it is for what is due. */
function detailsOf(keys: string[]): RequestDetails {
  const named = keys.filter((key) => key !== dueKey);
  const isForAll = named.includes(everyScope) || named.length > maxHintedScopes;
  const scopes = !isForAll ? named : named.includes(privilegedScope) ? everything : [everyScope];
  if (keys.includes(dueKey)) return scopes.length === 0 ? { due: true } : { due: true, scopes };
  return { scopes: scopes[0] === everyScope ? undefined : scopes };
}

function firstFew(reasons: string[]): string[] {
  const distinct = [...new Set(reasons)];
  return distinct.length > namedReasons ? [...distinct.slice(0, namedReasons), 'and more'] : distinct;
}

export class Sender {
  private readonly queue: WorkQueue;
  private readonly due: DueTime;
  private readonly open = new Set<OpenRequest>();
  /** By key. They are only for the log. */
  private readonly reasons = new Map<string, string[]>();
  /** By priority. */
  private readonly pauses = new Map<number, { until: number; inARow: number }>();
  private isStopped = false;

  constructor(
    private readonly post: Post,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.queue = new WorkQueue(clock);
    this.due = new DueTime(clock);
  }

  /** With a delay, it goes sooner if another change of its scope does. */
  send(reason: string, scopes: Scope[] = [everyScope], delayMs = 0): void {
    const isPrivileged = scopes.includes(privilegedScope) || scopes.includes(everyScope);
    const priority = isPrivileged ? priorities.privileged : priorities.tenant;
    for (const scope of scopes) this.add(scope, [reason], { priority, at: this.clock.now() + delayMs });
  }

  /** Each version of the Lease that passes hold shows that the functions are at work, and may say when to call. */
  onLease(lease: KubeObject | undefined): void {
    for (const request of this.open) request.hasSeenProgress = true;
    if (this.due.isLostIn(lease)) this.send('The Lease was deleted or edited', everything);
    this.due.read(lease);
    if (this.due.calls === 0) this.queueDueCall();
    this.queue.wake();
  }

  /** Until `stop`. */
  async run(): Promise<void> {
    while (!this.isStopped) {
      const [first] = this.queue.ready();
      const waitMs = first ? this.sendableAt(first.priority) - this.clock.now() : idleMs;
      if (first && waitMs <= 0) void this.deliver(first);
      else await this.queue.changed(Math.min(waitMs, idleMs));
    }
  }

  /** What is ready or under way gets that long. */
  async stop(graceMs: number): Promise<void> {
    const deadline = this.clock.now() + graceMs;
    while (this.open.size + this.queue.ready().length > 0 && this.clock.now() < deadline) {
      await this.queue.changed(deadline - this.clock.now());
    }
    this.isStopped = true;
    this.queue.wake();
  }

  private add(key: string, reasons: string[], options: AddOptions): void {
    this.reasons.set(key, firstFew([...(this.reasons.get(key) ?? []), ...reasons]));
    this.queue.add(key, options);
  }

  private queueDueCall(): void {
    const at = this.due.nextCallAt();
    this.queue.remove(dueKey);
    if (at !== undefined) this.add(dueKey, ['Work is due'], { priority: priorities.due, at });
  }

  private sendableAt(priority: number): number {
    const pausedUntil = this.pauses.get(priority)?.until ?? Number.NEGATIVE_INFINITY;
    const ahead = [...this.open].filter((request) => request.priority >= priority);
    const newest = ahead.at(-1);
    if (!newest || (newest.hasSeenProgress && ahead.length < maxOpenRequests)) return pausedUntil;
    // The other replica may have died with the gateway, so a failover cannot count on its request.
    const mayOvertake = priority === priorities.privileged && ahead.length === 1;
    return mayOvertake ? newest.sentAt + lostAfterMs : Number.POSITIVE_INFINITY;
  }

  /** Retries go together, so that an outage costs one request at a time. A request for every scope covers the rest. */
  private takeBatch(): { entries: Entry[]; reasons: string[] } {
    const ready = this.queue.ready();
    const isRetry = ready.some(({ failures }) => failures > 0);
    const isForAll = ready.some(({ key }) => key === everyScope);
    const early = this.queue.queued().filter(({ key, failures }) => (failures ? isRetry : isForAll && key !== dueKey));
    const entries = [...new Map([...ready, ...early].map((entry) => [entry.key, entry])).values()];
    const reasons = firstFew(entries.flatMap(({ key }) => this.reasons.get(key) ?? []));
    for (const { key } of entries) {
      this.queue.remove(key);
      this.reasons.delete(key);
      if (key !== dueKey) continue;
      this.due.calls++;
      this.queueDueCall();
    }
    return { entries, reasons };
  }

  private async deliver({ priority, at }: Entry): Promise<void> {
    const request = { priority, sentAt: this.clock.now(), hasSeenProgress: false };
    const last = this.pauses.get(priority);
    const inARow = last && at < last.until ? last.inARow + 1 : 1;
    this.pauses.set(priority, { until: request.sentAt + backoffMs(inARow, pause), inARow });
    const { entries, reasons } = this.takeBatch();
    const reason = reasons.join('; ');
    this.open.add(request);
    try {
      await this.post(reason, detailsOf(entries.map(({ key }) => key)));
      this.log.info('Forwarded a change', { reason });
      this.hurryRetries();
    } catch (error) {
      this.log.warn('Could not forward a change; retrying', { reason, error: (error as Error).message });
      for (const entry of entries) this.retry(entry, reasons, request);
    }
    this.open.delete(request);
    this.queue.wake();
  }

  private retry({ key, priority, failures }: Entry, reasons: string[], { sentAt }: OpenRequest): void {
    // The time that it was for has been served or replaced meanwhile.
    if (key === dueKey && this.due.calls === 0) return;
    const now = this.clock.now();
    const isSlow = failures >= slowRetry.afterFailures && now - sentAt < slowRetry.unlessOpenMs;
    const waitMs = isSlow ? slowRetry.ms : backoffMs(failures + 1, retry);
    this.add(key, reasons, { priority, at: now + waitMs, failures: failures + 1 });
  }

  /** A success ends the slow retries of a long outage. */
  private hurryRetries(): void {
    const at = this.clock.now() + retry.maxMs;
    for (const { key, failures } of this.queue.queued()) if (failures > 0) this.queue.add(key, { at });
  }
}
