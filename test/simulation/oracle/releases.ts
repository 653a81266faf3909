/** Holds always, however long reads lag and processes stall. */
import type { Address } from '../../emulator/ec2/model.js';
import type { Evidence } from './evidence.js';
import {
  allocatedBy,
  type Claim,
  countOf,
  type Frame,
  isForbidden,
  keptFor,
  keyOf,
  mayUse,
  tag,
  targetsOf,
} from './truth.js';

/** What is left must be enough. One that a stranger took away counts while a read could still show it. */
function isSurplus(claim: Claim, { now, lagged, released }: Evidence): boolean {
  const owned = new Set(lagged.flatMap((frame) => allocatedBy(frame, keyOf(claim)).map((each) => each.allocationId)));
  const counted = [...owned].filter((id) => now.addresses.has(id) || !released.has(id));
  return counted.length > countOf(claim);
}

/** A claim that has only ever asked for this many has no surplus to release, unless a namesake left it one. */
function hasShrunk(claim: Claim, { all }: Evidence): boolean {
  const isEarlier = (other: Claim) =>
    keyOf(other) === keyOf(claim) && (other.metadata.uid !== claim.metadata.uid || countOf(other) > countOf(claim));
  return all.some(({ claims }) => claims.some(isEarlier));
}

/** Nobody can see a name come and go between two passes, so its absence is judged at both ends of the wait. */
function hasLongBeenAbsent(claim: Claim, name: string, frame: Frame, { all }: Evidence): boolean {
  const waitMs = (claim.spec.addresses.allocate?.perTarget?.releaseAfterSeconds ?? Number.POSITIVE_INFINITY) * 1000;
  const isAbsent = (then: Frame) => {
    const claimThen = then.claims.find(({ metadata }) => metadata.uid === claim.metadata.uid);
    return claimThen && !targetsOf(then, claimThen).some((target) => target.name === name && !target.isOver);
  };
  const latest = (all.at(-1)?.at ?? 0) - waitMs;
  return Boolean(isAbsent(frame)) && all.some((then) => then.at <= latest && isAbsent(then));
}

function groundIn(frame: Frame, address: Address, evidence: Evidence): string | undefined {
  const claim = frame.claims.find((each) => keyOf(each) === address.tags[tag('claim')]);
  const allocate = claim?.spec.addresses.allocate;
  if (!claim || allocate?.reclaimPolicy !== 'Release' || isForbidden(claim)) return undefined;
  if (!evidence.versionsOf(address).some((version) => mayUse(claim, version))) return undefined;
  if (claim.metadata.deletionTimestamp) return 'its claim was deleted';
  const name = address.tags[tag('target')] ?? keptFor(claim, address);
  if (name && hasLongBeenAbsent(claim, name, frame, evidence)) return 'its target stayed away';
  return isSurplus(claim, evidence) && hasShrunk(claim, evidence) ? 'its claim had too many' : undefined;
}

function isDuplicate({ allocationId, tags }: Address, { lagged, published }: Evidence): boolean {
  const request = tags[tag('request')];
  const isTwin = (other: Address) => other.allocationId !== allocationId && other.tags[tag('request')] === request;
  return (
    !!request && !published.has(allocationId) && lagged.some(({ addresses }) => [...addresses.values()].some(isTwin))
  );
}

/** Why the address may be released, if it may. */
export function groundForRelease(address: Address, evidence: Evidence): string | undefined {
  if (isDuplicate(address, evidence)) return 'it was a duplicate';
  return evidence.seen.map((frame) => groundIn(frame, address, evidence)).find(Boolean);
}
