import type { AllocateSpec } from '../model/claim.js';
import { groupBy, sortBy } from '../model/lists.js';
import type { Problem } from '../model/reasons.js';
import { mayUse } from '../model/rights.js';
import type { AddressRecord } from '../model/state.js';
import { tagKeys } from '../model/tags.js';
import type { ClaimView } from './claims.js';
import { type Context, pollMs } from './context.js';
import type { Entry } from './ledger.js';
import { perName } from './per-target.js';
import { type Catalog, notTagged, noWants, type Wants } from './wants.js';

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

function byCount(own: Entry[], barred: AddressRecord[], count: number, view: ClaimView, context: Context): Wants {
  const [wanted, surplus] = [own.slice(0, count), own.slice(count)];
  const wants = { ...noWants(), wanted, barred: barred.slice(0, Math.max(0, count - own.length)) };
  const isRecorded = ({ allocationId }: Entry): boolean => view.records.has(allocationId);
  // One that no read shows may have been released, so no other is given up in its favour.
  if (surplus.length > 0 && wanted.some(({ unseen }) => unseen)) {
    context.due(context.now + pollMs);
    return { ...wants, wanted: [...wanted, ...surplus.filter(isRecorded)] };
  }
  // After a needless replacement, only an address that the claim was keeping is a surplus because its count shrank.
  const hasReplacedInVain = own.some(({ allocationId }) => view.memory.lost.includes(allocationId));
  const shed = hasReplacedInVain ? surplus.filter(isRecorded) : surplus;
  // One that is kept for a name came from `perTarget`, and a changed source releases nothing.
  return { ...wants, releasable: shed.filter(({ rights }) => rights.target === undefined) };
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
  if ('count' in size) {
    const wants = byCount(own, barred, size.count, view, context);
    return spec.keepsSurplus ? { ...wants, releasable: [] } : wants;
  }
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
