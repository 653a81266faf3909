/** What is wrong with a claim that somebody must hear of. Read from its stored status alone, so that it is cheap. */
import type { Claim } from './claim.js';
import { sortBy } from './lists.js';
import type { Reason } from './reasons.js';
import { isPrivileged } from './rights.js';
import type { Settings } from './settings.js';
import type { OtherCondition } from './state.js';

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

export const alertIntervalMs = minute;

/** A text for people starts with its severity, by which a pager's subscription can filter. */
export type Severity = 'Urgent' | 'Warning';

interface Trouble {
  since: string;
  /** When it grew worse, which is news again. */
  worseSince?: string;
  message: string;
}

interface Rule {
  severity: Severity;
  /** Completes "A claim ...". */
  problem: string;
  advice: string;
  afterMs: number;
  remindMs: number;
  find(claim: Claim, settings: Settings, now: number): Trouble | undefined;
}

const outageReasons: Reason[] = ['HolderUnhealthy', 'NoInternetRoute', 'AddressLost', 'RouteInUse', 'RouteRefused'];

/** What has been missing for a day from a claim that is ready has been scaled down. */
export const isRecent = (since: string, now: number): boolean => now - Date.parse(since) < day;

/** In a pool, or with an address for each target, addresses are expected to be spare. */
function hasFixedSize({ spec }: Claim): boolean {
  return spec?.addresses.kind === 'existing' || (spec?.addresses.kind === 'allocate' && 'count' in spec.addresses.size);
}

function inOrder(...times: (string | undefined)[]): string[] {
  return sortBy(
    times.filter((at) => at !== undefined),
    (at) => [Date.parse(at)],
  );
}

/** An address that has never had a holder carries no traffic yet. */
function outageOf(claim: Claim, now: number): Trouble | undefined {
  const { condition, addresses, history } = claim.state;
  if (!condition || claim.spec?.target.kind === 'none') return undefined;
  const idle = new Set(
    addresses.flatMap(({ holder, lastHolder, publicIp }) => (lastHolder && !holder ? publicIp : [])),
  );
  const departures = [...idle].flatMap((ip) => history.find(({ publicIp, to }) => !to && publicIp === ip) ?? []);
  const recent = sortBy(
    departures.filter(({ at }) => isRecent(at, now)),
    ({ at }) => [Date.parse(at)],
  );
  const [first, last] = [hasFixedSize(claim) ? recent[0] : undefined, recent.at(-1)];
  if (condition.status === 'False') {
    if (!outageReasons.includes(condition.reason) && idle.size === 0) return undefined;
    const { lastTransitionTime: unreadyAt, message } = condition;
    const [since = unreadyAt] = inOrder(unreadyAt, first?.at);
    return { since, worseSince: inOrder(unreadyAt, last?.at).at(-1), message };
  }
  if (!first || !last) return undefined;
  const message = `${last.publicIp} left ${last.from}, and has no holder. Cause: ${last.cause}.`;
  return { since: first.at, worseSince: last.at, message };
}

function conditionOf({ state }: Claim, type: OtherCondition['type']): Trouble | undefined {
  const found = state.otherConditions.find((each) => each.type === type && each.status === 'True');
  return found && { since: found.lastTransitionTime, message: found.message };
}

function standbyLossOf({ state: { standbys, memory } }: Claim, now: number): Trouble | undefined {
  const since = standbys === 0 && memory.standby[0]?.lostAt;
  return since && isRecent(since, now) ? { since, message: 'The next failure of a holder is an outage.' } : undefined;
}

const outage = {
  problem: 'has an address with no working holder',
  advice: 'eipctl status',
  // Long enough for a pod to be replaced. The check and the alarm take up to a minute each.
  afterMs: 45_000,
};

export const alertRules = {
  addressDown: {
    ...outage,
    severity: 'Urgent',
    remindMs: hour,
    find: (claim, settings, now) => (isPrivileged(claim.namespace, settings) ? outageOf(claim, now) : undefined),
  },
  tenantAddressDown: {
    ...outage,
    severity: 'Warning',
    remindMs: day,
    find: (claim, settings, now) => (isPrivileged(claim.namespace, settings) ? undefined : outageOf(claim, now)),
  },
  flapping: {
    severity: 'Warning',
    problem: 'is flapping',
    advice: 'eipctl history NAMESPACE/CLAIM',
    afterMs: 0,
    remindMs: hour,
    find: (claim) => conditionOf(claim, 'Flapping'),
  },
  standbyLost: {
    severity: 'Warning',
    problem: 'has lost its last standby',
    advice: 'eipctl doctor',
    // A node that is being replaced is back by then.
    afterMs: 10 * minute,
    remindMs: day,
    find: (claim, _, now) => standbyLossOf(claim, now),
  },
  longPause: {
    severity: 'Warning',
    problem: 'has been paused for over a day, and does not fail over',
    advice: 'eipctl resume NAMESPACE/CLAIM',
    afterMs: day,
    remindMs: day,
    find: (claim) => conditionOf(claim, 'Paused'),
  },
} satisfies Record<string, Rule>;

export type AlertName = keyof typeof alertRules;
export const alertNames = Object.keys(alertRules) as AlertName[];

export interface Alert {
  claim: string;
  message: string;
  /** It began since the last check, or a reminder is due. */
  isNews: boolean;
}

/** The schedule is not exact, and a repeated message is better than none. */
const jitterMs = 2_000;

/** `now` is the time for which the check was scheduled, so that each alert is news in one check, however late that runs. */
export function alertsOf(name: AlertName, claims: Claim[], settings: Settings, now: number): Alert[] {
  const { find, afterMs, remindMs }: Rule = alertRules[name];
  return claims.flatMap((claim) => {
    const trouble = claim.deleting ? undefined : find(claim, settings, now);
    const ageMs = trouble ? now - Date.parse(trouble.since) - afterMs : -1;
    if (!trouble || ageMs < 0) return [];
    const worseAfterMs = Date.parse(trouble.worseSince ?? trouble.since) - Date.parse(trouble.since);
    const isDue = (ms: number): boolean => ms >= 0 && ms < alertIntervalMs + jitterMs;
    const isNews = isDue(ageMs % remindMs) || (worseAfterMs > alertIntervalMs && isDue(ageMs - worseAfterMs));
    return { claim: claim.key, message: trouble.message, isNews };
  });
}
