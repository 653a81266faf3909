import { type Association, type Place, placeKey } from '../../model/ec2.js';
import { sortBy } from '../../model/lists.js';
import { lagMs, timestamp } from '../../model/time.js';
import { type Context, type Due, earliest, pollMs } from '../context.js';
import { confirmMove, isOpen, lastConfirmed, type Move, type Release } from './calls.js';
import { isRecent, nextLookFor } from './lag.js';
import { type ClaimView, isNew, type KnownAddress } from './view.js';

export interface RememberedMove {
  view: ClaimView;
  move: Move;
}

/** Where an address is, once the journal has been set against the read. */
export interface Located extends Due {
  address: KnownAddress;
  /** The latest move, if the read or another claim's journal has added to it. */
  updated?: RememberedMove;
  /** Where it may be after all, so that nothing else goes there. */
  keepClear: Place[];
  unsettled: ClaimView[];
}

function shows(read: Place | undefined, to: Place | undefined): boolean {
  return (read && placeKey(read)) === (to && placeKey(to));
}

/** Only a place where the address has not just been proves that a move happened. */
function isProvedBy(read: Association | undefined, move: Move, context: Context): boolean {
  const [{ to, formerPlaces }, before] = [move, lastConfirmed(move)];
  if (!shows(read, to)) return false;
  // A read that shows it free may be older than a confirmed attachment before this detachment.
  if (!to) return !before;
  // It was confirmed elsewhere so long ago that no read can still show an earlier stay on this place.
  const hasLongLeft = before !== undefined && !isRecent(before.at, context) && !shows(read, before.to);
  return hasLongLeft || !formerPlaces.includes(placeKey(to));
}

/** A recent confirmed write counts for more than a read that shows the address free, or where it was before. */
function believedAssociation(read: Association | undefined, move: Move, context: Context): Association | undefined {
  const write = lastConfirmed(move);
  if (!write || !isRecent(write.at, context)) return read;
  // An earlier stay on the same place had another association id, which would detach nothing.
  const mayBeEarlierAssociation = write.associationId !== undefined && !move.lateAttempt && shows(read, write.to);
  if (read && !mayBeEarlierAssociation && !move.formerPlaces.includes(placeKey(read))) return read;
  return write.to && { ...write.to, associationId: write.associationId ?? '' };
}

/** An unanswered release has happened if the read no longer shows the address, and should by now. */
export function isReleased(read: KnownAddress, call: Release, view: ClaimView, context: Context): boolean {
  return !isOpen(call) || (read.unseen === true && isRecent(call.at, context) && !isNew(read, view, context));
}

/** When to read again for a call that this read does not bear out. */
export function recheckAt(call: Move | Release, { claim }: ClaimView, context: Context): number | undefined {
  const written = Date.parse(call.at);
  if (isOpen(call)) return Math.min(written + lagMs, context.now + pollMs);
  // A read that began after a write and does not show it either lags, or shows that somebody undid it.
  if (written < context.snapshot.readAt) return nextLookFor(call.at, context);
  // A claim's memory goes with it, so it stays until a read bears out its last write.
  return claim.deleting ? context.now : undefined;
}

/** A read cannot tell which of a move's attempts has landed, so the latest still may. */
function confirmByRead(move: Move, read: Association | undefined, { now }: Context): Move {
  const lateAttempt = move.to && move.attempts > 1 ? { at: move.at, to: move.to } : move.lateAttempt;
  return confirmMove({ ...move, lateAttempt }, { at: timestamp(now), to: move.to, associationId: read?.associationId });
}

function applyMove(read: KnownAddress, { view, move: stored }: RememberedMove, context: Context): Located {
  const { association: shown, unseen } = read;
  const move =
    isOpen(stored) && !unseen && isProvedBy(shown, stored, context) ? confirmByRead(stored, shown, context) : stored;
  const association = believedAssociation(shown, move, context);
  // A read that shows it elsewhere may be older than any place that we knew of.
  const place = isOpen(move) || shows(association, move.to) ? undefined : move.to;
  const mayLandOn = place && { place, until: Date.parse(move.at) + lagMs };
  const isUnsettled = isOpen(move) || unseen || !shows(shown, association);
  return {
    address: {
      ...read,
      association,
      openMove: isOpen(move) ? move : undefined,
      mayLandOn,
      formerPlaces: move.formerPlaces,
    },
    updated: move === stored ? undefined : { view, move },
    keepClear: place ? [place] : [],
    unsettled: isUnsettled ? [view] : [],
    dueAt: earliest([place && nextLookFor(move.at, context), isUnsettled ? recheckAt(move, view, context) : undefined]),
  };
}

function applyLateAttempt(sofar: Located, read: KnownAddress, of: RememberedMove, context: Context): Located {
  const { view, move } = of;
  const { at, to } = move.lateAttempt ?? {};
  if (!at || !to) return sofar;
  const isThere = shows(sofar.address.association, to);
  // The read is taken for an old one, but the attempt may have landed after our latest write.
  const mayHaveLanded = !isThere && shows(read.association, to);
  const mayLandOn = isRecent(at, context) ? { place: to, until: Date.parse(at) + lagMs } : undefined;
  const awaitedUntil = isThere ? undefined : mayLandOn?.until;
  return {
    ...sofar,
    address: mayLandOn ? { ...sofar.address, mayLandOn } : sofar.address,
    keepClear: mayHaveLanded ? [...sofar.keepClear, to] : sofar.keepClear,
    unsettled: awaitedUntil ? [...sofar.unsettled, view] : sofar.unsettled,
    dueAt: earliest([sofar.dueAt, awaitedUntil, mayHaveLanded ? nextLookFor(move.at, context) : undefined]),
  };
}

/**
 * Sets the journal against a read that may lag. Two claims remember one address while it changes hands: the later move
 * counts, and learns the earlier one's places.
 */
export function locate(read: KnownAddress, remembered: RememberedMove[], context: Context): Located {
  const [latest, ...earlier] = sortBy(remembered, ({ move }) => [-Date.parse(move.at), !move.to]);
  if (!latest) return { address: read, keepClear: [], unsettled: [] };
  const places = earlier.flatMap(({ move: { to, formerPlaces } }) => [...formerPlaces, ...(to ? [placeKey(to)] : [])]);
  const formerPlaces = [...new Set([...latest.move.formerPlaces, ...places])];
  const merged = { view: latest.view, move: { ...latest.move, formerPlaces } };
  const located = applyMove(read, merged, context);
  if (formerPlaces.length > latest.move.formerPlaces.length) {
    located.updated ??= merged;
    // The earlier claim may be on its way out, and its memory with it. It stays until the later one has stored this.
    located.unsettled.push(...earlier.map(({ view }) => view));
  }
  return remembered.reduce((sofar, each) => applyLateAttempt(sofar, read, each, context), located);
}
