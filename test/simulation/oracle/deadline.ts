/** With no fault in force, a failover is done by the end of the pass that its trigger caused. */

import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import type { Invocation, Request } from '../invocation.js';
import { type Claim, countOf, isActive, isPrivileged, tag } from './claims.js';
import type { Circumstances, Evidence } from './evidence.js';
import { type Frame, mixed } from './frame.js';
import { healthy } from './health.js';
import { keeps, possibleOwners } from './ownership.js';
import { clocksDifferMs, isClaimWrite, type Past, rememberedMs } from './past.js';
import { moveRequestOf, outranks } from './preference.js';
import { noteSeen, spellOf } from './readiness.js';
import { reportOf, type SilentNode, silentDepartureMs } from './silence.js';
import {
  addressAt,
  allocatedBy,
  claimIn,
  hasFailed,
  instanceOf,
  isStandby,
  mayHold,
  samePlace,
  type Target,
  targetsOf,
} from './truth.js';

/** A target that EC2 has refused is passed over for this long. */
const passedOverMs = 120_000;
/** After that it goes last, for this long. */
const goesLastMs = 600_000;
const privilegedScope = '(privileged)';

/** A trigger whose pass has not ended yet. */
export interface Deadline {
  triggeredAt: number;
  /** The instance that it says has stopped or ended, which reads need not show yet. */
  downInstance?: string;
  report: SilentNode[];
  /** Whether the holder should have lost its address by then. By default, if it has failed. */
  mustYield?(holder: Target, frame: Frame): boolean;
  /** Whether its pass must serve the claim, given whether the holder is on a node that it tells of. */
  concerns(claim: Claim, isOnItsNode: boolean): boolean;
}

export function deadlineOf(invocation: Invocation): Deadline {
  const { trigger, startedAt } = invocation;
  const notice = trigger?.kind === 'instance' ? trigger.notice : undefined;
  const hint = trigger?.kind === 'change' ? (trigger.scopes ?? (trigger.due && [])) : undefined;
  const scopes = trigger?.kind === 'instance' || trigger?.kind === 'silence' ? [privilegedScope] : hint;
  return {
    triggeredAt: startedAt,
    downInstance: notice?.kind === 'stopped' || notice?.kind === 'terminated' ? notice.instanceId : undefined,
    report: reportOf(invocation),
    concerns: (claim, isOnItsNode) =>
      !scopes || isOnItsNode || scopes.includes(isPrivileged(claim) ? privilegedScope : claim.namespace),
  };
}

function failedCallsSince(time: number, { world }: Past): Request[] {
  const isRefused = ({ kube, outcome }: Request) => !kube && outcome !== 'ok';
  return [...world.struck, ...world.requests.filter(isRefused)].filter(({ at = time }) => at >= time);
}

/** A refusal counts against the target, and so against each interface of its instance. */
function refusedSince(time: number, past: Past): unknown[] {
  const refused = failedCallsSince(time, past).map(({ input }) => input?.NetworkInterfaceId);
  const instances = [...past.now.instances.values()].map(({ interfaceIds }) => interfaceIds);
  return [...refused, ...instances.filter((ids) => ids.some((id) => refused.includes(id))).flat()];
}

/** An edit of a claim under a pass keeps that pass from storing what EC2 answered. */
function hasLostAnswersSince(time: number, { world: { requests } }: Past): boolean {
  const hasCalledEc2 = (write: Request) =>
    requests.some(({ by, kube, isWrite, sentAt }) => by === write.by && !kube && isWrite && sentAt < write.sentAt);
  return requests.some(
    (call) => call.sentAt >= time && isClaimWrite(call) && call.outcome !== 'ok' && hasCalledEc2(call),
  );
}

