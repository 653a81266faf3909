/** The reads that a holder has under way. They run side by side, so that no scope waits for another's. */
import type { Address } from '../../model/ec2.js';
import { attempt, type Read } from '../../model/faults.js';
import { coverageOf, everyScope, privilegedScope, type Scope } from '../../model/scopes.js';
import type { Backlog } from '../lease/lease.js';
import { type Environment, readScopes, type ScopeRead } from '../observe/observe.js';

export interface PendingRead {
  /**
   * `hinted`: one scope that is owed a pass. `bulk`: every scope, or some that are unfinished. `early`: the privileged
   * scope, for its failovers only, because a read of every scope is taking long.
   */
  kind: 'hinted' | 'bulk' | 'early';
  scopes: Scope[];
  /** Those of them that a later read has taken over. */
  ceded: Set<Scope>;
  startedAt: number;
  arrivedAt?: number;
  arrival: Promise<void>;
  result: Promise<Read<ScopeRead>>;
  /** Absent once a pass has written since it began. */
  addresses?: Promise<Read<Address[]>>;
}

export interface Reads {
  pending: PendingRead[];
  /** Since when bulk work has been put off for hinted scopes. */
  bulkWaitsSince?: number;
  hasReadEarly?: boolean;
}

const most = { hinted: 16, unfinished: 50 } as const;
/** A read of a small scope is over by then. */
const slowMs = 500;
const bulkPatienceMs = 3_000;

/** With `beside`, they share that read's addresses, and so are as old as it is. */
function start(
  kind: PendingRead['kind'],
  groups: Scope[][],
  reads: Reads,
  environment: Environment,
  beside?: PendingRead,
): void {
  if (groups.length === 0) return;
  const { clock, ec2 } = environment.ports;
  const addresses = beside?.addresses ?? attempt(ec2.addresses());
  const started = groups.map((scopes) => {
    const options = {
      addresses,
      mayBePartial: kind !== 'bulk',
      withNetwork: scopes.includes(everyScope),
      readAt: beside?.startedAt,
    };
    const result = attempt(readScopes(coverageOf(scopes), options, environment));
    const arrival = Promise.allSettled([result, addresses]).then(() => {
      read.arrivedAt = clock.now();
    });
    const read: PendingRead = { kind, scopes, ceded: new Set(), startedAt: clock.now(), arrival, result, addresses };
    return read;
  });
  reads.pending.push(...started);
}

function ofKind({ pending }: Reads, kind: PendingRead['kind']): PendingRead[] {
  return pending.filter((read) => read.kind === kind);
}

export function drop(reads: Reads, done: PendingRead[]): void {
  reads.pending = reads.pending.filter((read) => !done.includes(read));
}

/** The bulk read, if there is one, no longer speaks for these. */
export function cede(reads: Reads, scopes: Scope[]): void {
  for (const { ceded } of ofKind(reads, 'bulk')) for (const scope of scopes) ceded.add(scope);
}

/** The privileged scope first, and then the longest owed. One that is being read is read again after its pass. */
export function startHinted(reads: Reads, backlog: Backlog, environment: Environment): void {
  const busy = new Set(ofKind(reads, 'hinted').flatMap(({ scopes }) => scopes));
  const open = [...backlog.owed].filter((scope) => scope !== everyScope && !busy.has(scope));
  const ordinary = open.filter((scope) => scope !== privilegedScope).slice(0, Math.max(0, most.hinted - busy.size));
  const scopes = open.includes(privilegedScope) ? [privilegedScope, ...ordinary] : ordinary;
  if (scopes.includes(privilegedScope)) drop(reads, ofKind(reads, 'early'));
  for (const scope of scopes) {
    backlog.owed.delete(scope);
    backlog.unfinished.delete(scope);
    backlog.serving.add(scope);
  }
  cede(reads, scopes);
  start(
    'hinted',
    scopes.map((scope) => [scope]),
    reads,
    environment,
  );
}

export function hasBulkWork({ owed, unfinished }: Backlog): boolean {
  return owed.has(everyScope) || unfinished.size > 0;
}

/** One at a time, and not while it would take the processor from a failover, unless that has gone on for long. */
export function startBulk(reads: Reads, backlog: Backlog, environment: Environment): void {
  if (!hasBulkWork(backlog) || ofKind(reads, 'bulk').length > 0) return;
  const now = environment.ports.clock.now();
  const hinted = ofKind(reads, 'hinted');
  reads.bulkWaitsSince ??= now;
  if (hinted.some(({ startedAt }) => now - startedAt < slowMs) && now - reads.bulkWaitsSince < bulkPatienceMs) return;
  const busy = hinted.flatMap(({ scopes }) => scopes);
  const isWhole = backlog.owed.delete(everyScope) || backlog.unfinished.has(everyScope);
  const scopes = isWhole
    ? [everyScope]
    : [...backlog.unfinished].filter((scope) => !busy.includes(scope)).slice(0, most.unfinished);
  if (scopes.length === 0) return;
  for (const scope of scopes) {
    backlog.unfinished.delete(scope);
    backlog.serving.add(scope);
  }
  // A read that is under way may have missed what this one is for.
  if (isWhole) backlog.unfinished = new Set(busy);
  Object.assign(reads, { bulkWaitsSince: undefined, hasReadEarly: !isWhole });
  start('bulk', [scopes], reads, environment);
  cede(reads, busy);
}

export function startEarly(reads: Reads, environment: Environment): void {
  const [bulk] = ofKind(reads, 'bulk');
  if (!bulk || bulk.arrivedAt !== undefined || reads.hasReadEarly || bulk.ceded.has(privilegedScope)) return;
  if (environment.ports.clock.now() - bulk.startedAt < slowMs) return;
  reads.hasReadEarly = true;
  start('early', [[privilegedScope]], reads, environment, bulk.addresses && bulk);
}

/** How long hinted scopes wait for others that began with them, so that one pass serves all the holders on a node. */
const gatherMs = 50;
/** How long a bulk read that has arrived lets hinted scopes go first. */
const passedOverMs = 1_000;

/** The reads that the next pass is made from, if it can begin. */
export function nextToServe(reads: Reads, now: number): PendingRead[] {
  const hasArrivedFor =
    (ms: number) =>
    (read: PendingRead): boolean =>
      read.arrivedAt !== undefined && now - read.arrivedAt >= ms;
  const [hinted, bulk] = [ofKind(reads, 'hinted'), ofKind(reads, 'bulk')];
  const arrived = hinted.filter(hasArrivedFor(0));
  if (arrived.some(({ scopes }) => scopes.includes(privilegedScope))) return arrived;
  if (bulk.some(hasArrivedFor(passedOverMs))) return bulk;
  if (arrived.length > 0)
    return arrived.length === hinted.length || arrived.some(hasArrivedFor(gatherMs)) ? arrived : [];
  const isHintedAtHand = hinted.some(({ startedAt }) => now - startedAt < slowMs);
  return bulk.some(hasArrivedFor(0)) && !isHintedAtHand ? bulk : ofKind(reads, 'early').filter(hasArrivedFor(0));
}

/** Until another read arrives, or for a moment. */
export async function waitForReads(
  { pending }: Reads,
  others: Promise<unknown>[],
  { ports }: Environment,
): Promise<void> {
  const underWay = pending.filter(({ arrivedAt }) => arrivedAt === undefined);
  const ended = new AbortController();
  const moment = ports.clock.sleep(underWay.length < pending.length ? gatherMs : 2 * gatherMs, ended.signal);
  await Promise.race([moment, ...others, ...underWay.map(({ arrival }) => arrival)]);
  ended.abort();
}
