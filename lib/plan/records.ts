import { placeKey } from '../model/ec2.js';
import { keys } from '../model/keys.js';
import { indexBy, sortBy } from '../model/lists.js';
import type { AddressRecord, Memory } from '../model/state.js';
import { timestamp } from '../model/time.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Decision } from './decision.js';
import type { Ledger } from './ledger.js';
import type { Seat } from './seats.js';

function recordOf(
  { entry, record, holder, pin, stray }: Seat,
  borrowed: boolean,
  { estate }: Decision,
  { now }: Context,
): AddressRecord {
  const { allocationId, publicIp, association } = entry;
  const base = {
    publicIp,
    allocationId,
    borrowed: borrowed || undefined,
    keptFor: pin,
    absentSince: estate.absentSince.get(allocationId),
  };
  // The place of a stray stays on record until it is detached: that is the proof that we may take it from there.
  if (!holder) return { ...base, ...(stray && association), lastHolder: record?.holder?.name ?? record?.lastHolder };
  const isSame = record?.holder?.uid === holder.holder.uid && record?.holder?.name === holder.holder.name;
  const isReady = holder.object?.kind === 'Pod' && holder.object.containersReady;
  return {
    ...base,
    ...association,
    holder: holder.holder,
    since: (isSame && record?.since) || timestamp(now),
    holderWasReady: isReady || (isSame && record?.holderWasReady) || undefined,
  };
}

/** Whether the address is where the record says, on a target that the claim still selects. */
function isStillHeld(record: AddressRecord, view: ClaimView, ledger: Ledger): boolean {
  const { allocationId, networkInterfaceId, privateIp, associationId } = record;
  const association = ledger.entries.get(allocationId)?.association;
  if (!association || !view.findHolder(association, record)) return false;
  return association.associationId === associationId || placeKey(association) === `${networkInterfaceId}/${privateIp}`;
}

/** A pass can be killed between marking a new holder and recording it. */
function asMarked({ publicIp, allocationId, keptFor }: AddressRecord, view: ClaimView, ledger: Ledger): AddressRecord {
  const association = ledger.entries.get(allocationId)?.association;
  const target = view.findHolder(association, undefined);
  const isMarked = target?.object?.annotations[keys.allocationId] === allocationId;
  return { publicIp, allocationId, keptFor, ...(isMarked && { ...association, holder: target.holder }) };
}

/** An address that the claim may no longer touch stays on record as it was, for as long as that is true. */
function untouchable({ view, estate }: Decision, ledger: Ledger, settled: Set<string>): AddressRecord[] {
  const barred = new Set(estate.barred);
  const suspended = new Set(estate.suspended.map(({ allocationId }) => allocationId));
  return [...view.records.values()].flatMap((record) => {
    const { allocationId } = record;
    if (settled.has(allocationId)) return [];
    if (suspended.has(allocationId)) return [record];
    const isHeld = isStillHeld(record, view, ledger);
    if (barred.has(record)) return [isHeld ? record : asMarked(record, view, ledger)];
    return isHeld && estate.retaggedAway.has(allocationId) ? [record] : [];
  });
}

/** The claim's addresses, in the order in which it got them. */
export function recordsOf(decision: Decision, ledger: Ledger, context: Context): AddressRecord[] {
  const { view, seats, leaving } = decision;
  const borrows = view.spec.addresses.kind !== 'allocate';
  const records = [
    ...seats.map((seat) => recordOf(seat, borrows, decision, context)),
    // One that was never on record stays off it: a duplicate must not be published on its way out.
    ...leaving.flatMap((seat) =>
      seat.record ? [recordOf(seat, seat.record.borrowed === true, decision, context)] : [],
    ),
  ];
  const settled = new Set(records.map(({ allocationId }) => allocationId));
  const position = new Map([...view.records.keys()].map((id, index) => [id, index]));
  return sortBy([...records, ...untouchable(decision, ledger, settled)], ({ allocationId }) => [
    position.get(allocationId) ?? position.size,
  ]);
}

/** The records that end with this step, by what has become of their address. */
export interface Departures {
  /** By us. */
  released: AddressRecord[];
  /** It no longer exists, and we did not release it. */
  lost: AddressRecord[];
  /** It still exists. */
  left: AddressRecord[];
}

export function departuresOf({ view }: Decision, next: AddressRecord[], ledger: Ledger): Departures {
  const staying = new Set(next.map(({ allocationId }) => allocationId));
  const releases = new Set(view.claim.state.memory.releases.map(({ allocationId }) => allocationId));
  const departures: Departures = { released: [], lost: [], left: [] };
  for (const [id, record] of view.records) {
    const ifGone = releases.has(id) ? 'released' : 'lost';
    if (!staying.has(id)) departures[ledger.entries.has(id) ? 'left' : ifGone].push(record);
  }
  return departures;
}

const maxTraces = 100;

function allocatedIds(records: AddressRecord[]): string[] {
  return records.flatMap(({ allocationId, borrowed }) => (borrowed ? [] : allocationId));
}

export function formerlyOf({ view, estate }: Decision, { lost, left }: Departures): string[] {
  const ids = allocatedIds([...lost, ...left]);
  const doubtful = estate.doubtful.map(({ allocationId }) => allocationId);
  return [...new Set([...view.memory.formerly, ...doubtful, ...ids])].slice(-maxTraces);
}

export function lostOf({ view }: Decision, { lost }: Departures): string[] {
  const ids = allocatedIds(lost);
  return [...new Set([...view.memory.lost, ...ids])].slice(-maxTraces);
}

/** Kept until a read shows the address there, or a write of ours settles where it is. */
export function vacatedOf({ view }: Decision, ledger: Ledger): Memory['vacated'] {
  const { memory, claim, records } = view;
  const settled = new Set(
    [...memory.moves, ...memory.releases].flatMap(({ allocationId, done }) => (done ? allocationId : [])),
  );
  const current = new Set(memory.moves.map(({ allocationId }) => allocationId));
  const expired = claim.state.memory.moves.filter(({ allocationId }) => !current.has(allocationId));
  const places = [
    ...memory.vacated,
    ...records.values(),
    ...expired.map(({ allocationId, to }) => ({ allocationId, ...to })),
  ];
  const open = places.flatMap(({ allocationId, networkInterfaceId }) =>
    networkInterfaceId &&
    !settled.has(allocationId) &&
    ledger.entries.get(allocationId)?.association?.networkInterfaceId !== networkInterfaceId
      ? { allocationId, networkInterfaceId }
      : [],
  );
  return [...indexBy(open, (place) => `${place.allocationId}/${place.networkInterfaceId}`).values()].slice(-maxTraces);
}
