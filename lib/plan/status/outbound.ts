/** Whether what a holder sends, or forwards, leaves from its address. */
import { cidrContains, cidrsOverlap, isPublicRange } from '../../model/cidr.js';
import type { ClaimSpec } from '../../model/claim.js';
import { type Snat, snatOn } from '../../model/cni.js';
import { isTransient } from '../../model/faults.js';
import { someOf, sortBy } from '../../model/lists.js';
import type { Problem } from '../../model/reasons.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { ClaimState, Finding, OtherCondition } from '../../model/state.js';
import type { ClaimActions } from '../actions/actions.js';
import type { Context } from '../context.js';
import { isClosed, type Target } from '../targets/targets.js';

/** Each reason's status, the most telling first. */
const outboundReasons = {
  NoInternetRoute: 'False',
  SnatOff: 'False',
  HiddenBySnat: 'False',
  CniNotRead: 'Unknown',
  NotJudged: 'Unknown',
  NoHolder: 'Unknown',
  SomeDestinations: 'True',
  FromAddress: 'True',
} as const;

/** The message names no holder, since it outlasts a move. */
export interface Outbound {
  reason: keyof typeof outboundReasons;
  message: string;
  /** Where no setting of the CNI is to blame. It ends the message. */
  fix?: string;
}

/** One setting serves the whole cluster, and a pass may see only some of its claims. */
export const askDoctor = 'Run eipctl doctor for a fix that suits every claim.';

const fromAddress: Outbound = { reason: 'FromAddress', message: 'Outbound traffic leaves from the address.' };
const notRead: Outbound = { reason: 'CniNotRead', message: 'The CNI has not been read yet.' };

const bypassFix = "Remove attachTo from the claim, or the pod from its SecurityGroupPolicy's selection.";
const bypassesSnat: Outbound = {
  reason: 'SnatOff',
  message: `The VPC CNI's SNAT is off for a pod with a security group of its own, so what it sends does not get its node's address. ${bypassFix}`,
  fix: bypassFix,
};

/** Whether the address is on a node's primary IP, which only SNAT lends to others. */
export function reliesOnSnat({ target, attachTo, deviceIndex }: ClaimSpec, object?: Target['object']): boolean {
  if (target.kind === 'nodes') return !deviceIndex;
  return attachTo === 'Node' && !(object?.kind === 'Pod' && object.hostNetwork);
}

function throughSnat({ isOn, excluded, coversForwarded }: Snat, { routes }: ClaimSpec): Outbound {
  const lacking = (cause: string): Outbound => ({
    reason: 'SnatOff',
    message: `${cause}, so ${routes ? 'what a gateway forwards' : "what the node's pods send"} does not get the address. ${askDoctor}`,
  });
  if (routes && !coversForwarded) return lacking('In an IPv6 cluster the VPC CNI has no SNAT rule for other nodes');
  if (!isOn) return lacking("The VPC CNI's SNAT is off");
  const destinations = routes?.destinations ?? ['0.0.0.0/0'];
  const cutOff = destinations.filter((destination) => excluded.some((range) => cidrContains(range, destination)));
  if (cutOff.length > 0) return lacking(`The VPC CNI's SNAT is off for ${someOf(cutOff)}`);
  // A prefix list may hold any range.
  const gaps = excluded.filter((range) =>
    destinations.some((each) => each.startsWith('pl-') || cidrsOverlap(range, each)),
  );
  if (gaps.length === 0) return fromAddress;
  const message = `Outbound traffic leaves from the address, except to ${someOf(gaps)}, for which the VPC CNI's SNAT is off.`;
  return { reason: 'SomeDestinations', message };
}

function aroundSnat({ isOn, excluded }: Snat, hidden: string): Outbound {
  if (!isOn) return fromAddress;
  const cause = `The VPC CNI's SNAT replaces ${hidden} with the node's primary IP`;
  return excluded.length > 0
    ? {
        reason: 'SomeDestinations',
        message: `Outbound traffic leaves from the address only to ${someOf(excluded)}. ${cause} for the rest.`,
      }
    : { reason: 'HiddenBySnat', message: `${cause}, so only inbound traffic uses the address. ${askDoctor}` };
}

