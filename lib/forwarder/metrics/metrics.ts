/**
 * What does Prometheus get to see? The other stages count here, and `/metrics` shows it.
 *
 * `claims.ts` has the series of each claim. Each replica serves all of them, so a query takes the `max` over replicas.
 */
import { Counter, Gauge, Histogram, register } from 'prom-client';
import { version } from '../../model/version.js';
import type { Post } from '../../model/webhook.js';
import { type ClaimFigures, publishClaims } from './claims.js';

/** A probe is `sent`, and may then get an `answer` or turn out `unsent`. Silence has no counter. */
export const probeCounters = {
  sent: new Counter({ name: 'eip_probes_total', help: 'Probes that were started.' }),
  answer: new Counter({ name: 'eip_probes_answered_total', help: 'Probes that a node answered.' }),
  unsent: new Counter({ name: 'eip_probes_unsent_total', help: 'Probes that this host could not send.' }),
};

const ready = new Gauge({
  name: 'eip_forwarder_ready',
  help: 'Whether this replica sees the cluster and has AWS credentials.',
  labelNames: ['version'],
});
const requests = new Counter({
  name: 'eip_forwarder_requests_total',
  help: 'Calls to the webhook function: for a change, to report silent nodes, or as a ping.',
  labelNames: ['purpose', 'result'],
});
const durations = new Histogram({
  name: 'eip_forwarder_request_duration_seconds',
  help: 'How long a call took, which includes the pass that it started.',
  buckets: [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60],
});

const purposes = ['change', 'silence', 'ping'] as const;
// Prometheus sees no increase in a counter that first appears at 1.
for (const purpose of purposes) for (const result of ['ok', 'error']) requests.inc({ purpose, result }, 0);

/** The same, with each call counted and timed. */
export function measured(post: Post): Post {
  return async (reason, details) => {
    const [call, stopTimer] = [post(reason, details), durations.startTimer()];
    const [{ status }] = await Promise.allSettled([call]);
    stopTimer();
    const purpose = details?.silence ? 'silence' : reason === 'ping' ? 'ping' : 'change';
    requests.inc({ purpose, result: status === 'fulfilled' ? 'ok' : 'error' });
    return call;
  };
}

/** In Prometheus's text format. */
export async function scrape(isReady: boolean, claims: ClaimFigures[]): Promise<{ contentType: string; text: string }> {
  ready.set({ version }, Number(isReady));
  publishClaims(claims);
  return { contentType: register.contentType, text: await register.metrics() };
}
