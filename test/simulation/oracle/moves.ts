/** What holds while lag and stalls stay within bounds. Each check returns what is wrong, if anything. */
import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import { asksFor, type Claim, countOf, isActive, isOurs, namespaceOf, ownerOf, shows, tag } from './claims.js';
import { type Evidence, withNodesReadLater } from './evidence.js';
import { type Frame, mixed } from './frame.js';
import { starting } from './health.js';
import { keeps, mayBeSurplus, possibleOwners } from './ownership.js';
import type { Past } from './past.js';
import {
  addressAt,
  allocatedBy,
  allocatedIn,
  claimIn,
  isHealthy,
  mayHold,
  samePlace,
  type Target,
  targetsOf,
} from './truth.js';

/** An association can require the address to be free. A release cannot, and in a default VPC it detaches. */
export function takenFromStranger(address: Address, to: Place | undefined, evidence: Evidence): string | undefined {
  const from = address.association?.interfaceId ?? '';
  if (!evidence.foreignInterfaces.includes(from)) return undefined;
  const isOursToTake = ({ association, tags }: Address) =>
    association
      ? !evidence.foreignInterfaces.includes(association.interfaceId) ||
        tags[tag('takeover')] === association.interfaceId
      : !to && evidence.past.released.has(address.allocationId);
  if (evidence.versionsOf(address).some(isOursToTake)) return undefined;
  return `${address.allocationId} is taken from the foreign interface ${from}`;
}

/** A stranger's address that arrived a moment ago cannot be known. */
export function displaced(address: Address, to: Place, { now, lagged }: Evidence): string | undefined {
  const there = addressAt(now, to);
  if (!there || there.allocationId === address.allocationId) return undefined;
  const isNewStranger = !there.tags[tag('cluster')] && !lagged[0]?.addresses.has(there.allocationId);
  return isNewStranger ? undefined : `${address.allocationId} displaces ${there.allocationId}`;
}

/** The uids of the claims that want the address at that place. Tenancy too: the tags must allow both. */
export function wanters(address: Address, to: Place, { seen, lagged, versionsOf }: Evidence): string[] {
  // A pass that has just kept it for another name sees that on whatever it has read.
  const keptFor = { [tag('target')]: address.tags[tag('target')] };
  const versions = versionsOf(address).flatMap((each) => [each, { ...each, tags: { ...each.tags, ...keptFor } }]);
  const wants = (frame: Frame, claim: Claim) => {
    const asked = isActive(claim) ? versions.filter((each) => asksFor(claim, each)) : [];
    const isThere = (target: Target) => samePlace(target.place, to) && asked.some((each) => mayHold(target, each));
    return asked.length > 0 && lagged.some((ec2) => targetsOf(mixed(frame, ec2), claim).some(isThere));
  };
  const uids = new Set<string>();
  for (const frame of withNodesReadLater(seen)) {
    for (const claim of frame.claims) if (!uids.has(claim.uid) && wants(frame, claim)) uids.add(claim.uid);
  }
  return [...uids];
}

type IsWell = (target: Target) => boolean | undefined;

/** The healthy target at that place, if this claim selects it and is entitled to keep the address there. */
function rightfulHolder(
  frame: Frame,
  claimUid: string,
  address: Address,
  past: Past,
  isWell: IsWell,
): Target | undefined {
  const claim = claimIn(frame, claimUid);
  if (!claim || !keeps(frame, claim, address)) return undefined;
  const version = frame.addresses.get(address.allocationId) ?? address;
  const { at = Number.POSITIVE_INFINITY } = past.attachments.get(address.allocationId) ?? {};
  // A node's network can go down again after a pass has seen it healthy as the holder.
  const isProven = ({ uid, worst }: Target) =>
    worst === starting &&
    past.sightings.some(
      (each) =>
        each.claim === claimUid &&
        each.target.uid === uid &&
        each.held === address.allocationId &&
        each.at > at &&
        each.at <= frame.at,
    );
  return targetsOf(frame, claim).find(
    (target) =>
      (isWell(target) || isProven(target)) && samePlace(target.place, address.association) && mayHold(target, version),
  );
}

