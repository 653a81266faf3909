import type { AllocateSpec } from '../../model/claim.js';
import { sortBy } from '../../model/lists.js';
import type { Problem } from '../../model/reasons.js';
import { mayUse } from '../../model/rights.js';
import { tagKeys } from '../../model/tags.js';
import { type Context, pollMs } from '../context.js';
import { addressOf, type ClaimView, type KnownAddress } from '../journal/journal.js';
import { inRecordOrder } from '../targets/targets.js';
import { type Catalog, type Demand, demanding, notTagged, withUse } from './demand.js';
import { duplicatesAmong, isBeingDiscarded } from './duplicates.js';
import { stillLost } from './lost.js';
import { demandPerTarget, hasHad, type OwnAllocations } from './per-target.js';

/** If it were wanted for being attached, it would be taken back, and then be no better than the next. */
function servesAnother({ allocationId, association }: KnownAddress, view: ClaimView, { claims }: Catalog): boolean {
  if (!association || view.records.has(allocationId)) return false;
  return (
    view.claim.state.memory.formerly.includes(allocationId) || claims.some(({ records }) => records.has(allocationId))
  );
}

/** The addresses that the claim allocated and may still use, the ones to keep first. */
function ownAddresses(view: ClaimView, spec: AllocateSpec, catalog: Catalog): KnownAddress[] {
  const { claim, records, journal } = view;
  const tagged = catalog.ownedBy(view);
  const inherited = spec.ownsRecorded && tagged.length === 0 ? catalog.byIds(records.keys()) : [];
  const all = [...tagged, ...inherited.filter(({ rights }) => !rights.owner)];
  const own = all.filter(({ rights }) => mayUse(rights, claim.namespace, catalog.settings));
  const positionOf = inRecordOrder(view);
  const justAllocated = new Set(journal.allocations.map((call) => addressOf(call)?.allocationId));
  for (const id of claim.state.memory.formerly) justAllocated.delete(id);
  const knownIps = new Set([...records.values(), ...claim.state.memory.lostAddresses].map(({ publicIp }) => publicIp));
  const mayBeReleased = new Set(journal.releases.map(({ allocationId }) => allocationId));
  return sortBy(own, (address) => {
    const { allocationId, publicIp, association, openMove, tags } = address;
    const holder = view.findHolder(association, records.get(allocationId));
    return [
      mayBeReleased.has(allocationId),
      !knownIps.has(publicIp) && !justAllocated.has(allocationId),
      !records.has(allocationId) && !justAllocated.has(allocationId),
      !holder && !openMove?.to,
      holder?.health === 'failed' || holder?.health === 'suspect',
      servesAnother(address, view, catalog),
      !association,
      positionOf(allocationId),
      Object.entries(spec.ownerTags ?? {}).some(([key, value]) => tags[key] !== value),
      allocationId,
    ];
  });
}

/** A status that does not say whose it is, is older than its object, and shows another claim's allocation. */
function isCopiedRecord({ rights }: KnownAddress, { claim }: ClaimView): boolean {
  const { memory, condition } = claim.state;
  const isOlder = Date.parse(condition?.lastTransitionTime ?? '') < claim.createdAt;
  return !claim.forgeable && memory.of === undefined && isOlder && (rights.owner ?? claim.key) !== claim.key;
}

function whyRetagged(address: KnownAddress, view: ClaimView, context: Context): Problem {
  const { publicIp, allocationId, rights } = address;
  const { key, namespace } = view.claim;
  // An adoption would not make it the claim's allocation again.
  if (!view.claim.forgeable && rights.cluster === undefined && (rights.namespace ?? namespace) === namespace) {
    const tags = {
      [tagKeys.cluster]: context.settings.clusterName,
      [tagKeys.namespace]: namespace,
      [tagKeys.claim]: key,
    };
    const list = Object.entries(tags).map(([name, value]) => `Key=${name},Value=${value}`);
    const message = `${publicIp} has lost its tags, so it is left alone and not replaced. An administrator can set them again: aws ec2 create-tags --resources ${allocationId} --tags ${list.join(' ')}`;
    return { reason: 'AddressNotTagged', message };
  }
  if (!mayUse(rights, namespace, context.settings)) return notTagged(address, view, context);
  const message = `${publicIp} is not tagged as this claim's allocation, so it is left alone and not replaced. An administrator can set ${tagKeys.claim}=${key}, or a claim can name it in addresses.existing.`;
  return { reason: 'AddressNotTagged', message };
}

