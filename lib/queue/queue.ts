/**
 * A work queue of keys, after client-go's. `add` a key, `take` it, and say `done`, with `retry` first if the work failed.
 * A key is queued once however often it is added. It is never taken twice at once, and one that is added while it runs
 * can be taken again when it is done.
 */
import { type Backoff, backoffMs } from '../model/backoff.js';
import type { Clock } from '../model/ports.js';

export interface Entry {
  key: string;
  /** Of the keys that are ready, the highest is taken first, and then the one that has been ready longest. */
  priority: number;
  /** When it is ready. */
  at: number;
  /** When it was last added, or the earlier time of what it was added for. */
  addedAt: number;
  /** How often in a row its work has failed. */
  failures: number;
}

export type AddOptions = Partial<Omit<Entry, 'key'>>;

export class WorkQueue {
  private readonly waiting = new Map<string, Pick<Entry, 'priority' | 'at' | 'addedAt'>>();
  private readonly taken = new Set<string>();
  private readonly failures = new Map<string, number>();
  private waits = new AbortController();
  /** When the caller last looked for keys that are ready. */
  private lookedAt = 0;

  constructor(private readonly clock: Clock) {}

  /** A key that is queued already keeps the earlier time and the higher priority. `failures` restores a stored count. */
  add(key: string, { priority = 0, addedAt = this.clock.now(), at = addedAt, failures }: AddOptions = {}): void {
    const before = this.waiting.get(key) ?? { priority, at, addedAt };
    this.waiting.set(key, {
      priority: Math.max(priority, before.priority),
      at: Math.min(at, before.at),
      addedAt: Math.max(addedAt, before.addedAt),
    });
    if (failures) this.failures.set(key, failures);
    this.wake();
  }

  /** The first key that is ready and that the caller accepts. It runs until `done`. */
  take(accepts: (entry: Entry) => boolean = () => true): Entry | undefined {
    const entry = this.ready().find(accepts);
    if (entry) {
      this.waiting.delete(entry.key);
      this.taken.add(entry.key);
    }
    return entry;
  }

  /** Counts a failure, and adds the key again after the back-off for that many. */
  retry(key: string, backoff: Backoff, priority?: number, failures = this.failuresOf(key) + 1): void {
    this.add(key, { priority, at: this.clock.now() + backoffMs(failures, backoff), failures });
  }

  failuresOf(key: string): number {
    return this.failures.get(key) ?? 0;
  }

  /** Its next failure counts as the first. */
  forget(key: string): void {
    this.failures.delete(key);
  }

  done(key: string): void {
    this.taken.delete(key);
    this.wake();
  }

  /** Takes a key that is queued off the queue, since other work has covered it. */
  remove(key: string): void {
    this.waiting.delete(key);
    this.forget(key);
  }

  /** Every key that is queued, whether ready or not. */
  queued(): Entry[] {
    return [...this.waiting].map(([key, entry]) => ({ key, ...entry, failures: this.failuresOf(key) }));
  }

  /** The keys that can be taken now, in the order in which they would be. */
  ready(): Entry[] {
    this.lookedAt = this.clock.now();
    return this.queued()
      .filter(({ key, at }) => at <= this.lookedAt && !this.taken.has(key))
      .sort((left, right) => right.priority - left.priority || left.at - right.at);
  }

  /** Waits until a key is added, is done or becomes ready, until `wake`, and for no longer than `maxMs`. */
  changed(maxMs: number): Promise<void> {
    const now = this.clock.now();
    let waitMs = maxMs;
    for (const { at } of this.waiting.values()) if (at > this.lookedAt) waitMs = Math.min(waitMs, at - now);
    this.lookedAt = now;
    return this.clock.sleep(waitMs, this.waits.signal);
  }

  /** Ends every wait in `changed`. */
  wake(): void {
    this.waits.abort();
    this.waits = new AbortController();
  }
}
