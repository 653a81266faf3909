/** What holds once the faults have stopped and the grace periods are over. Each check yields what is wrong. */
import type { Report } from '../../../lib/model/report.js';
import type { Address } from '../../emulator/ec2/model.js';
import type { Cast } from '../histories/cast.js';
import type { NodeObject, PodObject } from '../stories.js';
import type { Oracle } from './oracle.js';
import {
  addressAt,
  allocatedIn,
  asksFor,
  type Claim,
  countOf,
  type Frame,
  instanceOf,
  isActive,
  isForbidden,
  isPrivileged,
  isTrue,
  keptFor,
  keyOf,
  lists,
  mayHold,
  mayUse,
  nodeOf,
  nodeTarget,
  readyLabelOf,
  readyLabelsOn,
  samePlace,
  type Target,
  tag,
  targetsOf,
} from './truth.js';

type Wrongs = Generator<string>;

interface Holding {
  claim: Claim;
  address: Address;
  holder?: Target;
}

function holdings(frame: Frame): Holding[] {
  return frame.claims.filter(isActive).flatMap((claim) =>
    [...frame.addresses.values()]
      .filter((address) => lists(claim, address.allocationId) && asksFor(claim, address))
      .map((address) => {
        const there = targetsOf(frame, claim).filter(({ place }) => samePlace(place, address.association));
        // hostNetwork pods of one node share its IP.
        const record = claim.status?.addresses?.find(({ allocationId }) => allocationId === address.allocationId);
        return { claim, address, holder: there.find(({ uid }) => uid === record?.holder?.uid) ?? there[0] };
      }),
  );
}

/** A forbidden claim changes nothing, so whatever it had stays as it was. */
function isFrozen(frame: Frame, { allocationId, tags }: Address): boolean {
  return frame.claims.some(
    (claim) => isForbidden(claim) && (lists(claim, allocationId) || tags[tag('claim')] === keyOf(claim)),
  );
}

/** An address that a vanished claim left attached is not detached to be released. */
function isBlocked({ status }: Claim, { vanishedAt }: Cast): boolean {
  return status?.conditions?.[0]?.reason === 'ReleaseBlocked' && vanishedAt !== undefined;
}

export function* claimsAreSettled(frame: Frame, cast: Cast): Wrongs {
  for (const claim of frame.claims.filter((each) => !isForbidden(each))) {
    const reason = claim.status?.conditions?.[0]?.reason;

    if (claim.metadata.deletionTimestamp && !isBlocked(claim, cast)) yield `${keyOf(claim)} is still being deleted`;
    if (reason === 'Pending') yield `${keyOf(claim)} is still pending`;
  }
}

export function* recordsAreTrue(frame: Frame): Wrongs {
  for (const claim of frame.claims.filter((each) => !isForbidden(each))) {
    for (const { allocationId } of claim.status?.addresses ?? []) {
      const address = frame.addresses.get(allocationId);
      const isRival = (other: Claim) => other !== claim && isActive(other) && lists(other, allocationId);
      if (!address) yield `${keyOf(claim)} shows ${allocationId}, which does not exist`;
      else if (mayUse(claim, address) && frame.claims.some(isRival)) yield `${allocationId} has two claims`;
    }
  }
}

export function* statusesNameHolders(frame: Frame): Wrongs {
  for (const { claim, address, holder } of holdings(frame)) {
    const shown = claim.status?.addresses?.find(({ allocationId }) => allocationId === address.allocationId)?.holder;
    if (shown?.name !== holder?.name)
      yield `${keyOf(claim)} shows ${address.allocationId} on ${shown?.name}, not ${holder?.name}`;
  }
}

/**
 * A claim has no record of a write that its vanished namesake made, or that landed over 30 s late. Such an address
 * counts as attached by hand: it moves for a taker if it is on a node, and is otherwise left alone.
 */
