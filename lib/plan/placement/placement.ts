/**
 * Who holds each address, and who should?
 *
 * `holders.ts` answers the first, and `causes.ts` says how that came about. For the second, `handovers.ts` says when a
 * holder gives up its address, `filters.ts` which address can go to which target, and `tie-breaks.ts` which should.
 * `suspects.ts` weighs a holder that is only not Ready against a taker. `assign.ts` applies them, and
 * `waiting.ts` says why the rest wait, and until when.
 */

import { placeKey } from '../../model/ec2.js';
import { sortBy } from '../../model/lists.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import { type Context, type Due, earliest } from '../context.js';
import type { ActiveClaim, Known } from '../journal/journal.js';
import { type OwnedAddresses, withDisposition } from '../ownership/ownership.js';
import { inRecordOrder, isActive, isCandidate, ranks, type Target } from '../targets/targets.js';
import { type Assignment, newMoves, repeatedMoves } from './assign.js';
import type { Choice } from './choice.js';
import { failedDryRun } from './dry-run.js';
import { needsHolder, rejectPair } from './filters.js';
import { flappingUntil } from './flapping.js';
import { holderLookup, type PlacedAddress } from './holders.js';
import { toReserve } from './reserve.js';
import { couldServe, nextChance, type Unassigned } from './waiting.js';

export { leaseChecksOf } from './better-off.js';
export { blockedMove } from './dry-run.js';
export { awaitingOutcome, rejectAddress, whyNoFailover } from './filters.js';
export { withFailovers } from './flapping.js';
export { formerName, isOnRecord, lastZone, resumed } from './holders.js';
export { hasFault, isPreferred, preferredFaultsOf } from './preferred.js';
export { withUnreachableMoves } from './probes.js';
export { expiresTooLate, openRequest } from './requested.js';
export { type Stranded, strandedAddresses } from './stranded.js';
export { hasBetterHolder } from './suspects.js';
export { unreadTakers, whyNoStandby, whyUnserved } from './waiting.js';
export { type Assignment, couldServe, flappingUntil, type PlacedAddress };

/** Of one claim that may act. `kept` is in the order in which the claim got them. */
export interface Placement extends Unassigned, Due {
  owned: OwnedAddresses;
  /** The addresses that it is to detach or release. */
  outgoing: PlacedAddress[];
  assignments: Assignment[];
  /** The moves that a pause holds back, and the addresses that it keeps where the claim no longer wants them. */
  heldBack?: { moves: Assignment[]; inPlace: PlacedAddress[] };
}

/** Whether this waiting target gets an address now, or one may yet be found for it. */
export function isAnyLeftFor(placement: Placement, target: Target): boolean {
  const { assignments, unassigned, owned } = placement;
  const isUndecided =
    owned.shortage.missing.length + owned.shortage.awaited > 0 ||
    owned.problems.some(({ reason }) => reason === 'Pending');
  return (
    isUndecided ||
    [...assignments, ...(placement.heldBack?.moves ?? [])].some(({ taker }) => taker === target) ||
    unassigned.some((placed) => !rejectPair(placed, target, placement))
  );
}

/** A holder's subnet may have got its route since the claim remembered it as closed, so the routes are read first. */
export function awaitsRoutes({ cause }: Assignment, { snapshot }: Context): boolean {
  return cause === 'BehindNat' && !snapshot.network && !snapshot.routeFacts?.known;
}

export function nextGraceEnd(placements: Pick<Placement, 'kept'>[]): number | undefined {
  return earliest(placements.flatMap(({ kept }) => kept.map(({ holder }) => holder?.changesAt)));
}

export function place(owners: OwnedAddresses[], context: Known): InParts<Placement[]> {
  const withHolder = holderLookup(context);
  const taken: Choice['occupants'] = new Map(context.occupants);

  function placeClaim(owned: OwnedAddresses, view: ActiveClaim): Placement {
    // A move that a pause holds back must keep no target from another claim.
    const occupants = view.pause ? new Map(taken) : taken;
    const positionOf = inRecordOrder(view);
    const placed = owned.addresses.map((claimed) => withHolder(claimed, view));
    const kept = sortBy(withDisposition(placed, 'keep'), ({ address }) => [positionOf(address.allocationId)]);
    const holders = new Set(kept.map(({ holder }) => holder));
    const targets = view.claim.deleting ? [] : view.targets;
    const waiting = targets.filter((each) => each.rank !== undefined && !holders.has(each));
    const lastResorts = targets
      .filter((each) => each.isLastResort && !holders.has(each))
      .map((each) => ({ ...each, rank: ranks.lastResort }));
    const choice: Choice = {
      context,
      view,
      kept,
      candidates: [...waiting, ...lastResorts].filter(isCandidate),
      failedDryRuns: targets.filter(failedDryRun),
      occupants,
    };
    const assignments = [...repeatedMoves(choice), ...newMoves(choice)];
    for (const { placed, taker } of assignments.filter(({ runsWhilePaused }) => runsWhilePaused))
      taken.set(placeKey(taker.place), placed.address);
    const moving = new Set(assignments.map((assignment) => assignment.placed));
    const left = {
      ...choice,
      waiting,
      unassigned: kept.filter((each) => needsHolder(each, choice) && !moving.has(each)),
    };
    const flappingEnds = kept.map(({ address }) => flappingUntil(address.publicIp, view, context.now));
    const dueAt = earliest([nextChance(left), nextGraceEnd([left]), ...flappingEnds]);

    // Addresses that are about to be allocated need places too, or a claim that chooses later would take them.
    for (const { place } of toReserve(owned.shortage.missing, choice)) occupants.set(placeKey(place), undefined);
    return { ...left, owned, outgoing: withDisposition(placed, 'detach', 'release'), assignments, dueAt };
  }

  const active = owners.flatMap((owned) => (isActive(owned.view) ? { owned, view: owned.view } : []));
  return mapInParts(active, ({ owned, view }) => placeClaim(owned, view));
}
