/** What claims select, and where an address would go, as the documentation has it. Nothing here comes from the planner. */
import type { KubeObject } from '../../../lib/model/kube.js';
import { type Address, borderGroupOf, type Instance, type Place } from '../../../tools/emulator/ec2/model.js';
import { materialize } from '../foreign.js';
import type { NodeObject, PodObject } from '../stories.js';
import {
  type Claim,
  includes,
  isOurs,
  isPrivileged,
  namespaceOf,
  ownerOf,
  tag,
  unreachableSecondsOf,
} from './claims.js';
import type { Frame } from './frame.js';
import {
  byContainers,
  byOtherSigns,
  failed,
  type Health,
  healthy,
  hinted,
  isTrue,
  nodeHealth,
  podHealth,
  suspect,
} from './health.js';

export interface Target extends Health {
  uid: string;
  name: string;
  object?: NodeObject | PodObject;
  /** Itself, or the one that it runs on. */
  node?: NodeObject;
  /** Absent if it cannot hold an address. */
  place?: Place;
  /** It may keep an address, and surely receives none: a pod that is being deleted, or what is on a silent node. */
  takesNone?: boolean;
  /** A report of its node's silence has arrived, and may not have been stored. */
  mayTakeNone?: boolean;
  /** How its node is, but for its readiness. */
  otherSigns?: Health;
  /** Nothing is wrong with it, unless with its node's readiness. */
  isOtherwiseHealthy?: boolean;
  borderGroup?: string;
  /** Its subnet surely has no way to an internet gateway, or may have one. */
  isClosed?: boolean;
  isUnsure?: boolean;
  /** What it forwarded would come back to it, so it takes no address. */
  isRoutedByClaim?: boolean;
  isAutoMode?: boolean;
  isOnSoundNode?: boolean;
  /** A finished pod, or a node whose instance has ended. */
  isOver?: boolean;
}

/** Beyond doubt: no grace period is running. */
export function isHealthy(target: Target | undefined): boolean {
  return target?.place !== undefined && target.worst === healthy;
}

/** Or gone, and also beyond doubt. */
export function hasFailed({ best }: Target): boolean {
  return best >= failed;
}

/** Or suspect. */
export function isFailing({ best }: Target): boolean {
  return best >= suspect;
}

export function isStandby(frame: Frame, target: Target): boolean {
  return isHealthy(target) && !target.mayTakeNone && !target.isRoutedByClaim && !addressAt(frame, target.place);
}

export function nameOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function claimIn(frame: Frame, uid: string): Claim | undefined {
  return frame.claims.find((claim) => claim.uid === uid);
}

export function samePlace(a?: Place, b?: Place): boolean {
  return a !== undefined && a.interfaceId === b?.interfaceId && a.privateIp === b.privateIp;
}

export function addressAt(frame: Frame, place?: Place): Address | undefined {
  return [...frame.addresses.values()].find(({ association }) => samePlace(association, place));
}

export function instanceOf(frame: Frame, node?: NodeObject): Instance | undefined {
  const providerId = node?.spec?.providerID ?? '';
  return frame.instances.get(providerId.slice(providerId.lastIndexOf('/') + 1));
}

export function nodeOf(frame: Frame, pod: PodObject): NodeObject | undefined {
  return frame.nodes.find(({ metadata }) => metadata.name === pod.spec?.nodeName);
}

export function routesSubnet({ routeTables }: Frame, { spec }: Claim, subnetId: string): boolean {
  if (!spec.routes) return false;
  const tags = [...routeTables.values()].find(({ subnetIds }) => subnetIds.includes(subnetId))?.tags;
  return tags?.[tag('cluster')] === 'sim' && includes(tags, spec.routes.routeTables.matchTags);
}

function located(
  frame: Frame,
  place: Place | undefined,
  claim?: Claim,
): Pick<Target, 'place' | 'borderGroup' | 'isClosed' | 'isRoutedByClaim' | 'isUnsure' | 'isAutoMode'> {
  const eni = place && frame.interfaces.get(place.interfaceId);
  const route = eni ? frame.routeOf(eni.subnetId) : 'internet';
  const isRoutedByClaim = !!eni && !!claim && routesSubnet(frame, claim, eni.subnetId);
  return {
    place,
    borderGroup: eni && borderGroupOf(eni.zone),
    isClosed: isRoutedByClaim || ['nat', 'blackhole', 'none'].includes(route),
    isRoutedByClaim,
    isUnsure: ['firewall', 'transit'].includes(route),
    isAutoMode: frame.instances.get(eni?.attachment?.instanceId ?? '')?.autoMode,
  };
}

/** The primary IP of that interface. */
export function placeOnNode(frame: Frame, instance: Instance | undefined, deviceIndex = 0): Place | undefined {
  return frame.interfaces.get(instance?.interfaceIds[deviceIndex] ?? '');
}

