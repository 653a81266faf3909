/**
 * Which scopes does a trigger concern? This is where an invocation begins, whatever woke it. It stores what its event
 * knows and no read does, and hands the scopes to the controller.
 */

import { isFault } from '../../model/faults.js';
import type { PlannedEvent } from '../../model/plan.js';
import { emptyReport, type Report } from '../../model/report.js';
import { dueAtOf, everyScope, isWatched, leaseRef, privilegedScope, type Scope, scopeOf } from '../../model/scopes.js';
import type { Settings } from '../../model/settings.js';
import { timestamp } from '../../model/time.js';
import type { Trigger } from '../../model/trigger.js';
import { plan } from '../../plan/plan.js';
import { writeEvent } from '../apply/events.js';
import { findingsOf, plannedActions } from '../apply/reporting.js';
import { control, type Invocation } from '../controller/controller.js';
import { LeaseLostError } from '../lease/held-lease.js';
import { observeAll } from '../observe/observe.js';
import { scopesWithPodsOn } from '../observe/pods.js';
import { effectsOf } from './drift.js';
import { eventsOfInstances } from './instances.js';
import { type NodeEvent, storeNews } from './news.js';

/** What a trigger asks for. With no scopes, that is what the Lease has as due. */
interface Concern {
  scopes: Scope[];
  /** A node's failure also concerns every scope with a holder on it. */
  nodes?: NodeEvent[];
  warnings?: PlannedEvent[];
}

function hintedScopes(hints: string[], settings: Settings): Scope[] {
  return hints
    .map((hint) => (hint === privilegedScope || hint === everyScope ? hint : scopeOf(hint, settings)))
    .filter((scope) => scope === everyScope || isWatched(scope, settings));
}

async function concernOf(trigger: Trigger, invocation: Invocation): Promise<Concern | 'ignored' | 'expired'> {
  const { ports, settings } = invocation;
  switch (trigger.kind) {
    case 'instance':
    case 'maintenance': {
      const instances = trigger.kind === 'instance' ? [trigger] : trigger.instances;
      const nodes = await eventsOfInstances(instances, invocation);
      return nodes ? { scopes: [privilegedScope], nodes } : 'ignored';
    }
    case 'silence': {
      if (Date.parse(trigger.report.expiresAt) < ports.clock.now()) return 'expired';
      const nodes = trigger.report.nodes.map(({ name, uid, silentSeconds, renewTime }) => ({
        name,
        news: { uid, silence: { silentSeconds, renewTime, at: timestamp(ports.clock.now()) } },
      }));
      return { scopes: [privilegedScope], nodes };
    }
    case 'drift': {
      const effects = await effectsOf(trigger, invocation);
      return effects.scopes.length > 0 ? effects : 'ignored';
    }
    case 'change': {
      const scopes = hintedScopes(trigger.scopes ?? [], settings);
      return { scopes: scopes.length > 0 || trigger.due ? scopes : [everyScope] };
    }
    default:
      return { scopes: [everyScope] };
  }
}

async function planOnly(invocation: Invocation, report: Report): Promise<void> {
  const snapshot = await observeAll(invocation);
  const planned = plan(snapshot, invocation.settings, invocation.ports.clock.now());
  Object.assign(report, findingsOf(planned, snapshot), {
    outcome: 'planned',
    passes: 1,
    actions: plannedActions(planned, invocation.sources),
    warnings: [...snapshot.warnings],
    errors: [...snapshot.errors, ...planned.blocked],
  });
}

/** How far the forwarder's clock may be ahead of ours. */
const earlyCallMs = 2_000;

/** Both replicas call, and the first one's invocation takes the time out of the Lease. */
async function waitUntilDue({ ports: { cluster, clock }, settings }: Invocation): Promise<boolean> {
  const dueAt = dueAtOf(await cluster.get(leaseRef(settings.namespace)));
  if (dueAt === undefined || dueAt > clock.now() + earlyCallMs) return false;
  if (dueAt > clock.now()) await clock.sleep(dueAt - clock.now());
  return true;
}

/** For errors of the invocation itself, which no scope's retry ends. */
function fail(report: Report, errors: string[]): void {
  Object.assign(report, { errors: [...report.errors, ...errors], willRetry: undefined, onlyTenantsFailed: undefined });
}

async function respond(trigger: Trigger, invocation: Invocation, report: Report): Promise<void> {
  const { ports, settings } = invocation;
  const concern = await concernOf(trigger, invocation);
  if (typeof concern === 'string') return void Object.assign(report, { outcome: concern });
  if (trigger.kind === 'plan' || settings.dryRun) return planOnly(invocation, report);
  const { scopes, nodes = [], warnings = [] } = concern;
  if (scopes.length === 0 && !(await waitUntilDue(invocation))) return;

  // Only this invocation knows who made the change, and it may leave the pass to another. So these need no Lease.
  const written = Promise.all(warnings.map((warning) => writeEvent(warning, ports)));
  const { unstored, errors } = await storeNews(nodes, ports, report.actions);
  // A gateway's failover does not wait to learn which.
  const names = nodes.map(({ name }) => name);
  const moreScopes = scopesWithPodsOn(names, 'marked', invocation).then(
    (found) => found.filter((scope) => scope !== privilegedScope),
    () => [everyScope],
  );
  const callsBack = 'callsBack' in trigger && trigger.callsBack;
  const request = { scopes, moreScopes, news: unstored, force: trigger.kind === 'resync' || undefined, callsBack };
  await control(request, invocation, report).finally(() => written);
  // News that is not stored fails the invocation, but only after its pass, whose reads may know enough.
  const failures = await errors;
  if (failures.length > 0) fail(report, failures);
}

/** A failure is in the report: only a defect is thrown. */
export async function run(trigger: Trigger, invocation: Invocation): Promise<Report> {
  const report = emptyReport();
  try {
    await respond(trigger, invocation, report);
  } catch (error) {
    if (!isFault(error) && !(error instanceof LeaseLostError)) throw error;
    fail(report, [error.message]);
  }
  const errors = [...new Set(report.errors)];
  return {
    ...report,
    outcome: errors.length > 0 ? 'failed' : report.outcome,
    errors,
    warnings: [...new Set(report.warnings)],
  };
}
