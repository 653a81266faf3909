import type { NewRecord } from './audit.js';
import type { Claim } from './claim.js';
import type { Marks, Node, Pod } from './cluster.js';
import type { Address, Association, Origin, Place } from './ec2.js';
import type { KubeObject, ObjectRef, Patch } from './kube.js';
import type { Lookups } from './lookups.js';
import type { Notification } from './notifications.js';
import type { EventReason, MoveCause, Rejection, Warning } from './reasons.js';
import type { RouteId } from './routes.js';
import type { Scope } from './scopes.js';
import type { AllocationRequest, ClaimState, Holder, Memory } from './state.js';
import type { Tags } from './tags.js';

/** A `null` removes the key. */
export type KeyChanges = Record<string, string | null>;

export type AddressAction =
  | {
      type: 'allocate';
      requestId: string;
      repeats?: AllocationRequest;
      keptFor?: string;
      recovers?: string;
      origin: Origin;
      tags: Tags;
    }
  | {
      type: 'associate';
      address: Address;
      target: Holder;
      to: Place;
      reassociate: boolean;
      cause: MoveCause;
      isAutoMode?: boolean;
    }
  | { type: 'disassociate'; address: Address; from: Association }
  /** `isNew`: EC2 may not know it yet, so its answer that there is no such address proves nothing. */
  | { type: 'release'; address: Address; isNew: boolean }
  | { type: 'tag'; address: Address; tags: Tags }
  | { type: 'untag'; address: Address; keys: string[] };

/** Each sets one value, and so is safe to repeat. `from` is what we take that value to be now. */
export type GatewayAction = { subject: string; from?: string } & (
  | {
      type: 'createRoute' | 'replaceRoute';
      route: RouteId;
      to: string;
      node: string;
      publicIp: string;
      cause?: MoveCause;
    }
  | { type: 'deleteRoute'; route: RouteId }
  | ({ type: 'setSourceCheck'; node: string; isOn: boolean } & Memory['forwarding'][number])
);

export type MarkAction =
  /** `from`: our marks as the changes expect to find them. */
  | { type: 'mark' | 'unmark'; object: Node | Pod; from: Marks; labels: KeyChanges; annotations: KeyChanges }
  | { type: 'setGate'; object: Pod; open: boolean }
  | { type: 'addTaint' | 'removeTaint'; object: Node; key: string }
  | { type: 'removeNotice'; object: Node; key: string }
  | { type: 'unmarkCiliumNode'; object: Pick<Node, 'kind' | 'name'>; labels: string[] };

/** A change to a pod or node itself. */
export type ObjectAction = Exclude<MarkAction, { type: 'unmarkCiliumNode' }>;

/** Asks whether these would be accepted, and changes nothing. The next plan finds the answer on the object. */
export interface DryRunAction {
  type: 'dryRun';
  object: Node | Pod;
  actions: ObjectAction[];
}

/** Gives a node an auto-assigned public IP. It is safe to repeat, so no journal records it. */
export interface PublicIpAction {
  type: 'assignPublicIp';
  object: Pick<Node, 'kind' | 'name'>;
  instanceId: string;
  networkInterfaceId: string;
}

/** A write that a source needs for its own objects. A patch or a deletion applies only to that version of that object. */
export type ChoreAction =
  | { type: 'create'; ref: ObjectRef; object: KubeObject; fieldManager?: string }
  | { type: 'patch'; ref: ObjectRef; object: KubeObject; patch: Patch }
  /** `unlessExists` is read just before, and if it is there nothing is deleted. */
  | { type: 'delete'; ref: ObjectRef; object: KubeObject; unlessExists?: ObjectRef }
  | { type: 'removeFinalizer'; ref: ObjectRef; uid: string; finalizer: string }
  /** A warning Event, written once for each object and message. */
  | { type: 'warn'; ref: ObjectRef; uid: string; reason: EventReason; message: string };

export type Action = AddressAction | GatewayAction | MarkAction | DryRunAction | PublicIpAction | ChoreAction;

/** Actions that run in order, and stop at the first failure. */
export interface Chain {
  /** Names the work, so that what failed is not tried again in the same pass. */
  key: string;
  /** A failover, or the end of a mark or attachment that sends traffic to the wrong place. */
  urgent: boolean;
  reason: string;
  actions: Action[];
  /** A pause does not hold it back. */
  runsWhilePaused?: boolean;
  /** Of a move: chains that run before its associate however they end, with it, and once it has succeeded. */
  before?: Chain[];
  beside?: Chain[];
  afterAssociate?: Chain[];
  /** Of the address, if no claim acts on it. */
  namespace?: string;
}

/** The chains themselves, and those that run with them. */
export function withCompanions(chains: Chain[]): Chain[] {
  return chains.flatMap((chain) => [chain.before ?? [], chain, chain.beside ?? [], chain.afterAssociate ?? []].flat());
}

/** Of a chain that belongs to no claim. One that acts on a node has none. */
export function namespaceOf({ actions: [first], namespace }: Chain): string | undefined {
  if (namespace) return namespace;
  if (first && 'ref' in first) return first.ref.namespace;
  return first && 'object' in first && first.object.kind === 'Pod' ? first.object.namespace : undefined;
}

export interface Chore {
  reason: string;
  actions: ChoreAction[];
}

export interface PlannedEvent {
  ref: ObjectRef;
  uid: string;
  warning: boolean;
  reason: EventReason;
  message: string;
}

export interface ClaimPlan {
  claim: Claim;
  /** Stored before any of the chains starts, since its memory records them. */
  state: ClaimState;
  finalizer: 'add' | 'remove' | 'leave';
  chains: Chain[];
  /** Written once the state is stored. */
  events: PlannedEvent[];
  notifications: Notification[];
  audit?: NewRecord[];
  /** Targets that have no address and are held back by a readiness gate or a startup taint. */
  waiting: number;
  /** Why each target that holds no address, and is no standby, is none. */
  notStandbys: (Rejection & { holder: Holder })[];
  /** They are in the condition's message too. */
  warnings: Warning[];
}

export interface ScopePlan {
  /** When a fresh read may find more to do. */
  dueAt?: number;
  /** When a holder's grace period next ends. */
  graceEndsAt?: number;
  /** It has chains that have not failed, whether or not they run in this step. */
  hasWork: boolean;
  hasUrgentWork: boolean;
  /** It waits for a read that failed, or for another scope's address to leave a place. */
  isBlocked?: boolean;
}

export interface Plan {
  claims: ClaimPlan[];
  /** Work that needs no record in a claim. */
  chains: Chain[];
  /** Each scope that has a claim, or work. */
  scopes: ReadonlyMap<Scope, ScopePlan>;
  /** Scopes outside the snapshot that have something to do with these, and must be planned with them. */
  concerns: Scope[];
  /** What the claims remember of their targets' subnets: `some` leaves out a new one, or one that a move depends on. */
  subnetsKnown?: 'all' | 'some';
  lookups: Lookups;
  /** Work that waits for a read that failed. */
  blocked: string[];
  /** Addresses of this cluster that no claim uses. */
  unclaimed: UnclaimedAddress[];
}

export interface UnclaimedAddress {
  allocationId: string;
  publicIp: string;
  /** `retained`: its claim no longer needs it. `orphaned`: its claim has vanished. `spare`: no claim allocated it. */
  state: 'retained' | 'orphaned' | 'spare';
  /** The claim that allocated it. */
  claim?: string;
  attachedTo?: string;
  monthlyCostUsd: number;
}