export function nodeTarget(frame: Frame, node: NodeObject, claim?: Claim): Target {
  const { uid = '', name } = node.metadata;
  const instance = instanceOf(frame, node);
  const otherSigns = byOtherSigns(frame, node, instance, claim);
  const { best, worst } = nodeHealth(frame, node, otherSigns, claim);
  const silence = unreachableSecondsOf(claim) ? frame.silences.get(uid) : undefined;
  const [takesNone, mayTakeNone] = [!!silence?.stored, !!silence];
  return {
    uid,
    name,
    object: node,
    node,
    ...located(frame, placeOnNode(frame, instance, claim?.spec.node?.deviceIndex), claim),
    best,
    worst,
    otherSigns,
    isOtherwiseHealthy: otherSigns.worst === healthy,
    takesNone,
    mayTakeNone,
    isOver: instance?.state === 'terminated',
  };
}

function placeOfPod(frame: Frame, pod: PodObject, instance?: Instance): Place | undefined {
  const privateIp = pod.status?.podIP ?? '';
  // The sixteen IPs of a prefix share all but the last four bits.
  const prefix = `${privateIp.replace(/\d+$/, (octet) => String(Number(octet) & ~15))}/28`;
  const eni = [...frame.interfaces.values()].find(
    (each) =>
      (each.type === 'branch' || each.attachment?.instanceId === instance?.instanceId) &&
      (each.privateIp === privateIp || each.secondaryIps.includes(privateIp) || each.prefixes.includes(prefix)),
  );
  return eni && { interfaceId: eni.interfaceId, privateIp };
}

export function podTarget(frame: Frame, pod: PodObject, claim?: Claim): Target {
  const { uid = '', name, deletionTimestamp } = pod.metadata;
  const node = nodeOf(frame, pod);
  const host = node && nodeTarget(frame, node, claim);
  const isAllowed = !pod.spec?.hostNetwork || !claim || isPrivileged(claim);
  const runs = pod.status?.phase === 'Running' && host?.place && isAllowed;
  const sharesNodeIp = claim?.spec.attachTo === 'Node' || pod.spec?.hostNetwork;
  const own = () => (sharesNodeIp ? host?.place : placeOfPod(frame, pod, instanceOf(frame, node)));
  const { best, worst } = podHealth(frame, pod, node, host?.otherSigns, claim);
  return {
    uid,
    name,
    object: pod,
    node,
    ...located(frame, runs ? own() : undefined),
    best,
    worst,
    otherSigns: host?.otherSigns,
    isOtherwiseHealthy: host?.isOtherwiseHealthy && !deletionTimestamp && !byContainers(frame, pod),
    takesNone: host?.takesNone || !!deletionTimestamp,
    mayTakeNone: host?.mayTakeNone,
    isOnSoundNode: !!host && host.otherSigns.best <= hinted && isTrue(host.node, 'Ready'),
    isOver: pod.status?.phase === 'Succeeded',
  };
}

/** Everything that the claim selects. */
export function targetsOf(frame: Frame, claim: Claim): Target[] {
  const { pod: name, pods, nodes, networkInterface } = claim.spec.target ?? {};
  const hasOptedIn = ({ metadata }: KubeObject) =>
    claim.kind !== 'Eip' || metadata.labels?.[materialize.manageLabel] !== undefined;
  if (networkInterface) {
    const { id, privateIp } = networkInterface;
    const place = [...frame.interfaces.values()].find((eni) => eni.interfaceId === id || eni.privateIp === privateIp);
    return [
      {
        uid: `${id ?? privateIp}`,
        name: `${id ?? privateIp}`,
        ...located(frame, place),
        best: healthy,
        worst: healthy,
      },
    ];
  }
  if (nodes) {
    const selected = frame.nodes.filter((node) => includes(node.metadata.labels, nodes.matchLabels));
    return selected.filter(hasOptedIn).map((node) => nodeTarget(frame, node, claim));
  }
  return frame.pods
    .filter((pod) => pod.metadata.namespace === claim.namespace && hasOptedIn(pod))
    .filter(({ metadata }) => (pods ? includes(metadata.labels, pods.matchLabels) : metadata.name === name))
    .map((pod) => podTarget(frame, pod, claim));
}

export function mayHold(target: Target, { tags, borderGroup }: Address): boolean {
  return (tags[tag('target')] ?? target.name) === target.name && (target.borderGroup ?? borderGroup) === borderGroup;
}

/** Without those that were retagged away. */
export function allocatedBy(frame: Frame, key: string): Address[] {
  return allocatedIn(frame, key.split('/').at(-2) ?? '').filter((address) => ownerOf(address) === key);
}

export function allocatedIn(frame: Frame, namespace: string): Address[] {
  return [...frame.addresses.values()].filter(
    (address) => ownerOf(address) && namespaceOf(address) === namespace && isOurs(address),
  );
}

export function readyLabelsOn({ metadata: { labels = {} } }: NodeObject): string[] {
  return Object.keys(labels).filter((key) => key.includes('ready') && labels[key] === 'true');
}

/** In these histories only the product makes a route to a node. */
export function isRouted(frame: Frame, interfaceId: string | undefined): boolean {
  return [...frame.routeTables.values()].some(({ routes }) => routes.some(({ target }) => target === interfaceId));
}
