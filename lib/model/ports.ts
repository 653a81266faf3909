import type {
  Address,
  BySubnet,
  Instance,
  InterfaceChange,
  NetworkInterface,
  Origin,
  Place,
  SubnetKind,
} from './ec2.js';
import type { KubeObject, ObjectRef, Patch, Resource } from './kube.js';
import type { RouteId, RouteTable, Subnet } from './routes.js';
import type { Selector } from './selector.js';
import type { Tags } from './tags.js';

/** No write waits longer for its answer. The Lease's margin is built on this. */
export const writeTimeoutMs = 5_000;

export interface ListQuery {
  /** Absent means every namespace. */
  namespace?: string;
  selector?: Selector;
  name?: string;
  /** For pods. */
  nodeName?: string;
  /** From the API server's cache as it is, for a read that only says where to look. */
  mayBeStale?: boolean;
  /** Applied page by page, so that what is not wanted is never all in memory. */
  keep?: (object: KubeObject) => boolean;
  /** For a list that can wait. It is awaited before each further page and within a large one, and may throw. */
  pause?(): Promise<void>;
}

/**
 * The Kubernetes API. Every failure is a `Fault`. Reads are consistent and retried. A write is repeated only when it is
 * known to have had no effect, and is over within `writeTimeoutMs`.
 */
export interface Cluster {
  /** `undefined` if there is no such object. */
  get(ref: ObjectRef): Promise<KubeObject | undefined>;
  /** Whole or not at all, each item with its `apiVersion` and `kind`. A kind that is not installed is `notFound`. */
  list(resource: Resource, query?: ListQuery): Promise<KubeObject[]>;
  /** The same, but each item is reduced as its page arrives, so that the objects are never all in memory. */
  listAs<Item>(resource: Resource, query: ListQuery, reduce: (object: KubeObject) => Item): Promise<Item[]>;
  /** A name that is taken is a `conflict`. */
  create(resource: Resource, object: KubeObject, fieldManager?: string): Promise<KubeObject>;
  /** A `metadata.uid` or `metadata.resourceVersion` in the patch that is not the object's is a `conflict`. */
  patch(ref: ObjectRef, patch: Patch): Promise<KubeObject>;
  delete(ref: ObjectRef, preconditions: { uid?: string; resourceVersion?: string }): Promise<void>;
}

/** EC2. Every failure is a `Fault`. Reads are retried. A write is sent once, and is over within `writeTimeoutMs`. */
export interface Ec2 {
  /** Every Elastic IP of the region. */
  addresses(): Promise<Address[]>;
  /** Those of the ids that EC2 knows. No ids, no call. */
  instances(ids: string[]): Promise<Instance[]>;
  /** Those that exist. No ids or IPs, no call. */
  interfaces(query: { ids: string[] } | { privateIps: string[]; vpcId: string }): Promise<NetworkInterface[]>;
  /** The network border group of each zone that the account can use, by the zone's name. */
  borderGroups(): Promise<Map<string, string>>;
  /** The kind of each subnet of the VPC. One call, however many subnets there are. */
  subnetKinds(vpcId: string): Promise<BySubnet<SubnetKind>>;
  /** Those that exist. No ids, no call. */
  routeTables(query: { vpcId: string } | { ids: string[] }): Promise<RouteTable[]>;
  subnets(vpcId: string): Promise<Subnet[]>;
  /** The one of these pools that has the most free addresses. */
  roomiestPool(poolIds: string[]): Promise<string>;
  allocate(origin: Omit<Origin, 'publicIpv4Pools'>, tags: Tags): Promise<Address>;
  /** Gives the association id. An unknown address is `notFound`, an attached one `conflict`, a bad target `refused`. */
  associate(allocationId: string, to: Place, reassociate: boolean): Promise<string>;
  /** An association that has already ended is `notFound`. */
  disassociate(associationId: string): Promise<void>;
  /** An address that is already released is `notFound`. One that still exists never is. */
  release(address: Address): Promise<void>;
  tag(allocationId: string, tags: Tags): Promise<void>;
  /** No keys, no call. */
  untag(allocationId: string, keys: string[]): Promise<void>;
  /** A destination that the table has already is a `conflict`. */
  createRoute(route: RouteId, networkInterfaceId: string): Promise<void>;
  /** Whatever it leads to now. */
  replaceRoute(route: RouteId, networkInterfaceId: string): Promise<void>;
  /** One that is gone already is `notFound`. */
  deleteRoute(route: RouteId): Promise<void>;
  /** Sets one attribute. It is safe to repeat. */
  modifyInterface(networkInterfaceId: string, change: InterfaceChange): Promise<void>;
}

export interface Clock {
  now(): number;
  /** Resolves early, and without an error, if the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export interface Log {
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
}

export interface Ports {
  cluster: Cluster;
  ec2: Ec2;
  /** The cluster's VPC. */
  vpcId: string;
  clock: Clock;
  log: Log;
  /** Unique among all invocations: names a Lease holder, an allocation request or an Event. */
  newId(): string;
}