function byCni({ object, node, place }: Target, spec: ClaimSpec, { cni, branchInterfaces }: Snapshot): Outbound {
  if (!cni || !node || !place) return notRead;
  const found = snatOn(node, cni);
  if ('whyUnknown' in found) {
    return { reason: 'NotJudged', message: `It is not known where traffic leaves from, since ${found.whyUnknown}.` };
  }
  const snat = { ...found, excluded: found.excluded.filter(isPublicRange) };
  const hasBranch = object?.kind === 'Pod' && object.branchInterfaceIds.length > 0;
  if (reliesOnSnat(spec, object)) return hasBranch && snat.sparesBranches ? bypassesSnat : throughSnat(snat, spec);
  if (object?.kind === 'Node') return aroundSnat(snat, `the IP of device ${spec.deviceIndex}`);
  const isOnBranch = branchInterfaces.known && branchInterfaces.value.some(({ id }) => id === place.networkInterfaceId);
  return isOnBranch && snat.sparesBranches ? fromAddress : aroundSnat(snat, "the pod's IP");
}

/** Whether what the target sends still has its address's private IP when it leaves the instance. */
function asItIsSent(target: Target, spec: ClaimSpec, snapshot: Snapshot): Outbound {
  const { object, place } = target;
  if (!object && place?.instanceId) {
    return { reason: 'NotJudged', message: "The interface's instance decides which of its IPs it sends from." };
  }
  if (!object || (object.kind === 'Pod' && object.hostNetwork)) return fromAddress;
  if (spec.routes && spec.deviceIndex) {
    const message =
      'A gateway forwards from its first interface, which does not have the address. Remove node.deviceIndex.';
    return { reason: 'HiddenBySnat', message };
  }
  return byCni(target, spec, snapshot);
}

export function outboundOfTarget(target: Target, spec: ClaimSpec, snapshot: Snapshot): Outbound {
  if (isClosed(target)) {
    return { reason: 'NoInternetRoute', message: "A holder's subnet has no route to an internet gateway." };
  }
  const sent = asItIsSent(target, spec, snapshot);
  if (target.network?.kind !== 'unsure' || outboundReasons[sent.reason] !== 'True') return sent;
  const message =
    "It is not known where traffic leaves from, since a holder's subnet sends it to a transit gateway, an endpoint or an interface, which may translate it.";
  return { reason: 'NotJudged', message };
}

function storedOutbound({ otherConditions }: ClaimState): OtherCondition | undefined {
  return otherConditions.find(({ type }) => type === 'Outbound');
}

export function awaitsCni(state: ClaimState): boolean {
  return storedOutbound(state)?.reason === notRead.reason;
}

export function outboundCondition({ placement: { view, kept } }: ClaimActions, { snapshot }: Context): Finding {
  const { claim, spec } = view;
  const order = Object.keys(outboundReasons);
  const verdicts = kept.flatMap(({ holder }) => (holder ? outboundOfTarget(holder, spec, snapshot) : []));
  const { reason, message }: Outbound = sortBy(verdicts, (each) => [order.indexOf(each.reason), each.message])[0] ?? {
    reason: 'NoHolder',
    message: 'Nothing holds an address.',
  };
  // A read that fails for a moment says nothing new, and neither does the gap between two holders.
  const hasNews = snapshot.cni && (snapshot.cni.known || !isTransient(snapshot.cni.fault));
  const isUninformed = reason === 'CniNotRead' || (!hasNews && (reason === 'NotJudged' || reason === 'NoHolder'));
  const stored = storedOutbound(claim.state);
  const isStoredValid =
    stored?.observedGeneration === claim.object.metadata.generation &&
    !['CniNotRead', 'NoHolder', 'NoInternetRoute'].includes(stored?.reason ?? '');
  const current = { status: outboundReasons[reason], reason, message };
  const found = isUninformed && stored && isStoredValid ? stored : current;
  return { type: 'Outbound', status: found.status, reason: found.reason, message: found.message };
}

/** Routes to a gateway that does not translate carry nothing. Any other claim still serves inbound traffic. */
export function gatewayWithoutSnat(actions: ClaimActions, context: Context): Problem | undefined {
  if (!actions.placement.view.spec.routes) return undefined;
  const { status, message } = outboundCondition(actions, context);
  return status === 'False' ? { reason: 'TargetUnsupported', message } : undefined;
}
