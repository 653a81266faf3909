import { groupBy, sortBy } from '../model/lists.js';
import type { Problem } from '../model/reasons.js';
import { isPrivileged, mayUse } from '../model/rights.js';
import { tagKeys } from '../model/tags.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import { couldHave } from './forgery.js';
import type { Entry, Ledger } from './ledger.js';
import { wantsOfAllocation } from './own-addresses.js';
import { type Catalog, catalogOf, noWants, type Wants, wantsByName, wantsByTags } from './wants.js';

/** The addresses that are one claim's to act on. No address is in two estates. */
export interface Estate extends Omit<Wants, 'wanted' | 'releasable'> {
  view: ClaimView;
  /** In the order in which the claim got them. */
  kept: Entry[];
  /** Wanted, but another claim's, or still to be detached by one. */
  outbid: Set<Entry>;
  /** No longer wanted: to be detached, and released if they are in `releasing`. */
  leaving: Entry[];
  releasing: Set<Entry>;
  /** Left as they are while claims that may want them cannot be read, or have not stored that they have them. */
  suspended: Entry[];
  /** The allocation ids on its record that its namespace may no longer use. */
  retaggedAway: Set<string>;
}

interface Bid {
  view: ClaimView;
  entry: Entry;
  wanted: boolean;
}

function wantsOf(view: ClaimView, catalog: Catalog, context: Context): Wants {
  const { spec, claim } = view;
  if (spec?.addresses.kind === 'allocate') return wantsOfAllocation(spec.addresses, view, catalog, context);
  if (claim.deleting) return noWants();
  if (spec?.addresses.kind === 'existing') return wantsByName(spec.addresses.names, view, catalog, context);
  if (spec?.addresses.kind === 'matchTags') return wantsByTags(spec.addresses.tags, view, catalog, context);
  // What a broken claim wants is unknown, so it goes on wanting what it has.
  return { ...noWants(), wanted: ties(view, catalog, context) };
}

/** What the claim allocated or remembers, as far as the tags allow. */
function ties(view: ClaimView, catalog: Catalog, context: Context): Entry[] {
  const { claim, records } = view;
  const ids = [
    ...records.keys(),
    ...claim.state.memory.moves.flatMap(({ allocationId, to }) => (to ? [allocationId] : [])),
  ];
  const entries = new Set([...ids.flatMap((id) => catalog.byName(id) ?? []), ...catalog.ownedBy(claim.key)]);
  return [...entries].filter(({ rights }) => couldHave(view, rights, context));
}

/** Whether the claim put the address, or found it, on the interface where it is now. */
export function isRecordedHere({ claim, records }: ClaimView, { allocationId, association }: Entry): boolean {
  if (!association) return false;
  const record = records.get(allocationId);
  if (
    record?.networkInterfaceId === association.networkInterfaceId ||
    record?.associationId === association.associationId
  )
    return true;
  // Expired moves count too: a pass that was killed after its write leaves no other trace.
  const { moves, vacated } = claim.state.memory;
  const isHere = (id: string, interfaceId: string | undefined): boolean =>
    id === allocationId && interfaceId === association.networkInterfaceId;
  return (
    moves.some((move) =>
      [move, move.straggler].some((write) => isHere(move.allocationId, write?.to?.networkInterfaceId)),
    ) || vacated.some((place) => isHere(place.allocationId, place.networkInterfaceId))
  );
}

function holds({ view, entry }: Bid): boolean {
  return view.findHolder(entry.association, view.records.get(entry.allocationId)) !== undefined;
}

/** Whether the claim put the address where it is, or may yet turn out to have put it somewhere. */
function answersFor({ view, entry }: Bid): boolean {
  const isUnderWay = view.memory.moves.some(
    ({ allocationId, to, done }) => allocationId === entry.allocationId && to && !done,
  );
  return isUnderWay || isRecordedHere(view, entry);
}

