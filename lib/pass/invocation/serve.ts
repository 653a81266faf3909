/** One pass, from the reads that have arrived to what it leaves in the backlog. */
import { attempt, type Fault, isTransient } from '../../model/faults.js';
import { isPrivileged } from '../../model/rights.js';
import { coversAll, everyScope, privilegedScope, type Scope } from '../../model/scopes.js';
import { isExhausted, newProgress, type PassResult, type Progress } from '../apply/apply.js';
import type { Lease } from '../lease/lease.js';
import { combined, type Environment, type ScopeRead, scopesWithPodsOn, without } from '../observe/observe.js';
import { type PassOptions, pass } from '../pass.js';
import { followUp, type Retry, retry, type Served } from './follow-up.js';
import { cede, drop, type PendingRead, type Reads } from './reads.js';
import { notePass, noteProblems, type Tally } from './tally.js';

/** What lasts from taking the Lease to giving it back. */
export interface Turn {
  /** Its ports are guarded by the Lease. */
  environment: Environment;
  lease: Lease;
  tally: Tally;
  reads: Reads;
  /** Each adds scopes to those that are owed, when it ends. */
  lookUps: Set<Promise<unknown>>;
  /** Writes that a pass has not waited for. */
  overdue: Promise<unknown>[];
  stopAt: number;
  /** Somebody has asked for it by hand, and has usually just fixed something. */
  byHand: boolean;
  pace?: PassResult['pace'];
}

export function oweWhenKnown({ lease, lookUps }: Turn, finding: Promise<Scope[]>): void {
  const lookUp = finding
    .catch(() => [everyScope])
    .then((scopes) => {
      for (const scope of scopes) lease.backlog.owed.add(scope);
      lookUps.delete(lookUp);
    });
  lookUps.add(lookUp);
}

const scopesOf = (batch: PendingRead[]): Scope[] =>
  batch.flatMap(({ scopes, ceded }) => scopes.filter((scope) => !ceded.has(scope)));

/** Takes reads off the list. With `andThen`, their scopes are read again. */
export function finish({ lease: { backlog }, reads }: Turn, batch: PendingRead[], andThen?: 'readAgain'): void {
  drop(reads, batch);
  for (const read of batch.filter(({ kind }) => kind !== 'early')) {
    for (const scope of scopesOf([read])) {
      backlog.serving.delete(scope);
      if (andThen) backlog[read.kind === 'bulk' ? 'unfinished' : 'owed'].add(scope);
    }
  }
}

function failToRead({ environment, lease, tally }: Turn, batch: PendingRead[], fault: Fault, ifTransient: Retry): void {
  const scopes = scopesOf(batch.filter(({ kind }) => kind !== 'early'));
  const served = { scopes, coverage: { only: scopes }, now: environment.ports.clock.now() };
  noteProblems(tally, scopes, served.coverage, { errors: [fault.message], warnings: [] });
  retry(served, isTransient(fault) ? ifTransient : 'later', lease.backlog, tally);
}

/** Their scopes are read again once they have ended. Not at once if they failed, or two such scopes would take turns for ever. */
function noteOverdue(turn: Turn, progress: Progress): void {
  const { environment, lease, tally } = turn;
  if (!progress.overdue) return;
  const { scopes, ended } = progress.overdue;
  function owedAtOnce(): Scope[] {
    const [errors, warnings] = [progress.errors, [...progress.warnings.values()]];
    if (errors.length + warnings.length === 0) return scopes;
    const served = { scopes, coverage: { only: scopes }, now: environment.ports.clock.now() };
    noteProblems(tally, scopes, served.coverage, { errors, warnings });
    retry(served, 'briefly', lease.backlog, tally);
    return [];
  }
  turn.overdue.push(ended);
  oweWhenKnown(turn, ended.then(owedAtOnce));
}

function conclude(turn: Turn, served: Served, result: PassResult): void {
  const { environment, lease, tally, reads } = turn;
  const { settings } = environment;
  turn.pace = isExhausted(result.pace) ? undefined : result.pace;
  notePass(tally, served.coverage, result, settings);
  noteProblems(tally, served.scopes, served.coverage, result);
  followUp(served, result, lease.backlog, tally);
  // What is still being read began before this pass wrote.
  if (result.steps > 0) for (const read of reads.pending) read.addresses = undefined;
  if (coversAll(served.coverage) || result.readdressed.length === 0) return;
  // Pods of any namespace can ask for their node's address.
  oweWhenKnown(turn, scopesWithPodsOn(result.readdressed, 'enriched', environment));
}

