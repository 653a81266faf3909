/**
 * Plan and apply alternate in short steps, until a plan is empty. Each step sees what those before it did, so a new
 * address is attached, a refused target is passed over and the status is written without another read.
 */

import { backoffMs } from '../model/backoff.js';
import { unlessAborted, within } from '../model/clock.js';
import { attempt } from '../model/faults.js';
import type { Plan } from '../model/plan.js';
import { everyScope, privilegedScope } from '../model/scopes.js';
import type { Snapshot } from '../model/snapshot.js';
import { apply, budgetOf, nextStep, type Step } from './apply/apply.js';
import { Pace } from './apply/pace.js';
import { type Pass, Progress } from './apply/progress.js';
import { reserveDuring, reservedByOthers } from './apply/reservations.js';
import type { Reservation } from './lease/stored.js';
import { withJournalsOf } from './observe/claims.js';
import { hasMadeRoom } from './observe/limits.js';
import { hasLookups, lookUp } from './observe/lookups.js';
import { withOutboundFacts } from './observe/outbound.js';
import { scopesWithPodsOn } from './observe/pods.js';
import { type Result, readdressed, resultOf } from './result.js';
import type { Task } from './task.js';

/** How long a snapshot is worked from. A large scope is slow to read, and so is a look-up, so then it is made to last. */
const snapshotAge = { leastMs: 5_000, mostMs: 15_000, timesItsRead: 4 } as const;

/** How long an interrupted reconcile still waits for a further read. It grows, or a stream of triggers would starve that. */
const readPatience = { tenant: { firstMs: 300, maxMs: 2_400 }, privileged: { firstMs: 300, maxMs: 600 } } as const;

/** One look-up leaves the snapshot time for the scope's other work. */
const lookUpLimit = { ms: 10_000, ipUsers: 100 } as const;

export class Steps {
  private readonly pass: Task & Pass;
  /** Those whose claim's journal is in the snapshot. */
  private readonly reservationsSeen = new Set<Reservation>();
  private readonly observedAt: number;
  private mustStop = false;

  constructor(
    private snapshot: Snapshot,
    task: Task,
    readMs: number,
  ) {
    const { leastMs, mostMs, timesItsRead } = snapshotAge;
    this.observedAt = task.ports.clock.now();
    const stopAt = this.observedAt + Math.min(mostMs, Math.max(leastMs, timesItsRead * readMs));
    this.pass = { ...task, stopAt, progress: new Progress(new Pace(task.throttle)) };
  }

  get hasMoved(): boolean {
    return this.pass.progress.hasMoved;
  }

  async run(): Promise<Result> {
    const { pass, snapshot: observed } = this;
    if (!observed.awaitsMove) await pass.yieldToTriggers();
    let last = await this.plan();
    while (!this.mustStop && (await this.advance(last))) {
      this.mustStop ||= pass.ports.clock.now() >= pass.stopAt;
      last = await this.plan();
    }
    // What EC2 has answered is stored in any case.
    const outcomes = this.mustStop && nextStep(last, this.snapshot, pass, true);
    if (outcomes) await apply(outcomes, this.snapshot, pass);

    // Pods of any namespace can ask for their node's address.
    pass.enqueueLater(scopesWithPodsOn(readdressed(observed, last), 'enriched', pass));
    if (hasMadeRoom(observed.claims, this.snapshot.claims)) pass.progress.concerns.add(pass.scope);
    // Unless it has changed something, another sweep would find what the one that queued it found.
    if (pass.followsSweep && pass.progress.runs.size === 0) pass.progress.concerns.delete(everyScope);
    return resultOf(pass.scope, last, this.snapshot, !this.mustStop, pass);
  }

  private async plan(): Promise<Plan> {
    const { ports, progress } = this.pass;
    const options = { nonce: ports.newId(), budget: budgetOf(progress, this.snapshot, this.mustStop) };
    const planned = await this.pass.plan(this.snapshot, options);
    for (const scope of planned.concerns) progress.concerns.add(scope);
    progress.failoverBlocked ||= this.snapshot.awaitsMove && planned.blocked.length > 0;
    return planned;
  }

