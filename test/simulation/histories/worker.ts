import { type FailedSeed, playSeed } from './seeds.js';
import { Tally } from './tally.js';

export interface Batch {
  seed: number;
  count: number;
}

export interface BatchResult {
  counts: Tally['counts'];
  failures: FailedSeed[];
}

// Thousands of errors are made on purpose, and a failure is replayed elsewhere.
Error.stackTraceLimit = 0;

process.on('message', async (batch: Batch) => {
  const tally = new Tally();
  const failures: FailedSeed[] = [];
  for (let seed = batch.seed; seed < batch.seed + batch.count; seed++) {
    const failure = await playSeed(seed, tally);
    if (failure) failures.push({ seed, invariant: failure.invariant, message: failure.message });
  }
  process.send?.({ counts: tally.counts, failures } satisfies BatchResult);
});