/** Reads that cannot share a pass with the first stay pending. */
async function joinReads(turn: Turn, arrived: PendingRead[]): Promise<{ batch: PendingRead[]; read?: ScopeRead }> {
  const known: { pending: PendingRead; read: ScopeRead }[] = [];
  for (const pending of arrived) {
    const result = await pending.result;
    if (result.known) {
      const read = without(result.value, pending.ceded, turn.environment.settings);
      known.push({ pending, read: pending.kind === 'early' ? { ...read, isPartial: true } : read });
    } else {
      finish(turn, [pending]);
      // Only the read could have told whether the trigger was about a failover.
      failToRead(turn, [pending], result.fault, pending.kind === 'hinted' ? 'briefly' : 'later');
    }
  }
  const lead = known.find(({ pending }) => pending.scopes.includes(privilegedScope)) ?? known[0];
  const others = known.filter((each) => each !== lead && each.read.isPartial === lead?.read.isPartial);
  if (!lead) return { batch: [] };
  return {
    batch: [lead, ...others].map(({ pending }) => pending),
    read: combined(
      lead.read,
      others.map(({ read }) => read),
    ),
  };
}

/**
 * The claims whose journals the pass must read first. No tenant's call can land on a node, so a failover between nodes
 * goes ahead without theirs, and its scope is read again for the rest of its work.
 */
function journalsFor(read: ScopeRead, { kind }: PendingRead, turn: Turn): { read: ScopeRead; unsettled: string[] } {
  const unsettled = [...turn.lease.backlog.unsettled].flatMap(([claim, until]) => (until > read.readAt ? claim : []));
  const isOfTenant = (claim: string): boolean => !isPrivileged(claim.split('/')[0] ?? '', turn.environment.settings);
  const isNodeFailover = read.awaitsMove && read.claims.every(({ spec }) => !spec || spec.target.kind === 'nodes');
  return kind !== 'bulk' && isNodeFailover && unsettled.some(isOfTenant)
    ? { read: { ...read, isPartial: true }, unsettled: [] }
    : { read, unsettled };
}

export async function serve(
  turn: Turn,
  arrived: PendingRead[],
  mustGiveWay: (scopes: Scope[]) => PassOptions['mustGiveWay'],
): Promise<PassResult | undefined> {
  const { environment, lease, tally, reads, stopAt } = turn;
  const { ec2, clock } = environment.ports;
  const { batch, read: joined } = await joinReads(turn, arrived);
  const [scopes, isEarly] = [scopesOf(batch), batch[0]?.kind === 'early'];
  if (!joined || scopes.length === 0) return void finish(turn, batch);
  drop(reads, [...batch, ...reads.pending.filter(({ kind }) => kind === 'early' && batch[0]?.kind === 'bulk')]);

  const latest = batch.reduce((one, other) => (other.startedAt > one.startedAt ? other : one));
  const { read, unsettled } = journalsFor(joined, latest, turn);
  const shared = { addresses: latest.addresses ?? attempt(ec2.addresses()), unsettled };
  const progress = newProgress(tally.report.actions, lease.backlog.undone, turn.pace);
  const options = {
    progress,
    stopAt,
    retriesRefusals: turn.byHand && !tally.sawEveryScope,
    mustGiveWay: mustGiveWay(scopes),
  };
  const result = await attempt(pass(read, shared, environment, options)).finally(() => noteOverdue(turn, progress));
  for (const scope of progress.overdue?.scopes ?? []) if (result.known) result.value.unfinished.delete(scope);
  finish(turn, batch);
  if (!result.known) return void failToRead(turn, batch, result.fault, read.awaitsMove ? 'failover' : 'later');
  if (isEarly && result.value.steps === 0) return undefined;
  if (isEarly) cede(reads, scopes);
  conclude(turn, { scopes, coverage: read.coverage, now: clock.now() }, result.value);
  return result.value;
}
