/**
 * Which scope is reconciled when? The invocation that holds the Lease runs the queue (`lease-holder.ts`). `workers.ts` takes
 * scopes off it, `retry.ts` puts them back and decides how long a failed one waits, and `sweep.ts` finds those that no
 * trigger has named. This file takes the Lease as often as it needs to, until nothing is due soon.
 */

import { Fault, isFault } from '../../model/faults.js';
import { writeTimeoutMs } from '../../model/ports.js';
import type { Report } from '../../model/report.js';
import { lagMs } from '../../model/time.js';
import { type Acquired, acquireLease, isTakenOver, type Request } from '../lease/lease.js';
import { handoverMs } from '../lease/record.js';
import { requestedScopes } from '../lease/requests.js';
import { checkNamespace } from '../observe/deletion.js';
import type { Environment } from '../observe/environment.js';
import { hold, mustHandOver } from './lease-holder.js';
import { Results } from './results.js';
import { nextAwaited } from './retry.js';

export interface Invocation extends Environment {
  /** When it must have returned. */
  deadline: number;
}

export interface Work extends Request {
  /** The caller reads in the Lease when work is due, and calls then. */
  callsBack?: boolean;
}

/** An invocation that nobody will call back waits for work that is due this soon, for so long in all. */
const waiting = { eachMs: lagMs + 2_000, inAllMs: 45_000 } as const;

/** A step that starts before this much is left can still end, store its outcomes and give the Lease back. */
const windDownMs = 2 * writeTimeoutMs;

/** A namespace that is being deleted loses its Role first, and with it the right to the Lease. */
async function explained(error: unknown, invocation: Invocation): Promise<never> {
  if (!isFault(error, 'denied', 'notFound')) throw error;
  await checkNamespace(invocation);
  const { namespace, clusterName } = invocation.settings;
  const advice = `If the namespace ${namespace} has been deleted, its addresses are still attached and its claims wait on their finalizers: eipctl doctor --cluster-name ${clusterName} lists the steps that restore it and lose no address`;
  throw new Fault(error.kind, `${error.message}. No pass runs without the Lease. ${advice}`, { cause: error });
}

/** Has the request's scopes reconciled, by this invocation or another, and fills in the report. */
export async function control(work: Work, invocation: Invocation, report: Report): Promise<void> {
  const { ports, settings, deadline } = invocation;
  const { now } = ports.clock;
  const stopAt = deadline - Math.min(windDownMs, (deadline - now()) / 4);
  const [results, terms] = [new Results(), { ...settings, deadline: stopAt }];
  const options = { stopAt, results, byHand: work.force === true };
  const acquire = (request: Request): Promise<Acquired | undefined> =>
    acquireLease(request, terms, ports).catch((error) => explained(error, invocation));
  let leavesBy = Number.POSITIVE_INFINITY;

  for (let acquired = await acquire(work); acquired; acquired = await acquire({ scopes: [] })) {
    const { lease } = acquired;
    const { left, isStored } = await hold(acquired, { ...invocation, actions: report.actions }, options);
    Object.assign(report, results.report(settings), { willRetry: (isStored && work.callsBack) || undefined });

    leavesBy = Math.min(leavesBy, now() + waiting.inAllMs);
    const waitsUntil = work.callsBack ? now() : Math.min(leavesBy, now() + waiting.eachMs);
    const isRequested = requestedScopes(lease.latest).length > 0;
    const nextAt = isRequested ? now() : nextAwaited(left, now(), waitsUntil);
    const lookAt = Math.max(mustHandOver(lease, options, now()) ? now() + handoverMs : nextAt, now());
    if (lookAt >= stopAt && nextAt <= now()) report.errors.push('The invocation ran out of time with work left');
    if (lookAt >= stopAt || (await isTakenOver(lease.latest, { ...terms, deadline: lookAt }, ports))) return;
  }
}
