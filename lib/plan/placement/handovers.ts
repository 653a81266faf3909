/** When a holder gives up its address, and to whom. A holder that none of these applies to keeps it. */

import type { MoveCause, Rejection } from '../../model/reasons.js';
import {
  closedSubnet,
  describeTarget,
  hasRunningInstance,
  hasWayOut,
  isAboutToEnd,
  isClosed,
  isKnownDead,
  isStartingNode,
  nodeStartMs,
  ranks,
  type Target,
} from '../targets/targets.js';
import type { Objection } from './better-off.js';
import type { Choice } from './choice.js';
import type { PlacedAddress } from './holders.js';
import { failBackAt, isPreferred, unsoundness } from './preferred.js';
import { expiresTooLate, openRequest } from './requested.js';
import { whySuspectKeeps } from './suspects.js';

type Held = PlacedAddress & { holder: Target };

export interface Handover {
  applies(held: Held, choice: Choice): boolean;
  /** Why it does not go to this taker. Text completes the sentence "The taker ...". */
  objection(taker: Target, held: Held, choice: Choice): Objection | string | undefined;
  /** The holder serves meanwhile, so the move waits until its marks can be written. */
  canWait?(holder: Target, choice: Choice): boolean;
  /** For the status, and for people. */
  why(holder: Target): [MoveCause, string];
}

const ofHealth = (holder: Target): string => `${describeTarget(holder)} ${holder.summary}`;

/** A holder that flaps would otherwise pass its address back and forth with a node that never starts. */
function hasHadItsChance(taker: Target, { holder }: Held, { view }: Choice): string | undefined {
  const wasTried = isStartingNode(taker) && view.claim.state.memory.triedStartingNodes.includes(taker.id);
  return wasTried && holder.cause !== 'Stopped' ? `${taker.summary}, and has had the address once already` : undefined;
}

const failed: Handover = {
  applies: ({ holder }) => holder.health === 'failed',
  objection(taker, held, choice) {
    const isBetter = taker.isLastResort
      ? isKnownDead(held.holder)
      : (taker.rank ?? ranks.lastResort) <= ranks.startingNode;
    if (!isBetter) return taker.summary;
    if (isClosed(taker) && hasRunningInstance(held.holder, choice.context)) return closedSubnet(taker);
    // The sign may be true.
    if (taker.hasStaleSign) return isKnownDead(held.holder) ? undefined : taker.summary;
    return hasHadItsChance(taker, held, choice);
  },
  why: (holder) => [holder.cause ?? 'NotReady', ofHealth(holder)],
};

const suspect: Handover = {
  applies: ({ holder }) => holder.health === 'suspect',
  objection: (taker, held, choice) =>
    hasHadItsChance(taker, held, choice) ?? whySuspectKeeps(held.address.publicIp, held.holder, taker, choice),
  why: (holder) => ['NotReady', ofHealth(holder)],
};

const leaving: Handover = {
  applies: ({ holder }, { view }) => holder.health === 'leaving' && view.spec.onLeaving === 'Move',
  objection(taker, { holder }) {
    const leavesByHint = holder.hasOnlyHint || holder.hasHintInGrace;
    const isBetter = taker.rank === ranks.healthy || (taker.rank === ranks.hinted && !leavesByHint);
    return isBetter ? closedSubnet(taker) : taker.summary;
  },
  canWait: (holder, { context }) => !isAboutToEnd(holder, context),
  why: (holder) => ['Leaving', ofHealth(holder)],
};

/** It may need the address to start, so it has ten minutes, unless the claim is without a healthy holder meanwhile. */
export function startingHolderYieldsAt(
  { holderStarting, record }: PlacedAddress,
  { kept, context }: Choice,
): number | undefined {
  if (!holderStarting) return undefined;
  if (!kept.some(({ holder }) => holder?.health === 'healthy' && !isClosed(holder))) return context.now;
  return (record?.holderStarting && record.since ? Date.parse(record.since) : context.now) + nodeStartMs;
}