export function steadyHolder(
  address: Address,
  evidence: Evidence,
  isWell: IsWell = isHealthy,
): { owners: string[]; holder: Target } | undefined {
  const { now, lagged, remembered, past } = evidence;
  const owners = possibleOwners(address, evidence);
  const holder = rightfulHolder(now, owners[0] ?? '', address, past, isWell);
  // A count that has just shrunk can meet a read that still shows an address which a stranger has released.
  const isKept = (ec2: Frame, uid: string) => keeps(mixed(now, ec2), claimIn(now, uid) as Claim, address);
  // Or a confirmed move of an address that a stranger has since detached.
  const hasRememberedRival = (claim: Claim) =>
    allocatedBy(now, claim.key).length > countOf(claim) && remembered.some((ec2) => mayBeSurplus(ec2, claim, address));
  const isSteady = (uid: string) =>
    claimIn(now, uid) &&
    lagged.every(
      (frame) => rightfulHolder(frame, uid, address, past, isWell)?.uid === holder?.uid && isKept(frame, uid),
    ) &&
    !hasRememberedRival(claimIn(now, uid) as Claim);
  return holder && owners.every(isSteady) ? { owners, holder } : undefined;
}

export function takenFromHealthy(address: Address, evidence: Evidence): string | undefined {
  const steady = address.association && steadyHolder(address, evidence);
  return steady && `${address.allocationId} is taken from ${steady.holder.name}, which is healthy and selected`;
}

/** The uid of the holder's node, if it would be healthy but for reports of its silence. */
export function leftForSilence(address: Address, evidence: Evidence): string | undefined {
  const unreported = (frame: Frame) => ({ ...frame, silences: new Map() });
  const [now, lagged] = [unreported(evidence.now), evidence.lagged.map(unreported)];
  return address.association && steadyHolder(address, { ...evidence, now, lagged })?.holder.node?.metadata.uid;
}

/** The uid of the node that the address is on, if the pass could have seen a report of its silence. */
export function reportedHosts({ association }: Address, { seen }: Evidence): string[] {
  const hosts = seen.flatMap((frame) =>
    frame.claims.flatMap((claim) =>
      targetsOf(frame, claim).filter(({ place, mayTakeNone }) => mayTakeNone && samePlace(place, association)),
    ),
  );
  return [...new Set(hosts.flatMap(({ node }) => node?.metadata.uid ?? []))];
}

/** A second address for the same request is the price of a lost reply. One for another request is not. */
export function overAllocated(
  address: Address,
  isRecovery: boolean,
  { seen, lagged, now, past }: Evidence,
): string | undefined {
  const key = ownerOf(address) ?? '';
  const claims = seen.flatMap((frame) => frame.claims.filter((claim) => claim.key === key && isActive(claim)));
  if (!claims.some(({ object }) => object.metadata.finalizers)) return `${key} allocates without a finalizer`;
  // An address that was lost as the limit fell is recovered all the same, and then retained.
  const everSince = past.frames.flatMap((frame) =>
    frame.claims.filter((claim) => claim.key === key && isActive(claim)),
  );
  const limits = (isRecovery ? everSince : claims).map(
    ({ spec }) => spec.addresses.allocate?.count ?? spec.addresses.allocate?.perTarget?.max ?? 0,
  );
  // A namesake's memory went with it, so an address that it had only just allocated cannot be known.
  const isUnknowable = ({ allocationId }: Address) =>
    !lagged[0]?.addresses.has(allocationId) &&
    lagged.some((frame) => frame.addresses.has(allocationId) && !frame.claims.some((claim) => claim.key === key));
  const wasJustGivenBack = ({ allocationId }: Address) =>
    lagged.some(
      (frame) =>
        frame.addresses.has(allocationId) &&
        !allocatedBy(frame, key).some((each) => each.allocationId === allocationId),
    );
  // A lost address is asked for again, whatever others the claim has retained and no longer uses.
  const isInUse = (each: Address) =>
    !isRecovery || each === address || claims.every((claim) => shows(claim, each.allocationId));
  // A claim that is deleted, and then protected, may have let another have an address meanwhile.
  const isAnothers = ({ allocationId }: Address) =>
    now.claims.some((claim) => claim.key !== key && shows(claim, allocationId));
  const owned = allocatedBy(now, key).filter(
    (each) => isInUse(each) && !isAnothers(each) && !isUnknowable(each) && !wasJustGivenBack(each),
  ).length;
  return owned > Math.max(...limits) ? `${key} allocates its address number ${owned}` : undefined;
}

/** A namespace's allocations, but for those that a stranger has retagged for it too recently for a read to show. */
export function knownUsage(namespace: string, { now, versionsOf }: Evidence): number {
  const isItsOwn = (version: Address) => isOurs(version) && namespaceOf(version) === namespace;
  return allocatedIn(now, namespace).filter((address) => versionsOf(address).every(isItsOwn)).length;
}
