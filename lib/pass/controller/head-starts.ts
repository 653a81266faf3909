/**
 * Workers share one thread and one API server, and a tenant can make any amount of work for both. So a scope that a
 * trigger names gets a head start, during which the others put off what can wait: plans, pages and bulk writes.
 */

import type { Clock } from '../../model/ports.js';
import type { Scope } from '../../model/scopes.js';

/** Long enough for a failover, even on a busy thread. */
const headStartMs = 1_000;

/** A scope that has waited so long gets a head start too, or a stream of triggers would starve it. */
const longestWaitMs = 2 * headStartMs;
const pollMs = 50;

export class HeadStarts {
  /** By scope: when its head start ends, unless its reconcile does first. */
  private readonly ends = new Map<Scope, number>();

  constructor(private readonly clock: Clock) {}

  give(scope: Scope): void {
    this.ends.set(scope, this.clock.now() + headStartMs);
  }

  end(scope: Scope): void {
    this.ends.delete(scope);
  }

  async waitOut(scope: Scope, interrupted: AbortSignal): Promise<void> {
    const hasOne = (each: Scope): boolean => this.clock.now() < (this.ends.get(each) ?? 0);
    const waitsUntil = this.clock.now() + longestWaitMs;
    while (!interrupted.aborted && !hasOne(scope) && [...this.ends.keys()].some(hasOne)) {
      if (this.clock.now() >= waitsUntil) this.give(scope);
      else await this.clock.sleep(pollMs, interrupted);
    }
  }
}