/** Retained by this claim or a namesake, and not shown, so no partner need allow it. */
function isSpare(address: KnownAddress, view: ClaimView): boolean {
  const { formerly, lostAddresses } = view.claim.state.memory;
  const isShown =
    view.records.has(address.allocationId) || lostAddresses.some(({ publicIp }) => publicIp === address.publicIp);
  return !isShown && (formerly.includes(address.allocationId) || !hasHad(view, address));
}

/** An address that is lost or retagged comes before a spare. */
function neededWithin<Missing>(count: number, missing: Missing[], { view, own }: OwnAllocations): Missing[] {
  return missing.slice(0, Math.max(0, count - own.filter((each) => !isSpare(each, view)).length));
}

function demandByCount(allocations: OwnAllocations, count: number, { now }: Context): Demand {
  const { view, own } = allocations;
  const retagged = neededWithin(count, allocations.retagged, allocations);
  const [wanted, surplus] = [own.slice(0, count - retagged.length), own.slice(count - retagged.length)];
  const counted = [...demanding('keep', wanted), ...demanding('retagged', retagged)];
  const recorded = surplus.filter(({ allocationId }) => view.records.has(allocationId));
  // One that no read shows, or whose release got no answer, may be gone. So no other is given up in its favour.
  if (surplus.length > 0 && wanted.some(({ unseen, releasing }) => unseen || releasing)) {
    return { addresses: [...counted, ...demanding('keep', recorded)], dueAt: now + pollMs };
  }
  // After a needless replacement, only an address that the claim was keeping is a surplus because its count shrank.
  const hasReplacedInVain = own.some(({ allocationId }) => view.claim.state.memory.lost.includes(allocationId));
  // One that is kept for a name came from `perTarget`, and a changed source releases nothing.
  const shed = (hasReplacedInVain || retagged.length > 0 ? recorded : surplus).filter(
    ({ rights }) => rights.target === undefined,
  );
  return { addresses: [...counted, ...demanding('release', shed)] };
}

/** For `addresses.allocate`: which of its own allocations a claim keeps, and which it may release. */
export function demandOfAllocation(spec: AllocateSpec, view: ClaimView, catalog: Catalog): Demand {
  const { claim, records } = view;
  const all = new Set(ownAddresses(view, spec, catalog));
  const duplicates = duplicatesAmong([...all], view);
  const own = [...all].filter((address) => !duplicates.includes(address));
  // An allocation that was retagged away is still the claim's loss, and is not replaced.
  const allocatedIds = [...records.keys()].filter((id) => !records.get(id)?.borrowed);
  const retagged = catalog.byIds(allocatedIds).filter((each) => !all.has(each) && !isCopiedRecord(each, view));
  const lost = claim.deleting ? [] : stillLost(view, own, catalog);
  const allocations = { view, own, retagged, lost };
  const needed = 'count' in spec.size ? neededWithin(spec.size.count, lost, allocations) : lost;

  function bySize(): Demand {
    if (claim.deleting) return { addresses: demanding('release', own) };
    if (view.frozen) return { addresses: demanding('keep', own) };
    if ('count' in spec.size) return demandByCount(allocations, spec.size.count - needed.length, catalog);
    const releaseAfterSeconds = spec.reclaimPolicy === 'Release' ? spec.size.perTarget.releaseAfterSeconds : undefined;
    return demandPerTarget(allocations, releaseAfterSeconds, catalog);
  }

  const mayRelease = ({ allocationId }: KnownAddress): boolean =>
    spec.reclaimPolicy === 'Release' && (!spec.keepsSurplus || (claim.deleting && records.has(allocationId)));
  const demand = bySize();
  const kept = new Set(withUse('keep', demand));
  const left = new Set(own.filter((each) => (kept.has(each) ? isBeingDiscarded(each, view) : !hasHad(view, each))));
  const allowed = demand.addresses.filter(
    ({ address, use }) => !left.has(address) && (use !== 'release' || mayRelease(address)),
  );
  const problems = withUse('retagged', demand).map((address) => whyRetagged(address, view, catalog));
  return {
    ...demand,
    addresses: [...allowed, ...demanding('release', duplicates), ...demanding('leave', [...left])],
    problems,
    lost: { remembered: lost, needed },
  };
}