/** A fault is in force for as long as the product must reckon with a write that it left in doubt. */
export function isFaultInForce({ triggeredAt }: Deadline, past: Past, circumstances: Circumstances): boolean {
  const from = triggeredAt - rememberedMs - circumstances.lagMs;
  // An edit under a pass makes it start again.
  const wasEdited = past.world.requests.some(
    (call) => call.sentAt >= triggeredAt && isClaimWrite(call) && call.outcome !== 'ok',
  );
  const awaitsReads = circumstances.lagMs > 0 && hasLostAnswersSince(triggeredAt - circumstances.lagMs, past);
  return wasEdited || awaitsReads || circumstances.interferedAt() >= from || failedCallsSince(from, past).length > 0;
}

function holderOf(frame: Frame, claim: Claim, place: Place): Target | undefined {
  return targetsOf(frame, claim).find((target) => samePlace(target.place, place));
}

function isHeld(frame: Frame, claim: Claim, address: Address, place: Place, mustYield: Deadline['mustYield']): boolean {
  return targetsOf(frame, claim).some(
    (target) => !mustYield(target, frame) && samePlace(target.place, place) && mayHold(target, address),
  );
}

function standbysOf(frame: Frame, claim: Claim, address: Address): Target[] {
  return targetsOf(frame, claim).filter((target) => isStandby(frame, target) && mayHold(target, address));
}

/** The standby that the address should be on by now. A failover is due only if it was in every state that the pass could have seen. */
function dueFailover(
  address: Address,
  from: Place,
  { downInstance, concerns, report, triggeredAt, mustYield = hasFailed }: Deadline,
  evidence: Evidence,
): string | undefined {
  const { now, seen, lagged, past, readAt } = evidence;
  const [uid = '', ...rivals] = possibleOwners(address, evidence);
  const claim = claimIn(now, uid);
  if (!claim || rivals.length > 0 || isHeld(now, claim, address, from, mustYield)) return undefined;
  const isAnnounced = lagged.some(
    ({ interfaces }) => downInstance && interfaces.get(from.interfaceId)?.attachment?.instanceId === downInstance,
  );
  const views = seen.flatMap((cluster) => lagged.map((ec2) => ({ cluster, view: mixed(cluster, ec2) })));
  const isDue = views.every(({ cluster, view }) => {
    const [then, version] = [claimIn(view, uid), view.addresses.get(address.allocationId)];
    if (!then || then.pausedUntil || !version || !keeps(view, then, version)) return false;
    const hasSurplus = allocatedBy(view, then.key).length > countOf(then);
    const isInPlace = !version.association || samePlace(version.association, from);
    const host = holderOf(view, then, from)?.node;
    // An event finds other scopes by the holders on its node, and one that has gone is another trigger's business.
    const hasHolder = cluster.pods.some(
      ({ metadata }) => metadata.annotations?.[tag('allocation-id')] === address.allocationId,
    );
    const isOnItsNode = (isAnnounced && hasHolder) || report.some(({ uid: silent }) => silent === host?.metadata.uid);
    return (
      concerns(then, isOnItsNode) &&
      !hasSurplus &&
      isInPlace &&
      !isHeld(isAnnounced ? cluster : view, then, version, from, mustYield)
    );
  });
  const hasJustLeftIt = past.reportedDepartures.some(
    ({ allocationId, nodeUid, at }) =>
      allocationId === address.allocationId &&
      at < readAt &&
      at + silentDepartureMs >= readAt &&
      holderOf(now, claim, from)?.node?.metadata.uid === nodeUid,
  );
  if (!isDue || hasJustLeftIt) return undefined;
  // Only a trigger ends a long refusal.
  const refused = refusedSince(Math.min(readAt, triggeredAt - clocksDifferMs) - passedOverMs, past);
  const mayRun = views.some(({ view }) => instanceOf(view, holderOf(view, claim, from)?.node)?.state === 'running');
  const isFit = ({ place, isClosed, node }: Target) =>
    !(isClosed && mayRun) &&
    !refused.includes(place.interfaceId) &&
    (mustYield === hasFailed || seen.every(({ lastHeard }) => !lastHeard.has(node?.metadata.name))) &&
    views.every(({ view }) =>
      standbysOf(view, claimIn(view, uid) as Claim, address).some((each) => samePlace(each.place, place)),
    );
  return standbysOf(now, claim, address).find(isFit)?.name;
}

