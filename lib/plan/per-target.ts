import type { AllocateSpec } from '../model/claim.js';
import type { AddressRecord } from '../model/state.js';
import { isInFuture, timestamp } from '../model/time.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Entry } from './ledger.js';
import type { Target } from './targets.js';
import { noWants, type Wants } from './wants.js';

type PerTarget = Extract<AllocateSpec['size'], { perTarget: unknown }>['perTarget'];

function isPresent({ health, object }: Target): boolean {
  return health !== 'gone' || (object?.kind === 'Pod' && !object.finished);
}

/** Gives each name at most one address. One that has no name yet takes its holder's, or that of a target with none. */
function byName(own: Entry[], barred: AddressRecord[], view: ClaimView): Map<string, Entry> {
  const named = new Map<string, Entry>();
  const taken = new Set(barred.map(({ keptFor }) => keptFor));
  const offer = (entry: Entry, name: string | undefined): boolean => {
    if (name === undefined || taken.has(name)) return false;
    taken.add(name);
    named.set(name, entry);
    return true;
  };
  const recordOf = (entry: Entry): AddressRecord | undefined => view.records.get(entry.allocationId);
  for (const entry of own) offer(entry, entry.rights.target);
  const unnamed = own
    .filter((entry) => entry.rights.target === undefined && !offer(entry, recordOf(entry)?.keptFor))
    .filter((entry) => !offer(entry, view.findHolder(entry.association, recordOf(entry))?.holder.name));
  const lacking = view.targets.filter(({ rank, holder }) => rank !== undefined && !taken.has(holder.name));
  for (const [index, entry] of unnamed.entries()) offer(entry, lacking[index]?.holder.name);
  return named;
}

/** Which name each of a claim's own addresses is kept for, and which names have been away for long enough to lose theirs. */
export function perName(
  own: Entry[],
  barred: AddressRecord[],
  size: PerTarget,
  releases: boolean,
  view: ClaimView,
  context: Context,
): Wants {
  const wants = { ...noWants(), barred };
  const present = new Set(view.targets.filter(isPresent).map(({ holder }) => holder.name));
  for (const [name, entry] of byName(own, barred, view)) {
    const { allocationId } = entry;
    wants.pins.set(allocationId, name);
    if (present.has(name) || !releases) {
      wants.wanted.push(entry);
      continue;
    }
    const recorded = view.records.get(allocationId)?.absentSince;
    const since = recorded && !isInFuture(recorded, context.now) ? recorded : timestamp(context.now);
    const releaseAt = Date.parse(since) + size.releaseAfterSeconds * 1000;
    wants.absentSince.set(allocationId, since);
    // Only a read that began after the wait shows that the name stayed away for all of it.
    if (releaseAt <= context.snapshot.readAt) {
      wants.releasable.push(entry);
    } else {
      wants.wanted.push(entry);
      context.due(releaseAt);
    }
  }
  return wants;
}
