/** Keeps the steps of a reconcile within EC2's rate limit. One that gets nothing through fails, and backs off like any other. */

import { backoffMs } from '../../model/backoff.js';
import type { Fault } from '../../model/faults.js';

/** EC2 allows a burst of 50 writes of a kind, then 5 a second. */
const batch = { first: 20, least: 2, most: 40 } as const;
const refill = { firstMs: 200, maxMs: 3_200 } as const;
/** Other work waits longer. It ends hardly later for that, and a failover more often finds no step under way. */
const routinePauseMs = 1_000;
const maxFruitlessSteps = 6;

/** What all workers know of EC2's throttle. */
export class Throttle {
  /** How many calls a step makes: more while EC2 takes them, fewer once it throttles. */
  batch: number = batch.first;
  /** Until then only failovers call. */
  reservedUntil = 0;
}

/** When the steps of one reconcile may call EC2. */
export class Pace {
  /** Set once EC2 has throttled so many steps in a row that the reconcile had better fail. */
  exhaustedBy?: Fault;
  private fruitlessSteps = 0;
  private pausedUntil = 0;

  constructor(private readonly throttle: Throttle) {}

  get batch(): number {
    return this.throttle.batch;
  }

  resumesAt(isUrgent: boolean): number {
    return isUrgent ? this.pausedUntil : Math.max(this.pausedUntil, this.throttle.reservedUntil);
  }

  /** `faults` has an entry for each EC2 call of a step. */
  note(faults: (Fault | undefined)[], isUrgent: boolean, now: number): void {
    if (faults.length === 0) return;
    const { throttle } = this;
    const throttled = faults.filter((fault) => fault?.kind === 'throttled');
    const answered = faults.length - throttled.length;
    this.fruitlessSteps = answered === 0 ? this.fruitlessSteps + 1 : 0;
    if (throttled.length === 0) {
      throttle.batch = Math.min(batch.most, Math.max(throttle.batch, answered + 2));
      return;
    }
    throttle.batch = Math.max(batch.least, answered);
    this.pausedUntil = now + backoffMs(Math.max(1, this.fruitlessSteps), refill);
    const reservedUntil = isUrgent ? this.pausedUntil + refill.firstMs : now + routinePauseMs;
    throttle.reservedUntil = Math.max(throttle.reservedUntil, reservedUntil);
    if (this.fruitlessSteps >= maxFruitlessSteps) this.exhaustedBy = throttled[0];
  }
}
