/** The world as it really is, and what the documentation says of it. Nothing here comes from the planner. */
import type { V1ObjectMeta } from '@kubernetes/client-node';
import { resources } from '../../../lib/model/kube.js';
import type { Address, Instance, Interface, Place, Tags } from '../../emulator/ec2/model.js';
import type { ClaimObject, NodeObject, PodObject } from '../stories.js';
import type { World } from '../world.js';

interface Spec {
  target?: {
    pod?: string;
    pods?: { matchLabels: Tags };
    nodes?: { matchLabels: Tags };
    networkInterface?: { id: string };
  };
  addresses: {
    existing?: string[];
    matchTags?: Tags;
    allocate?: { count?: number; perTarget?: { max: number; releaseAfterSeconds: number }; reclaimPolicy: string };
  };
  node?: { readyLabel?: string; startupTaint?: string };
  failover: { onLeaving: string };
}

export type Claim = ClaimObject & { spec: Spec };

/** One moment. */
export interface Frame {
  at: number;
  nodes: NodeObject[];
  pods: PodObject[];
  claims: Claim[];
  addresses: Map<string, Address>;
  instances: Map<string, Instance>;
  interfaces: Map<string, Interface>;
}

export interface Target {
  uid: string;
  name: string;
  object?: NodeObject | PodObject;
  /** Absent if it cannot hold an address. */
  place?: Place;
  /** Beyond doubt: no grace period is running. */
  healthy: boolean;
  /** A finished pod, or a node whose instance has ended. */
  isOver?: boolean;
}

export const tag = (name: string) => `elasticip.eks/${name}`;

export function frameOf({ kube, ec2, clock }: World): Frame {
  return {
    at: clock.now(),
    nodes: kube.list(resources.node),
    pods: kube.list(resources.pod),
    claims: kube.list(resources.claim) as Claim[],
    addresses: new Map(ec2.tables.addresses.current),
    instances: new Map(ec2.tables.instances.current),
    interfaces: new Map(ec2.tables.interfaces.current),
  };
}

export function keyOf({ metadata }: { metadata: Pick<V1ObjectMeta, 'name' | 'namespace'> }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : `${metadata.name}`;
}

export function samePlace(a?: Place, b?: Place): boolean {
  return a !== undefined && a.interfaceId === b?.interfaceId && a.privateIp === b.privateIp;
}

export function addressAt(frame: Frame, place?: Place): Address | undefined {
  return [...frame.addresses.values()].find(({ association }) => samePlace(association, place));
}

function includes(all: Tags | undefined, wanted: Tags): boolean {
  return Object.entries(wanted).every(([key, value]) => all?.[key] === value);
}

export function isTrue(object: NodeObject | PodObject, type: string): boolean {
  return object.status?.conditions?.some((each) => each.type === type && each.status === 'True') ?? false;
}

export function instanceOf(frame: Frame, node?: NodeObject): Instance | undefined {
  return frame.instances.get(node?.spec?.providerID?.split('/').at(-1) ?? '');
}

export function nodeOf(frame: Frame, pod: PodObject): NodeObject | undefined {
  return frame.nodes.find(({ metadata }) => metadata.name === pod.spec?.nodeName);
}

export function nodeTarget(frame: Frame, node: NodeObject): Target {
  const { uid = '', name, annotations } = node.metadata;
  const instance = instanceOf(frame, node);
  const notice = annotations?.[tag('notice')];
  const isLeaving =
    node.spec?.unschedulable ||
    node.spec?.taints?.some(({ key }) => key === 'karpenter.sh/disrupted') ||
    // An event's time is in whole seconds, so one from the second of the start may be about either life.
    (notice && Date.parse(JSON.parse(notice).at) + 1000 > (instance?.launchTime ?? 0));
  const place = instance && instance.state !== 'terminated' ? instance : undefined;
  const healthy = place?.state === 'running' && isTrue(node, 'Ready') && !isLeaving;
  return { uid, name, object: node, place, healthy, isOver: instance?.state === 'terminated' };
}

function placeOfPod(frame: Frame, pod: PodObject, instance: Instance): Place | undefined {
  const privateIp = pod.status?.podIP ?? '';
  // The sixteen IPs of a prefix share all but the last four bits.
  const prefix = `${privateIp.replace(/\d+$/, (octet) => String(Number(octet) & ~15))}/28`;
  const eni = [...frame.interfaces.values()].find(
    (each) =>
      (each.type === 'branch' || each.attachment?.instanceId === instance.instanceId) &&
      (each.privateIp === privateIp || each.secondaryIps.includes(privateIp) || each.prefixes.includes(prefix)),
  );
  return eni && { interfaceId: eni.interfaceId, privateIp };
}

