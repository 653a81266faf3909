import { Duration } from 'aws-cdk-lib';

/** Memory also buys CPU. A pass over a large cluster works for minutes, and may stay for work that is due soon. */
const pass = { memorySize: 1024, timeout: Duration.minutes(5) };

/** The installer waits for its access entry to work, and then for a first pass. */
const install = { memorySize: 512, timeout: Duration.minutes(10) };

export const sizing = { reconcile: pass, webhook: pass, install };
