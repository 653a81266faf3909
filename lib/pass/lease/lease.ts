/**
 * Who may write? Whoever holds the Lease. An invocation that finds it held leaves its scopes there (`requests.ts`), for
 * the holder. One such invocation waits, in case the holder dies, and any other returns at once. `stored.ts` has what
 * passes from one holder to the next.
 */

import { backoffMs } from '../../model/backoff.js';
import { attempt, Fault, ignoring } from '../../model/faults.js';
import { keys } from '../../model/keys.js';
import type { KubeObject, ObjectRef } from '../../model/kube.js';
import type { NodeNews } from '../../model/node-news.js';
import { leaseKeys, leaseRef, type Scope } from '../../model/scopes.js';
import { timestamp } from '../../model/time.js';
import { type Lease, take } from './held-lease.js';
import {
  type Annotations,
  change,
  handoverMs,
  type LeasePorts,
  lapseWatch,
  liveWaiter,
  renewEveryMs,
  specOf,
  type Waiter,
} from './record.js';
import { addingNews, requestedScopes, requesting } from './requests.js';

/** The first reads follow each other at once, since each is after a race that was lost. */
const readsAtOnce = 4;
const polling = { whileHeld: { firstMs: 20, maxMs: 200 }, whileIdle: { firstMs: 50, maxMs: 1_000 } } as const;

export interface Terms {
  namespace: string;
  /** When to give up. */
  deadline: number;
}

interface Seen {
  ref: ObjectRef;
  lease: KubeObject;
  now: number;
  isFree: boolean;
  waiter?: Waiter;
}

/** Reads the Lease again and again, until the deadline. One that is missing is created, with no holder. */
async function* watch({ cluster, clock }: LeasePorts, { namespace, deadline }: Terms): AsyncGenerator<Seen> {
  const [ref, hasLapsed] = [leaseRef(namespace), lapseWatch()];
  const { resource, ...metadata } = ref;
  const blank = { apiVersion: resource.apiVersion, kind: resource.kind, metadata };
  for (let polls = 0; clock.now() < deadline; polls++) {
    if (polls >= readsAtOnce) await clock.sleep(backoffMs(polls - readsAtOnce + 1, polling.whileHeld));
    const lease = (await cluster.get(ref)) ?? (await ignoring('conflict', cluster.create(resource, blank)));
    const now = clock.now();
    if (lease) yield { ref, lease, now, isFree: hasLapsed(lease, now), waiter: liveWaiter(lease, now) };
  }
}

function outOfTime({ namespace }: Terms): Fault {
  return new Fault('transient', `Ran out of time while waiting for the Lease ${namespace}/${leaseRef(namespace).name}`);
}

/** What a trigger asks for. */
export interface Request {
  scopes: Scope[];
  /** Further scopes, which are still being looked up. */
  moreScopes?: Promise<Scope[]>;
  news?: NodeNews[];
  /** It needs the Lease itself, since its caller wants a report of its own. */
  force?: boolean;
}

export interface Acquired extends Pick<Request, 'scopes' | 'moreScopes'> {
  lease: Lease;
}

/** The one place to wait in is taken if it is free, and renewed like the Lease. */
function waiting(id: string, force: boolean | undefined, waiter: Waiter | undefined, now: number): Annotations {
  const isDue = waiter?.id === id ? Date.parse(waiter.at) + renewEveryMs <= now : !waiter || (force && !waiter.force);
  return isDue ? { [keys.waiter]: JSON.stringify({ id, at: timestamp(now), force } satisfies Waiter) } : {};
}

/** It also takes what others have left, and ends every wait: a waiter that is alive takes its place again. */
async function takeFor(request: Request, { ref, lease, now }: Seen, ports: LeasePorts): Promise<Acquired | undefined> {
  const annotations = {
    ...addingNews(lease, request.news ?? [], now),
    [leaseKeys.requests]: null,
    [keys.waiter]: null,
  };
  const leaseTransitions = (specOf(lease).leaseTransitions ?? 0) + 1;
  const taken = await take(lease, { leaseTransitions, annotations }, ref, ports);
  return taken && { ...request, lease: taken, scopes: [...requestedScopes(lease), ...request.scopes] };
}

/** Leaves the request to the holder, and takes the place to wait in if it can. `undefined` if the write lost a race. */
async function leave(
  { scopes, news = [], force }: Request,
  id: string,
  { ref, lease, now, waiter }: Seen,
  { cluster }: LeasePorts,
): Promise<{ isWaiter: boolean } | undefined> {
  const place = waiting(id, force, waiter, now);
  const left = { ...requesting(lease, force ? [] : scopes), ...(news.length > 0 && addingNews(lease, news, now)) };
  const annotations = { ...left, ...place };
  const isWritten =
    Object.keys(annotations).length === 0 ||
    (await ignoring('conflict', cluster.patch(ref, change(lease, {}, annotations))));
  return isWritten ? { isWaiter: waiter?.id === id || keys.waiter in place } : undefined;
}

/** `undefined` if the request has been left to another invocation. */
export async function acquireLease(whole: Request, terms: Terms, ports: LeasePorts): Promise<Acquired | undefined> {
  const id = ports.newId();
  // Whoever takes over needs time to work in.
  const waitsUntil = (ports.clock.now() + terms.deadline) / 2;
  let request = whole;
  for await (const seen of watch(ports, terms)) {
    const acquired = seen.isFree && (await takeFor(request, seen, ports));
    if (acquired) return acquired;
    const left = !seen.isFree && (await leave(request, id, seen, ports));
    if (!left || request.force) continue;
    request = { scopes: (await request.moreScopes) ?? [] };
    if (request.scopes.length === 0 && (!left.isWaiter || seen.now >= waitsUntil)) return undefined;
  }
  throw outOfTime(terms);
}

/** For writes that are no pass. Nobody can leave work to it, so it never takes the place to wait in. */
export async function borrowLease(ports: LeasePorts, terms: Terms): Promise<Lease> {
  let heldAt = ports.clock.now();
  for await (const { ref, lease, now, isFree, waiter } of watch(ports, terms)) {
    if (!isFree) heldAt = now;
    // Whoever waits may have a failover to make.
    const mayTake = isFree && (!waiter || now - heldAt >= handoverMs);
    const taken = mayTake && (await take(lease, {}, ref, ports));
    if (taken) return taken;
  }
  throw outOfTime(terms);
}

/** Waits without the Lease, and tells whether another invocation has taken it since, and with it what is due. */
export async function isTakenOver(released: KubeObject, terms: Terms, ports: LeasePorts): Promise<boolean> {
  const { clock, cluster } = ports;
  for (let polls = 1; clock.now() < terms.deadline; polls++) {
    await clock.sleep(Math.min(backoffMs(polls, polling.whileIdle), terms.deadline - clock.now()));
    const lease = await attempt(cluster.get(leaseRef(terms.namespace)));
    if (!lease.known || specOf(lease.value).leaseTransitions === specOf(released).leaseTransitions) continue;
    // One that has been deleted took the queue with it.
    return lease.value !== undefined;
  }
  return false;
}
