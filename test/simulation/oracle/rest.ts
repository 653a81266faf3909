/** What holds once the faults have stopped and the grace periods are over. Each check yields what is wrong. */

import type { Report } from '../../../lib/model/report.js';
import type { Address } from '../../../tools/emulator/ec2/model.js';
import type { Request } from '../invocation.js';
import type { PodObject } from '../stories.js';
import {
  asksFor,
  type Claim,
  countOf,
  isActive,
  isForbidden,
  isOurs,
  isPrivileged,
  mayUse,
  ownerOf,
  shows,
  tag,
} from './claims.js';
import type { Frame } from './frame.js';
import { gone, healthy, hinted, isTrue, leaving, starting } from './health.js';
import { type Past, rememberedMs, since } from './past.js';
import { isPreferred } from './preference.js';
import { hasHad, namesOf } from './releases.js';
import {
  allocatedBy,
  allocatedIn,
  instanceOf,
  isFailing,
  isHealthy,
  isStandby,
  mayHold,
  samePlace,
  type Target,
  targetsOf,
} from './truth.js';

export type Wrongs = Generator<string>;

export interface Holding {
  claim: Claim;
  address: Address;
  holder?: Target;
}

/** Of the claims that ask for an address, the statuses say which has it. Other checks hold them to exactly one. */
export function holdings(frame: Frame): Holding[] {
  return frame.claims.filter(isActive).flatMap((claim) =>
    claim.status.addresses.flatMap(({ allocationId, holder }) => {
      const address = frame.addresses.get(allocationId);
      if (!address || !asksFor(claim, address)) return [];
      const there = targetsOf(frame, claim).filter(({ place }) => samePlace(place, address.association));
      // hostNetwork pods of one node share its IP, so any of them may be named.
      return { claim, address, holder: there.find(({ name }) => name === holder?.name) ?? there[0] };
    }),
  );
}

/** A forbidden claim changes nothing, so whatever it may have had stays as it was. */
export function isFrozen(frame: Frame, address: Address, past: Past): boolean {
  return frame.claims.some(
    (claim) =>
      isForbidden(claim) && (ownerOf(address) === claim.key || past.hasEverAskedFor(claim, address.allocationId)),
  );
}

/** An address that a vanished claim left attached is not detached to be released, and the condition says so. */
function isBlocked(frame: Frame, claim: Claim, past: Past, hasVanished: boolean): boolean {
  const saysSo = claim.kind !== 'EipClaim' || claim.status.reason === 'ReleaseBlocked';
  const wasLeftAttached = (address: Address) => address.association && (hasVanished || past.wasAbandoned(address));
  return saysSo && allocatedBy(frame, claim.key).some(wasLeftAttached);
}

const transientReasons = ['Pending', 'assigning', 'reassigning', 'unassigning'];

export function* claimsAreSettled(frame: Frame, past: Past, hasVanished: boolean): Wrongs {
  for (const claim of frame.claims.filter((each) => !isForbidden(each))) {
    const { reason = '' } = claim.status;
    if (claim.isDeleting && !isBlocked(frame, claim, past, hasVanished)) yield `${claim.key} is still being deleted`;
    if (transientReasons.includes(reason) && !isLeftAsItWas(frame, claim)) yield `${claim.key} is still ${reason}`;
  }
}

/** A foreign object that names a hostNetwork pod is forbidden outside the privileged namespaces. */
function namesForbiddenPod(frame: Frame, claim: Claim): boolean {
  const usesHostNetwork = ({ object }: Target) => (object as PodObject | undefined)?.spec?.hostNetwork;
  return claim.kind !== 'EipClaim' && !isPrivileged(claim) && targetsOf(frame, claim).some(usesHostNetwork);
}

/** A foreign status stays as it was while its address may not be used, or its target is forbidden. */
function isLeftAsItWas(frame: Frame, claim: Claim): boolean {
  const owned = [...frame.addresses.values()].filter((address) => ownerOf(address) === claim.key);
  if (namesForbiddenPod(frame, claim)) return true;
  return claim.kind !== 'EipClaim' && owned.some((address) => !mayUse(claim, address));
}

export function* statusesShowWhatExists(frame: Frame): Wrongs {
  for (const claim of frame.claims.filter((each) => !isForbidden(each) && !namesForbiddenPod(frame, each))) {
    for (const { allocationId } of claim.status.addresses) {
      const address = frame.addresses.get(allocationId);
      const isRival = (other: Claim) =>
        other !== claim && isActive(other) && shows(other, allocationId) && mayUse(other, address as Address);
      if (!address) yield `${claim.key} shows ${allocationId}, which does not exist`;
      else if (mayUse(claim, address) && frame.claims.some(isRival)) yield `${allocationId} has two claims`;
    }
  }
}

export function* statusesNameHolders(frame: Frame): Wrongs {
  for (const { claim, address, holder } of holdings(frame).filter(({ claim }) => !namesForbiddenPod(frame, claim))) {
    const shown = claim.status.addresses.find(({ allocationId }) => allocationId === address.allocationId)?.holder;
    if (shown?.name !== holder?.name)
      yield `${claim.key} shows ${address.allocationId} on ${shown?.name}, not ${holder?.name}`;
  }
}

