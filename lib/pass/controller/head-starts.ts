/**
 * Workers share one thread and one API server, and a tenant can make any amount of work for both. So a scope that a
 * trigger names gets a head start, during which the others put off what can wait: plans, pages and bulk writes.
 */

import type { Clock } from '../../model/ports.js';
import { everyScope, privilegedScope, type Scope } from '../../model/scopes.js';

/** Long enough for a failover. */
const headStartMs = 600;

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

  /** A scope that has waited then works for as long, so that a stream of triggers takes at most half of its time. */
  async waitOut(scope: Scope, interrupted: AbortSignal): Promise<void> {
    const now = this.clock.now();
    if (scope === privilegedScope || now >= this.latestEnd || now < (this.ends.get(scope) ?? 0)) return;
    await this.clock.sleep(this.latestEnd - now, interrupted);
    this.ends.set(scope, this.clock.now() + headStartMs);
  }
}
