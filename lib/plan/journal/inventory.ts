import { type Address, type Place, placeKey } from '../../model/ec2.js';
import { groupBy, indexBy, sortBy } from '../../model/lists.js';
import { type Rights, rightsOf } from '../../model/rights.js';
import { type Context, type Due, earliest, earliestDue } from '../context.js';
import { type Allocation, addressOf, isOpen, withMove } from './calls.js';
import { type Trust, trustIn } from './forgery.js';
import { isRecent } from './lag.js';
import { isReleased, type Located, locate, recheckAt } from './lagging-read.js';
import type { ClaimView, KnownAddress } from './view.js';

export interface Inventory extends Due {
  /** The oldest first. Their journals have what the read has confirmed. */
  claims: ClaimView[];
  /** Every address of the region, by allocation id. */
  addresses: ReadonlyMap<string, KnownAddress>;
  /** By place: the address that is there, or on its way there. */
  occupants: ReadonlyMap<string, KnownAddress>;
  /** Still in the read, and released only by the word of a memory that users can write. */
  saidReleased: KnownAddress[];
}

/** The context of the stages after the journal. */
export type Known = Context & Inventory;

type Addresses = Map<string, KnownAddress>;

/** An address that we wrote to a moment ago exists, even if the read does not show it. */
function recentlyWritten({ claim, journal, records }: ClaimView, { settings }: Context): KnownAddress[] {
  const unseen = (address: { allocationId: string; publicIp: string } | undefined, own: Rights): KnownAddress[] => {
    const rights = { cluster: settings.clusterName, namespace: claim.namespace, ...own };
    return address
      ? [{ allocationId: address.allocationId, publicIp: address.publicIp, tags: {}, rights, unseen: true }]
      : [];
  };
  const moved = journal.moves.map(({ allocationId }) => records.get(allocationId));
  return [
    ...journal.allocations.flatMap((call) =>
      unseen(addressOf(call), { owner: claim.key, request: call.id, target: call.keptFor }),
    ),
    ...moved.flatMap((record) =>
      unseen(record, { owner: record?.borrowed ? undefined : claim.key, target: record?.keptFor }),
    ),
  ];
}

/** EC2 has given the claim the IP of such a lost allocation anew, so only a lagging read can still show it. */
function isRecoveredSince({ allocationId, publicIp }: Address, { claim, journal }: ClaimView): boolean {
  const recoversIt = (call: Allocation): boolean =>
    call.recovers === publicIp && (addressOf(call)?.allocationId ?? allocationId) !== allocationId;
  return !claim.forgeable && journal.allocations.some(recoversIt) && claim.state.memory.lost.includes(allocationId);
}

function readAndWritten(views: ClaimView[], trust: Trust, context: Context): Addresses {
  const { snapshot } = context;
  const recovering = views.filter(({ journal }) => journal.allocations.some(({ recovers }) => recovers));
  const current = snapshot.addresses.filter((address) => !recovering.some((view) => isRecoveredSince(address, view)));
  // EC2 lists them in no stable order, and a plan must not depend on it.
  const read = sortBy(current, ({ allocationId }) => [allocationId]).map(
    (address): KnownAddress => ({ rights: rightsOf(address.tags, snapshot.tagSchemes), ...address }),
  );
  const addresses = indexBy(read, ({ allocationId }) => allocationId);
  // A pool hands out a released IP again at once, while reads still show it under its old id.
  const ipsInUse = new Set(read.map(({ publicIp }) => publicIp));
  for (const view of views) {
    for (const address of view.journal.releases.flatMap(({ allocationId }) => addresses.get(allocationId) ?? [])) {
      if (trust.mayRelease(view, address)) ipsInUse.delete(address.publicIp);
    }
  }
  for (const view of views) {
    for (const address of recentlyWritten(view, context)) {
      const isForged = view.claim.forgeable && ipsInUse.has(address.publicIp);
      if (!isForged && !addresses.has(address.allocationId)) addresses.set(address.allocationId, address);
    }
  }
  return addresses;
}

