import type { Claim, Enrichment, TagScheme } from './claim.js';
import type { Node } from './cluster.js';
import type { Cni } from './cni.js';
import type { Address, Instance, NetworkInterface, VpcFacts } from './ec2.js';
import type { Fault, Read } from './faults.js';
import type { IpUsers, ReleaseCheck } from './lookups.js';
import type { NodeLease } from './node-lease.js';
import type { Chore } from './plan.js';
import type { Pods } from './pods.js';
import type { RouteFacts } from './routes.js';
import type { Scope } from './scopes.js';

/** The world as one pass read it. It is never edited: what a step has done gives a new one. */
export interface Snapshot {
  /** When the reads began. */
  readonly readAt: number;
  readonly vpcId: string;
  /** It may be `everyScope`. Of the others it knows only `otherClaims` and the addresses. */
  readonly scope: Scope;
  /** Only the likely ends of failovers have been described, so it serves for those and nothing else. */
  readonly isPartial: boolean;
  /** The cluster shows a holder that has failed or gone, and a target to take over. */
  readonly awaitsMove: boolean;
  readonly claims: readonly Readonly<Claim>[];
  /** Claims of other scopes, which these must take into account. Nothing is planned for them. */
  readonly otherClaims: readonly Readonly<Claim>[];
  /** False if some claims were not listed: an address or a mark that nothing explains may be theirs. */
  readonly claimsComplete: boolean;
  /** Where a list of claims has failed. Absent if that was a list of every namespace. */
  readonly unreadNamespaces?: readonly string[];
  /** By name. Short of every scope, only those that its claims, pods and addresses lead to. */
  readonly nodes: ReadonlyMap<string, Readonly<Node>>;
  /** By name, for nodes that are reported silent, holders that are not Ready, and their likely takers. */
  readonly nodeLeases: ReadonlyMap<string, Read<NodeLease | undefined>>;
  /** The nodes that answer the forwarder's probes. Read only after a report of silence, or for a Warning. */
  readonly answeringNodes?: ReadonlySet<string>;
  /** The nodes that the forwarder probes in vain. */
  readonly unansweredProbes?: { readonly port: number; readonly nodes: readonly string[] };
  /** Only pods that something selects or has marked. */
  readonly pods: Pods;
  /** By claim key: why that claim's pods or interface are unknown. */
  readonly unreadTargets: ReadonlyMap<string, Fault>;
  /** By claim key: why that claim could not be stored. Nothing more is done for it from this snapshot. */
  readonly unsavedClaims: ReadonlyMap<string, Fault>;
  /** Every Elastic IP of the region, since one that is not ours can occupy a target. */
  readonly addresses: readonly Readonly<Address>[];
  /** By id, for the nodes that matter. A known `undefined` is an instance that EC2 has not heard of. */
  readonly instances: ReadonlyMap<string, Read<Readonly<Instance> | undefined>>;
  /** Those that claims name. */
  readonly interfaces: readonly Readonly<NetworkInterface>[];
  /** Those that pods name. */
  readonly branchInterfaces: Read<readonly Readonly<NetworkInterface>[]>;
  /** Absent until it is read, which no failover waits for. Border groups are read only for a new subnet, and are empty if that fails. */
  readonly network?: VpcFacts;
  /** Absent unless a claim has routes, or has had them. */
  readonly routeFacts?: Read<RouteFacts>;
  /** Absent until it is read, which no failover waits for. */
  readonly cni?: Read<Cni>;
  /** By allocation id: what plans have had looked up. */
  readonly releaseChecks?: ReadonlyMap<string, Read<ReleaseCheck>>;
  readonly ipUsers?: ReadonlyMap<string, Read<IpUsers>>;
  readonly tagSchemes: readonly TagScheme[];
  readonly enrichments: readonly Enrichment[];
  readonly chores: readonly Chore[];
  /** What could not be read, and no retry will fix. */
  readonly warnings: readonly string[];
  /** What could not be read, and must fail the invocation. */
  readonly errors: readonly string[];
}
