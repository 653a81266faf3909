import type { Failure } from './histories/play.js';
import { playSeed } from './histories/seeds.js';
import { Tally } from './histories/tally.js';

export interface Batch {
  seed: number;
  count: number;
}

export interface BatchResult {
  counts: Tally['counts'];
  failures: { seed: number; failure: Failure }[];
}

// Thousands of errors are made on purpose, and a failure is replayed elsewhere.
Error.stackTraceLimit = 0;

process.on('message', async (batch: Batch) => {
  const tally = new Tally();
  const failures: BatchResult['failures'] = [];
  for (let seed = batch.seed; seed < batch.seed + batch.count; seed++) {
    const failure = await playSeed(seed, tally);
    if (failure) failures.push({ seed, failure: { ...failure, trace: '' } });
  }
  process.send?.({ counts: tally.counts, failures } satisfies BatchResult);
});
