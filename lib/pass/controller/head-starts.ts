/**
 * Workers share one thread and one API server, and a tenant can make any amount of work for both. So a scope that a
 * trigger names gets a head start, during which the others put off what can wait: plans, pages and bulk writes.
 */

import type { Clock } from '../../model/ports.js';
import { everyScope, privilegedScope, type Scope } from '../../model/scopes.js';

/** Long enough for a failover. */
const headStartMs = 600;

/** A scope that has waited so long gets a head start too, or a stream of triggers would starve it. */
const longestWaitMs = 2 * headStartMs;

export class HeadStarts {
  /** By scope: until when it waits for no other. */
  private readonly ends = new Map<Scope, number>();
  private latestEnd = 0;

  constructor(private readonly clock: Clock) {}

  give(scope: Scope): void {
    if (scope === everyScope) return;
    this.latestEnd = this.clock.now() + headStartMs;
    this.ends.set(scope, this.latestEnd);
  }

  async waitOut(scope: Scope, interrupted: AbortSignal): Promise<void> {
    const { now, sleep } = this.clock;
    const mustWait = (): boolean =>
      scope !== privilegedScope &&
      !interrupted.aborted &&
      now() < this.latestEnd &&
      now() >= (this.ends.get(scope) ?? 0);
    const waitsUntil = now() + longestWaitMs;
    while (mustWait() && now() < waitsUntil) await sleep(Math.min(this.latestEnd, waitsUntil) - now(), interrupted);
    if (mustWait()) this.ends.set(scope, now() + headStartMs);
  }
}
