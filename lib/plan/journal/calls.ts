/**
 * The journal's states and transitions. Each allocation, move and release is in one of three states:
 *
 *   intended     Planned, and about to be stored and sent.
 *   unanswered   It may have happened, may yet happen, or may never have been sent. Nothing detects a kill: an intent
 *                is stored as this state, and stays in it unless its sender stores an answer.
 *   confirmed    It happened. For 30 s that counts for more than a read that shows the state before it.
 *
 *   From          When                    To                                         By
 *   any, or none  a plan wants the call   intended                                   `intend`
 *   intended      EC2 says yes            confirmed                                  `confirm`
 *   intended      EC2 says no             as the call before it left things          `reject`
 *   intended      no reply, or a kill     unanswered                                 no write at all
 *   unanswered    a read shows it         confirmed                                  `confirmMove`, `confirmAllocation`
 *   any           it is old enough        forgotten                                  `withoutExpired`
 *
 * `journal.ts` picks the transition for an outcome, and `lagging-read.ts` decides what a read shows.
 */
import { type Address, type Place, placeKey } from '../../model/ec2.js';
import type { Fault } from '../../model/faults.js';
import type { Action, AddressAction } from '../../model/plan.js';
import type { MoveCause } from '../../model/reasons.js';
import type { Refusal } from '../../model/state.js';
import { isInFuture, lagMs, timestamp } from '../../model/time.js';
import type { Context } from '../context.js';
import { isRecent } from './lag.js';

/** `at` is when the call entered its state. */
type Call<WhileOpen, Answer> = { at: string } & (
  | ({ state: 'intended' | 'unanswered' } & WhileOpen)
  | ({ state: 'confirmed' } & Answer)
);

/** One attempt to put an address on a place or, without `to`, to detach it. */
export interface Write {
  at: string;
  to?: Place;
  associationId?: string;
}

/** The latest attachment or detachment of an address. While it is open, `lastConfirmed` still says where that is. */
export type Move = Call<{ lastConfirmed?: Write }, { associationId?: string }> & {
  allocationId: string;
  to?: Place;
  /** Where a lagging read may still show the address, as place keys. */
  formerPlaces: string[];
  cause?: MoveCause;
  /** How often this same call has been sent. */
  attempts: number;
  /** An earlier attempt that got no answer. It may be stalled on its way, and land after any later move. */
  lateAttempt?: Write;
};

type Allocated = Pick<Address, 'allocationId' | 'publicIp'>;
/** Its `id` is tagged on the address, so that a read can show one whose reply was lost. */
export type Allocation = Call<unknown, { address: Allocated }> & { id: string; keptFor?: string; recovers?: string };
export type Release = Call<unknown, unknown> & { allocationId: string };

/** Where an address was put. The last three are from its holder's record, for a read that shows that association again. */
export interface LastPlace {
  allocationId: string;
  networkInterfaceId: string;
  privateIp?: string;
  associationId?: string;
  cause?: MoveCause;
  holderStarting?: boolean;
}

export interface Journal {
  moves: Move[];
  allocations: Allocation[];
  releases: Release[];
  refusals: Refusal[];
}

export interface Answer {
  associationId?: string;
  allocated?: Address;
}

const maxFormerPlaces = 8;
/**
 * Far longer than reads should lag. A released address that a read still shows could otherwise be counted, and a real one
 * be released as the surplus. An unanswered allocation is repeated under its id, and tells its duplicates when they show.
 */
const longMemoryMs = 60 * 60_000;
/** A refusal is remembered after it has run out, so that a second one can be told from a first. */
export const refusalMemorySeconds = 600;

export const isOpen = ({ state }: Move | Allocation | Release): boolean => state !== 'confirmed';

function replace<Item>(items: Item[], key: keyof Item, value: string, next?: Item): Item[] {
  return [...items.filter((item) => item[key] !== value), ...(next ? [next] : [])];
}

export function withMove(journal: Journal, allocationId: string, move: Move | undefined): Journal {
  return { ...journal, moves: replace(journal.moves, 'allocationId', allocationId, move) };
}

export function lastConfirmed(move: Move): Write | undefined {
  if (move.state !== 'confirmed') return move.lastConfirmed;
  return { at: move.at, to: move.to, associationId: move.associationId };
}

/** EC2 frees the address of an instance that ends, and a later read can still show it there. */
function freedFrom(lastPlaces: LastPlace[], allocationId: string, to: Place | undefined): Place[] {
  const places = lastPlaces.flatMap(({ allocationId: id, networkInterfaceId, privateIp }) =>
    id === allocationId && privateIp ? { networkInterfaceId, privateIp } : [],
  );
  return places.filter((place) => to && placeKey(place) !== placeKey(to));
}

