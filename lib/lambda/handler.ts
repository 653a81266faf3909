import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy, { type MiddyfiedHandler } from '@middy/core';
import type { Context } from 'aws-lambda';
import { logger } from './logs.js';

export function lambdaHandler<Result>(
  handle: (event: unknown, context: Context) => Promise<Result>,
): MiddyfiedHandler<unknown, Result> {
  // An early answer would freeze a running pass, and the next invocation would thaw it. Lambda's own time-out ends it.
  return middy<unknown, Result>(handle, { timeoutEarlyInMillis: 0 }).use(injectLambdaContext(logger));
}