/** A pass can end between allocating an address for a place and attaching it. */
function isReservedByOther({ now, attachments }: Past, claim: Claim, place: Place): boolean {
  const hasNewAddress = ({ key }: Claim) =>
    allocatedBy(now, key).some(({ allocationId, association }) => !association && !attachments.has(allocationId));
  return now.claims.some((other) => other !== claim && holderOf(now, other, place) && hasNewAddress(other));
}

/** Of the addresses that the pass attached, one that it should have given to a better standby. */
export function worseTaker(evidence: Evidence): string | undefined {
  const { now, seen, lagged, past, readAt } = evidence;
  const refused = refusedSince(readAt - goesLastMs, past);
  for (const [allocationId, { at, place, claims }] of past.attachments) {
    const [address, claim] = [now.addresses.get(allocationId), claimIn(now, claims[0] ?? '')];
    if (at < readAt || !address || !claim || claims.length > 1 || claim.spec.addresses.allocate?.perTarget) continue;
    if (moveRequestOf(claim).to) continue;
    const isBetterIn = (view: Frame, better: Place) => {
      const [standby, taker] = [holderOf(view, claim, better), holderOf(view, claim, place)];
      const isSameSpec = claimIn(view, claim.uid)?.spec === claim.spec;
      return isSameSpec && standby && taker && isStandby(view, standby) && outranks(standby, taker, claim, evidence);
    };
    const better = standbysOf(now, claim, address).find(
      (each) =>
        !refused.includes(each.place.interfaceId) &&
        !isReservedByOther(past, claim, each.place) &&
        seen.every((cluster) => lagged.every((ec2) => isBetterIn(mixed(cluster, ec2), each.place))),
    );
    if (better) return `${allocationId} has gone to ${place.privateIp}, although ${better.name} waits`;
  }
  return undefined;
}

function noteSeenSince(readAt: number, { object, node }: Target, claim: Claim, at: number): void {
  for (const each of [object, node]) if (each && spellOf(each).since <= readAt) noteSeen(each, claim, at);
}

/** Notes the targets that the pass must have seen as they are now. */
export function noteSightings({ concerns }: Deadline, { now, lagged, past, readAt }: Evidence): void {
  for (const claim of now.claims.filter((each) => isActive(each) && concerns(each, false))) {
    if (lagged.some((frame) => claimIn(frame, claim.uid)?.spec !== claim.spec)) continue;
    const earlier = lagged.map((frame) => targetsOf(frame, claim));
    for (const target of targetsOf(now, claim)) {
      const versions = earlier.map((targets) => targets.find(({ uid }) => uid === target.uid));
      if (!versions.includes(undefined)) noteSeenSince(readAt, target, claim, now.at);
      if (!versions.every((each) => samePlace(each?.place, target.place) && each?.worst === healthy)) continue;
      past.sightings.push({ claim: claim.uid, target, held: addressAt(now, target.place)?.allocationId, at: now.at });
    }
  }
}

/** A trigger's own report counts from its arrival, and not only once it is stored. */
function withOwnReport({ report }: Deadline, evidence: Evidence): Evidence {
  const seen = evidence.seen.map((frame) => {
    const silences = new Map(frame.silences);
    for (const { uid, silentSeconds, renewTime } of report) {
      const silence = evidence.now.silences.get(uid);
      if (silence?.renewTime === renewTime) silences.set(uid, { ...silence, stored: silentSeconds });
    }
    return { ...frame, silences };
  });
  return { ...evidence, seen, now: seen.at(-1) as Frame };
}

/** `given` runs from the trigger to the end of its pass. */
export function missedFailover(deadline: Deadline, given: Evidence): string | undefined {
  const evidence = withOwnReport(deadline, given);
  for (const [allocationId, { place }] of evidence.past.attachments) {
    const address = evidence.now.addresses.get(allocationId);
    const standby = address && dueFailover(address, place, deadline, evidence);
    if (standby) return `${allocationId} has not left ${place.privateIp} for ${standby} when its trigger's pass ends`;
  }
  return undefined;
}
