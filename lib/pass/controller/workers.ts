/** Workers take scopes off the queue, until none is ready. They know nothing of the Lease. */

import { unlessAborted } from '../../model/clock.js';
import { attempt, isFault } from '../../model/faults.js';
import { everyScope, privilegedScope, type Scope } from '../../model/scopes.js';
import { planInParts } from '../../plan/plan.js';
import type { Entry, WorkQueue } from '../../queue/queue.js';
import { priorities } from '../lease/stored.js';
import { reconcile } from '../reconcile.js';
import { failedRead, type Result } from '../result.js';
import type { Shared, Task } from '../task.js';
import { HeadStarts } from './head-starts.js';
import { readingInTurn } from './read-in-turn.js';
import type { Results } from './results.js';
import { requeue } from './retry.js';
import { type Found, sweep } from './sweep.js';

/** Routine work leaves room for triggers, and the privileged scope never waits for a worker. */
const workers = { routine: 8, all: 10 } as const;

export interface WorkOptions {
  /** When to start nothing further. */
  stopAt: number;
  /** Somebody has asked for it by hand, and has usually just fixed something. */
  byHand: boolean;
  results: Results;
}

export class Workers {
  private readonly headStarts: HeadStarts;
  private readonly interrupts = new Map<Scope, AbortController>();
  /** These may have a failover to make, by a trigger or a sweep since their last reconcile began. */
  private readonly triggered = new Set<Scope>();
  /** A sweep that was queued at that time has found work in these, and no thorough reconcile has followed yet. */
  private readonly swept = new Map<Scope, number>();
  /** Reconciles, look-ups and writes. `run` waits for them all. */
  private readonly pending = new Set<Promise<unknown>>();
  /** A lost Lease, or a defect. */
  private fatal?: unknown;

  constructor(
    private readonly queue: WorkQueue,
    private readonly shared: Shared,
    private readonly options: WorkOptions,
  ) {
    this.headStarts = new HeadStarts(shared.ports.clock);
  }

  /** Works until nothing is ready, or until it may not go on and what it has begun has ended. */
  async run(mayGoOn: () => boolean): Promise<void> {
    for (;;) {
      const leftMs = this.options.stopAt - this.now();
      if (!this.fatal && leftMs > 0 && mayGoOn()) this.startWorkers();
      else for (const interrupt of this.interrupts.values()) interrupt.abort();
      if (this.pending.size === 0) break;
      await this.queue.changed(leftMs > 0 ? leftMs : 1_000);
    }
    if (this.fatal) throw this.fatal;
  }

  /** For a scope that a trigger has named, even before that is taken out of the Lease. */
  makeWayFor(scope: Scope): void {
    if (scope !== everyScope) this.headStarts.give(scope);
  }

  /** A reconcile of that scope that is under way has read too early, and so ends after its current step. */
  trigger(scope: Scope): void {
    this.queue.add(scope, { priority: priorities.triggered });
    if (scope === everyScope) return;
    this.makeWayFor(scope);
    this.triggered.add(scope);
    this.interrupts.get(scope)?.abort();
  }

  /** Scopes that cannot be looked up may be any. */
  whenKnown(finding: Promise<Scope[]>, add = (scope: Scope): void => this.trigger(scope)): void {
    const found = finding.catch((error) => (isFault(error) ? [everyScope] : Promise.reject(error)));
    this.track(found.then((scopes) => scopes.map((scope) => add(scope))));
  }

  private now(): number {
    return this.shared.ports.clock.now();
  }

  private track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error) => {
        this.fatal ??= error;
      })
      .finally(() => {
        this.pending.delete(tracked);
        this.queue.wake();
      });
    this.pending.add(tracked);
  }

  private startWorkers(): void {
    const hasWorker = ({ key, priority }: Entry): boolean =>
      key === privilegedScope ||
      this.interrupts.size < (priority === priorities.routine ? workers.routine : workers.all);
    for (let entry = this.queue.take(hasWorker); entry; entry = this.queue.take(hasWorker))
      this.track(this.work(entry));
  }

  private async work(entry: Entry): Promise<void> {
    const { key: scope } = entry;
    const [interrupt, startedAt] = [new AbortController(), this.now()];
    this.interrupts.set(scope, interrupt);
    try {
      const task = this.taskFor(entry, interrupt.signal);
      const tried = await attempt(scope === everyScope ? this.sweep(task) : reconcile(task));
      const result = tried.known ? tried.value : failedRead(tried.fault);
      if (task.isThorough && tried.known && !result.unfinished) this.swept.delete(scope);
      if (!task.isThorough && this.swept.has(scope)) this.queue.add(scope, { addedAt: this.swept.get(scope) });
      this.options.results.add(scope, result, startedAt, this.now());
      requeue(this.queue, entry, result);
    } finally {
      if (!this.triggered.has(scope)) this.headStarts.end(scope);
      this.interrupts.delete(scope);
      this.queue.done(scope);
    }
  }

  private taskFor({ key: scope, at, addedAt, failures }: Entry, interrupted: AbortSignal): Task {
    const [{ ports, settings }, followsSweep] = [this.shared, this.swept.has(scope)];
    // A trigger may be about a failover, which does not wait for a thorough read.
    const isThorough = !this.triggered.delete(scope) && followsSweep;
    const mayWait = scope !== privilegedScope || isThorough;
    const yieldToTriggers = async (): Promise<void> =>
      mayWait ? this.headStarts.waitOut(scope, interrupted) : undefined;
    const hasEnded = (): boolean => this.interrupts.get(scope)?.signal !== interrupted;
    return {
      ...this.shared,
      ports: { ...ports, cluster: readingInTurn(ports.cluster, scope, yieldToTriggers, hasEnded) },
      scope,
      // A retry can use any read that began after its failure, so scopes that fail together share one.
      queuedAt: failures > 0 ? addedAt : Math.max(at, addedAt),
      followsSweep,
      isThorough,
      retriesRefusals: this.options.byHand && !this.options.results.has(scope),
      interrupted,
      yieldToTriggers,
      plan: (snapshot, options) =>
        this.headStarts.inTurns(planInParts(snapshot, settings, this.now(), options), yieldToTriggers),
      enqueueLater: (finding) => this.whenKnown(finding, (found) => this.queue.add(found)),
    };
  }

  private async sweep(task: Task): Promise<Result> {
    const sweeping = sweep(task, (found) => this.addFound(found, task.queuedAt));
    return (await unlessAborted(sweeping, task.interrupted)) ?? { unfinished: 'routine' };
  }

  /** As of when the sweep was queued, so that its reads of EC2 serve again. */
  private addFound({ scope, work, dueAt }: Found, addedAt: number): void {
    if (work === 'urgent') this.triggered.add(scope);
    if (work) this.queue.add(scope, { addedAt, priority: priorities[work === 'urgent' ? 'triggered' : work] });
    else if (dueAt !== undefined) this.queue.add(scope, { at: dueAt, priority: priorities.triggered });
    if (work) this.swept.set(scope, addedAt);
  }
}