export function podTarget(frame: Frame, pod: PodObject): Target {
  const { uid = '', name, deletionTimestamp } = pod.metadata;
  const node = nodeOf(frame, pod);
  const host = node && nodeTarget(frame, node);
  const runs = host?.place && pod.status?.phase === 'Running';
  const place = runs ? placeOfPod(frame, pod, host.place as Instance) : undefined;
  const healthy = !!place && !!host?.healthy && isTrue(pod, 'ContainersReady') && !deletionTimestamp;
  return { uid, name, object: pod, place, healthy, isOver: pod.status?.phase === 'Succeeded' };
}

export function isPrivileged({ metadata }: Claim): boolean {
  return metadata.namespace === 'eip-system';
}

export function isForbidden(claim: Claim): boolean {
  const { nodes, networkInterface } = claim.spec.target ?? {};
  return !isPrivileged(claim) && (nodes ?? networkInterface) !== undefined;
}

export function isActive(claim: Claim): boolean {
  return !isForbidden(claim) && !claim.metadata.deletionTimestamp;
}

/** Everything that the claim selects. */
export function targetsOf(frame: Frame, claim: Claim): Target[] {
  const { pod: name, pods, nodes, networkInterface } = claim.spec.target ?? {};
  if (networkInterface) {
    const { id } = networkInterface;
    return [{ uid: id, name: id, place: frame.interfaces.get(id), healthy: true }];
  }
  if (nodes) {
    const selected = frame.nodes.filter(({ metadata }) => includes(metadata.labels, nodes.matchLabels));
    return selected.map((node) => nodeTarget(frame, node));
  }
  return frame.pods
    .filter(({ metadata }) => metadata.namespace === claim.metadata.namespace)
    .filter(({ metadata }) => (pods ? includes(metadata.labels, pods.matchLabels) : metadata.name === name))
    .map((pod) => {
      const target = podTarget(frame, pod);
      return pod.spec?.hostNetwork && !isPrivileged(claim) ? { ...target, place: undefined, healthy: false } : target;
    });
}

export function mayUse(claim: Claim, { tags }: Address): boolean {
  const namespace = tags[tag('namespace')];
  return tags[tag('cluster')] === 'sim' && (namespace ? namespace === claim.metadata.namespace : isPrivileged(claim));
}

export function mayHold(target: Target, { tags }: Address): boolean {
  return (tags[tag('target')] ?? target.name) === target.name;
}

/** Whether the claim's source of addresses includes this one, and the tags allow it. */
export function asksFor(claim: Claim, address: Address): boolean {
  const { existing, matchTags } = claim.spec.addresses;
  const owner = address.tags[tag('claim')];
  if (!mayUse(claim, address)) return false;
  if (existing) return existing.includes(address.allocationId);
  return matchTags ? !owner && includes(address.tags, matchTags) : owner === keyOf(claim);
}

/** How many addresses the claim keeps at most. */
export function countOf({ spec }: Claim): number {
  return spec.addresses.allocate?.count ?? Number.POSITIVE_INFINITY;
}

export function allocatedBy(frame: Frame, key: string): Address[] {
  return [...frame.addresses.values()].filter(
    ({ tags }) => tags[tag('claim')] === key && tags[tag('cluster')] === 'sim',
  );
}

export function allocatedIn(frame: Frame, namespace?: string): Address[] {
  return [...frame.addresses.values()].filter(
    ({ tags }) => tags[tag('claim')]?.startsWith(`${namespace}/`) && tags[tag('cluster')] === 'sim',
  );
}

export function lists(claim: Claim, allocationId: string): boolean {
  return claim.status?.addresses?.some((record) => record.allocationId === allocationId) ?? false;
}

export function readyLabelOf(claim: Claim): string {
  return claim.spec.node?.readyLabel ?? tag('egress-ready');
}

export function readyLabelsOn({ metadata }: NodeObject): string[] {
  return Object.keys(metadata.labels ?? {}).filter((key) => key.endsWith('-ready'));
}

/** An address that was allocated by `count` shows its name in the status before it has the tag. */
export function keptFor(claim: Claim, address: Address): string | undefined {
  return claim.status?.addresses?.find(({ allocationId }) => allocationId === address.allocationId)?.keptFor;
}