/** A standby, or one that would be but for a hint. */
function canTake(frame: Frame, target: Target): boolean {
  const hasOnlyHint = target.best === hinted && target.worst === hinted;
  return isStandby(frame, hasOnlyHint ? { ...target, worst: healthy } : target);
}

function shouldYield(
  frame: Frame,
  { claim, address, holder }: Holding,
  standby: Target,
  past: Past,
  mayHaveForgotten: boolean,
): boolean {
  if (!holder || holder.best === gone) return true;
  if (standby.isClosed) return holder.node !== undefined && instanceOf(frame, holder.node)?.state !== 'running';
  if (isFailing(holder)) return true;
  if (standby.best === hinted) return holder.best === leaving && claim.spec.failover.onLeaving === 'Move';
  if (holder.best === leaving || holder.best === hinted) return claim.spec.failover.onLeaving === 'Move';
  if (holder.best === starting) return !past.hasHeldWhileHealthy(address, holder, claim);
  if (!isHealthy(holder)) return false;
  const failsBack =
    claim.spec.failover.failBackAfterSeconds && isPreferred(standby, claim) && !isPreferred(holder, claim);
  const hasPutItThere = !mayHaveForgotten && past.attachments.get(address.allocationId)?.claims.join() === claim.uid;
  return Boolean((holder.isClosed && hasPutItThere) || failsBack);
}

/** Its tags have at some time forbidden the claim that attached it to touch it, and so to detach it. */
function wasRetaggedWhereItIs({ address: { allocationId } }: Holding, past: Past): boolean {
  const { claims = [], at = 0 } = past.attachments.get(allocationId) ?? {};
  const attachers = past.frames.flatMap((then) => then.claims.filter(({ uid }) => claims.includes(uid)));
  const versions = since(past.frames, at).flatMap(({ addresses }) => addresses.get(allocationId) ?? []);
  return attachers.length > 0 && versions.some((version) => attachers.every((each) => !mayUse(each, version)));
}

/** Another claim put it on an interface that it named, and to the claim that has it now that is a stranger's. */
function isOnInterfaceOfFormerClaim({ claim, address: { allocationId, association } }: Holding, past: Past): boolean {
  const attachers = past.attachments.get(allocationId)?.claims ?? [];
  const hasNamedIt = ({ uid, spec }: Claim) => attachers.includes(uid) && spec.target?.networkInterface !== undefined;
  const isNamedBy = (frame: Frame) => (each: Claim) =>
    hasNamedIt(each) && targetsOf(frame, each).some(({ place }) => samePlace(place, association));
  return !attachers.includes(claim.uid) && past.frames.some((then) => then.claims.some(isNamedBy(then)));
}

/**
 * A claim has no record of a write that its vanished namesake made, or that landed over 30 s late. Such an address
 * counts as attached by hand: it moves for a taker if it is on a node, and is otherwise left alone. A Ready node that it
 * is found on counts as having been healthy, and keeps it even in a closed subnet.
 */
export function* targetsAreServed(
  frame: Frame,
  past: Past,
  foreignInterfaces: string[],
  mayHaveForgottenAny: boolean,
): Wrongs {
  const mayBeForgotten = (address: Address) => mayHaveForgottenAny || past.wasAbandoned(address);
  const nodeInterfaces = frame.nodes.flatMap((node) => instanceOf(frame, node)?.interfaceIds ?? []);
  const isLeftAlone = (holding: Holding) => {
    const { address, holder } = holding;
    const { association, tags } = address;
    if (holder || !association) return false;
    if (foreignInterfaces.includes(association.interfaceId)) return tags[tag('takeover')] !== association.interfaceId;
    if (wasRetaggedWhereItIs(holding, past) && isOnInterfaceOfFormerClaim(holding, past)) return true;
    return mayBeForgotten(address) && !nodeInterfaces.includes(association.interfaceId);
  };
  for (const holding of holdings(frame).filter((each) => !isLeftAlone(each))) {
    const { claim, address, holder } = holding;
    const [{ allocationId, association }, mayHaveForgotten] = [address, mayBeForgotten(address)];
    const waiting = targetsOf(frame, claim).find(
      (each) =>
        canTake(frame, each) && mayHold(each, address) && shouldYield(frame, holding, each, past, mayHaveForgotten),
    );
    const countsAsHealthy = mayHaveForgotten && holder?.best === starting && isTrue(holder.object, 'Ready');
    if (waiting && !countsAsHealthy) yield `${waiting.name} waits, although ${allocationId} should go to it`;
    const mayRemain = () => mayHaveForgotten || wasRetaggedWhereItIs(holding, past);
    if (association && !holder && !mayRemain() && !foreignInterfaces.includes(association.interfaceId)) {
      yield `${allocationId} is still on ${association.privateIp}, which ${claim.key} does not select`;
    }
  }
}

