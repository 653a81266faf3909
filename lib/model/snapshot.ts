import type { Claim, Enrichment, TagScheme } from './claim.js';
import type { Node } from './cluster.js';
import type { Address, Instance, NetworkInterface } from './ec2.js';
import type { Fault, Read } from './faults.js';
import type { Chore } from './plan.js';
import type { Pods } from './pods.js';

/** The world as one pass read it. */
export interface Snapshot {
  /** When the reads began. */
  readAt: number;
  vpcId: string;
  claims: Claim[];
  /** False if some claims could not be listed: an address or a mark that nothing explains may be theirs. */
  claimsComplete: boolean;
  /** Where those claims can be. Absent if they can be anywhere. */
  unreadNamespaces?: string[];
  /** The claims of ordinary namespaces have not been listed yet, beside any in `unreadNamespaces`. */
  privilegedOnly?: boolean;
  /** By name. */
  nodes: Map<string, Node>;
  /** Only pods that something selects or has marked. */
  pods: Pods;
  /** By claim key: why that claim's pods or interface are unknown. */
  unreadTargets: Map<string, Fault>;
  /** Every Elastic IP of the region, since one that is not ours can occupy a target. */
  addresses: Address[];
  /** By id, for the nodes that matter. A known `undefined` is an instance that EC2 has not heard of. */
  instances: Map<string, Read<Instance | undefined>>;
  /** Those that claims name. */
  interfaces: NetworkInterface[];
  /** Those that pods name. */
  branchInterfaces: Read<NetworkInterface[]>;
  tagSchemes: TagScheme[];
  enrichments: Enrichment[];
  chores: Chore[];
  /** What could not be read, and no retry will mend. */
  warnings: string[];
  /** What could not be read, and must fail the invocation. */
  errors: string[];
}