export function* targetsAreServed(frame: Frame, foreignInterfaces: string[], mayHaveForgotten: boolean): Wrongs {
  const nodeInterfaces = frame.nodes.flatMap((node) => instanceOf(frame, node)?.interfaceIds ?? []);
  const isLeftAlone = ({ claim, address: { association, tags }, holder }: Holding) => {
    if (holder || !association) return holder && (holder.healthy || claim.spec.failover.onLeaving === 'Keep');
    if (foreignInterfaces.includes(association.interfaceId)) return tags[tag('takeover')] !== association.interfaceId;
    return mayHaveForgotten && !nodeInterfaces.includes(association.interfaceId);
  };
  for (const { claim, address, holder } of holdings(frame).filter((holding) => !isLeftAlone(holding))) {
    const { allocationId, association } = address;
    const waiting = targetsOf(frame, claim).find(
      (each) => each.healthy && mayHold(each, address) && !addressAt(frame, each.place),
    );
    if (waiting) yield `${waiting.name} waits, although ${allocationId} has no healthy holder`;
    if (association && !holder && !mayHaveForgotten && !foreignInterfaces.includes(association.interfaceId)) {
      yield `${allocationId} is still on ${association.privateIp}, which ${keyOf(claim)} does not select`;
    }
  }
}

export function* claimsHaveTheirAddresses(frame: Frame, cast: Cast): Wrongs {
  const namespaceLimit = cast.world.settings.maxAddressesPerNamespace;
  for (const claim of frame.claims.filter(isActive)) {
    const { count, perTarget } = claim.spec.addresses.allocate ?? {};
    // One that was retagged away is not replaced.
    const owned = [...frame.addresses.values()].filter(({ tags }) => tags[tag('claim')] === keyOf(claim));
    const has = owned.filter(({ allocationId }) => lists(claim, allocationId));
    const mayAllocate = isPrivileged(claim) || allocatedIn(frame, claim.metadata.namespace).length < namespaceLimit;
    const targets = targetsOf(frame, claim);
    const isOfUse = targets.length === 0 || targets.some(({ place }) => place);
    // It may have been retagged away before it got the tag of the name that it was kept for.
    const names = owned.map(
      (address) => address.tags[tag('target')] ?? (mayUse(claim, address) ? undefined : keptFor(claim, address)),
    );
    const isAnyWaiting = targets.some(
      ({ healthy, place, name }) => healthy && !addressAt(frame, place) && !names.includes(name),
    );
    const lacks = count ? has.length < count && isOfUse : owned.length < (perTarget?.max ?? 0) && isAnyWaiting;
    if (lacks && mayAllocate) yield `${keyOf(claim)} has too few addresses`;
    if (has.filter((each) => mayUse(claim, each)).length > countOf(claim) && !isBlocked(claim, cast))
      yield `${keyOf(claim)} has too many addresses`;
  }
}

export function* addressesAreClaimed(frame: Frame): Wrongs {
  for (const address of frame.addresses.values()) {
    const { allocationId, tags } = address;
    const askers = frame.claims.filter((claim) => isActive(claim) && asksFor(claim, address));
    const isListed = frame.claims.some((claim) => lists(claim, allocationId));
    if (askers.length > 0 && !tags[tag('claim')] && !isListed) yield `no claim has taken ${allocationId}`;
  }
}

function isReleasable(frame: Frame, claim: Claim, { tags }: Address): boolean {
  const { count, reclaimPolicy } = claim.spec.addresses.allocate ?? {};
  const name = tags[tag('target')];
  if (reclaimPolicy !== 'Release') return false;
  return count ? !name : !!name && !targetsOf(frame, claim).some((target) => target.name === name && !target.isOver);
}

