import { type Address, placeKey } from '../model/ec2.js';
import type { Action } from '../model/plan.js';
import type { Memory, Move, Refusal } from '../model/state.js';
import { isInFuture, lagMs, timestamp } from '../model/time.js';
import { type Context, pollMs } from './context.js';

/** A refusal is remembered after it has run out, so that a second one can be told from a first. */
export const refusalMemorySeconds = 600;
const maxEarlierPlaces = 8;
/**
 * Far longer than reads should lag. A released address that a read still shows could otherwise be counted, and a real one
 * be released as the surplus. An unanswered request is repeated under its id, and tells its duplicates when they show.
 */
const longMemoryMs = 60 * 60_000;

/** Measured against the start of the read, since it is the read that may lag. */
export function isRecent(at: string, { snapshot, now }: Context): boolean {
  return Date.parse(at) + lagMs > snapshot.readAt && !isInFuture(at, now);
}

/** When to look again for a write that reads do not show: ever less often, and last when they may no longer lag. */
export function nextLookFor(at: string, { now }: Context): number {
  const written = Date.parse(at);
  return Math.min(written + lagMs, now + Math.max(pollMs, now - written));
}

export function replacing<Item>(items: Item[], isOld: (item: Item) => boolean, next?: Item): Item[] {
  const others = items.filter((item) => !isOld(item));
  return next ? [...others, next] : others;
}

export function withMove(memory: Memory, allocationId: string, move: Move | undefined): Memory {
  return { ...memory, moves: replacing(memory.moves, (old) => old.allocationId === allocationId, move) };
}

function isWithinLongMemory(at: string, now: number): boolean {
  return Date.parse(at) + longMemoryMs > now && !isInFuture(at, now);
}

export function withoutExpired(memory: Memory, context: Context): Memory {
  const { now } = context;
  return {
    ...memory,
    moves: memory.moves.filter(({ at }) => isRecent(at, context)),
    requests: memory.requests.filter(({ at, address }) =>
      address ? isRecent(at, context) : isWithinLongMemory(at, now),
    ),
    releases: memory.releases.filter(({ at }) => isWithinLongMemory(at, now)),
    refusals: memory.refusals.filter(
      ({ at }) => Date.parse(at) + refusalMemorySeconds * 1000 > now && !isInFuture(at, now),
    ),
  };
}

export function refusalEnd({ at, seconds }: Refusal): number {
  return Date.parse(at) + seconds * 1000;
}

function pendingMove(memory: Memory, address: Address, to: Move['to'], at: string): Move {
  const { allocationId, association } = address;
  const prior = memory.moves.find((move) => move.allocationId === allocationId);
  const isRepeat = prior !== undefined && !prior.done && (prior.to && placeKey(prior.to)) === (to && placeKey(to));
  const places = [isRepeat ? undefined : prior?.to, association].flatMap((place) => (place ? [placeKey(place)] : []));
  return {
    allocationId,
    at,
    to,
    before: [...new Set([...(prior?.before ?? []), ...places])].slice(-maxEarlierPlaces),
    attempts: isRepeat ? prior.attempts + 1 : 1,
    done: false,
    previous: prior?.done ? { at: prior.at, to: prior.to, associationId: prior.associationId } : prior?.previous,
    straggler: prior?.to && !prior.done ? { at: prior.at, to: prior.to } : prior?.straggler,
  };
}

/** The memory that must be stored before the action starts, so that whoever comes next can finish it. */
export function withIntent(memory: Memory, action: Action, now: number): Memory {
  const at = timestamp(now);
  switch (action.type) {
    case 'associate':
    case 'disassociate': {
      const to = action.type === 'associate' ? action.to : undefined;
      return withMove(memory, action.address.allocationId, pendingMove(memory, action.address, to, at));
    }
    case 'allocate': {
      const request = { id: action.requestId, at, keptFor: action.keptFor };
      return { ...memory, requests: replacing(memory.requests, ({ id }) => id === request.id, request) };
    }
    case 'release': {
      const release = { allocationId: action.address.allocationId, at, done: false };
      return {
        ...memory,
        releases: replacing(memory.releases, (old) => old.allocationId === release.allocationId, release),
      };
    }
    default:
      return memory;
  }
}
