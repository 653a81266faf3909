/**
 * When should a pass run, and for which scopes? The forwarder watches the cluster, and calls the webhook.
 *
 * `watch/` follows the cluster, `changes/` judges each change, and `send/` turns those that count into requests.
 * `probes/` finds nodes that have fallen silent, and its reports go out at once. `metrics/` is for Prometheus.
 */
import { setMaxListeners } from 'node:events';
import { leaseRef } from '../model/scopes.js';
import type { Post } from '../model/webhook.js';
import { TrackedCluster } from './changes/changes.js';
import type { Context } from './context.js';
import type { ClaimFigures } from './metrics/claims.js';
import { NodeLeases } from './probes/node-leases.js';
import { type Probing, startProber } from './probes/probes.js';
import { Sender } from './send/send.js';
import { startWatch, watchOne } from './watch/watch.js';

const pingEveryMs = 5 * 60_000;

/** What is still undelivered after this is covered by the request with which the next forwarder starts. */
const stopGraceMs = 2_000;

export interface ForwarderParts extends Omit<Context, 'signal'> {
  post: Post;
  /** Without it, nothing is probed. */
  probing?: Probing;
}

export interface Forwarder {
  /** Why changes may be going unseen. */
  problems(): string[];
  claimFigures(): ClaimFigures[];
  /** Rejects if a part ends for good, which only a bug can cause. */
  running: Promise<unknown>;
  stop(): Promise<void>;
}

export function startForwarder({ post, probing, ...ports }: ForwarderParts): Forwarder {
  const controller = new AbortController();
  const context = { ...ports, signal: controller.signal };
  const { settings, watcher, clock, log, signal } = context;
  setMaxListeners(0, signal);

  // Only a replica that sees the Lease can promise to call when work is due.
  const call: Post = (reason, details) =>
    post(reason, { ...details, callsBack: leaseWatch.problem() ? undefined : true });
  const sender = new Sender(call, clock, log);
  const passLease = watchOne(watcher, leaseRef(settings.namespace), (lease) => sender.onLease(lease));
  const leaseWatch = startWatch(passLease, context);

  const cluster = new TrackedCluster(context, sender);
  const nodeLeases = new NodeLeases(context, cluster, sender);
  const prober = probing && startProber(probing, { cluster, nodeLeases, sender, call }, context);
  const subjects = prober ? [prober.subject, ...cluster.subjects] : cluster.subjects;
  const watches = [leaseWatch, ...subjects.map((subject) => startWatch(subject, context))];
  const problems = (): string[] => watches.flatMap((watch) => watch.problem() ?? []);

  async function keepPinging(): Promise<void> {
    while (!signal.aborted) {
      await clock.sleep(pingEveryMs, signal);
      // A forwarder that cannot see the cluster must look silent to the alarm.
      if (signal.aborted || problems().length > 0) continue;
      post('ping').catch((error: Error) => log.warn('Could not send a ping', { error: error.message }));
    }
  }

  const loops = [sender.run(), keepPinging(), nodeLeases.run(prober?.detector)];
  return {
    problems,
    claimFigures: () => cluster.claims.all().flatMap(({ figures }) => figures ?? []),
    running: Promise.all([...loops, ...watches.map(({ running }) => running)]),
    async stop() {
      controller.abort();
      await Promise.all([sender.stop(stopGraceMs), prober?.stop()]);
    },
  };
}
