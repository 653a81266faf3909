import { ConnectionFault, hasStatus } from '../kube/faults.js';
import { isFault } from '../model/faults.js';

function remedyFor(error: unknown): string | undefined {
  if (error instanceof ConnectionFault) {
    return "If the cluster's endpoint is private, or public only to some addresses, set `network`. If it is set, check the subnets' routes and the security group.";
  }
  if (hasStatus(error, 401)) {
    return "The installer's access entry does not work. Check that it exists, and that the cluster's authentication mode is API or API_AND_CONFIG_MAP.";
  }
  if (hasStatus(error, 403)) {
    return "Check that the installer's access entry has AmazonEKSClusterAdminPolicy, and that no admission policy forbids the object.";
  }
  if (!isFault(error) || !error.message.startsWith('eks:')) return undefined;
  if (error.kind === 'notFound')
    return "Check `clusterName`, and that the stack is in the cluster's account and region.";
  if (error.kind === 'denied') return "Check that no permissions boundary or SCP denies this to the installer's role.";
  return 'With `network`, the subnets need a NAT gateway or a VPC endpoint for EKS.';
}

/** The cause, and what a person can do about it. */
export function explain(error: unknown): string {
  const cause = error instanceof Error ? error.message : String(error);
  const remedy = remedyFor(error);
  return remedy ? `${cause.replace(/\.$/, '')}. ${remedy}` : cause;
}
