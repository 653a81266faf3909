/**
 * Workers share one thread and one API server, and a tenant can make any amount of work for both. So a scope that a
 * trigger names gets a head start, during which the others put off what can wait: plans, pages and bulk writes.
 */

import type { InParts } from '../../model/parts.js';
import type { Clock } from '../../model/ports.js';
import type { Scope } from '../../model/scopes.js';

/** Long enough for a failover, even on a busy thread. */
const headStartMs = 1_000;

/** Once a scope has waited so long, none waits for a while, or a stream of triggers would starve them. */
const starvation = { afterMs: 2_000, reliefMs: 1_000 } as const;
const pollMs = 50;

/** The holder learns of a trigger only while the thread is free, and a read of the Lease takes several gaps. */
const turn = { ms: 8, gapMs: 1 } as const;

export class HeadStarts {
  /** By scope: when its head start ends, unless its reconcile does first. */
  private readonly ends = new Map<Scope, number>();
  private suspendedUntil = 0;
  private gapEndsAt = 0;

  constructor(private readonly clock: Clock) {}

  give(scope: Scope): void {
    this.ends.set(scope, this.clock.now() + headStartMs);
  }

  end(scope: Scope): void {
    this.ends.delete(scope);
  }

  async waitOut(scope: Scope, interrupted: AbortSignal): Promise<void> {
    const { now, sleep } = this.clock;
    while (now() < this.gapEndsAt) await sleep(this.gapEndsAt - now());
    const hasOne = (each: Scope): boolean => now() < (this.ends.get(each) ?? 0);
    const isBehind = (): boolean =>
      now() >= this.suspendedUntil && !hasOne(scope) && [...this.ends.keys()].some(hasOne);
    for (const since = now(); isBehind() && !interrupted.aborted; ) {
      if (now() - since >= starvation.afterMs) this.suspendedUntil = now() + starvation.reliefMs;
      else await sleep(pollMs, interrupted);
    }
  }

  /** After each turn comes a gap, in which nothing that can wait runs. */
  async inTurns<Value>(parts: InParts<Value>, yieldToTriggers: () => Promise<void>): Promise<Value> {
    const { now } = this.clock;
    for (let startedAt = now(), part = parts.next(); ; part = parts.next()) {
      if (part.done) return part.value;
      if (now() - startedAt < turn.ms) continue;
      this.gapEndsAt = now() + turn.gapMs;
      await yieldToTriggers();
      startedAt = now();
    }
  }
}
