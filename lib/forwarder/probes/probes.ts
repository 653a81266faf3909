/**
 * Has a node fallen silent? Kubernetes takes most of a minute to say so, and probes take seconds.
 *
 * `thresholds.ts` and `targets.ts` choose the nodes, and `schedule.ts` their turns. `Detector` makes every decision, from
 * what it is told. This file runs the rounds, and carries probes, Leases and reports to and from it. A false move breaks
 * every open connection, so doubt means no report.
 */
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { abortable } from '../../model/clock.js';
import { someOf } from '../../model/lists.js';
import { maxProbedNodes, replicaEntries, replicaKey, unansweredProbes } from '../../model/probes.js';
import type { Post } from '../../model/webhook.js';
import type { TrackedCluster } from '../changes/changes.js';
import { type Context, warnOnce } from '../context.js';
import { probeCounters } from '../metrics/metrics.js';
import type { Sender } from '../send/send.js';
import type { Subject } from '../watch/watch.js';
import { Detector, type Report } from './detector.js';
import type { NodeLeases } from './node-leases.js';
import { replicaLease } from './replica-lease.js';
import { chooseTargets } from './targets.js';
import { addressFilter, probe } from './tcp.js';
import { type Thresholds, thresholdsOf } from './thresholds.js';
import { doubtAfterMs, roundMs } from './timing.js';

const roundsPerRetarget = 4;

/** What was read for a report must still be true when it is built. */
const reportReadsMs = 2_000;
const concurrentReads = 16;

export interface Probing {
  client: KubeClient;
  port: number;
  ownNode?: string;
}

export interface Prober {
  detector: Detector;
  /** What must be watched for it. */
  subject: Subject;
  stop(): Promise<void>;
}

export function startProber(
  { client, port, ownNode }: Probing,
  parts: { cluster: TrackedCluster; nodeLeases: NodeLeases; sender: Sender; call: Post },
  context: Context,
): Prober {
  const { cluster, nodeLeases, sender, call } = parts;
  const { settings, clock, log } = context;
  const id = randomBytes(4).toString('hex');
  const detector = new Detector({ id, node: ownNode, port });
  const lease = replicaLease(client, context, (after, before) => {
    detector.onEntries(replicaEntries(after));
    // A pass has only a Warning to add, and only for such a claim.
    if (!cluster.claims.all().some(({ asksForProbes }) => asksForProbes)) return;
    if (isDeepStrictEqual(unansweredProbes(before), unansweredProbes(after))) return;
    sender.send('The nodes that answer no probe have changed');
  });
  const failedSpares = new Set<string>();
  const warnOfLimit = warnOnce(log);
  /** Kept while the cluster's revision is, since a search for all claims' pods is slow. */
  let wanted: { revision: number; thresholds: Thresholds } | undefined;
  let rounds = 0;
  let roundStart = clock.now();
  let isPreparingReport = false;

  function retarget(): void {
    const { revision, claims, pods, nodes } = cluster;
    if (wanted?.revision !== revision) {
      wanted = { revision, thresholds: thresholdsOf(claims.all(), [...nodes.byName.values()], pods.all(), settings) };
    }
    for (const { name } of detector.failedSpares) failedSpares.add(name);
    for (const name of failedSpares) if (!nodes.byName.has(name)) failedSpares.delete(name);
    const mayProbe = addressFilter(client.server);
    const targets = chooseTargets({ ...wanted, nodes: nodes.byName, ownNode, mayProbe, failedSpares });
    const limit = `Only ${maxProbedNodes} nodes are probed. Kubernetes decides when the others fail`;
    warnOfLimit(targets.overLimit > 0 ? limit : undefined);
    detector.setTargets(targets);
  }

  async function prepareReport(): Promise<Report | undefined> {
    const signal = AbortSignal.timeout(reportReadsMs);
    const checked = new Set<string>();
    const checking = pLimit(concurrentReads).map(detector.toReport, async ({ name }) => {
      if (!signal.aborted && (await nodeLeases.read(name, detector))) checked.add(name);
    });
    const reads = [lease.refresh(), checking].map((read) => abortable<unknown>(read, signal).catch(() => false));
    const [isConsulted] = await Promise.all(reads);
    // The process may have been frozen during the reads, and no round has found that out yet.
    const isCurrent = clock.now() - roundStart < doubtAfterMs;
    return detector.takeReport(isConsulted && isCurrent ? checked : new Set());
  }

  async function sendReport(): Promise<void> {
    isPreparingReport = true;
    const report = await prepareReport();
    isPreparingReport = false;
    if (!report) return;
    const { nodes, onFailure } = report;
    log.info('Reporting silent nodes', { nodes });
    await call(`Node ${someOf(nodes.map(({ name }) => name))} fell silent`, { silence: { nodes } }).catch((error) => {
      log.warn('Could not report silent nodes; a new report follows if they are still silent', {
        error: error.message,
      });
      onFailure();
    });
  }

  function runRound(): void {
    const now = clock.now();
    lease.write(detector.endRound(now - roundStart));
    roundStart = now;
    if (rounds++ % roundsPerRetarget === 0) retarget();
    for (const target of detector.startRound()) {
      probeCounters.sent.inc();
      probe(target.ip, port, (result) => {
        probeCounters[result].inc();
        detector.onProbe(target, result);
      });
    }
    if (!isPreparingReport && detector.toReport.length > 0) void sendReport();
  }

  const timer = setInterval(runRound, roundMs);
  return {
    detector,
    subject: lease.subject,
    stop() {
      clearInterval(timer);
      return lease.remove(replicaKey(id));
    },
  };
}
