/** Releases under the Lease, on reads that began after it was ours and that show the addresses' latest tags. */

import { previewPass } from '../../doctor/preview.js';
import { aboutAddress } from '../../model/audit.js';
import type { Address } from '../../model/ec2.js';
import { attempt, ignoring } from '../../model/faults.js';
import type { Ports } from '../../model/ports.js';
import type { Settings } from '../../model/settings.js';
import { tagKeys } from '../../model/tags.js';
import type { Lease } from '../../pass/lease/held-lease.js';
import { borrowLease } from '../../pass/lease/lease.js';
import type { RecordChange } from '../cluster/audit.js';
import { refuseIfAny } from '../output/exit.js';
import { type Terminal, withProgress } from '../output/terminal.js';
import { describeAddress } from './address-names.js';
import { rightsByAnyTool } from './adoption.js';
import { type Outcome, withRetries, writeTo } from './batch.js';
import { giveUp, wantedBack } from './lost.js';
import { releaseRefusals } from './releasable.js';

const leaseWaitMs = 60_000;
/** How long a failover may have to wait for us. */
const turnMs = 1_000;
const readLag = { atMostMs: 30_000, pollMs: 500 };

interface Job {
  ports: Ports;
  settings: Settings;
  terminal: Terminal;
  record: RecordChange;
  ids: Set<string>;
  /** Our value of the tag `releasing`. A read that shows it shows every earlier change of tags too. */
  stamp: string;
  /** By allocation id, what has been tried. */
  outcomes: Map<string, Outcome>;
}

const isLeft = ({ allocationId }: Address, { ids, outcomes }: Job): boolean =>
  ids.has(allocationId) && !outcomes.has(allocationId);

const isStale = ({ tags }: Address, { stamp }: Job): boolean => tags[tagKeys.releasing] !== stamp;

/** Before the Lease is taken, since the wait can be long. */
async function stampAll(job: Job): Promise<void> {
  const { ec2, clock } = job.ports;
  for (const id of job.ids)
    await withRetries(() => ignoring('notFound', ec2.tag(id, { [tagKeys.releasing]: job.stamp })));
  const deadline = clock.now() + readLag.atMostMs;
  while (clock.now() < deadline && (await ec2.addresses()).some((each) => isLeft(each, job) && isStale(each, job))) {
    await clock.sleep(readLag.pollMs);
  }
}

async function takeTurn(lease: Lease, job: Job): Promise<void> {
  const { ports, settings, terminal, ids, outcomes } = job;
  const preview = await previewPass(ports, settings);
  const left = preview.snapshot.addresses.filter((address) => isLeft(address, job));
  const refusals = await releaseRefusals(left, preview, ports);
  for (const address of left.filter((each) => isStale(each, job) && !refusals.has(each))) {
    refusals.set(address, `EC2's reads do not show the latest tags of ${describeAddress(address)}. Try again.`);
  }
  if (outcomes.size === 0) refuseIfAny([...refusals.values()]);
  const recorded = wantedBack(preview.snapshot.claims);
  async function release(address: Address): Promise<void> {
    // A claim whose status still has it would take it for lost.
    for (const each of recorded)
      if (each.allocation.allocationId === address.allocationId) await giveUp(each, ports.cluster);
    await lease.guard();
    await ignoring('notFound', ports.ec2.release(address));
    const { owner: claim, namespace } = rightsByAnyTool(address, settings);
    job.record({ event: 'Released', ...aboutAddress(address), claim, namespace });
  }
  const yieldsFrom = Date.now() + turnMs;
  for (const address of left) {
    const error = refusals.get(address);
    const write = (): Promise<void> => release(address);
    outcomes.set(
      address.allocationId,
      error ? { outcome: 'failed', error } : await writeTo(describeAddress(address), write, terminal),
    );
    if (Date.now() > yieldsFrom && (await lease.someoneWaits())) return;
  }
  // Somebody else has released the rest meanwhile.
  for (const id of ids) if (!outcomes.has(id)) outcomes.set(id, { outcome: 'unchanged' });
}

/** Gives the outcomes by allocation id. */
export async function releaseAddresses(
  addresses: Address[],
  context: Pick<Job, 'ports' | 'settings' | 'terminal' | 'record'>,
): Promise<Map<string, Outcome>> {
  const { ports, settings, terminal } = context;
  const ids = new Set(addresses.map(({ allocationId }) => allocationId));
  const job: Job = { ...context, ids, stamp: ports.newId(), outcomes: new Map() };
  if (ids.size === 0) return job.outcomes;
  try {
    await withProgress(terminal, "Waiting for EC2's reads to be up to date", stampAll(job));
    while (job.outcomes.size < ids.size) {
      const terms = { namespace: settings.namespace, deadline: Date.now() + leaseWaitMs };
      const lease = await withProgress(terminal, 'Taking the Lease', borrowLease(ports, terms));
      await takeTurn(lease, job).finally(() => lease.release());
    }
    return job.outcomes;
  } finally {
    const kept = [...ids].filter((id) => (job.outcomes.get(id)?.outcome ?? 'failed') === 'failed');
    for (const id of kept) await attempt(ports.ec2.untag(id, [tagKeys.releasing]));
  }
}
