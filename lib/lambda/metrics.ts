import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { metricDimension, metricNames, metricNamespace } from '../model/metrics.js';
import type { ClaimReport, Report } from '../model/report.js';
import type { Trigger } from '../model/trigger.js';

type Name = keyof typeof metricNames;
export type Measures = Partial<Record<Name, number>>;

const units: Partial<Record<Name, (typeof MetricUnit)[keyof typeof MetricUnit]>> = {
  eventToMove: MetricUnit.Milliseconds,
  quotaUsed: MetricUnit.Percent,
};

function movesOf(trigger: Trigger, { actions }: Report): Measures {
  const moves = actions.filter(({ type, outcome }) => type === 'associate' && outcome === 'done');
  const unreachableMoves = moves.filter(({ cause }) => cause === 'Unreachable').length;
  // The same invocation may serve other scopes' work.
  const ofEvent = moves.filter(({ cause }) => cause === 'Stopped' || cause === 'Leaving' || cause === 'Gone');
  const [firstAt] = ofEvent.flatMap(({ finishedAt }) => finishedAt ?? []).sort();
  const eventAt = trigger.kind === 'instance' ? trigger.notice?.at : undefined;
  return {
    moves: moves.length,
    // A metric is billed only for the hours in which it gets a value.
    ...(unreachableMoves > 0 && { unreachableMoves }),
    ...(firstAt && eventAt && { eventToMove: Math.max(0, Date.parse(firstAt) - Date.parse(eventAt)) }),
  };
}

/** A node that stands by keeps its taint, and one for each address is as it should be. */
function waitingBeyondStandbys({ waiting, addresses }: ClaimReport): number {
  return Math.max(0, waiting - addresses.filter(({ holder }) => holder?.kind === 'Node').length);
}

/** An invocation that ran no pass measures nothing: a zero from it would quiet an alarm. Nor does a `plan`. */
export function measure(trigger: Trigger, report: Report, quota?: number): Measures {
  const { outcome, passes, claims, addressesInQuota } = report;
  const failed = outcome === 'failed';
  if (trigger.kind === 'plan' || (passes === 0 && !failed)) return {};
  return {
    passes: failed && !report.onlyTenantsFailed ? 0 : passes,
    failures: failed ? 1 : 0,
    ...movesOf(trigger, report),
    ...(report.coversAll && {
      claimsNotReady: claims.filter(({ ready }) => !ready).length,
      targetsWaiting: claims.reduce((sum, claim) => sum + waitingBeyondStandbys(claim), 0),
    }),
    ...(quota && addressesInQuota !== undefined && { quotaUsed: (100 * addressesInQuota) / quota }),
  };
}

export function publish(clusterName: string, measures: Measures): void {
  const metrics = new Metrics({ namespace: metricNamespace });
  // Powertools adds a `service` dimension, which every alarm would then have to name.
  metrics.clearDefaultDimensions();
  metrics.addDimension(metricDimension, clusterName);
  for (const [name, value] of Object.entries(measures) as [Name, number][]) {
    metrics.addMetric(metricNames[name], units[name] ?? MetricUnit.Count, value);
  }
  if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
}