export function* claimsHaveTheirAddresses(frame: Frame, past: Past, hasVanished: boolean): Wrongs {
  const namespaceLimit = past.world.settings.maxAddressesPerNamespace;
  for (const claim of frame.claims.filter(isActive)) {
    const { count, perTarget } = claim.spec.addresses.allocate ?? {};
    // One that was retagged away is not replaced.
    const owned = [...frame.addresses.values()].filter((address) => ownerOf(address) === claim.key);
    const has = owned.filter(({ allocationId }) => shows(claim, allocationId));
    const mayAllocate = isPrivileged(claim) || allocatedIn(frame, claim.namespace).length < namespaceLimit;
    const targets = targetsOf(frame, claim);
    const isOfUse = targets.length === 0 || targets.some(({ place }) => place);
    // It may have been retagged away before it got the tag of the name that it was kept for.
    const names = owned.flatMap((address) =>
      mayUse(claim, address) ? address.tags[tag('target')] : namesOf(address, claim, past),
    );
    const isAnyWaiting = targets.some((target) => isStandby(frame, target) && !names.includes(target.name));
    const lacks = count ? has.length < count && isOfUse : owned.length < (perTarget?.max ?? 0) && isAnyWaiting;
    // `lossesAreTold` holds a claim that says so to the truth.
    if (lacks && claim.status.reason !== 'AddressLost' && mayAllocate && !isLeftAsItWas(frame, claim))
      yield `${claim.key} has too few addresses`;
    if (
      has.filter((each) => mayUse(claim, each)).length > countOf(claim) &&
      !isBlocked(frame, claim, past, hasVanished)
    )
      yield `${claim.key} has too many addresses`;
  }
}

export function* addressesAreClaimed(frame: Frame): Wrongs {
  for (const address of frame.addresses.values()) {
    const { allocationId } = address;
    const isAskedFor = frame.claims.some((claim) => isActive(claim) && asksFor(claim, address));
    const isShown = frame.claims.some(
      (claim) => shows(claim, allocationId) && (isForbidden(claim) || asksFor(claim, address)),
    );
    if (isAskedFor && !ownerOf(address) && !isShown) yield `no claim has taken ${allocationId}`;
  }
}

function isReleasable(frame: Frame, claim: Claim, { tags }: Address): boolean {
  const { count, reclaimPolicy } = claim.spec.addresses.allocate ?? {};
  const name = tags[tag('target')];
  // A foreign object releases only the address that it shows, and only as it is deleted.
  if (reclaimPolicy !== 'Release' || claim.kind !== 'EipClaim') return false;
  return count ? !name : !!name && !targetsOf(frame, claim).some((target) => target.name === name && !target.isOver);
}

/** Reads hid the request's addresses for so long that the claim gave them up, and published those of another. */
function hasForgottenRequest({ key }: Claim, { tags }: Address, past: Past): boolean {
  const isReplacement = (other: Address) =>
    other.tags[tag('request')] !== tags[tag('request')] && past.published.has(other.allocationId);
  return past.misled.has(key) && past.frames.some((frame) => allocatedBy(frame, key).some(isReplacement));
}

/** A process that was frozen for longer than a claim remembers may have allocated it, and no status has shown it. */
function cameLate({ allocationId, tags }: Address, past: Past): boolean {
  const isItsCall = ({ isLate, input, sentAt, at }: Request) =>
    isLate && at - sentAt > rememberedMs && JSON.stringify(input ?? {}).includes(`"${tags[tag('request')]}"`);
  return !past.published.has(allocationId) && past.world.requests.some(isItsCall);
}

/** Every allocation is in use by a claim, or in the report. What a needless replacement leaves over is retained. */
export function* nothingLeaked(frame: Frame, report: Report, past: Past): Wrongs {
  const allocated = [...frame.addresses.values()].filter((address) => ownerOf(address) && isOurs(address));
  const reported = report.unclaimed.map(({ allocationId }) => allocationId);
  const isShown = ({ allocationId }: Address) => frame.claims.some((claim) => shows(claim, allocationId));
  for (const address of allocated.filter((each) => !isShown(each) && !isFrozen(frame, each, past))) {
    const { allocationId, tags } = address;
    const owner = frame.claims.find((claim) => claim.key === ownerOf(address) && asksFor(claim, address));
    if (!reported.includes(allocationId)) yield `${allocationId} is unaccounted for`;
    const isNamed = frame.claims.some(({ spec }) => spec.addresses.existing?.includes(allocationId));
    if (!owner || address.association || isNamed) continue;
    // Where no twin is in use, or a namesake made them, a claim may be unable to know which was published.
    const isTwinInUse = (other: Address) =>
      other.tags[tag('request')] === tags[tag('request')] &&
      shows(owner, other.allocationId) &&
      past.requesters.get(other.allocationId) === owner.uid;
    if (allocated.some(isTwinInUse) && !past.published.has(allocationId) && !hasForgottenRequest(owner, address, past))
      yield `the duplicate ${allocationId} is kept`;
    const mayKnowOfIt = !past.misled.has(owner.key) && !cameLate(address, past);
    if (isReleasable(frame, owner, address) && hasHad(owner, address, past) && mayKnowOfIt) {
      yield `${allocationId} is surplus, and not released`;
    }
  }
}
