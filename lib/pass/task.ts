import type { Plan } from '../model/plan.js';
import type { Scope } from '../model/scopes.js';
import type { Snapshot } from '../model/snapshot.js';
import type { PlanOptions } from '../plan/plan.js';
import type { Throttle } from './apply/pace.js';
import type { Pass } from './apply/progress.js';
import type { Reservation } from './lease/stored.js';
import type { SharedReads } from './observe/shared-reads.js';

/** What all workers have in common. Its ports are guarded by the Lease. */
export interface Shared extends Omit<Pass, 'progress' | 'stopAt' | 'yieldToTriggers'> {
  reads: SharedReads;
  /** How often in a row each scope has given up a further read for a trigger. */
  readsGivenUp: Map<Scope, number>;
  reservations: Reservation[];
  throttle: Throttle;
}

/** What one reconcile is given. */
export interface Task extends Shared, Pick<Pass, 'yieldToTriggers'> {
  scope: Scope;
  /** Reads that began before this are of no use to it. */
  queuedAt: number;
  /** A sweep has found work in it. */
  followsSweep: boolean;
  isThorough: boolean;
  retriesRefusals: boolean;
  /** Its scope has been queued again, or the invocation is ending. It stops after its current step. */
  interrupted: AbortSignal;
  /** In turns, so that no failover waits for all of a long plan. */
  plan(snapshot: Snapshot, options?: PlanOptions): Promise<Plan>;
  /** For scopes that will be known only after the reconcile has ended. */
  enqueueLater(scopes: Promise<Scope[]>): void;
}