function precedence(bid: Bid): boolean[] {
  const { claim, records } = bid.view;
  const isRecorded = records.has(bid.entry.allocationId);
  return [bid.entry.rights.owner !== claim.key, !isRecorded, isRecorded && claim.forgeable, isRecorded && !holds(bid)];
}

/** Two claims have only their own word for it, so age must not decide: the older may have copied the other's id. */
function isDisputed(bids: Bid[]): boolean {
  const [first, second] = sortBy(
    bids.filter(({ wanted }) => wanted),
    precedence,
  );
  const hasOnlyItsWord = (bid: Bid): boolean =>
    bid.view.claim.forgeable && bid.entry.rights.owner === undefined && !holds(bid);
  return first !== undefined && second !== undefined && hasOnlyItsWord(first) && hasOnlyItsWord(second);
}

/** Bids come oldest first. A claim that lets go of an address, or loses it, detaches it first, unless the next wants it where it is. */
function winnerOf(bids: Bid[]): Bid | undefined {
  if (bids.length === 1) return bids[0];
  if (isDisputed(bids)) return undefined;
  const ranked = sortBy(bids, precedence);
  const wanter = ranked.find(({ wanted }) => wanted);
  // Nothing is detached for the sake of a claim that is invalid or forbidden.
  const givesUp = (bid: Bid): boolean =>
    !bid.wanted || (bid !== wanter && wanter?.view.spec !== undefined && !bid.view.claim.forgeable);
  const leaver = ranked.find((bid) => givesUp(bid) && bid.view.spec && answersFor(bid));
  if (!wanter) return leaver ?? ranked[0];
  if (!leaver || holds(wanter) || answersFor(wanter)) return wanter;
  // A memory that users can write takes no address off another claim's record.
  const isProtected = leaver.view.claim.forgeable && wanter.view.records.has(wanter.entry.allocationId);
  return isProtected ? wanter : { ...leaver, wanted: false };
}

/** Whether a claim that could not be read may have a right to the address. */
export function mayBeSpokenFor({ rights }: Entry, { snapshot, settings }: Context): boolean {
  if (snapshot.claimsComplete) return false;
  if (snapshot.privilegedOnly && rights.namespace && !isPrivileged(rights.namespace, settings)) return true;
  return snapshot.unreadNamespaces?.some((namespace) => mayUse(rights, namespace, settings)) ?? true;
}

function lossOf(entry: Entry, { winners, disputed }: Awards): Problem {
  const { publicIp } = entry;
  const winner = winners.get(entry);
  if (disputed.has(entry)) {
    const message = `Two objects name ${publicIp} as theirs, so it is left alone. Correct one, or tag the address ${tagKeys.claim} with its owner.`;
    return { reason: 'AddressInUse', message };
  }
  if (!winner?.wanted) {
    const cause = winner ? `${winner.view.claim.key} has let go of it` : 'all claims can be read';
    return { reason: 'Pending', message: `${publicIp} is left alone until ${cause}.` };
  }
  const { resource, namespace, object } = winner.view.claim;
  const message = `${publicIp} belongs to ${resource.kind} ${namespace}/${object.metadata.name}. Remove it from one of the two claims.`;
  return { reason: 'AddressInUse', message };
}

interface Awards {
  winners: Map<Entry, Bid | undefined>;
  disputed: Set<Entry>;
  wantedByAnyone: Set<Entry>;
  /** Wanted by a claim whose targets are unknown, which may want them where they are. */
  wantedBlindly: Set<Entry>;
}

/** Until the next claim has stored the address, only this one would know to detach it. */
function isHandingOver({ view, entry }: Bid, { winners }: Awards): boolean {
  const next = winners.get(entry)?.view;
  return next !== undefined && next !== view && !next.records.has(entry.allocationId) && isRecordedHere(view, entry);
}

