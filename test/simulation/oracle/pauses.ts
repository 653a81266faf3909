/** What a paused claim may change in EC2. Each check returns what is wrong, if anything. */
import type { Address } from '../../../tools/emulator/ec2/model.js';
import type { Request } from '../invocation.js';
import { type Claim, namespaceOf, ownerOf, pauseDoubtMs } from './claims.js';
import type { Evidence } from './evidence.js';
import { podBehind } from './exposure.js';
import { rememberedMs, since } from './past.js';
import { moveRequestOf } from './preference.js';

export const pauseHolds = 'a paused claim changes nothing';

/** Whether there are such claims, and all were paused whenever the pass could have read them. */
function arePaused(isConcerned: (claim: Claim) => boolean, { seen }: Evidence): boolean {
  return seen.every(({ claims }) => {
    const concerned = claims.filter(isConcerned);
    return (
      concerned.length > 0 && concerned.every(({ pausedUntil = 0 }) => pausedUntil > seen.at(-1).at + pauseDoubtMs)
    );
  });
}

export function isOfPausedClaim({ allocationId }: Address, evidence: Evidence): boolean {
  return arePaused((claim) => evidence.past.hasEverAskedFor(claim, allocationId), evidence);
}

function isRequested({ allocationId }: Address, { seen }: Evidence): boolean {
  return seen.some(({ claims }) => claims.some((claim) => moveRequestOf(claim).allocationId === allocationId));
}

function hasOutlivedItsPod(address: Address, { past, now, lagged }: Evidence): boolean {
  const given = past.attachments.get(address.allocationId);
  const pods = [...since(past.frames, given?.at ?? 0), ...lagged].map(
    (frame) => podBehind(frame, address)?.metadata.uid,
  );
  const isOnNode = now.instances.has(
    now.interfaces.get(address.association?.interfaceId ?? '')?.attachment?.instanceId,
  );
  const mayBePodIp =
    !isOnNode || now.interfaces.get(address.association.interfaceId).privateIp !== address.association.privateIp;
  return mayBePodIp && pods.some((uid) => !uid || uid !== pods[0]);
}

/** It is tagged for another namespace than that of the pod which has its private IP. */
function reachesStranger(address: Address, { seen, versionsOf }: Evidence): boolean {
  const namespaces = seen.flatMap((frame) => podBehind(frame, address)?.metadata.namespace ?? []);
  return versionsOf(address).some((each) => namespaces.some((pod) => (namespaceOf(each) ?? pod) !== pod));
}

/** The evidence begins where the call was first decided, so that a move which is on record can be finished. */
export function changedInPause({ operation }: Request, address: Address, evidence: Evidence): string | undefined {
  if (!isOfPausedClaim(address, evidence)) return undefined;
  if (operation === 'AssociateAddress' && isRequested(address, evidence)) return undefined;
  if (
    operation === 'DisassociateAddress' &&
    (hasOutlivedItsPod(address, evidence) || reachesStranger(address, evidence))
  )
    return undefined;
  return `${operation} changes ${address.allocationId}`;
}

export function allocatedInPause({ input }: Request, address: Address, evidence: Evidence): string | undefined {
  const isWrong = !input?.Address && arePaused(({ key }) => key === ownerOf(address), evidence);
  return isWrong ? `${ownerOf(address)} allocates ${address.allocationId}` : undefined;
}

/** Routes and source checks follow an address that has moved, and a check may always be turned on. */
export function networkChangedInPause({ operation, input = {} }: Request, evidence: Evidence): string | undefined {
  const isOfNetwork = operation.endsWith('Route') || operation === 'ModifyNetworkInterfaceAttribute';
  if (!isOfNetwork || input.SourceDestCheck?.Value === true || !arePaused(() => true, evidence)) return undefined;
  const { past } = evidence;
  const pausedAt = past.frames.findLast(({ claims }) => claims.some(({ pausedUntil }) => !pausedUntil))?.at ?? 0;
  const isRecent = (call: Request) =>
    call.input?.NetworkInterfaceId === input.NetworkInterfaceId && call.sentAt + 2 * rememberedMs >= pausedAt;
  const followsMove = past.world.sent.some((call) => isRecent(call) && call.operation === 'AssociateAddress');
  // A move that EC2 refuses leaves its holder with the check on, which is taken back.
  const restoresHolder =
    input.SourceDestCheck &&
    past.world.sent.some((call) => isRecent(call) && call.input?.SourceDestCheck?.Value === true);
  // The same, for a call that was recorded and then never sent. It sets what is set already.
  const changesNothing =
    input.SourceDestCheck &&
    evidence.seen.every(({ interfaces }) => interfaces.get(input.NetworkInterfaceId)?.forwards);
  return (followsMove || restoresHolder || changesNothing) && !input.AssociatePublicIpAddress
    ? undefined
    : `${operation} ${JSON.stringify(input)}`;
}