function intendMove(
  journal: Journal,
  action: AddressAction & { address: Address & { formerPlaces?: readonly string[] } },
  at: string,
  lastPlaces: LastPlace[],
): Journal {
  // Those of a claim that hands it over, too, since that one may be gone before the next read.
  const { allocationId, association, formerPlaces = [] } = action.address;
  const { to, cause } = action.type === 'associate' ? action : {};
  const prior = journal.moves.find((move) => move.allocationId === allocationId);
  const open = prior && isOpen(prior) ? prior : undefined;
  const repeated = open && (open.to && placeKey(open.to)) === (to && placeKey(to)) ? open : undefined;
  const former = [...freedFrom(lastPlaces, allocationId, to), repeated ? undefined : prior?.to, association];
  const places = former.flatMap((place) => (place ? placeKey(place) : []));
  return withMove(journal, allocationId, {
    state: 'intended',
    allocationId,
    at,
    to,
    cause,
    formerPlaces: [...new Set([...(prior?.formerPlaces ?? []), ...formerPlaces, ...places])].slice(-maxFormerPlaces),
    attempts: (repeated?.attempts ?? 0) + 1,
    lastConfirmed: prior && lastConfirmed(prior),
    lateAttempt: open?.to ? { at: open.at, to: open.to } : prior?.lateAttempt,
  });
}

/** The result must be stored before the action starts, so that whoever comes next can finish it. */
export function intend(journal: Journal, action: Action, lastPlaces: LastPlace[], now: number): Journal {
  const [state, at] = ['intended', timestamp(now)] as const;
  if (action.type === 'associate' || action.type === 'disassociate') return intendMove(journal, action, at, lastPlaces);
  if (action.type === 'allocate') {
    const { requestId: id, keptFor, recovers } = action;
    return { ...journal, allocations: replace(journal.allocations, 'id', id, { state, at, id, keptFor, recovers }) };
  }
  if (action.type !== 'release') return journal;
  const { allocationId } = action.address;
  return { ...journal, releases: replace(journal.releases, 'allocationId', allocationId, { state, at, allocationId }) };
}

export function confirmMove({ allocationId, cause, formerPlaces, attempts, lateAttempt }: Move, write: Write): Move {
  return { state: 'confirmed', allocationId, cause, formerPlaces, attempts, lateAttempt, ...write };
}

export function confirmAllocation(call: Allocation, { allocationId, publicIp }: Allocated, at: string): Allocation {
  return { ...call, state: 'confirmed', at, address: { allocationId, publicIp } };
}

export function confirm(journal: Journal, action: AddressAction, answer: Answer, now: number): Journal {
  const [at, { associationId, allocated }] = [timestamp(now), answer];
  if (action.type === 'allocate') {
    const answered = (call: Allocation): Allocation =>
      allocated && call.id === action.requestId ? confirmAllocation(call, allocated, at) : call;
    return { ...journal, allocations: journal.allocations.map(answered) };
  }
  const { allocationId } = action.address;
  if (action.type === 'release') {
    return {
      ...withMove(journal, allocationId, undefined),
      releases: replace(journal.releases, 'allocationId', allocationId, { state: 'confirmed', at, allocationId }),
      allocations: journal.allocations.filter((call) => addressOf(call)?.allocationId !== allocationId),
    };
  }
  const move = journal.moves.find((call) => call.allocationId === allocationId);
  if (!move || action.type === 'tag' || action.type === 'untag') return journal;
  // What could be attached has not been released.
  const releases = move.to ? replace(journal.releases, 'allocationId', allocationId) : journal.releases;
  return withMove({ ...journal, releases }, allocationId, confirmMove(move, { at, to: move.to, associationId }));
}

export function addressOf(allocation: Allocation): Allocated | undefined {
  return allocation.state === 'confirmed' ? allocation.address : undefined;
}

function rejectMove(move: Move, fault: Fault): Move | undefined {
  if (move.attempts > 1) return fault.kind === 'throttled' ? { ...move, attempts: move.attempts - 1 } : move;
  const before = lastConfirmed(move);
  return before && confirmMove(move, before);
}

/** Takes back an intent that is known to have had no effect. An earlier attempt may have had one, so it is kept. */
export function reject(journal: Journal, action: AddressAction, fault: Fault, now: number): Journal {
  if (action.type === 'tag' || action.type === 'untag') return journal;
  if (action.type === 'allocate') {
    const earlier = action.repeats && ({ ...action.repeats, state: 'unanswered' } as const);
    return { ...journal, allocations: replace(journal.allocations, 'id', action.requestId, earlier) };
  }
  const { allocationId } = action.address;
  if (action.type === 'release') {
    // It stays remembered, but as too old to hold the address back.
    const asOver = (call: Release): Release =>
      call.allocationId === allocationId ? { ...call, at: timestamp(now - lagMs) } : call;
    return { ...journal, releases: journal.releases.map(asOver) };
  }
  const move = journal.moves.find((call) => call.allocationId === allocationId);
  return withMove(journal, allocationId, move && rejectMove(move, fault));
}

export function withoutExpired({ moves, allocations, releases, refusals }: Journal, context: Context): Journal {
  const isWithin = (ms: number, at: string): boolean =>
    Date.parse(at) + ms > context.now && !isInFuture(at, context.now);
  return {
    moves: moves.filter(({ at }) => isRecent(at, context)),
    allocations: allocations.filter((call) =>
      isOpen(call) ? isWithin(longMemoryMs, call.at) : isRecent(call.at, context),
    ),
    releases: releases.filter(({ at }) => isWithin(longMemoryMs, at)),
    refusals: refusals.filter(({ at }) => isWithin(refusalMemorySeconds * 1000, at)),
  };
}
