import { type Place, placeKey } from '../model/ec2.js';
import { groupBy, sortBy } from '../model/lists.js';
import { type Refusal, subjects } from '../model/state.js';
import { type ActiveClaim, blockingRefusal } from './claims.js';
import type { Context } from './context.js';
import type { Entry } from './ledger.js';
import type { Seat } from './seats.js';
import { ranks, type Target } from './targets.js';

/** A target that could be given an address now. */
export type Taker = Target & { place: Place; rank: number };

export interface Pairing {
  seat: Seat;
  taker: Taker;
  reason: string;
}

export interface Assignment {
  pairings: Pairing[];
  /** Targets that could hold an address and hold none of this claim's, whether or not they get one now. */
  waiting: Target[];
}

/** By place. `undefined` is an address that is about to be allocated. */
export type Occupants = Map<string, Entry | undefined>;

/** After this many unanswered attempts, a move is left to run out if another target could have the address. */
const maxAttempts = 3;

/** So many refusals at once are not the targets' fault, and the memory has no room for more. */
const maxRefusedTargets = 50;

function isRefusedEverywhere({ refusals }: ActiveClaim): boolean {
  const isOfTarget = ({ subject, goesLast }: Refusal): boolean => !goesLast && subject.startsWith(subjects.target(''));
  return [...refusals.values()].filter(isOfTarget).length >= maxRefusedTargets;
}

function isTaker(target: Target): target is Taker {
  return target.place !== undefined && target.rank !== undefined;
}

function mayHave({ pin }: Seat, { holder }: Target): boolean {
  return pin === undefined || pin === holder.name;
}

/** Whether the address's holder, if it has one, would give it to a target of this rank. */
export function yieldsTo({ holder }: Seat, rank: number, { spec }: ActiveClaim): boolean {
  if (!holder) return true;
  if (holder.health === 'failed') return rank <= ranks.leaving;
  return holder.health === 'leaving' && spec.onLeaving === 'Move' && rank === ranks.healthy;
}

function reasonFor({ holder, record, entry }: Seat, taker: Target): string {
  const former = record?.holder?.name ?? record?.lastHolder;
  const waits = `${taker.holder.kind} ${taker.holder.name} has no address`;
  if (holder) return `${holder.holder.kind} ${holder.holder.name} ${holder.cause}`;
  return former && (entry.association || record?.holder) ? `its holder ${former} is gone, and ${waits}` : waits;
}

function repeats(seats: Seat[], takers: Taker[], view: ActiveClaim, occupants: Occupants, context: Context): Pairing[] {
  const byPlace = groupBy(takers, ({ place }) => placeKey(place));
  return seats.flatMap((seat) => {
    const { pending } = seat.entry;
    if (!pending?.to || !seat.movable || occupants.get(placeKey(pending.to)) !== seat.entry) return [];
    const taker = byPlace.get(placeKey(pending.to))?.find((candidate) => mayHave(seat, candidate));
    if (!taker || blockingRefusal(view, subjects.target(taker.id), context)) return [];
    const isUntried = (other: Taker): boolean =>
      mayHave(seat, other) &&
      yieldsTo(seat, other.rank, view) &&
      !occupants.has(placeKey(other.place)) &&
      !view.refusals.has(subjects.target(other.id));
    if (pending.attempts >= maxAttempts && takers.some(isUntried)) return [];
    return [{ seat, taker, reason: 'an earlier pass began this move, and its outcome is not known' }];
  });
}

function formerName({ pin, record }: Seat): string | undefined {
  return pin ?? record?.holder?.name ?? record?.lastHolder;
}

/** A failed holder's address first, then a free one, then a leaving holder's. */
function urgency({ holder }: Seat): number {
  if (!holder) return 1;
  return holder.health === 'failed' ? 0 : 2;
}

/** Addresses on offer. Within the order above, a name gets back the address that it had. */
function offerOf(
  seats: Seat[],
  takers: Taker[],
  view: ActiveClaim,
): { pick(taker: Taker): Seat | undefined; take(seat: Seat): void } {
  const names = new Set(takers.map(({ holder }) => holder.name));
  const open = new Set(
    sortBy(
      seats.filter(({ pin }) => pin === undefined),
      (seat) => [
        urgency(seat),
        view.refusals.has(subjects.address(seat.entry.allocationId)),
        names.has(formerName(seat) ?? ''),
        !seat.entry.association,
        formerName(seat) === undefined,
      ],
    ),
  );
  const taken = new Set<Seat>();
  const byName = groupBy(seats, formerName);
  const firstFor = (candidates: Iterable<Seat>, { rank }: Taker): Seat | undefined => {
    for (const seat of candidates) if (!taken.has(seat) && yieldsTo(seat, rank, view)) return seat;
    return undefined;
  };
  return {
    pick(taker) {
      const [own, other] = [firstFor(byName.get(taker.holder.name) ?? [], taker), firstFor(open, taker)];
      const isSuspect = own && view.refusals.has(subjects.address(own.entry.allocationId));
      return own && !(other && (isSuspect || urgency(other) < urgency(own))) ? own : other;
    },
    take(seat) {
      taken.add(seat);
      open.delete(seat);
    },
  };
}

