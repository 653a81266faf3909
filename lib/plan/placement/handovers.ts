/** When a holder gives up its address, and to whom. A holder that none of these applies to keeps it. */
import type { MoveCause } from '../../model/reasons.js';
import { describeTarget, isStartingNode, nodeStartMs, ranks, type Target } from '../targets/targets.js';
import type { PlacedAddress } from './holders.js';
import { failBackAt, isPreferred, isSound } from './preferred.js';
import { expiresTooLate, openRequest } from './requested.js';
import type { Turn } from './turn.js';

type Held = PlacedAddress & { holder: Target };

export interface Handover {
  applies(held: Held, turn: Turn): boolean;
  accepts(taker: Target, held: Held, turn: Turn): boolean;
  /** For the status, and for people. */
  why(holder: Target): [MoveCause, string];
}

const ofHealth = (holder: Target): string => `${describeTarget(holder)} ${holder.summary}`;

/** A holder that flaps would otherwise pass its address back and forth with a node that never starts. */
function hasHadItsChance(taker: Target, { holder }: Held, { view }: Turn): boolean {
  return (
    holder.cause !== 'Stopped' && isStartingNode(taker) && view.claim.state.memory.triedStartingNodes.includes(taker.id)
  );
}

const failed: Handover = {
  applies: ({ holder }) => holder.health === 'failed',
  accepts: (taker, ...rest) => (taker.rank ?? ranks.healthy) <= ranks.startingNode && !hasHadItsChance(taker, ...rest),
  why: (holder) => [holder.cause ?? 'NotReady', ofHealth(holder)],
};

const leaving: Handover = {
  applies: ({ holder }, { view }) => holder.health === 'leaving' && view.spec.onLeaving === 'Move',
  accepts: ({ rank, network }) => rank === ranks.healthy && !network?.behindNat,
  why: (holder) => ['Leaving', ofHealth(holder)],
};

/** It may need the address to start, so it has ten minutes, unless the claim is without a healthy holder meanwhile. */
export function startingHolderYieldsAt(
  { holderStarting, record }: PlacedAddress,
  { kept, context }: Turn,
): number | undefined {
  if (!holderStarting) return undefined;
  if (!kept.some(({ holder }) => holder?.health === 'healthy')) return context.now;
  return (record?.holderStarting && record.since ? Date.parse(record.since) : context.now) + nodeStartMs;
}

const neverHealthy: Handover = {
  applies: (held, turn) => (startingHolderYieldsAt(held, turn) ?? Number.POSITIVE_INFINITY) <= turn.context.now,
  accepts: isSound,
  why: (holder) => ['NotReady', ofHealth(holder)],
};

/** Only an address that we had to put there. One that was there before may be working in a way that we cannot see. */
const behindNat: Handover = {
  applies: ({ holder, arrival }) => holder.network?.behindNat === true && arrival !== undefined,
  accepts: (taker) => isSound(taker) && taker.network?.behindNat === false,
  why: (holder) => ['BehindNat', `${describeTarget(holder)} is in a subnet that routes through NAT`],
};

const failBack: Handover = {
  applies: ({ holder }, { view }) =>
    view.spec.failBackAfterSeconds !== undefined && holder.health !== 'leaving' && !isPreferred(holder, view),
  // Only a read that began after the wait shows that the target was sound for all of it.
  accepts: (taker, held, { view, context }) =>
    (failBackAt(held, taker, view) ?? Number.POSITIVE_INFINITY) <= context.snapshot.readAt,
  why: (holder) => ['Preferred', `a preferred target can take over from ${describeTarget(holder)}`],
};

const requested: Handover = {
  applies(held, turn) {
    const request = openRequest(held, turn);
    return request !== undefined && !expiresTooLate(request, turn.context.now);
  },
  accepts: (taker, held, turn) =>
    isSound(taker) && (openRequest(held, turn)?.to ?? taker.holder.name) === taker.holder.name,
  why: (holder) => ['Requested', `somebody asked to move it from ${describeTarget(holder)}`],
};

const handovers = [failed, leaving, neverHealthy, behindNat, failBack, requested];

function isHeld(placed: PlacedAddress): placed is Held {
  return placed.holder !== undefined;
}

/** Whether it is free, or its holder would give it to some target. */
export function mayChangeHolder(placed: PlacedAddress, turn: Turn): boolean {
  return !isHeld(placed) || handovers.some(({ applies }) => applies(placed, turn));
}

export function handoverTo(taker: Target, placed: PlacedAddress, turn: Turn): Handover | undefined {
  return handovers.find(
    ({ applies, accepts }) => isHeld(placed) && applies(placed, turn) && accepts(taker, placed, turn),
  );
}
