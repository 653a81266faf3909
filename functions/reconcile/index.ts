import type { Context } from 'aws-lambda';
import { lambdaHandler } from '../../lib/lambda/handler.js';
import { parseTrigger } from '../../lib/lambda/payload.js';
import { reconciler } from '../../lib/lambda/reconciler.js';
import { fitReply } from '../../lib/lambda/result.js';
import type { Report } from '../../lib/model/report.js';

async function reconcile(payload: unknown, context: Context): Promise<Report> {
  const trigger = parseTrigger(payload);
  return fitReply(await reconciler().handle(trigger, context));
}

export const handler = lambdaHandler(reconcile);
