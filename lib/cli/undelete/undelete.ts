/**
 * Kubernetes cannot call a deletion off, so `undelete` lets it finish and creates the same objects again.
 *
 * `deleted.ts` finds them, `obstacles.ts` checks that they could come back, `saved-file.ts` keeps them meanwhile, and
 * `steps.ts` replaces one. This file has the order, and holds the Lease so that no pass finds a claim missing.
 */
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { namespaceState } from '../../doctor/namespace.js';
import type { KubeClient } from '../../kube/client.js';
import { kinds } from '../../manifests/objects.js';
import { systemClock } from '../../model/clock.js';
import { isFault } from '../../model/faults.js';
import { InputError } from '../../model/input.js';
import { indexBy, someOf } from '../../model/lists.js';
import type { Cluster } from '../../model/ports.js';
import type { CompatMode } from '../../model/settings.js';
import type { Lease } from '../../pass/lease/held-lease.js';
import { borrowLease } from '../../pass/lease/lease.js';
import { Exit, refuseIfAny } from '../output/exit.js';
import { printable } from '../output/format.js';
import { type Terminal, withProgress } from '../output/terminal.js';
import { contains, describe, type Entry, findDeleted, isContainer, type Selection } from './deleted.js';
import { obstacles } from './obstacles.js';
import { readSaved, save } from './saved-file.js';
import { recreate, remove, stillToRemove, waitUntilGone } from './steps.js';

const leaseWaitMs = 60_000;

export interface Job {
  cluster: KubeClient;
  terminal: Terminal;
  /** The reconciler's. */
  namespace: string;
  compat: CompatMode[];
  selection: Selection;
  path: string;
}

interface Lock {
  /** Does nothing while the reconciler's namespace is being deleted or missing, when no pass changes anything. */
  take(): Promise<void>;
  run(step: Step, entry: Entry): Promise<void>;
  release(): Promise<unknown>;
}

type Step = (entry: Entry, cluster: Cluster) => Promise<void>;

function lockFor({ cluster, terminal, namespace }: Job): Lock {
  let lease: Lease | undefined;
  return {
    async take() {
      if (lease || (await namespaceState(cluster, namespace)) !== 'active') return;
      const ports = { cluster, clock: systemClock, newId: randomUUID };
      const terms = { namespace, deadline: Date.now() + leaseWaitMs };
      lease = await withProgress(terminal, 'Taking the Lease', borrowLease(ports, terms));
    },
    // A new CRD or namespace takes a moment to be served, and until then a call can fail in any way.
    run: (step, entry) =>
      pRetry(
        async () => {
          await lease?.guard();
          await step(entry, cluster);
        },
        { retries: 5, minTimeout: 200, shouldRetry: ({ error }) => isFault(error) },
      ),
    release: async () => lease?.release(),
  };
}

/** One that fails does not leave the others missing. */
async function forEach(entries: Entry[], work: (entry: Entry) => Promise<void>): Promise<void> {
  const limit = pLimit(8);
  const results = await Promise.allSettled(entries.map((entry) => limit(work, entry)));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function replaceAll(entries: Entry[], lock: Lock, { terminal }: Job): Promise<void> {
  const containers = entries.filter(isContainer);
  const claims = entries.filter((entry) => !isContainer(entry));
  const inside = claims.filter((claim) => containers.some((container) => contains(container, claim)));
  await forEach(
    claims.filter((claim) => !inside.includes(claim)),
    (claim) => lock.run(remove, claim).then(() => lock.run(recreate, claim)),
  );
  await forEach(inside, (claim) => lock.run(remove, claim));
  // One that is stuck does not leave the claims of the others missing.
  const stuck = new Map<Entry, unknown>();
  const orStuck = (step: Step, container: Entry): Promise<unknown> =>
    lock.run(step, container).catch((error) => stuck.set(container, error));
  const waits = Promise.all(containers.map((container) => orStuck(waitUntilGone, container)));
  if (containers.length > 0)
    await withProgress(terminal, printable(`Waiting for ${someOf(containers.map(describe))} to go`), waits);
  for (const container of containers.filter((each) => !stuck.has(each))) {
    await orStuck(recreate, container);
    await lock.take();
  }
  const housed = inside.filter((claim) => ![...stuck.keys()].some((container) => contains(container, claim)));
  await forEach(housed, (claim) => lock.run(recreate, claim));
  for (const error of stuck.values()) throw error;
}

const latestOf = (entries: Entry[]): Entry[] => [...indexBy(entries, describe).values()];

/** Gives what it has made anew. That includes what the file of an unfinished run holds, whatever is selected now. */
export async function undelete(job: Job): Promise<Entry[]> {
  const { cluster, terminal, compat, selection, path } = job;
  const system = await cluster.get({ resource: kinds.namespace, name: 'kube-system' });
  const file = { path, clusterUid: system?.metadata.uid ?? '' };
  const unfinished = await readSaved(file);
  if (unfinished.length > 0) terminal.tell(`Finishing the run that left ${path}.`);
  const lock = lockFor(job);
  await lock.take();
  try {
    const found = await findDeleted(cluster, compat, selection);
    if (selection.key && !found.exists && unfinished.length === 0) {
      throw new InputError(
        `There is no claim ${selection.key}. If its deletion has finished, apply it again: it gets back the addresses that it kept. Run eipctl recover first for any that it released.`,
      );
    }
    const resumed = await pLimit(8).map(unfinished, (entry) => stillToRemove(entry, cluster));
    const toRemove = latestOf([...found.entries, ...resumed.flatMap((entry) => entry ?? [])]);
    const entries = latestOf([...unfinished, ...toRemove]);
    if (entries.length === 0) return [];
    refuseIfAny(await obstacles(toRemove, cluster));
    await save(file, entries);
    await replaceAll(entries, lock, job).catch((error) => {
      throw new Exit(
        'failed',
        `${error.message}\nThe objects are saved in ${path}. Run the same command again to finish.`,
      );
    });
    // Left behind, it would bring back a claim that is later deleted on purpose.
    await rm(path);
    return entries;
  } finally {
    await lock.release();
  }
}
