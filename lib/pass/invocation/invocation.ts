/**
 * What does one invocation do, whatever woke it? It stores what its event knows, and works out which scopes that
 * concerns. `stay.ts` takes the Lease as often as it needs to, `turn.ts` has scopes take turns while it is held,
 * `reads.ts` keeps their reads going side by side, and `serve.ts` makes a pass of those that have arrived.
 */
import type { Node } from '../../model/cluster.js';
import { isFault } from '../../model/faults.js';
import { addsToSilence, supersedes } from '../../model/notice.js';
import type { Report } from '../../model/report.js';
import { dueAtOf, everyScope, isWatched, leaseRef, privilegedScope, type Scope, scopeOf } from '../../model/scopes.js';
import { timestamp } from '../../model/time.js';
import type { Trigger } from '../../model/trigger.js';
import { plan } from '../../plan/plan.js';
import { findingsOf, plannedActions, storeNotices, storeSilences, writeEvent } from '../apply/apply.js';
import { LeaseLostError } from '../lease/lease.js';
import { observe, readInstanceUse, scopesWithPodsOn } from '../observe/observe.js';
import { effectsOf } from './drift.js';
import { type Invocation, reconcile } from './stay.js';

export type { Invocation } from './stay.js';

async function planOnly(invocation: Invocation, report: Report): Promise<void> {
  const snapshot = await observe(invocation);
  const planned = plan(snapshot, invocation.settings, invocation.ports.clock.now());
  Object.assign(report, findingsOf(planned, snapshot), {
    outcome: 'planned',
    passes: 1,
    actions: plannedActions(planned, invocation.sources),
    warnings: [...snapshot.warnings],
    errors: [...snapshot.errors, ...planned.blocked],
  });
}

/** An admission webhook whose pods were on the failed node can hang the write of its notice. */
const noticePatienceMs = 300;

/** What a trigger knows of some nodes, and no read does. */
interface NodeNews {
  names: string[];
  /** Gives its errors. */
  storing: Promise<string[]>;
  addTo(node: Node): Node;
  callsBack?: boolean;
}

/** A node's failure concerns every scope with a holder on it. A gateway's failover does not wait to learn which. */
async function respondToNews(news: NodeNews, invocation: Invocation, report: Report): Promise<void> {
  const answered = new AbortController();
  const errors = await Promise.race([news.storing, invocation.ports.clock.sleep(noticePatienceMs, answered.signal)]);
  answered.abort();
  let finding: Promise<Scope[]> | undefined;
  function moreScopes(): Promise<Scope[]> {
    finding ??= scopesWithPodsOn(news.names, 'marked', invocation).then(
      (scopes) => scopes.filter((scope) => scope !== privilegedScope),
      () => [everyScope],
    );
    return finding;
  }
  const withUnstoredNews = errors?.length === 0 ? undefined : news.addTo;
  const request = { scopes: [privilegedScope], moreScopes, callsBack: news.callsBack };
  await reconcile({ ...invocation, withUnstoredNews }, request, report);
  report.errors.push(...(await news.storing));
}

async function respondToInstance(
  { instanceId, notice }: Trigger & { kind: 'instance' },
  invocation: Invocation,
  report: Report,
): Promise<void> {
  const { nodes, matters } = await readInstanceUse(instanceId, invocation);
  if (!matters) return void Object.assign(report, { outcome: 'ignored' });
  if (invocation.settings.dryRun) return planOnly(invocation, report);
  const news: NodeNews = {
    names: nodes.map(({ metadata }) => metadata.name),
    storing: notice ? storeNotices(nodes, notice, invocation.ports, report.actions) : Promise.resolve([]),
    addTo: (node) =>
      notice && node.instanceId === instanceId && supersedes(notice, node.notice) ? { ...node, notice } : node,
  };
  return respondToNews(news, invocation, report);
}

