import type { LostAddress } from '../../model/state.js';
import { isInFuture, timestamp } from '../../model/time.js';
import { type Context, type Due, earliestDue } from '../context.js';
import type { ClaimView, KnownAddress } from '../journal/journal.js';
import type { Target } from '../targets/targets.js';
import { type AddressDemand, type Demand, demanding } from './demand.js';
import { nextNames, wasJustPassedOn } from './next-node.js';

export type OwnAllocations = { view: ClaimView; own: KnownAddress[]; retagged: KnownAddress[]; lost: LostAddress[] };

/** Whether this very claim object has had the address, and not only an earlier or later one of its name. */
export function hasHad({ records, claim, storedJournal }: ClaimView, { allocationId, rights }: KnownAddress): boolean {
  return (
    records.has(allocationId) ||
    claim.state.memory.formerly.includes(allocationId) ||
    storedJournal.allocations.some(({ id }) => id === rights.request) ||
    [...storedJournal.moves, ...storedJournal.releases].some((call) => call.allocationId === allocationId)
  );
}

function isPresent({ health, object }: Target): boolean {
  return health !== 'gone' || (object?.kind === 'Pod' && !object.finished);
}

/** Gives each name at most one address. One that has no name yet takes its holder's, or that of a target with none. */
function byName({ view, own, retagged, lost }: OwnAllocations): Map<string, KnownAddress> {
  const { records, findHolder } = view;
  const named = new Map<string, KnownAddress>();
  const taken = new Set(retagged.map(({ allocationId }) => records.get(allocationId)?.keptFor));
  const offer = (address: KnownAddress, name: string | undefined): boolean => {
    if (name === undefined || taken.has(name)) return false;
    taken.add(name);
    named.set(name, address);
    return true;
  };
  for (const address of own) {
    const recorded = records.get(address.allocationId)?.keptFor;
    offer(address, wasJustPassedOn(address, view) ? recorded : address.rights.target);
  }
  for (const { keptFor } of lost) taken.add(keptFor);
  const unnamed = own
    .filter((each) => each.rights.target === undefined && !offer(each, records.get(each.allocationId)?.keptFor))
    .filter((each) => !offer(each, findHolder(each.association, records.get(each.allocationId))?.holder.name));
  const lacking = view.targets.filter(({ rank, holder }) => rank !== undefined && !taken.has(holder.name));
  for (const [index, address] of unnamed.entries()) offer(address, lacking[index]?.holder.name);
  return named;
}

/** Which name each of a claim's own addresses is kept for, and which names have been away for long enough to lose theirs. */
export function demandPerTarget(of: OwnAllocations, releaseAfterSeconds: number | undefined, context: Context): Demand {
  const [{ view, retagged }, { now, snapshot }] = [of, context];
  const present = new Set(view.targets.filter(isPresent).map(({ holder }) => holder.name));
  const all = byName(of);
  const next = nextNames(all, of, context);
  const needed = [...all].filter(([name, address]) => present.has(name) || next.has(address) || hasHad(view, address));
  const named = needed.map(([keptFor, address]): AddressDemand & Due => {
    if (next.has(address)) return { address, keptFor, nextName: next.get(address), use: 'keep' };
    if (present.has(keptFor) || releaseAfterSeconds === undefined) return { address, keptFor, use: 'keep' };
    const record = view.records.get(address.allocationId);
    const recorded = record?.keptFor === keptFor ? record.absentSince : undefined;
    // A status that was restored from a backup says nothing of the time since.
    const counts = recorded && !isInFuture(recorded, now) && Date.parse(recorded) >= view.claim.createdAt;
    const absentSince = counts ? recorded : timestamp(now);
    const dueAt = Date.parse(absentSince) + releaseAfterSeconds * 1000;
    // Only a read that began after the wait shows that the name stayed away for all of it.
    if (dueAt <= snapshot.readAt) return { address, keptFor, absentSince, use: 'release' };
    return { address, keptFor, absentSince, use: 'keep', dueAt };
  });
  return { addresses: [...named, ...demanding('retagged', retagged)], dueAt: earliestDue(named) };
}
