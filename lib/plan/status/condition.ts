import { describeClaim } from '../../model/claim.js';
import { placeKey } from '../../model/ec2.js';
import { isReady, missingRights, type Problem, type Reason } from '../../model/reasons.js';
import { formatSelector } from '../../model/selector.js';
import { type Memory, subjects } from '../../model/state.js';
import { tagKeys } from '../../model/tags.js';
import type { ClaimActions } from '../actions/actions.js';
import type { ActiveClaim, Known, KnownAddress } from '../journal/journal.js';
import {
  holderYields,
  isForThatName,
  isSameBorderGroup,
  type PlacedAddress,
  type Placement,
  staysUntil,
} from '../placement/placement.js';
import { describeTarget, isWaitingForIp, type Target } from '../targets/targets.js';

export interface Readiness {
  reason: Reason;
  message: string;
  /** Not ready, as is usual while a pod starts or is replaced. Its Event is no Warning. */
  isRoutine?: boolean;
}

const replacementMs = 60_000;

const counted = (count: number): string => `${count} ${count === 1 ? 'address' : 'addresses'}`;

const pending = (message: string): Problem => ({ reason: 'Pending', message });

const awaiting = ({ publicIp }: KnownAddress): Problem =>
  pending(`Waiting to see the outcome of a call about ${publicIp}.`);

function whyNoTarget({ spec: { target }, targets: [first], claim }: ActiveClaim): string {
  if (first)
    return `${describeTarget(first)} ${first.summary}, and no other target can hold an address. Fix it, or add another.`;
  if (target.kind === 'interface') {
    return `There is no network interface ${target.id ?? `with the IP ${target.privateIp} in the cluster's VPC`}. Correct the claim.`;
  }
  const selector = target.kind === 'none' ? '' : formatSelector(target.selector);
  const labelled = selector && ` with the labels ${selector}`;
  if (target.kind !== 'pods') return `There is no node${labelled}. Add one, or correct the selector.`;
  return `There is no pod${target.name ? ` ${target.name}` : ''}${labelled} in ${claim.namespace}. Create one, or correct the claim.`;
}

/** Pods come and go in every rollout, so their absence is a fault only once it lasts. */
function noTarget(view: ActiveClaim, now: number): Readiness {
  const { condition } = view.claim.state;
  const unreadyMs = condition?.status === 'False' ? now - Date.parse(condition.lastTransitionTime) : 0;
  if (view.spec.target.kind !== 'pods') return { reason: 'NoTarget', message: whyNoTarget(view) };
  const starting = view.targets.find(({ object }) => isWaitingForIp(object, now));
  if (starting)
    return {
      reason: 'NoTarget',
      message: `${describeTarget(starting)} is starting, and has no IP yet.`,
      isRoutine: true,
    };
  if (unreadyMs < replacementMs) return { reason: 'NoTarget', message: whyNoTarget(view), isRoutine: true };
  return { reason: 'NoTarget', message: `${whyNoTarget(view)} The claim has not been ready for over a minute.` };
}

/** A border group cannot be changed, so the way out is another address. */
function wrongBorderGroup(target: Target, placement: Placement): Problem | undefined {
  const offered = placement.unassigned.filter(
    (placed) => isForThatName(placed, target, placement) && holderYields(placed, target, placement),
  );
  const [first] = offered;
  if (!first || offered.some((placed) => isSameBorderGroup(placed, target, placement))) return undefined;
  const [{ publicIp, networkBorderGroup: own }, wanted, source] = [
    first.address,
    target.network?.borderGroup,
    placement.view.spec.addresses,
  ];
  const ofAllocation = first.keptFor
    ? `Or set the address's tag ${tagKeys.target} to a name that is not in use, and the claim allocates another.`
    : `Or set addresses.allocate.networkBorderGroup to ${wanted}, raise count by one, and lower it once the new address is attached.`;
  const remedy = source.kind === 'allocate' ? ofAllocation : `Or give the claim an address of ${wanted}.`;
  const message = `${publicIp} is in the network border group ${own}, and ${describeTarget(target)} in ${wanted}, so they cannot be attached. Add a target in ${own}. ${remedy}`;
  return { reason: 'NoAddress', message };
}

/** Why this target, which could use an address, has none. */
export function whyUnserved(target: Target, placement: Placement): Problem | undefined {
  const { view, context } = placement;
  if (target.problem) return target.problem;
  if (target.unread) {
    const cause = `EC2 could not describe ${describeTarget(target)}: ${target.unread.message}`;
    if (target.unread.kind !== 'denied') return { reason: 'Ec2Error', message: `${cause}. It is tried again.` };
    return {
      reason: 'AccessDenied',
      message: `${cause}. Allow that call in the functions' role, and in the account's service control policies.`,
    };
  }
  const refusal = view.refusals.get(subjects.target(target.id));
  const occupant = target.place && context.occupants.get(placeKey(target.place));
  if (refusal || !occupant || occupant.openMove) return wrongBorderGroup(target, placement) ?? refusal;
  const owner = context.claims.find(({ records }) => records.has(occupant.allocationId))?.claim;
  const remedy = !owner
    ? 'Detach that, or select another target'
    : owner === view.claim
      ? 'Run the target on another node'
      : `That belongs to ${describeClaim(owner)}, so let the two claims select different targets`;
  const message = `${describeTarget(target)} already has the Elastic IP ${occupant.publicIp}, which is never displaced. ${remedy}.`;
  return { reason: 'TargetOccupied', message };
}

