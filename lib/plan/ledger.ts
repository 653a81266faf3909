import { type Address, type Association, type Place, placeKey } from '../model/ec2.js';
import { groupBy, indexBy, sortBy } from '../model/lists.js';
import { type Rights, rightsOf } from '../model/rights.js';
import type { Move, Release } from '../model/state.js';
import { lagMs, timestamp } from '../model/time.js';
import type { ClaimView } from './claims.js';
import { type Context, pollMs } from './context.js';
import { type Heeding, heeding, moveChecker } from './forgery.js';
import { isRecent, nextLookFor, withMove } from './memory.js';

/** An address as we believe it to be: what EC2 showed, corrected by our own recent writes. */
export interface Entry extends Address {
  rights: Rights;
  /** The read did not show it at all. */
  unseen?: boolean;
  /** A move or detachment whose outcome is not known. */
  pending?: Move;
  /** Where a call of ours may yet turn out to have put it, and until when. Till then it goes nowhere else, and nothing else goes there. */
  straggler?: { to: Place; until: number };
  /** A release whose outcome is not known. */
  releasing?: boolean;
}

export interface Ledger {
  /** By allocation id. */
  entries: Map<string, Entry>;
  /** By place: the address that is there, or on its way there. */
  occupants: Map<string, Entry>;
  /** Claims with a write that the read does not bear out yet. */
  unsettled: Set<ClaimView>;
  /** Still in the read, and released only by the word of a memory that users can write. */
  saidReleased: Entry[];
}

interface Remembered {
  entry: Entry;
  view: ClaimView;
  move: Move;
}

/** EC2 may not know an address yet that it has just allocated, so neither a read nor a refusal shows that it has gone. */
export function isNew({ rights }: Entry, { memory }: ClaimView, context: Context): boolean {
  return memory.requests.some(({ id, at }) => id === rights.request && isRecent(at, context));
}

function shows(read: Association | undefined, to: Place | undefined): boolean {
  return (read && placeKey(read)) === (to && placeKey(to));
}

/** Only a place where the address has not just been proves that a move happened. */
function isSeen({ to, before, previous }: Move, read: Association | undefined, context: Context): boolean {
  if (!shows(read, to)) return false;
  if (!to) return !previous;
  const hasLongLeft = previous !== undefined && !isRecent(previous.at, context) && !shows(read, previous.to);
  return hasLongLeft || !before.includes(placeKey(to));
}

function corrected(read: Association | undefined, move: Move, context: Context): Association | undefined {
  const write = move.done ? move : move.previous;
  if (!write || !isRecent(write.at, context)) return read;
  const believed = write.to && { ...write.to, associationId: write.associationId ?? '' };
  if (!read) return believed;
  const mayBeOld = move.before.includes(placeKey(read));
  return mayBeOld ? believed : read;
}

/** A pool hands out a released IP again at once, while reads still show it under its old id. */
function publicIpsInUse({ entries }: Ledger, views: ClaimView[], isHeeded: Heeding): Set<string> {
  const inUse = new Set([...entries.values()].map(({ publicIp }) => publicIp));
  for (const view of views) {
    for (const entry of view.memory.releases.flatMap(({ allocationId }) => entries.get(allocationId) ?? [])) {
      if (isHeeded(view, entry, 'release')) inUse.delete(entry.publicIp);
    }
  }
  return inUse;
}

/** An address that we wrote to a moment ago exists, even if the read does not show it. */
function addUnseen(ledger: Ledger, view: ClaimView, publicIps: Set<string>, { settings }: Context): void {
  const { claim, memory, records } = view;
  const add = (allocationId: string, publicIp: string, rights: Rights): void => {
    if (ledger.entries.has(allocationId) || (claim.forgeable && publicIps.has(publicIp))) return;
    const own = { cluster: settings.clusterName, namespace: claim.namespace, ...rights };
    ledger.entries.set(allocationId, { allocationId, publicIp, tags: {}, rights: own, unseen: true });
  };
  for (const { id, address, keptFor } of memory.requests) {
    if (address) add(address.allocationId, address.publicIp, { owner: claim.key, request: id, target: keptFor });
  }
  for (const { allocationId } of memory.moves) {
    const record = records.get(allocationId);
    if (record)
      add(allocationId, record.publicIp, { owner: record.borrowed ? undefined : claim.key, target: record.keptFor });
  }
}

function unsettle(ledger: Ledger, view: ClaimView, at: string, isOpen: boolean, context: Context): void {
  ledger.unsettled.add(view);
  const written = Date.parse(at);
  const isNewerThanRead = written >= context.snapshot.readAt;
  // A read that began after a write and does not show it either lags, or shows that somebody undid it.
  if (isOpen) context.due(Math.min(written + lagMs, context.now + pollMs));
  else if (!isNewerThanRead) context.due(nextLookFor(at, context));
  // A claim's memory goes with it, so it stays until a read bears out its last write.
  else if (view.claim.deleting) context.due(context.now);
}

/** Nothing else goes to a place where the address may be after all. */
function keepClear(ledger: Ledger, entry: Entry, place: Place, move: Move, context: Context): void {
  ledger.occupants.set(placeKey(place), entry);
  context.due(nextLookFor(move.at, context));
}