  /** Does the next thing that the plan calls for, and tells whether there was any. Failovers come before further reads. */
  private async advance(planned: Plan): Promise<boolean> {
    const step = nextStep(planned, this.snapshot, this.pass);
    if (step?.urgent) await this.take(step);
    else if (this.snapshot.isPartial) this.mustStop = true;
    else {
      const reading = this.readFurther(planned);
      if (reading) await this.waitFor(reading);
      else if (step) await this.take(step);
      else return false;
      await this.pass.yieldToTriggers();
    }
    return true;
  }

  /** The snapshot with the next thing that the plan lacks, if it lacks any. */
  private readFurther(planned: Plan): Promise<Snapshot> | undefined {
    const { snapshot, pass } = this;
    if (!hasLookups(planned.lookups))
      return withOutboundFacts(planned, snapshot, pass.isThorough, pass.reads.since(pass.queuedAt), pass.ports);
    // Only a fresh read can show that a holder is still unready when its grace period ends.
    const { graceEndsAt = Number.POSITIVE_INFINITY } = planned.scopes.get(pass.scope) ?? {};
    pass.stopAt = Math.min(this.observedAt + snapshotAge.mostMs, graceEndsAt);
    const ipUsers = planned.lookups.ipUsers.slice(0, lookUpLimit.ipUsers);
    return lookUp({ ...planned.lookups, ipUsers }, snapshot, pass, lookUpLimit.ms);
  }

  /** Takes the step, or else waits for what it needs first, after which it is planned again. */
  private async take(step: Step): Promise<void> {
    const { snapshot, pass } = this;
    const { interrupted } = pass;
    const [{ clock }, { pace }] = [pass.ports, pass.progress];
    const plans = step.claims.map(({ plan }) => plan).filter(({ chains }) => chains.length > 0);
    const reserved = reservedByOthers(plans, snapshot.readAt, pass);
    if (reserved.some((each) => !this.reservationsSeen.has(each)))
      return this.waitFor(this.withJournals(reserved), step);

    const pauseMs = plans.length > 0 ? pace.resumesAt(step.urgent) - clock.now() : 0;
    if (pauseMs > 0) {
      await clock.sleep(pauseMs, interrupted);
      this.mustStop = interrupted.aborted;
      return;
    }
    const applying = apply(step, snapshot, pass, interrupted);
    await reserveDuring(applying, plans, pass);
    const { snapshot: next, isCutShort } = await applying;
    this.snapshot = next;
    // Only the snapshot has a dry run's answer, so to stop after one would let a stream of triggers starve the move.
    const isPrepared = !isCutShort && step.chains.some(({ actions }) => actions[0]?.type === 'dryRun');
    this.mustStop = (interrupted.aborted && !isPrepared) || pace.exhaustedBy !== undefined;
  }

  private async withJournals(reserved: Reservation[]): Promise<Snapshot> {
    await Promise.all(reserved.map(({ ended }) => ended));
    for (const reservation of reserved) this.reservationsSeen.add(reservation);
    return withJournalsOf([...new Set(reserved.map(({ claim }) => claim))], this.snapshot, this.pass);
  }

  /** A further read, which may give the next snapshot. No failover that arrives meanwhile waits long for it. */
  private async waitFor(reading: Promise<Snapshot>, step?: Step): Promise<void> {
    const [{ scope, progress, ports, interrupted, readsGivenUp }, attempted] = [this.pass, attempt(reading)];
    const patience = readPatience[scope === privilegedScope ? 'privileged' : 'tenant'];
    const tries = (readsGivenUp.get(scope) ?? 0) + 1;
    const read =
      (await within(backoffMs(tries, patience), attempted, ports.clock)) ??
      (await unlessAborted(attempted, interrupted));
    readsGivenUp.set(scope, read ? 0 : tries);
    this.mustStop = !read?.known;
    if (read?.known) this.snapshot = read.value;
    else if (read) {
      progress.errors.push(read.fault.message);
      progress.failoverBlocked ||= step?.urgent === true;
    }
  }
}