/** Why this address is on no target. */
function whyUnattached({ address, movable, keptFor }: PlacedAddress, view: ActiveClaim): Problem | undefined {
  if (address.association && !movable) {
    const message = `${address.publicIp} is attached to ${address.association.networkInterfaceId}, which is not this cluster's. Detach it, or hand it over with eipctl adopt --takeover.`;
    return { reason: 'AddressInUse', message };
  }
  if (address.openMove || address.releasing) return awaiting(address);
  const refusal = view.refusals.get(subjects.address(address.allocationId));
  if (refusal && !refusal.goesLast) return refusal;
  if (keptFor === undefined) return undefined;
  const message = `${address.publicIp} is kept for ${keptFor} by its tag ${tagKeys.target}, and no other address is free. Add an address, or remove the tag.`;
  return { reason: 'NoAddress', message };
}

function firstOf<Item>(items: Item[], find: (item: Item) => Problem | undefined): Problem | undefined {
  return items.map(find).find((problem) => problem);
}

/** Why neither every address nor every target is served, if that is so. */
function shortfall(placement: Placement, context: Known): Readiness | undefined {
  const { view, kept, waiting } = placement;
  const idle = kept.filter(({ holder }) => !holder);
  const isAnyHeld = idle.length < kept.length;
  const { addresses } = view.spec;
  const isOneForEach = addresses.kind === 'allocate' && 'perTarget' in addresses.size;
  if (isAnyHeld && (idle.length === 0 || waiting.length === 0)) {
    return isOneForEach ? firstOf(waiting, ({ problem }) => problem) : undefined;
  }
  if (waiting.length === 0) return noTarget(view, context.now);
  const ofTargets = firstOf(waiting, (target) => whyUnserved(target, placement));
  if (kept.length === 0)
    return ofTargets ?? { reason: 'NoAddress', message: 'The claim asks for no address. Raise its count.' };
  return (
    ofTargets ?? firstOf(idle, (each) => whyUnattached(each, view)) ?? pending('An address is about to be attached.')
  );
}

function failedHolder(placement: Placement): Readiness | undefined {
  const { kept, waiting, view, context } = placement;
  const placed = kept.find(({ holder }) => holder?.health === 'failed');
  if (!placed?.holder) return undefined;
  const { holder, address } = placed;
  const state = `${describeTarget(holder)} holds ${address.publicIp} and ${holder.summary}`;
  if (staysUntil(placed, view, context.now)) {
    const message = `${state}. The address has just left that node for the same cause, so it moves again only when a minute has passed.`;
    return { reason: 'HolderUnhealthy', message };
  }
  const remedy = firstOf(waiting, (each) => whyUnserved(each, placement))?.message ?? 'Fix it, or add a standby.';
  const message = `${state}, and no target can take over. ${remedy}`;
  return { reason: 'HolderUnhealthy', message, isRoutine: holder.object?.kind === 'Pod' && holder.object.deleting };
}

/** Names the targets that EC2 turned down. They come from the stored memory, so that time alone changes no status. */
function passedOver({ waiting }: Placement, { refusals }: Memory): string {
  const waitingSubjects = new Set(waiting.map(({ id }) => subjects.target(id)));
  const refusal = refusals.find(({ subject, goesLast }) => waitingSubjects.has(subject) && !goesLast);
  return refusal ? ` A target was passed over. ${refusal.message}` : '';
}

function success(placement: Placement, memory: Memory): Readiness {
  const { view, kept } = placement;
  if (view.spec.target.kind === 'none')
    return { reason: 'Reserved', message: `The claim reserves ${counted(kept.length)}.` };
  const held = kept.filter(({ holder }) => holder);
  const [only] = held;
  const summary =
    held.length === 1 && only?.holder
      ? `${only.address.publicIp} is attached to ${describeTarget(only.holder)}.`
      : `${held.length} of ${counted(kept.length)} are attached.`;
  return { reason: 'Attached', message: summary + passedOver(placement, memory) };
}

/** Once nothing more can be done for the claim: the first of its problems, or that it is ready. */
function finalReadiness({ placement, problems }: ClaimActions, memory: Memory, context: Known): Readiness {
  const { view, owned, kept } = placement;
  if (view.claim.deleting) {
    return problems.lettingGo[0] ?? pending('The claim is being deleted, and lets go of its addresses first.');
  }
  const hasTargets = view.spec.target.kind !== 'none';
  const unanswered = pending('EC2 did not answer a request for an address. Waiting to see whether it made one.');
  const inDoubt = kept.find(({ holder, address }) => holder && address.openMove);
  const inOrder = [
    failedHolder(placement),
    ...owned.problems,
    owned.shortage.problem,
    owned.shortage.awaited > 0 ? unanswered : undefined,
    ...problems.lettingGo,
    hasTargets ? shortfall(placement, context) : undefined,
    inDoubt && awaiting(inDoubt.address),
    ...problems.tagging,
  ];
  return inOrder.find((problem) => problem) ?? success(placement, memory);
}

/** What the `Ready` condition says, or `undefined` if it stays as it is. */
export function readinessOf(actions: ClaimActions, memory: Memory, context: Known): Readiness | undefined {
  const { backlog, continues, failure } = actions;
  if (backlog) return pending('Addresses are being allocated and attached, as fast as EC2 allows.');
  // A failover that takes one step does not make the claim flicker.
  if (continues) return undefined;
  const readiness = finalReadiness(actions, memory, context);
  const isVague = isReady(readiness.reason) || ['Pending', 'NoTarget', 'NoAddress'].includes(readiness.reason);
  if (!failure || !isVague) return readiness;
  return failure.kind === 'denied'
    ? missingRights(failure.message)
    : pending(`A call failed, and is tried again: ${failure.message}`);
}