/** Every allocation is in use by a claim, or in the report. What a needless replacement leaves over is retained. */
export function* nothingLeaked(
  frame: Frame,
  report: Report,
  { published, requesters }: Oracle,
  mayHaveBeenReplaced: boolean,
): Wrongs {
  const allocated = [...frame.addresses.values()].filter(
    ({ tags }) => tags[tag('request')] && tags[tag('cluster')] === 'sim',
  );
  const isSpared = ({ status }: Claim) => mayHaveBeenReplaced && status?.memory?.lost !== undefined;
  const reported = report.unclaimed.map(({ allocationId }) => allocationId);
  const isListed = ({ allocationId }: Address) => frame.claims.some((claim) => lists(claim, allocationId));
  for (const address of allocated.filter((each) => !isFrozen(frame, each) && !isListed(each))) {
    const { allocationId, tags } = address;
    const owner = frame.claims.find((claim) => keyOf(claim) === tags[tag('claim')] && asksFor(claim, address));
    if (!reported.includes(allocationId)) yield `${allocationId} is unaccounted for`;
    if (!owner || address.association) continue;
    // Where no twin is in use, or a namesake made them, a claim may be unable to know which was published.
    const isTwinInUse = (other: Address) =>
      other.tags[tag('request')] === tags[tag('request')] &&
      lists(owner, other.allocationId) &&
      requesters.get(other.allocationId) === owner.metadata.uid;
    if (allocated.some(isTwinInUse) && !published.has(allocationId)) yield `the duplicate ${allocationId} is kept`;

    if (isReleasable(frame, owner, address) && !isSpared(owner)) yield `${allocationId} is surplus, and not released`;
  }
}

function* nodeMarks(frame: Frame, node: NodeObject, holding: Holding | undefined, all: Holding[]): Wrongs {
  const labels = readyLabelsOn(node).join();
  const hasFailed = !isTrue(node, 'Ready') || instanceOf(frame, node)?.state !== 'running';
  const isNeeded =
    instanceOf(frame, node)?.state === 'running' &&
    !all.some((each) => each.claim === holding?.claim && each.holder?.healthy);
  const due = holding && (!hasFailed || isNeeded) ? readyLabelOf(holding.claim) : '';
  if (labels !== due) yield `${keyOf(node)} has the ready labels "${labels}", not "${due}"`;
  if (holding && !hasFailed && JSON.stringify(node.spec).includes('no-eip'))
    yield `${keyOf(node)} still has its startup taint`;
}

function* podMarks(frame: Frame, pod: PodObject, holding: Holding | undefined, all: Holding[]): Wrongs {
  const { annotations = {}, labels = {} } = pod.metadata;
  if (annotations['external-dns.kubernetes.io/target'] !== holding?.address.publicIp)
    yield `${keyOf(pod)} has a wrong DNS target`;
  if (pod.spec?.readinessGates?.length && isTrue(pod, tag('attached')) !== !!holding)
    yield `${keyOf(pod)} has a wrong gate`;
  const node = nodeOf(frame, pod);
  const nodes = node && all.find(({ holder }) => holder?.uid === nodeTarget(frame, node).uid)?.address.publicIp;
  const isEnriched = labels[tag('enrich')] && pod.status?.phase === 'Running';
  if (isEnriched && nodes && annotations[tag('node-address')] !== nodes)
    yield `${keyOf(pod)} does not know its node's address`;
}

export function* marksMatchHolders(frame: Frame): Wrongs {
  const all = holdings(frame);
  // An address that was retagged away is left where it is, and so are its marks.
  const isLeftAlone = (claim: Claim, address?: Address) =>
    isForbidden(claim) || (address?.association && !mayUse(claim, address));
  const frozen = frame.claims.flatMap((claim) =>
    (claim.status?.addresses ?? []).filter(({ allocationId }) => isLeftAlone(claim, frame.addresses.get(allocationId))),
  );
  for (const object of [...frame.nodes, ...frame.pods]) {
    const { uid, annotations = {} } = object.metadata;
    if (frozen.some(({ holder }) => holder?.uid === uid)) continue;
    // A claim can become forbidden after a pass has marked its holder, and before the pass has recorded that.
    if (frame.claims.some((claim) => isForbidden(claim) && lists(claim, annotations[tag('allocation-id')]))) continue;
    const holding = all.find(({ holder }) => holder?.uid === uid);
    const [shown, held] = [annotations[tag('public-ip')], holding?.address.publicIp];
    if (shown !== held) yield `${keyOf(object)} shows ${shown}, and holds ${held}`;
    if (object.kind === 'Node') yield* nodeMarks(frame, object as NodeObject, holding, all);
    else yield* podMarks(frame, object as PodObject, holding, all);
  }
}
