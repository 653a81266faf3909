import { Logger } from '@aws-lambda-powertools/logger';
import { productName } from '../model/keys.js';
import type { Report } from '../model/report.js';
import type { Trigger } from '../model/trigger.js';

export const logger = new Logger({ serviceName: productName });

export function logReport(trigger: Trigger, report: Report, durationMs: number): void {
  const { outcome, passes, actions, claims, warnings, errors } = report;
  for (const action of actions) logger[action.outcome === 'failed' ? 'warn' : 'info']('Action', { ...action });
  for (const warning of warnings) logger.warn(warning);
  const notReady = claims.filter(({ ready }) => !ready);
  logger[outcome === 'failed' ? 'error' : 'info']('Invocation', {
    trigger,
    outcome,
    passes,
    durationMs,
    actions: actions.length,
    claims: claims.length,
    claimsNotReady: notReady.length,
    // A log event holds 256 KB.
    notReady: notReady.slice(0, 20).map(({ claim, reason }) => ({ claim, reason })),
    errors: errors.slice(0, 100),
  });
}