function estateOf(
  view: ClaimView,
  { wanted, releasable, ...wants }: Wants,
  bids: Bid[],
  awards: Awards,
  context: Context,
): Estate {
  const won = bids.flatMap(({ entry }) => awards.winners.get(entry) ?? []).filter((winner) => winner.view === view);
  const position = new Map([...view.records.keys()].map((id, index) => [id, index]));
  const kept = sortBy(
    won.filter((bid) => bid.wanted).map(({ entry }) => entry),
    ({ allocationId }) => [position.get(allocationId) ?? position.size],
  );
  const outbid = bids.flatMap((bid) => (bid.wanted && awards.winners.get(bid.entry) !== bid ? bid.entry : []));
  const losses = outbid.map((entry) => lossOf(entry, awards));
  // Claims may share a pool of tagged addresses, so only one that gets none has cause to complain.
  const isSharing = view.spec?.addresses.kind === 'matchTags' && kept.length > 0;
  const disputed = bids.filter((bid) => bid.wanted && awards.disputed.has(bid.entry));
  const bidIds = new Set(bids.map(({ entry }) => entry.allocationId));
  const unwanted = won.filter((bid) => !bid.wanted).map(({ entry }) => entry);
  const mustWait = (entry: Entry): boolean => mayBeSpokenFor(entry, context) || awards.wantedBlindly.has(entry);
  return {
    ...wants,
    view,
    kept,
    barred: [...wants.barred, ...disputed.flatMap(({ entry }) => view.records.get(entry.allocationId) ?? [])],
    outbid: new Set(outbid.filter((entry) => !awards.disputed.has(entry))),
    leaving: unwanted.filter((entry) => !mustWait(entry)),
    suspended: [...unwanted.filter(mustWait), ...bids.flatMap((bid) => (isHandingOver(bid, awards) ? bid.entry : []))],
    retaggedAway: new Set([...view.records.keys()].filter((id) => !bidIds.has(id))),
    releasing: new Set(releasable.filter((entry) => !awards.wantedByAnyone.has(entry))),
    problems: [...wants.problems, ...(isSharing ? [] : losses)],
  };
}

export function estatesOf(views: ClaimView[], ledger: Ledger, context: Context): Estate[] {
  const catalog = catalogOf(ledger);
  const wishes = views.map((view) => ({ view, wants: wantsOf(view, catalog, context) }));
  const named = new Set(wishes.flatMap(({ wants }) => wants.wanted));
  const bidders = wishes.map(({ view, wants }) => {
    // An absent name's address that cannot be released stays kept for it. Let go, it would be wanted again at once.
    const reprieved = wants.releasable.filter((entry) => wants.absentSince.has(entry.allocationId) && named.has(entry));
    const wanted = new Set([...wants.wanted, ...reprieved]);
    const barred = new Set(wants.barred.map(({ allocationId }) => allocationId));
    const entries = new Set([
      ...wanted,
      ...ties(view, catalog, context).filter(({ allocationId }) => !barred.has(allocationId)),
    ]);
    return { view, wants, bids: [...entries].map((entry): Bid => ({ view, entry, wanted: wanted.has(entry) })) };
  });
  const bids = bidders.flatMap((bidder) => bidder.bids);
  const isEstablished = ({ view, entry }: Bid): boolean =>
    entry.rights.owner === view.claim.key || view.records.has(entry.allocationId);
  const admitted = bids.filter((bid) => isEstablished(bid) || !mayBeSpokenFor(bid.entry, context));
  const contests = [...groupBy(admitted, ({ entry }) => entry)];
  const awards: Awards = {
    winners: new Map(contests.map(([entry, rivals]) => [entry, winnerOf(rivals)])),
    disputed: new Set(contests.flatMap(([entry, rivals]) => (rivals.length > 1 && isDisputed(rivals) ? entry : []))),
    wantedByAnyone: named,
    wantedBlindly: new Set(
      bids.flatMap(({ view, entry, wanted }) => (wanted && view.frozen && view.spec ? entry : [])),
    ),
  };
  return bidders.map(({ view, wants, bids: own }) => estateOf(view, wants, own, awards, context));
}
