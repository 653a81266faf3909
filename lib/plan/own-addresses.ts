import type { AllocateSpec } from '../model/claim.js';
import { groupBy, sortBy } from '../model/lists.js';
import type { Problem } from '../model/reasons.js';
import { mayUse } from '../model/rights.js';
import type { AddressRecord } from '../model/state.js';
import { tagKeys } from '../model/tags.js';
import { isInFuture, timestamp } from '../model/time.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Entry } from './ledger.js';
import type { Target } from './targets.js';
import { type Catalog, notTagged, noWants, type Wants } from './wants.js';

type PerTarget = Extract<AllocateSpec['size'], { perTarget: unknown }>['perTarget'];

/** The addresses that the claim allocated and may still use, the ones to keep first. */
function ownEntries(view: ClaimView, spec: AllocateSpec, catalog: Catalog, context: Context): Entry[] {
  const { claim, records } = view;
  const tagged = catalog.ownedBy(claim.key);
  const inherited =
    spec.ownsRecorded && tagged.length === 0 ? [...records.keys()].flatMap((id) => catalog.byName(id) ?? []) : [];
  const own = [...tagged, ...inherited.filter(({ rights }) => !rights.owner)].filter(({ rights }) =>
    mayUse(rights, claim.namespace, context.settings),
  );
  const position = new Map([...records.keys()].map((id, index) => [id, index]));
  const answered = new Set(view.memory.requests.map(({ address }) => address?.allocationId));
  for (const id of view.memory.formerly) answered.delete(id);
  const mayBeReleased = new Set(view.memory.releases.map(({ allocationId }) => allocationId));
  return sortBy(own, (entry) => {
    const { allocationId, association, pending } = entry;
    const holder = view.findHolder(association, records.get(allocationId));
    return [
      mayBeReleased.has(allocationId),
      !records.has(allocationId) && !answered.has(allocationId),
      !holder && !pending?.to,
      holder?.health === 'failed',
      !association,
      position.get(allocationId) ?? Number.POSITIVE_INFINITY,
      Object.entries(spec.ownerTags ?? {}).some(([key, value]) => entry.tags[key] !== value),
      allocationId,
    ];
  });
}

/**
 * A request whose answer was lost can make two addresses. The second is a duplicate if nobody can have been told of it:
 * it has never been recorded or attached, and its twin has, or the request is still open.
 */
function twinsOf(own: Entry[], view: ClaimView): { duplicates: Entry[]; doubtful: Entry[] } {
  const isPublished = ({ allocationId, association, pending }: Entry): boolean =>
    view.records.has(allocationId) || view.memory.formerly.includes(allocationId) || !!association || !!pending;
  const open = new Set(view.memory.requests.map(({ id }) => id));
  const duplicates: Entry[] = [];
  const doubtful: Entry[] = [];
  for (const [request, twins] of groupBy(own, ({ rights }) => rights.request)) {
    if (request === undefined) continue;
    const isCertain = open.has(request) || twins.some(isPublished);
    const unpublished = twins.filter((entry) => !isPublished(entry));
    (isCertain ? duplicates : doubtful).push(...unpublished.slice(unpublished.length < twins.length ? 0 : 1));
  }
  return { duplicates, doubtful };
}

/** An allocation that was retagged away is still the claim's loss, and is not replaced. */
function barredRecords(view: ClaimView, own: Entry[], catalog: Catalog): AddressRecord[] {
  const ownIds = new Set(own.map(({ allocationId }) => allocationId));
  return [...view.records.values()].filter(
    ({ allocationId, borrowed }) => !borrowed && !ownIds.has(allocationId) && catalog.byName(allocationId),
  );
}

function whyBarred(
  { allocationId, publicIp }: AddressRecord,
  view: ClaimView,
  catalog: Catalog,
  context: Context,
): Problem {
  const { key, namespace } = view.claim;
  const rights = catalog.byName(allocationId)?.rights ?? {};
  if (!mayUse(rights, namespace, context.settings)) return notTagged(publicIp, view, context);
  const message = `${publicIp} is not tagged as this claim's allocation, so it is left alone and not replaced. An administrator can set ${tagKeys.claim}=${key}, or a claim can name it in addresses.existing.`;
  return { reason: 'AddressNotTagged', message };
}

function byCount(own: Entry[], barred: AddressRecord[], count: number, spec: AllocateSpec, view: ClaimView): Wants {
  // After a needless replacement, only an address that the claim was keeping is a surplus because its count shrank.
  const hasReplacedInVain = own.some(({ allocationId }) => view.memory.lost.includes(allocationId));
  // One that is kept for a name came from `perTarget`, and a changed source releases nothing.
  const mayGo = ({ allocationId, rights }: Entry): boolean =>
    rights.target === undefined && (view.records.has(allocationId) || !hasReplacedInVain);
  const surplus = spec.keepsSurplus ? [] : own.slice(count).filter(mayGo);
  return {
    ...noWants(),
    wanted: own.slice(0, count),
    releasable: surplus,
    barred: barred.slice(0, Math.max(0, count - own.length)),
  };
}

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

function perName(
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

function sized(own: Entry[], barred: AddressRecord[], spec: AllocateSpec, view: ClaimView, context: Context): Wants {
  const { size } = spec;
  if (view.claim.deleting) {
    return {
      ...noWants(),
      releasable: spec.keepsSurplus ? own.filter(({ allocationId }) => view.records.has(allocationId)) : own,
    };
  }
  if (view.frozen) return { ...noWants(), wanted: own };
  if ('count' in size) return byCount(own, barred, size.count, spec, view);
  return perName(own, barred, size.perTarget, spec.reclaimPolicy === 'Release', view, context);
}

/** Which of its own allocations a claim keeps, and which it may release. */
export function wantsOfAllocation(spec: AllocateSpec, view: ClaimView, catalog: Catalog, context: Context): Wants {
  const all = ownEntries(view, spec, catalog, context);
  const { duplicates, doubtful } = twinsOf(all, view);
  const setAside = new Set(view.claim.deleting ? duplicates : [...duplicates, ...doubtful]);
  const wants = sized(
    all.filter((entry) => !setAside.has(entry)),
    barredRecords(view, all, catalog),
    spec,
    view,
    context,
  );
  return {
    ...wants,
    doubtful,
    releasable: [...duplicates, ...(spec.reclaimPolicy === 'Release' ? wants.releasable : [])],
    problems: wants.barred.map((record) => whyBarred(record, view, catalog, context)),
  };
}