/** The best rank first. Ties go to the zone with the fewest holders, then to a name that had an address, then by name. */
function* inTurn(takers: Taker[], seats: Seat[], view: ActiveClaim, holdersIn: Map<string, number>): Generator<Taker> {
  const formerNames = new Set(seats.filter(({ holder }) => !holder).map(formerName));
  const refused = new Set(view.memory.refusals.map(({ subject }) => subject));
  const tier = (taker: Taker): number =>
    (refused.has(subjects.target(taker.id)) ? 100 : 0) +
    taker.rank * 2 +
    (taker.health === 'healthy' && taker.changesAt ? 1 : 0);
  const ordered = sortBy(takers, (taker) => [tier(taker), !formerNames.has(taker.holder.name)]);
  for (const equals of groupBy(ordered, tier).values()) {
    const position = new Map(equals.map((taker, index) => [taker, index]));
    let queues = [...groupBy(equals, ({ zone }) => zone).values()];
    while (queues.length > 0) {
      const [next] = sortBy(queues, ([head]) => (head ? [holdersIn.get(head.zone) ?? 0, position.get(head) ?? 0] : []));
      const taker = next?.shift();
      if (taker) yield taker;
      queues = queues.filter((queue) => queue.length > 0);
    }
  }
}

/** A holder that is being replaced only breaks a tie, away from the zone where something has just gone wrong. */
function holdersByZone(seats: Seat[], onOffer: Set<Seat>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const seat of seats) {
    const zone = seat.holder?.zone;
    if (zone) counts.set(zone, (counts.get(zone) ?? 0) + (onOffer.has(seat) ? 1 / (seats.length + 1) : 1));
  }
  return counts;
}

function newPairings(
  seats: Seat[],
  takers: Taker[],
  view: ActiveClaim,
  occupants: Occupants,
  context: Context,
): Pairing[] {
  const onOffer = seats.filter((seat) => {
    const { pending, releasing, straggler, allocationId } = seat.entry;
    const isFree = seat.movable && !pending?.to && !releasing && yieldsTo(seat, ranks.healthy, view);
    if (isFree && straggler) context.due(straggler.until);
    return isFree && !straggler && !blockingRefusal(view, subjects.address(allocationId), context);
  });
  if (onOffer.length === 0 || isRefusedEverywhere(view)) return [];
  const offer = offerOf(onOffer, takers, view);
  const holdersIn = holdersByZone(seats, new Set(onOffer));
  const pairings: Pairing[] = [];
  for (const taker of inTurn(takers, seats, view, holdersIn)) {
    if (pairings.length === onOffer.length) break;
    const seat = occupants.has(placeKey(taker.place)) ? undefined : offer.pick(taker);
    if (!seat || blockingRefusal(view, subjects.target(taker.id), context)) continue;
    offer.take(seat);
    occupants.set(placeKey(taker.place), seat.entry);
    holdersIn.set(taker.zone, (holdersIn.get(taker.zone) ?? 0) + 1);
    pairings.push({ seat, taker, reason: reasonFor(seat, taker) });
  }
  return pairings;
}

/** Pairs a claim's addresses with its targets, and enters each place that it picks in `occupants`. */
export function assign(view: ActiveClaim, seats: Seat[], occupants: Occupants, context: Context): Assignment {
  const holders = new Set(seats.map(({ holder }) => holder));
  const waiting = view.targets.filter((target) => target.rank !== undefined && !holders.has(target));
  const takers = waiting.filter(isTaker);
  if (takers.length === 0) return { waiting, pairings: [] };
  return {
    waiting,
    pairings: [
      ...repeats(seats, takers, view, occupants, context),
      ...newPairings(seats, takers, view, occupants, context),
    ],
  };
}

/** Keeps places for addresses that the claim allocates in this step, or a claim that chooses later would take them. */
export function reserve({ waiting }: Assignment, count: number, occupants: Occupants): void {
  if (count === 0) return;
  const free = waiting.filter(isTaker).filter(({ place }) => !occupants.has(placeKey(place)));
  for (const { place } of sortBy(free, ({ rank }) => [rank]).slice(0, count)) occupants.set(placeKey(place), undefined);
}