async function respondToSilence(
  trigger: Trigger & { kind: 'silence' },
  invocation: Invocation,
  report: Report,
): Promise<void> {
  const { ports, settings } = invocation;
  const { nodes, expiresAt } = trigger.report;
  if (Date.parse(expiresAt) < ports.clock.now()) return void Object.assign(report, { outcome: 'expired' });
  if (settings.dryRun) return planOnly(invocation, report);
  const at = timestamp(ports.clock.now());
  const silences = new Map(nodes.map(({ uid, silentSeconds, renewTime }) => [uid, { silentSeconds, renewTime, at }]));
  const news: NodeNews = {
    names: nodes.map(({ name }) => name),
    storing: storeSilences(trigger.report, ports, report.actions),
    addTo(node) {
      const silence = silences.get(node.uid);
      // One about an earlier renewal is void, and must not hide one that may not be.
      const isNews =
        silence && addsToSilence(silence, node.silence) && silence.renewTime >= (node.silence?.renewTime ?? '');
      return isNews ? { ...node, silence } : node;
    },
    callsBack: trigger.callsBack,
  };
  return respondToNews(news, invocation, report);
}

/** How far the forwarder's clock may be ahead of ours. */
const earlyCallMs = 2_000;

async function respondToChange(
  { scopes, due, callsBack }: Trigger & { kind: 'change' },
  invocation: Invocation,
  report: Report,
): Promise<void> {
  const { ports, settings } = invocation;
  const hinted = (scopes ?? []).flatMap((hint) => {
    const scope = hint === privilegedScope || hint === everyScope ? hint : scopeOf(hint, settings);
    return scope === everyScope || isWatched(scope, settings) ? scope : [];
  });
  if (hinted.length > 0 || !due)
    return reconcile(invocation, { scopes: hinted.length > 0 ? hinted : [everyScope], callsBack }, report);

  // Both replicas call, and the first one's invocation takes the time out of the Lease.
  const waitMs =
    (dueAtOf(await ports.cluster.get(leaseRef(settings.namespace))) ?? Number.POSITIVE_INFINITY) - ports.clock.now();
  if (waitMs > earlyCallMs) return void Object.assign(report, { outcome: 'coalesced' });
  if (waitMs > 0) await ports.clock.sleep(waitMs);
  return reconcile(invocation, { scopes: [], callsBack }, report);
}

async function respondToDrift(
  trigger: Trigger & { kind: 'drift' },
  invocation: Invocation,
  report: Report,
): Promise<void> {
  const { scopes, warnings } = await effectsOf(trigger, invocation);
  if (scopes.length === 0) return void Object.assign(report, { outcome: 'ignored' });
  if (invocation.settings.dryRun) return planOnly(invocation, report);
  // Only this invocation knows the caller, and it may leave the pass to another. So these do not wait for the Lease.
  const written = Promise.all(warnings.map((warning) => writeEvent(warning, invocation.ports)));
  await reconcile(invocation, { scopes }, report).finally(() => written);
}

function respond(trigger: Trigger, invocation: Invocation, report: Report): Promise<void> {
  if (trigger.kind === 'instance') return respondToInstance(trigger, invocation, report);
  if (trigger.kind === 'silence') return respondToSilence(trigger, invocation, report);
  if (trigger.kind === 'drift') return respondToDrift(trigger, invocation, report);
  if (trigger.kind === 'plan' || invocation.settings.dryRun) return planOnly(invocation, report);
  if (trigger.kind === 'change') return respondToChange(trigger, invocation, report);
  return reconcile(invocation, { scopes: [everyScope], byHand: trigger.kind === 'resync' }, report);
}

/** A failure is in the report: only a defect is thrown. */
export async function run(trigger: Trigger, invocation: Invocation): Promise<Report> {
  const report: Report = {
    outcome: 'completed',
    passes: 0,
    actions: [],
    claims: [],
    unclaimed: [],
    warnings: [],
    errors: [],
  };
  try {
    await respond(trigger, invocation, report);
  } catch (error) {
    if (!isFault(error) && !(error instanceof LeaseLostError)) throw error;
    report.errors = [error.message];
  }
  const errors = [...new Set(report.errors)];
  return {
    ...report,
    outcome: errors.length > 0 ? 'failed' : report.outcome,
    errors,
    warnings: [...new Set(report.warnings)],
  };
}
