/**
 * The check that runs each minute. A pass sees one scope and a sweep is too rare, so neither can feed a quick alarm.
 * This only reads the claims: it needs no Lease, no EC2 and no forwarder.
 */
import { publishEvents } from '../aws/events.js';
import { type Alert, type AlertName, alertNames, alertRules, alertsOf } from '../model/alerts.js';
import type { Claim } from '../model/claim.js';
import { ignoring } from '../model/faults.js';
import { alertBus, type Notification } from '../model/notifications.js';
import { isPrivileged } from '../model/rights.js';
import { everyScope } from '../model/scopes.js';
import { readClaims } from '../pass/observe/claims.js';
import { withHeldDeletions } from '../pass/observe/deletion.js';
import type { Environment } from '../pass/observe/environment.js';
import { publish } from './metrics.js';

export type AlertCounts = Partial<Record<AlertName, number>>;

/** One message tells of many claims, so that a zone's failure is not a thousand mails. */
const most = { named: 100, explained: 5, messageLength: 500 };

function notificationOf(cluster: string, alert: AlertName, news: Alert[]): Notification {
  const { severity, problem, advice } = alertRules[alert];
  const told = news
    .slice(0, most.explained)
    .map(({ claim, message }) => `${claim} ${problem}. ${message.slice(0, most.messageLength)}`);
  const more = news.length > told.length ? [`The same goes for ${news.length - told.length} more.`] : [];
  const command = advice.replace('NAMESPACE/CLAIM', news[0]?.claim ?? '');
  const summary = [`${severity}: in ${cluster},`, ...told, ...more, `Run: ${command}`].join(' ');
  const claims = news.slice(0, most.named).map(({ claim }) => claim);
  return { detailType: 'Claim Alert', detail: { summary, cluster, alert, claims } };
}

/** A deleted claim that is protected or paused is served as before, and so its address can be down. */
async function asServed(claims: Claim[], environment: Environment): Promise<Claim[]> {
  if (!claims.some(({ deleting }) => deleting)) return claims;
  return (await ignoring('refused', withHeldDeletions(claims, environment))) ?? claims;
}

/** An alarm's own message cannot name a claim, so an event does. If it rejects, Lambda's retry sends that event again. */
export async function checkAlerts(scheduledAt: number, environment: Environment): Promise<AlertCounts> {
  const { settings, ports } = environment;
  const { claims: listed, unread, errors } = await readClaims(everyScope, environment);
  const claims = await asServed(listed, environment);
  for (const error of errors) ports.log.warn(error);
  const lacksPrivileged = unread.some((namespace) => namespace !== undefined && isPrivileged(namespace, settings));

  const counts: AlertCounts = {};
  const notifications: Notification[] = [];
  for (const name of alertNames) {
    const alerts = alertsOf(name, claims, settings, scheduledAt);
    // A zero would clear the alarm of a claim that could not be read.
    const isComplete = name === 'addressDown' ? !lacksPrivileged : unread.length === 0;
    if (isComplete || alerts.length > 0) counts[name] = alerts.length;
    const news = alerts.filter(({ isNews }) => isNews);
    if (news.length > 0) notifications.push(notificationOf(settings.clusterName, name, news));
  }
  publish(settings.clusterName, counts);

  if (notifications.length > 0) await publishEvents(alertBus, notifications, {});
  return counts;
}
