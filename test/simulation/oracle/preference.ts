/** Why a healthy holder may give its address up, and which standby should get one. */

import type { MoveRequest } from '../../../lib/model/move-request.js';
import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import { type Claim, includes, tag } from './claims.js';
import type { Evidence } from './evidence.js';
import type { Frame } from './frame.js';
import { healthy, notReady } from './health.js';
import { type Past, since } from './past.js';
import { spellOf } from './readiness.js';
import { instanceOf, samePlace, type Target, targetsOf } from './truth.js';

export function isPreferred({ node }: Target, { spec }: Claim): boolean {
  const { preferNodes } = spec.failover;
  return preferNodes !== undefined && includes(node?.metadata.labels, preferNodes.matchLabels);
}

/** The faults that leave a trace: a change of readiness by a clock that is right, and a stored report of silence. */
function isSoundSince(time: number, { object, node }: Target, past: Past): boolean {
  const isClockRight = !past.world.kubelets.skewMs.get(`${node?.metadata.name}`);
  const hasChanged = isClockRight && [object, node].some((each) => each && spellOf(each).since > time + 1000);
  return !hasChanged && !since(past.frames, time).some(({ silences }) => silences.get(`${node?.metadata.uid}`)?.stored);
}

function isFailBack(address: Address, holder: Target, taker: Target, claim: Claim, { now, past }: Evidence): boolean {
  const { failBackAfterSeconds } = claim.spec.failover;
  if (!failBackAfterSeconds || isPreferred(holder, claim) || !isPreferred(taker, claim)) return false;
  // Times are stored in whole seconds, and the last frame may be a second old.
  const from = now.at + 2_000 - failBackAfterSeconds * 1000;
  return (past.attachments.get(address.allocationId)?.at ?? 0) <= from && isSoundSince(from, taker, past);
}

export function moveRequestOf({ object }: Claim): Partial<MoveRequest> {
  return JSON.parse(object.metadata.annotations?.[tag('move')] ?? '{}');
}

/** A request is for one association, so it is spent by the move that it asks for. */
function isRequested({ allocationId, association }: Address, taker: Target, claim: Claim, at: number): boolean {
  const { associationId, to = taker.name, expiresAt = '', ...request } = moveRequestOf(claim);
  const isThisOne = request.allocationId === allocationId && associationId === association?.id;
  return isThisOne && to === taker.name && Date.parse(expiresAt) >= at;
}

/** A fail-back, a way out of a closed subnet, or a person's request. */
export function reasonToYield(address: Address, to: Place, evidence: Evidence): string | undefined {
  const reasonIn = (frame: Frame, claim: Claim) => {
    const targets = targetsOf(frame, claim);
    const holder = targets.find(({ place }) => samePlace(place, address.association));
    const taker = targets.find(({ place, best }) => samePlace(place, to) && best === healthy);
    if (!holder || !taker) return undefined;
    // It comes first, since such a move does not wait for a dry run even if it was also asked for.
    if (holder.isClosed && !taker.isClosed) return 'out of a closed subnet';
    if (isRequested(address, taker, claim, frame.at)) return 'on request';
    return isFailBack(address, holder, taker, claim, evidence) ? 'back to a preferred target' : undefined;
  };
  return evidence.lagged.flatMap((frame) => frame.claims.map((claim) => reasonIn(frame, claim))).find(Boolean);
}

function mayHaveHadFault({ uid }: Target, claim: Claim, { frames }: Past): boolean {
  return frames.some((frame) => targetsOf(frame, claim).some((then) => then.uid === uid && then.worst >= notReady));
}

/** A suspect holder passes over a node that has only just become Ready, or has not been heard from. */
function mayBeNoBetterOff({ node }: Target, { frames }: Past, readAt: number): boolean {
  const from = readAt - 45_000;
  const recent = since(frames, from);
  if (!node || recent.every(({ nodes }) => nodes.every((each) => spellOf(each).status === 'True'))) return false;
  return spellOf(node).since > from || recent.some(({ lastHeard }) => lastHeard.has(node.metadata.name));
}

/** A node that joins may bring a subnet, which a read that lags takes for closed. */
export function maySeemClosed({ isClosed, node }: Target, { frames, world }: Past): boolean {
  const hasJoined = !frames[0].nodes.some(({ metadata }) => metadata.uid === node?.metadata.uid);
  return isClosed || (hasJoined && world.ec2.faults.readLagMs > 0);
}

/** Whether a healthy standby should have been chosen before this taker. Their subnets count once a pass has seen both. */
export function outranks(standby: Target, taker: Target, claim: Claim, { past, readAt }: Evidence): boolean {
  const areSeen = past.wasSeen(claim, taker, readAt) && past.wasSeen(claim, standby, readAt);
  const isOnAutoMode = standby.isAutoMode || instanceOf(past.now, standby.node)?.autoMode;
  if (maySeemClosed(standby, past) || isOnAutoMode || mayBeNoBetterOff(standby, past, readAt)) return false;
  if (taker.isClosed) return areSeen;
  if (taker.best > healthy) return true;
  const mayBeFailBack =
    claim.spec.failover?.failBackAfterSeconds && isPreferred(taker, claim) && !isPreferred(standby, claim);
  if (standby.isUnsure || taker.isUnsure) return !standby.isUnsure && areSeen && !mayBeFailBack;
  return isPreferred(standby, claim) && !isPreferred(taker, claim) && !mayHaveHadFault(standby, claim, past);
}
