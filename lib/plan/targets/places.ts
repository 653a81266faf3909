import type { Node, Pod } from '../../model/cluster.js';
import { hasIp, type Instance, type NetworkInterface, type Place, primaryInterface } from '../../model/ec2.js';
import { Fault } from '../../model/faults.js';
import { podEniKey } from '../../model/keys.js';
import type { Problem } from '../../model/reasons.js';
import { isPrivileged } from '../../model/rights.js';
import type { Context } from '../context.js';
import { instanceOf } from './health.js';

/** Where a target's address goes, or why that cannot be said. */
export interface Location {
  place?: Place;
  /** That of the place's interface. */
  subnet?: Pick<NetworkInterface, 'vpcId' | 'subnetId' | 'zone'>;
  problem?: Problem;
  /** Without a place: the interfaces of its instance that are known not to be it. */
  wrongInterfaces?: string[];
  /** The problem may be a read that lags. */
  mayBeLag?: boolean;
  unread?: Fault;
}

function unsupported(message: string, mayBeLag = false): Location {
  return { problem: { reason: 'TargetUnsupported', message }, mayBeLag };
}

function at({ id, instanceId, vpcId, subnetId, zone }: NetworkInterface, privateIp: string): Location {
  return { place: { networkInterfaceId: id, privateIp, instanceId }, subnet: { vpcId, subnetId, zone } };
}

/** The node's primary private IP, if EC2 or the Node's status tells it. */
export function nodeIp(node: Node, context: Context): string | undefined {
  const instance = instanceOf(node, context);
  // The cloud provider lists the primary IP first, and the pods' IPs after it.
  const listed = node.addresses.find(({ type, address }) => type === 'InternalIP' && !address.includes(':'));
  return (instance && primaryInterface(instance)?.primaryIp) ?? listed?.address;
}

const notDescribedYet = new Fault('transient', 'failovers come first');

function onInstance(node: Node, subject: string, context: Context, locate: (instance: Instance) => Location): Location {
  if (!node.instanceId) {
    return unsupported(`${subject} is no EC2 instance (Fargate, hybrid, or no provider id yet). Use EC2 nodes.`);
  }
  const read = context.snapshot.instances.get(node.instanceId);
  if (!read?.known) return { unread: read?.fault ?? notDescribedYet };
  if (read.value) return locate(read.value);
  return unsupported(
    `${subject} has the instance ${node.instanceId}, which EC2 does not know in this account and region.`,
    true,
  );
}

function onPrimaryIp(instance: Instance, deviceIndex: number, subject: string): Location {
  const device = instance.interfaces.find((each) => each.deviceIndex === deviceIndex);
  if (device?.primaryIp) return at({ ...device, instanceId: instance.id }, device.primaryIp);
  if (device || deviceIndex === 0)
    return unsupported(`${subject} has no IPv4 address on device ${deviceIndex}, and an Elastic IP needs one.`);
  const message = `${subject} has no network interface on device ${deviceIndex}. Attach one and run eipctl resync, or correct node.deviceIndex.`;
  return { ...unsupported(message, true), wrongInterfaces: instance.interfaces.map(({ id }) => id) };
}

export function locateNode(node: Node, deviceIndex: number, context: Context, subject = `Node ${node.name}`): Location {
  return onInstance(node, subject, context, (instance) => onPrimaryIp(instance, deviceIndex, subject));
}

function onBranch(pod: Pod, ip: string, ids: readonly string[], { snapshot }: Context): Location {
  const read = snapshot.branchInterfaces;
  if (ids.length > 0 && !read.known) return { unread: read.fault };
  // The annotation only says where to look: the interface itself must have the IP that the kubelet reported.
  const branch = (read.known ? read.value : []).find(
    ({ id, type, vpcId, privateIps }) =>
      ids.includes(id) && type === 'branch' && vpcId === snapshot.vpcId && privateIps.includes(ip),
  );
  if (branch) return at(branch, ip);
  return unsupported(
    `Pod ${pod.name} has the IP ${ip}, which is on none of its node's interfaces and on no branch interface. Its IP must come from the VPC CNI.`,
    true,
  );
}

/** For a pod on the host network, or with `attachTo: Node`. Only EC2 shows a node's IPv4 address in an IPv6 cluster. */
export function locateOnHost(pod: Pod, node: Node, context: Context): Location & { ip?: string } {
  if (isPrivileged(pod.namespace, context.settings)) {
    return { ...locateNode(node, 0, context, `The node ${node.name} of pod ${pod.name}`), ip: nodeIp(node, context) };
  }
  const message = `Pod ${pod.name} uses the host network, so its address would be its node's. Add ${pod.namespace} to privilegedNamespaces to allow that.`;
  return { problem: { reason: 'Forbidden', message } };
}

export function locatePod(pod: Pod, ip: string, node: Node, context: Context): Location {
  const ids = pod.branchInterfaceIds;
  if (ip.includes(':'))
    return unsupported(
      `Pod ${pod.name} has only an IPv6 address, and an Elastic IP needs IPv4. Claim its node instead, or set attachTo: Node.`,
    );
  if (ids === 'malformed') {
    return unsupported(
      `Pod ${pod.name} has a malformed annotation ${podEniKey}. Recreate the pod without it: the VPC resource controller writes it.`,
    );
  }
  const subject = `The node ${node.name} of pod ${pod.name}`;
  return onInstance(node, subject, context, (instance) => {
    const own =
      primaryInterface(instance)?.primaryIp === ip
        ? undefined
        : instance.interfaces.find((candidate) => hasIp(candidate, ip));
    return own ? at({ ...own, instanceId: instance.id }, ip) : onBranch(pod, ip, ids, context);
  });
}

export function locateInterface(found: NetworkInterface, privateIp = found.primaryIp): Location {
  if (privateIp && hasIp(found, privateIp)) return at(found, privateIp);
  return unsupported(
    `Network interface ${found.id} does not have the IP ${privateIp ?? 'that is needed'}. Assign it, or correct the claim.`,
  );
}