function noteStraggler(
  ledger: Ledger,
  { entry, view, move }: Remembered,
  read: Association | undefined,
  context: Context,
): void {
  const { at, to } = move.straggler ?? {};
  if (!at || !to) return;
  // The read is taken for an old one, but the call may have landed after our latest write.
  if (shows(read, to) && !shows(entry.association, to)) keepClear(ledger, entry, to, move, context);
  if (!isRecent(at, context)) return;
  entry.straggler = { to, until: Date.parse(at) + lagMs };
  if (shows(entry.association, to)) return;
  ledger.unsettled.add(view);
  context.due(entry.straggler.until);
}

function applyMove(ledger: Ledger, view: ClaimView, entry: Entry, stored: Move, context: Context): void {
  const read = entry.association;
  let move = stored;
  if (!move.done && !entry.unseen && isSeen(move, read, context)) {
    move = { ...move, at: timestamp(context.now), done: true, associationId: read?.associationId, previous: undefined };
    view.memory = withMove(view.memory, move.allocationId, move);
  }
  entry.association = corrected(read, move, context);
  entry.pending = move.done ? undefined : move;
  // A read that shows it elsewhere may be older than any place that we knew of.
  if (move.done && move.to && !shows(entry.association, move.to)) {
    keepClear(ledger, entry, move.to, move, context);
    entry.straggler = { to: move.to, until: Date.parse(move.at) + lagMs };
  }
  if (entry.pending || entry.unseen || !shows(read, entry.association))
    unsettle(ledger, view, move.at, !move.done, context);
}

/** Two claims remember one address while it changes hands. The later write counts, and knows the earlier one's places. */
function applyMoves(ledger: Ledger, views: ClaimView[], isHeeded: Heeding, context: Context): void {
  const isCredible = moveChecker(context);
  const remembered = views.flatMap((view) =>
    view.memory.moves.flatMap((move) => {
      const entry = ledger.entries.get(move.allocationId);
      if (!entry || !isCredible(move, view)) return [];
      if (isHeeded(view, entry, 'move')) return [{ entry, view, move }];
      // An address that was retagged just after we moved it is no longer ours, and is there all the same.
      if (move.to) ledger.occupants.set(placeKey(move.to), entry);
      return [];
    }),
  );
  for (const [entry, writes] of groupBy(remembered, ({ entry }) => entry)) {
    const [latest, ...earlier] = sortBy(writes, ({ move }) => [-Date.parse(move.at), !move.to]);
    if (!latest) continue;
    const places = earlier.flatMap(({ move }) => (move.to ? [...move.before, placeKey(move.to)] : move.before));
    const before = [...new Set([...latest.move.before, ...places])];
    const move = { ...latest.move, before };
    // The earlier claim may be on its way out, and its memory with it. It stays until the later one has stored this.
    if (before.length > latest.move.before.length) {
      latest.view.memory = withMove(latest.view.memory, move.allocationId, move);
      for (const { view } of earlier) ledger.unsettled.add(view);
    }
    const read = entry.association;
    applyMove(ledger, latest.view, entry, move, context);
    for (const write of writes) noteStraggler(ledger, write, read, context);
  }
}

function applyRecentRelease(
  ledger: Ledger,
  view: ClaimView,
  entry: Entry,
  { at, done }: Release,
  context: Context,
): void {
  if (entry.unseen && !isNew(entry, view, context)) ledger.entries.delete(entry.allocationId);
  else entry.releasing = true;
  if (!entry.unseen) unsettle(ledger, view, at, !done, context);
}

function applyReleases(ledger: Ledger, view: ClaimView, isHeeded: Heeding, context: Context): void {
  for (const release of view.memory.releases) {
    const entry = ledger.entries.get(release.allocationId);
    if (!entry || !isHeeded(view, entry, 'release')) continue;
    if (release.done && view.claim.forgeable) ledger.saidReleased.push(entry);
    if (release.done) ledger.entries.delete(entry.allocationId);
    if (isRecent(release.at, context)) applyRecentRelease(ledger, view, entry, release, context);
  }
}

/** Also notes, in each view's memory, the moves that the read shows to have happened. */
export function buildLedger(views: ClaimView[], context: Context): Ledger {
  const { addresses, tagSchemes } = context.snapshot;
  // EC2 lists them in no stable order, and a plan must not depend on it.
  const read = sortBy(addresses, ({ allocationId }) => [allocationId]).map(
    (address): Entry => ({ ...address, rights: rightsOf(address.tags, tagSchemes) }),
  );
  const ledger: Ledger = {
    entries: indexBy(read, ({ allocationId }) => allocationId),
    occupants: new Map(),
    unsettled: new Set(),
    saidReleased: [],
  };
  const isHeeded = heeding(views, context);
  const publicIps = publicIpsInUse(ledger, views, isHeeded);
  for (const view of views) addUnseen(ledger, view, publicIps, context);
  for (const view of views) applyReleases(ledger, view, isHeeded, context);
  applyMoves(ledger, views, isHeeded, context);
  for (const entry of ledger.entries.values()) {
    if (entry.straggler) ledger.occupants.set(placeKey(entry.straggler.to), entry);
  }
  const moving = [...ledger.entries.values()].filter(({ pending }) => pending);
  // Of two moves to one place the later counts: it was planned because the earlier could not be stored, and never ran.
  for (const entry of sortBy(moving, ({ pending }) => [Date.parse(pending?.at ?? '')])) {
    if (entry.pending?.to) ledger.occupants.set(placeKey(entry.pending.to), entry);
  }
  for (const entry of ledger.entries.values()) {
    if (entry.association) ledger.occupants.set(placeKey(entry.association), entry);
  }
  return ledger;
}
