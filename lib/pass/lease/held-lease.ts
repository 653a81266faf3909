import { attempt, ignoring } from '../../model/faults.js';
import type { KubeObject, ObjectRef, Patch } from '../../model/kube.js';
import { writeTimeoutMs } from '../../model/ports.js';
import { leaseKeys, type Scope } from '../../model/scopes.js';
import { timestamp } from '../../model/time.js';
import {
  type Annotations,
  change,
  durationMs,
  handoverMs,
  type LeasePorts,
  liveWaiter,
  microTime,
  renewEveryMs,
  specOf,
} from './record.js';
import { requestedScopes } from './requests.js';
import { forgetting, openStored } from './stored.js';

/** A write that starts this soon after a renewal is over, with a second to spare, before the Lease can lapse. */
const safeMs = durationMs - writeTimeoutMs - 1_000;
const maxConflicts = 20;

/** Not a `Fault`, so that nothing mistakes it for one failed write and goes on to the next. */
export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/** When the forwarder is to call. While the Lease is held, that is when it would lapse. */
const dueAt = (at: number): Annotations => ({ [leaseKeys.due]: Number.isFinite(at) ? timestamp(at) : null });

/** The invocation that gives the Lease back, or the one that waits, goes on with requests unless both have died. */
function nextWorkAt(lease: KubeObject, changes: Annotations, now: number): number {
  const { queue } = openStored({ ...lease.metadata.annotations, ...changes }, now);
  const requestedAt = requestedScopes(lease).length > 0 ? now + handoverMs : Number.POSITIVE_INFINITY;
  return Math.min(requestedAt, ...queue.map(({ at }) => at));
}

/** The Lease while we hold it. It is renewed in the background until `release`. */
export class Lease {
  private readonly id: string | undefined;
  private readonly released = new AbortController();
  private readonly renewing: Promise<void>;
  private renewal?: Promise<void>;

  constructor(
    /** As we last read or wrote it. */
    public latest: KubeObject,
    private renewedAt: number,
    private readonly ref: ObjectRef,
    private readonly ports: LeasePorts,
  ) {
    this.id = specOf(latest).holderIdentity;
    this.renewing = this.keepRenewing();
    // An error that is no Fault is thrown by `release`; until then it must not end the process.
    this.renewing.catch(() => undefined);
  }

  /** Must come just before every write. Throws `LeaseLostError` unless the write will end while we hold the Lease. */
  async guard(): Promise<void> {
    if (!this.isSafe) await this.renew();
    if (!this.isSafe) throw new LeaseLostError('The Lease could not be renewed, so the pass stopped writing');
  }

  async refresh(): Promise<void> {
    const before = this.latest;
    const read = await attempt(this.ports.cluster.get(this.ref));
    // A write that has ended meanwhile may be newer.
    if (read.known && this.latest === before) this.latest = read.value ?? { ...before, spec: {} };
  }

  async someoneWaits(): Promise<boolean> {
    await this.refresh();
    return liveWaiter(this.latest, this.ports.clock.now()) !== undefined;
  }

  /** A trigger that comes after this write finds its scope gone and asks again, so a read that begins later misses nothing. */
  async takeRequests(): Promise<Scope[]> {
    const scopes = new Set<Scope>();
    const isTaken = await this.update((lease) => {
      for (const scope of requestedScopes(lease)) scopes.add(scope);
      return change(lease, {}, { [leaseKeys.requests]: null });
    });
    // Otherwise they are found again at each poll, which must end with the Lease.
    if (!isTaken) await this.guard();
    return [...scopes];
  }

  /** Never fails: a Lease that cannot be given back lapses. Tells whether it was. */
  async release(annotations: Annotations = {}, callNotBefore = 0): Promise<boolean> {
    this.released.abort();
    await this.renewing;
    const now = this.ports.clock.now();
    return this.update((lease) => {
      const due = dueAt(Math.max(callNotBefore, nextWorkAt(lease, annotations, now)));
      return change(lease, { holderIdentity: null, renewTime: microTime(now) }, { ...annotations, ...due });
    });
  }

  get isOurs(): boolean {
    return specOf(this.latest).holderIdentity === this.id;
  }

  private get isSafe(): boolean {
    return this.isOurs && this.ports.clock.now() - this.renewedAt < safeMs;
  }

  /** Others write the Lease too, so a conflict need not mean that it is lost. Tells whether it is known to have written. */
  private async update(patchFor: (lease: KubeObject) => Patch): Promise<boolean> {
    for (let conflicts = 0; this.isOurs && conflicts < maxConflicts; conflicts++) {
      const result = await attempt(this.ports.cluster.patch(this.ref, patchFor(this.latest)));
      if (result.known) this.latest = result.value;
      if (result.known || result.fault.kind !== 'conflict') return result.known;
      await this.refresh();
    }
    return false;
  }

  private renew(): Promise<void> {
    const now = this.ports.clock.now();
    const renewed = (lease: KubeObject): Patch => change(lease, { renewTime: microTime(now) }, dueAt(now + durationMs));
    this.renewal ??= this.update(renewed).then((isWritten) => {
      if (isWritten) this.renewedAt = now;
      this.renewal = undefined;
    });
    return this.renewal;
  }

  private async keepRenewing(): Promise<void> {
    const { signal } = this.released;
    while (!signal.aborted) {
      await this.ports.clock.sleep(renewEveryMs, signal);
      if (!signal.aborted) await this.renew();
    }
  }
}

/** Takes a Lease that is free or has lapsed. `undefined` if somebody else was quicker. */
export async function take(
  lease: KubeObject,
  changes: { leaseTransitions?: number; annotations?: Annotations },
  ref: ObjectRef,
  ports: LeasePorts,
): Promise<Lease | undefined> {
  const now = ports.clock.now();
  const spec = {
    holderIdentity: ports.newId(),
    acquireTime: microTime(now),
    renewTime: microTime(now),
    leaseDurationSeconds: durationMs / 1000,
    leaseTransitions: changes.leaseTransitions,
  };
  const hasLapsed = Boolean(specOf(lease).holderIdentity);
  const annotations = { ...changes.annotations, ...dueAt(now + durationMs), ...(hasLapsed && forgetting) };
  const taken = await ignoring('conflict', ports.cluster.patch(ref, change(lease, spec, annotations)));
  return taken && new Lease(taken, now, ref, ports);
}
