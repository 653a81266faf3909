import * as z from 'zod';
import { keys } from '../../model/keys.js';
import type { KubeObject, Patch } from '../../model/kube.js';
import { parseAnnotation } from '../../model/lenient.js';
import type { Ports } from '../../model/ports.js';
import { isInFuture, timestamp } from '../../model/time.js';

export const durationMs = 12_000;
export const renewEveryMs = 2_000;
/** How long an invocation that waits is given to take a free Lease, before it is taken for dead. */
export const handoverMs = 1_000;

export type LeasePorts = Pick<Ports, 'cluster' | 'clock' | 'newId'>;

/** A `null` removes the key. */
export type Annotations = Record<string, string | null>;

interface LeaseSpec {
  holderIdentity?: string;
  renewTime?: string;
  leaseDurationSeconds?: number;
  /** How often it has been taken to run the queue. Borrowing does not count. */
  leaseTransitions?: number;
}

/** With `force`, it wants the Lease for itself, and the holder hands it over. */
const waiterSchema = z.object({ id: z.string(), at: z.string(), force: z.boolean().optional() });
export type Waiter = z.infer<typeof waiterSchema>;

export const specOf = (lease: KubeObject | undefined): LeaseSpec => (lease?.spec ?? {}) as LeaseSpec;
export const microTime = (ms: number): string => timestamp(ms).replace('Z', '000Z');

export function liveWaiter(lease: KubeObject, now: number): Waiter | undefined {
  const waiter = parseAnnotation(waiterSchema, lease.metadata.annotations?.[keys.waiter]);
  return waiter && Date.parse(waiter.at) + durationMs > now && !isInFuture(waiter.at, now) ? waiter : undefined;
}

export function change({ metadata }: KubeObject, spec: Record<string, unknown>, annotations: Annotations): Patch {
  return { body: { metadata: { resourceVersion: metadata.resourceVersion, annotations }, spec } };
}

/**
 * By the holder's clock, or, in case that one is ahead, by how long we have seen no renewal. No holder of ours counts on
 * a longer duration, whatever the Lease has been edited to say.
 */
export function lapseWatch(): (lease: KubeObject, now: number) => boolean {
  let seen: { renewTime?: string; at: number } | undefined;
  return (lease, now) => {
    const { holderIdentity, renewTime, leaseDurationSeconds = durationMs / 1000 } = specOf(lease);
    if (!seen || seen.renewTime !== renewTime) seen = { renewTime, at: now };
    const renewedAt = Math.min(renewTime ? Date.parse(renewTime) : 0, seen.at);
    return !holderIdentity || renewedAt + Math.min(leaseDurationSeconds * 1000, durationMs) <= now;
  };
}
