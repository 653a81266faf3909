import { setFlagsFromString } from 'node:v8';
import type { Context } from 'aws-lambda';
import { createAuditor } from '../aws/auditor.js';
import { createNotifier } from '../aws/notifier.js';
import { readAddressQuota } from '../aws/quota.js';
import { isFault } from '../model/faults.js';
import type { Log } from '../model/ports.js';
import { emptyReport, type Report } from '../model/report.js';
import { parseSettingsVariable, type Settings } from '../model/settings.js';
import type { Trigger } from '../model/trigger.js';
import { run } from '../pass/trigger/trigger.js';
import { sourcesFor } from '../sources/index.js';
import { type AlertCounts, checkAlerts } from './alerts.js';
import { logger, logReport } from './logs.js';
import { measure, publish } from './metrics.js';
import { keepPorts } from './ports.js';
import { throwIfFailed } from './result.js';

/** Left at the end of an invocation, to report in. */
const reportingMs = 1_000;

/** V8 looks at these whenever it collects or compiles, so they can be set while it runs. */
const v8Flags = [
  // Most of what a pass reads is garbage at once, and the heap would grow to four times what is alive.
  '--heap-growing-percent=150',
  '--semi-space-growth-factor=1',
  // Otherwise the code of a failover, which seldom runs, would be dropped and compiled again when it is needed.
  '--no-flush-bytecode',
  // The compiler shares the function's one core, and inlining costs a large plan more than it saves.
  '--no-turbo-inlining',
];

const log: Log = {
  info: (message, fields = {}) => logger.info(message, fields),
  warn: (message, fields = {}) => logger.warn(message, fields),
};

export interface Reconciler {
  settings: Settings;
  /** Runs a trigger, logs and measures what came of it, and rejects if it failed. */
  handle(trigger: Trigger, context: Context): Promise<Report>;
  checkAlerts(scheduledAt: number): Promise<AlertCounts>;
}

async function readQuota(): Promise<number | undefined> {
  try {
    return await readAddressQuota();
  } catch (error) {
    logger.warn('The Elastic IP quota could not be read, so its use is not measured', { error: String(error) });
    return undefined;
  }
}

function failure(error: unknown): Report {
  if (!isFault(error)) logger.error('Unexpected error', error as Error);
  return { ...emptyReport(), outcome: 'failed', errors: [(error as Error).message] };
}

function createReconciler(settings: Settings): Reconciler {
  setFlagsFromString(v8Flags.join(' '));
  const sources = sourcesFor(settings);
  const kept = {};
  const { audit, flush: flushAudit } = createAuditor(settings.clusterName, log);
  const currentPorts = keepPorts(settings.clusterName, log);

  async function handle(trigger: Trigger, context: Context): Promise<Report> {
    const startedAt = Date.now();
    const deadline = startedAt + context.getRemainingTimeInMillis() - reportingMs;
    const quota = trigger.kind === 'sweep' ? readQuota() : undefined;
    const { notify, flush } = createNotifier(settings, log);
    const report = await currentPorts()
      .then((ports) => run(trigger, { ports, settings, sources, deadline, notify, audit, warm: kept }))
      .catch(failure);
    logReport(trigger, report, Date.now() - startedAt);
    // Whoever holds the Lease makes the sweep of an invocation that does not.
    const hasSwept = report.coversAll && report.outcome !== 'planned';
    publish(settings.clusterName, measure(trigger, report, await (quota ?? (hasSwept ? readQuota() : undefined))));
    await Promise.all([flush(), flushAudit()]);
    throwIfFailed(report);
    return report;
  }

  return {
    settings,
    handle,
    checkAlerts: async (scheduledAt) => checkAlerts(scheduledAt, { ports: await currentPorts(), settings, sources }),
  };
}

let warm: Reconciler | undefined;

/** Made by the first invocation, so that a wrong setting is that invocation's error and not a crash at start-up. */
export function reconciler(): Reconciler {
  warm ??= createReconciler(parseSettingsVariable(process.env.RECONCILER_SETTINGS));
  return warm;
}
