/** Plays many histories on every core, and explains the first that fails. */
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import { build } from 'esbuild';
import type { Failure } from './histories/play.js';
import { explain } from './histories/seeds.js';
import { Tally } from './histories/tally.js';
import type { Batch, BatchResult } from './soak-worker.js';

const batchSize = 100;
const progressMs = 10_000;

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const value = /^\d{1,9}$/.test(text) ? Number(text) : -1;
    if (value < least) throw new InvalidArgumentError(`It must be a whole number from ${least} to 999999999.`);
    return value;
  };
}

const options = new Command('npm run soak --')
  .option('--histories <count>', 'how many to play', wholeNumber(1), 100_000)
  .option('--seed <seed>', 'that of the first history; each next one adds 1 (default: random)', wholeNumber(0))
  .option('--workers <count>', 'how many processes', wholeNumber(1), availableParallelism())
  .option('--keep-going', 'list every seed that fails, and explain none')
  .parse()
  .opts<{ histories: number; seed?: number; workers: number; keepGoing?: boolean }>();

const firstSeed = options.seed ?? randomInt(900_000_000);
const startedAt = Date.now();
const tally = new Tally();
const failures: { seed: number; failure: Failure }[] = [];
let [handedOut, played] = [0, 0];

function progress(): string {
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  return `${played} of ${options.histories} histories in ${seconds} s, ${failures.length} failed`;
}

/** As a bundle: tsx wraps every closure in order to name it, which slows a history down. */
async function bundleWorker(): Promise<string> {
  const outfile = fileURLToPath(new URL('../../node_modules/.cache/soak/worker.mjs', import.meta.url));
  const entryPoints = [fileURLToPath(new URL('./soak-worker.ts', import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  return outfile;
}

async function work(program: string): Promise<void> {
  // A history makes much short-lived garbage.
  const worker = fork(program, { execArgv: ['--max-semi-space-size=64'] });
  const died = (code: number | null) => worker.emit('error', new Error(`A worker ended with status ${code}`));
  worker.once('exit', died);
  while (handedOut < options.histories && (options.keepGoing || failures.length === 0)) {
    const batch: Batch = { seed: firstSeed + handedOut, count: Math.min(batchSize, options.histories - handedOut) };
    handedOut += batch.count;
    worker.send(batch);
    const [result] = (await once(worker, 'message')) as [BatchResult];
    for (const [what, times] of Object.entries(result.counts)) tally.add(what, times);
    failures.push(...result.failures);
    played += batch.count;
  }
  worker.off('exit', died).disconnect();
}

console.log(`Playing ${options.histories} histories from seed ${firstSeed}`);
const reporter = setInterval(() => console.log(progress()), progressMs);
const program = await bundleWorker();
const workers = Math.min(options.workers, Math.ceil(options.histories / batchSize));
await Promise.all(Array.from({ length: workers }, () => work(program)));
clearInterval(reporter);
console.log(`${tally}\n${progress()}`);

failures.sort((a, b) => a.seed - b.seed);
for (const { seed, failure } of failures) console.log(`Seed ${seed} breaks "${failure.invariant}": ${failure.message}`);
if (failures[0] && !options.keepGoing) console.log(`\n${await explain(failures[0].seed, failures[0].failure)}`);
process.exitCode = failures.length > 0 ? 1 : 0;