const neverHealthy: Handover = {
  applies: (held, choice) => (startingHolderYieldsAt(held, choice) ?? Number.POSITIVE_INFINITY) <= choice.context.now,
  objection: unsoundness,
  why: (holder) => ['NotReady', ofHealth(holder)],
};

/** Only an address that we had to put there. One that was there before may be working in a way that we cannot see. */
const noInternetRoute: Handover = {
  applies: ({ holder, cause }) => !hasWayOut(holder) && cause !== undefined,
  objection: (taker) =>
    unsoundness(taker) ?? (taker.network?.kind === undefined ? 'is in a subnet whose routes are not known' : undefined),
  why: (holder) => [
    'BehindNat',
    `${describeTarget(holder)} ${closedSubnet(holder) ?? 'is in a subnet that the claim routes'}`,
  ],
};

const failBack: Handover = {
  applies: ({ holder }, { view }) =>
    view.spec.failBackAfterSeconds !== undefined &&
    view.spec.preferNodes !== undefined &&
    ['healthy', 'starting'].includes(holder.health) &&
    !isPreferred(holder, view),
  // Only a read that began after the wait shows that the target was sound for all of it.
  objection: (taker, held, { view, context }) =>
    (failBackAt(held, taker, view, context.now) ?? Number.POSITIVE_INFINITY) <= context.snapshot.readAt
      ? undefined
      : 'has not been preferred and free of faults for long enough',
  canWait: () => true,
  why: (holder) => ['Preferred', `a preferred target can take over from ${describeTarget(holder)}`],
};

const requested: Handover = {
  applies(held, choice) {
    const request = openRequest(held, choice);
    return request !== undefined && !expiresTooLate(request, choice.context.now);
  },
  objection: (taker, held, choice) =>
    (openRequest(held, choice)?.to ?? taker.holder.name) === taker.holder.name
      ? unsoundness(taker)
      : 'was not asked for',
  canWait: () => true,
  why: (holder) => ['Requested', `somebody asked to move it from ${describeTarget(holder)}`],
};

const handovers = [failed, suspect, leaving, neverHealthy, noInternetRoute, failBack, requested];

function isHeld(placed: PlacedAddress): placed is Held {
  return placed.holder !== undefined;
}

/** Whether it is free, or its holder would give it to some target. */
export function mayChangeHolder(placed: PlacedAddress, choice: Choice): boolean {
  return !isHeld(placed) || handovers.some(({ applies }) => applies(placed, choice));
}

export function handoverTo(taker: Target, placed: PlacedAddress, choice: Choice): Handover | undefined {
  return handovers.find(
    ({ applies, objection }) => isHeld(placed) && applies(placed, choice) && !objection(taker, placed, choice),
  );
}

/** A filter. Of several handovers that apply, the last gives the reason, since that may be a person's request. */
export function holderKeepsIt(placed: PlacedAddress, taker: Target, choice: Choice): Rejection | undefined {
  if (!isHeld(placed) || handoverTo(taker, placed, choice)) return undefined;
  const objection = handovers.findLast(({ applies }) => applies(placed, choice))?.objection(taker, placed, choice);
  return rejectionOf(taker, objection ?? 'is not needed');
}

function rejectionOf(taker: Target, objection: Objection | string): Rejection {
  const { text, until }: Objection = typeof objection === 'string' ? { text: objection } : objection;
  return { reason: 'NoTarget', message: `${describeTarget(taker)} ${text}.`, until };
}

/** The same for a failure alone, whatever else would move the address. */
export function holderOutweighs(placed: PlacedAddress, taker: Target, choice: Choice): Rejection | undefined {
  if (!isHeld(placed)) return undefined;
  const handover = [failed, suspect].find(({ applies }) => applies(placed, choice));
  const objection = handover ? handover.objection(taker, placed, choice) : 'is not needed';
  return objection === undefined ? undefined : rejectionOf(taker, objection);
}

export function isRequested(placed: PlacedAddress, taker: Target, choice: Choice): boolean {
  return isHeld(placed) && requested.applies(placed, choice) && !requested.objection(taker, placed, choice);
}
