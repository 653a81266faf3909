/**
 * Which claim does each address belong to, and what becomes of it?
 *
 * Each claim states its demand as if it were alone (`borrowed.ts`, `allocated.ts`). `conflicts.ts` picks one claim for
 * each address, `disposition.ts` says what follows for each, and `shortage.ts` what is left to allocate.
 */

import { groupBy, indexBy, sortBy } from '../../model/lists.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import type { Problem } from '../../model/reasons.js';
import type { LostAddress } from '../../model/state.js';
import { type Due, earliestDue } from '../context.js';
import { type ClaimView, couldHave, type Known, type KnownAddress } from '../journal/journal.js';
import { isCandidate } from '../targets/targets.js';
import { demandOfAllocation } from './allocated.js';
import { demandByName, demandByTags } from './borrowed.js';
import { type Interest, resolveConflicts, whyLost } from './conflicts.js';
import { addressesIn, type Catalog, catalogOf, type Demand, demanding, withUse } from './demand.js';
import { type ClaimedAddress, type Contest, dispositionOf, withDisposition } from './disposition.js';
import { type Shortage, shortageOf, type Usage, usageOf } from './shortage.js';

export { isRecordedHere, mayBelongToUnreadClaim } from './conflicts.js';
export { hasShown, inheritedRequests } from './duplicates.js';
export { addressesIn, type ClaimedAddress, withDisposition };

export interface OwnedAddresses extends Due {
  view: ClaimView;
  /** Every address that the claim wants, allocated or remembers. */
  addresses: ClaimedAddress[];
  /** Allocated under its name, but never its own, and not needed. Nothing is done to them. */
  leftAlone: KnownAddress[];
  lost: LostAddress[];
  shortage: Shortage;
  problems: Problem[];
}

type Contender = { view: ClaimView; demand: Demand; interests: Interest[] };

/** What the claim allocated or remembers, as far as the tags allow. */
function pastAddresses(view: ClaimView, catalog: Catalog): KnownAddress[] {
  const moved = view.storedJournal.moves.flatMap(({ allocationId, to }) => (to ? allocationId : []));
  const all = new Set([...catalog.byIds([...view.records.keys(), ...moved]), ...catalog.ownedBy(view)]);
  return [...all].filter(({ rights }) => couldHave(view, rights, catalog));
}

function demandOf(view: ClaimView, catalog: Catalog): Demand {
  const source = view.spec?.addresses;
  if (source?.kind === 'allocate') return demandOfAllocation(source, view, catalog);
  if (view.claim.deleting) return { addresses: [] };
  if (source?.kind === 'existing') return demandByName(source.names, view, catalog);
  if (source?.kind === 'matchTags') return demandByTags(source.tags, view, catalog);
  // What a broken claim wants is unknown, so it goes on wanting what it has.
  return { addresses: demanding('keep', pastAddresses(view, catalog)) };
}

function interestsOf(view: ClaimView, demand: Demand, anyoneKeeps: Set<KnownAddress>, catalog: Catalog): Interest[] {
  // An absent name's address that cannot be released stays kept for it. Let go, it would be wanted again at once.
  const reprieved = demand.addresses.filter(({ address, absentSince }) => absentSince && anyoneKeeps.has(address));
  const wanted = new Set([...withUse('keep', demand), ...addressesIn(reprieved)]);
  const all = new Set([...wanted, ...pastAddresses(view, catalog)]);
  for (const address of [...withUse('retagged', demand), ...withUse('leave', demand)]) all.delete(address);
  return [...all].map((address) => ({ view, address, wanted: wanted.has(address) }));
}

function claimedAddresses({ view, demand, interests }: Contender, contest: Contest): ClaimedAddress[] {
  const demands = indexBy(demand.addresses, ({ address }) => address);
  const byAddress = indexBy(interests, ({ address }) => address);
  return [...new Set([...byAddress.keys(), ...contest.byIds(view.records.keys())])].map((address) => {
    const [{ use, keptFor, nextName, absentSince } = {}, interest] = [demands.get(address), byAddress.get(address)];
    const blocked = { type: 'blocked', counts: use === 'retagged' } as const;
    const disposition = interest ? dispositionOf(interest, use === 'release', contest) : blocked;
    return { address, disposition, keptFor, nextName, absentSince, record: view.records.get(address.allocationId) };
  });
}

function ownedBy(contender: Contender, usage: Usage, contest: Contest): OwnedAddresses {
  const { view, demand, interests } = contender;
  const addresses = claimedAddresses(contender, contest);
  const shortage = shortageOf(view, addresses, demand.lost?.needed ?? [], usage, contest);
  // Claims may share a pool of tagged addresses, so only one that gets none has cause to complain.
  const isSharing = view.spec?.addresses.kind === 'matchTags' && withDisposition(addresses, 'keep').length > 0;
  const outbid = interests.filter((each) => !isSharing && each.wanted && contest.winners.get(each.address) !== each);
  const { problems: own = [] } = demand;
  const problems = [...own, ...outbid.map(({ address }) => whyLost(address, contest.winners.get(address)))];
  const leftAlone = withUse('leave', demand);
  const lost = demand.lost?.remembered ?? [];
  return { view, addresses, lost, shortage, problems, leftAlone, dueAt: earliestDue([demand, shortage]) };
}

/** Of those that were due for release. Whoever names one may be about to be given it, so it is retained. */
function namedAnywhere(catalog: Catalog): KnownAddress[] {
  const checks = [...(catalog.snapshot.releaseChecks ?? [])];
  return catalog.byIds(checks.flatMap(([id, check]) => (check.known && check.value.isNamed ? id : [])));
}

/** In the order in which claims choose: one with few candidates first, so that one with many does not take its only one. */
export function* assignOwners(context: Known): InParts<OwnedAddresses[]> {
  const catalog = catalogOf(context);
  const demands = yield* mapInParts(context.claims, (view) => ({ view, demand: demandOf(view, catalog) }));
  const anyoneKeeps = new Set([...demands.flatMap(({ demand }) => withUse('keep', demand)), ...namedAnywhere(catalog)]);
  const contenders = demands.map(({ view, demand }): Contender => {
    return { view, demand, interests: interestsOf(view, demand, anyoneKeeps, catalog) };
  });
  const all = contenders.flatMap(({ interests }) => interests);
  const frozenKeeps = new Set(addressesIn(all.filter(({ view, wanted }) => wanted && view.frozen && view.spec)));
  const contest = { ...catalog, winners: resolveConflicts(all, context), anyoneKeeps, frozenKeeps };
  const allocated = usageOf(context);
  const lost = groupBy(
    demands.flatMap(({ view, demand }) => demand.lost?.needed.map(() => view.claim.namespace) ?? []),
    (namespace) => namespace,
  );
  const inOrder = sortBy(contenders, ({ view }) => [view.targets.filter(isCandidate).length]);
  return yield* mapInParts(inOrder, (contender) => {
    const { namespace } = contender.view.claim;
    const usage = { allocated: allocated.get(namespace) ?? 0, lost: lost.get(namespace)?.length ?? 0 };
    const owned = ownedBy(contender, usage, contest);
    allocated.set(namespace, usage.allocated + owned.shortage.missing.length);
    return owned;
  });
}