interface Remaining extends Pick<Located, 'unsettled' | 'dueAt'>, Pick<Inventory, 'saidReleased'> {
  addresses: Addresses;
}

function applyReleases(addresses: Addresses, views: ClaimView[], trust: Trust, context: Context): Remaining {
  const left: Remaining = { addresses, saidReleased: [], unsettled: [] };
  for (const { view, call } of views.flatMap((view) => view.journal.releases.map((call) => ({ view, call })))) {
    const address = left.addresses.get(call.allocationId);
    if (!address || !trust.mayRelease(view, address)) continue;
    const isFresh = isRecent(call.at, context);
    if (isFresh) left.addresses.set(call.allocationId, { ...address, releasing: true });
    if (isReleased(address, call, view, context)) left.addresses.delete(call.allocationId);
    if (!isOpen(call) && view.claim.forgeable) left.saidReleased.push(address);
    if (!isFresh || address.unseen) continue;
    left.unsettled.push(view);
    left.dueAt = earliest([left.dueAt, recheckAt(call, view, context)]);
  }
  return left;
}

/** From the weakest sign that an address is on a place to the strongest, which wins. */
function occupantsOf(located: Located[], retaggedOn: [Place | undefined, KnownAddress][]): Inventory['occupants'] {
  const addresses = located.map(({ address }) => address);
  // Of two moves to one place the later counts: it was planned because the earlier could not be stored, and never ran.
  const open = addresses.filter(({ openMove }) => openMove);
  const moving = sortBy(open, ({ openMove }) => [Date.parse(openMove?.at ?? '')]);
  const occupants = new Map<string, KnownAddress>();
  const enter = (place: Place | undefined, address: KnownAddress): unknown =>
    place && occupants.set(placeKey(place), address);
  for (const [place, address] of retaggedOn) enter(place, address);
  for (const { keepClear, address } of located) for (const place of keepClear) enter(place, address);
  for (const address of addresses) enter(address.mayLandOn?.place, address);
  for (const address of moving) enter(address.openMove?.to, address);
  for (const address of addresses) enter(address.association, address);
  return occupants;
}

export function takeInventory(views: ClaimView[], context: Context): Inventory {
  const trust = trustIn(views, context);
  const remaining = applyReleases(readAndWritten(views, trust, context), views, trust, context);
  const moves = views.flatMap((view) =>
    view.journal.moves.flatMap((move) => {
      const read = remaining.addresses.get(move.allocationId);
      return read && trust.isPossible(view, move) ? { view, move, read, isOurs: trust.mayMove(view, read) } : [];
    }),
  );
  const byAddress = groupBy(moves, ({ read, isOurs }) => isOurs && read.allocationId);
  const located = [...remaining.addresses.values()].map((read) =>
    locate(read, byAddress.get(read.allocationId) ?? [], context),
  );
  const { addresses } = remaining;
  for (const { address } of located) addresses.set(address.allocationId, address);
  // An address that was retagged just after we moved it is no longer ours, and is there all the same.
  const retaggedOn = moves.flatMap(({ isOurs, move, read }): [Place | undefined, KnownAddress][] =>
    isOurs ? [] : [[move.to, addresses.get(read.allocationId) ?? read]],
  );
  const remembered = located.filter(({ address }) => byAddress.has(address.allocationId));
  const updates = groupBy(remembered, ({ updated }) => updated?.view);
  const unsettled = new Set([remaining, ...remembered].flatMap((each) => each.unsettled));
  const claims = views.map((view) => {
    const moves = (updates.get(view) ?? []).flatMap(({ updated }) => updated?.move ?? []);
    const journal = moves.reduce((sofar, move) => withMove(sofar, move.allocationId, move), view.journal);
    return { ...view, journal, unsettled: unsettled.has(view) };
  });
  const [occupants, dueAt] = [occupantsOf(located, retaggedOn), earliestDue([remaining, ...remembered])];
  return { claims, addresses, occupants, saidReleased: remaining.saidReleased, dueAt };
}
