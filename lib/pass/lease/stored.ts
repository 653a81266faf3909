/** What the Lease keeps from one holder to the next. A holder writes it once, as it gives the Lease back. */
import * as z from 'zod';
import { parseAnnotation } from '../../model/lenient.js';
import { groupBy, sortBy } from '../../model/lists.js';
import { dueHorizonMs, everyScope, everything, leaseKeys, privilegedScope, type Scope } from '../../model/scopes.js';
import { lagMs } from '../../model/time.js';
import type { Entry } from '../../queue/queue.js';
import type { Annotations } from './record.js';

/** A scope that a trigger has named may have a failover to make. One whose failover has failed is known to. */
export const priorities = { routine: 0, triggered: 1, failover: 2 } as const;

const markWriteSchema = z.object({ digest: z.string(), times: z.int(), at: z.number(), told: z.boolean().optional() });

/** By uid: the last marks that we set on a pod or node, and how often in a row. */
export type MarkWrites = Map<string, z.infer<typeof markWriteSchema>>;

/** What one claim's calls to EC2 touch. */
export interface Reservation {
  /** As `NAMESPACE/NAME`, or `everyScope` for any claim. */
  claim: string;
  scope: Scope;
  /** Allocation ids and places. Absent if they may be any. */
  keys?: string[];
  /** Until when EC2's reads may not show the calls. */
  until: number;
  /** While they are under way. */
  ended?: Promise<unknown>;
}

export interface Stored {
  queue: Omit<Entry, 'addedAt'>[];
  reservations: Reservation[];
  markWrites: MarkWrites;
}

/** An object's annotations hold 256 KiB. Past these, an entry for every scope stands for the rest. */
const most = { queue: 500, reservedClaims: 50, keysOfClaim: 20, markWrites: 50 } as const;

const time = z.number().min(0);
const storedSchema = z.object({
  queue: z.array(z.tuple([z.string().max(63), time, z.enum(priorities), z.int().min(0)])).max(most.queue + 1),
  reservations: z.array(
    z.object({ claim: z.string(), scope: z.string(), keys: z.array(z.string()).optional(), until: time }),
  ),
  markWrites: z.array(z.tuple([z.string().max(63), markWriteSchema])),
});

const anythingUntil = (until: number): Reservation => ({ claim: everyScope, scope: everyScope, until });

function unknown(now: number): Stored {
  const queue = everything.map((key) => ({ key, at: now, priority: priorities.triggered, failures: 0 }));
  return { queue, reservations: [anythingUntil(now + lagMs)], markWrites: new Map() };
}

/** Whatever is missing, unreadable or absurd means every scope, now. */
export function openStored(annotations: Annotations | undefined, now: number): Stored {
  const stored = parseAnnotation(storedSchema, annotations?.[leaseKeys.queue] ?? undefined);
  const isAbsurd =
    stored?.queue.some(([, at]) => at > now + 2 * dueHorizonMs) ||
    stored?.reservations.some(({ until }) => until > now + 2 * lagMs);
  if (!stored || isAbsurd) return unknown(now);
  return {
    queue: stored.queue.map(([key, at, priority, failures]) => ({ key, at, priority, failures })),
    reservations: stored.reservations,
    markWrites: new Map(stored.markWrites),
  };
}

function bounded(queue: Stored['queue'], now: number): Stored['queue'] {
  const soonestFirst = sortBy(
    queue.filter(({ at }) => at <= now + dueHorizonMs),
    ({ key, at, priority }) => [key !== privilegedScope, Math.max(at, now), -priority],
  );
  const firstLeftOut = soonestFirst[most.queue];
  const rest = firstLeftOut ? [{ ...firstLeftOut, key: everyScope, failures: 0 }] : [];
  return [...soonestFirst.slice(0, most.queue), ...rest];
}

function byClaim(all: Reservation[], now: number): Reservation[] {
  const inForce = sortBy(
    all.filter(({ until }) => until > now),
    ({ until }) => [-until],
  );
  const merged = [...groupBy(inForce, ({ claim }) => claim).values()].map((own): Reservation => {
    const { claim, scope, until } = own[0] as Reservation;
    const keys = [...new Set(own.flatMap((each) => each.keys ?? []))];
    const areKnown = own.every((each) => each.keys) && keys.length <= most.keysOfClaim;
    return { claim, scope, until, keys: areKnown ? keys : undefined };
  });
  const firstLeftOut = merged[most.reservedClaims];
  return [...merged.slice(0, most.reservedClaims), ...(firstLeftOut ? [anythingUntil(firstLeftOut.until)] : [])];
}

export function storing({ queue, reservations, markWrites }: Stored, now: number): Annotations {
  const stored = {
    queue: bounded(queue, now).map(({ key, at, priority, failures }) => [key, at, priority, failures]),
    reservations: byClaim(reservations, now),
    markWrites: [...markWrites].slice(-most.markWrites),
  };
  return { [leaseKeys.queue]: JSON.stringify(stored) };
}

/** For a holder that was cut short: nobody knows what it had left to do, nor its last calls. */
export const forgetting: Annotations = { [leaseKeys.queue]: null };
