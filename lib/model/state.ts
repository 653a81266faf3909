import * as z from 'zod';
import { subnetKinds } from './ec2.js';
import { listOf, optionalFields } from './lenient.js';
import { moveCauses, problemReasons, readyReasons } from './reasons.js';

const time = z.iso.datetime({ offset: true });

const holderSchema = z.object({
  kind: z.enum(['Node', 'Pod', 'NetworkInterface']),
  name: z.string(),
  uid: z.string().optional(),
});

export const addressRecordSchema = z.object({
  publicIp: z.string(),
  allocationId: z.string(),
  holder: holderSchema.optional(),
  instanceId: z.string().optional(),
  networkInterfaceId: z.string().optional(),
  privateIp: z.string().optional(),
  associationId: z.string().optional(),
  /** When the holder got it. */
  since: time.optional(),
  /** A pod's status does not say whether it has ever been ready. */
  holderWasReady: z.boolean().optional(),
  /** The holder is a node that has not been healthy yet while it held the address. */
  holderStarting: z.boolean().optional(),
  /** Why we moved it to its holder, if we did and noted it. Without a holder: why it lost the last one. */
  cause: z.enum(moveCauses).optional(),
  /** That of its holder, or of its last one. */
  zone: z.string().optional(),
  /** The name of the holder before it came free, which gets it back if it can. */
  lastHolder: z.string().optional(),
  /** The claim has it by `existing` or `matchTags`, so it does not count as one of the claim's allocations. */
  borrowed: z.boolean().optional(),
  /** The only name that may hold it. */
  keptFor: z.string().optional(),
  /** Since when nothing has had that name, if that leads to a release. */
  absentSince: time.optional(),
  /** These two say where to ask for an allocation again, should somebody release it. No pool means Amazon's. */
  networkBorderGroup: z.string().optional(),
  pool: z.string().optional(),
});

const lostAddressSchema = addressRecordSchema.pick({
  publicIp: true,
  allocationId: true,
  keptFor: true,
  networkBorderGroup: true,
  pool: true,
});

const writeSchema = z.object({
  at: time,
  /** Absent for a detachment. */
  to: z.object({ networkInterfaceId: z.string(), privateIp: z.string(), instanceId: z.string().optional() }).optional(),
  associationId: z.string().optional(),
});

const moveSchema = writeSchema.extend({
  allocationId: z.string(),
  /** The places where a lagging read may still show the address. */
  before: z.array(z.string()),
  attempts: z.int(),
  done: z.boolean(),
  cause: z.enum(moveCauses).optional().catch(undefined),
  /** The confirmed move that still counts until this one is done. */
  previous: writeSchema.optional(),
  /** An earlier attempt that got no answer. It may be stalled on its way, and land after any later move. */
  straggler: writeSchema.optional(),
});

const requestSchema = z.object({
  id: z.string(),
  at: time,
  keptFor: z.string().optional(),
  /** The lost IP that it asks for. */
  recovers: z.string().optional(),
  /** The answer, once there is one. */
  address: z.object({ allocationId: z.string(), publicIp: z.string() }).optional(),
});

const releaseSchema = z.object({ allocationId: z.string(), at: time, done: z.boolean() });

const refusalSchema = z.object({
  /** What is passed over: see `subjects`. */
  subject: z.string(),
  reason: z.enum(problemReasons).catch('Ec2Error'),
  message: z.string(),
  at: time,
  seconds: z.number(),
  /** The subject may not be to blame, so it goes last instead of being passed over. */
  goesLast: z.boolean().optional(),
  /** How many targets in a row have refused this address. */
  times: z.int().optional(),
});

const lastPlaceSchema = z.object({
  allocationId: z.string(),
  networkInterfaceId: z.string(),
  privateIp: z.string().optional(),
  /** These three are from the record of a holder, which gets them back if a read shows the same association again. */
  associationId: z.string().optional(),
  cause: z.enum(moveCauses).optional().catch(undefined),
  holderStarting: z.boolean().optional(),
});

/** `behindNat` is how earlier releases stored the kind. The next read of the routes tells the other kinds apart. */
const subnetSchema = z
  .object({
    id: z.string(),
    kind: z.enum(subnetKinds).optional().catch(undefined),
    behindNat: z.boolean().optional(),
    borderGroup: z.string().optional(),
  })
  .transform(({ behindNat, ...subnet }): typeof subnet => {
    const { id, kind = behindNat ? 'closed' : 'public', ...rest } = subnet;
    return behindNat === undefined ? subnet : { id, kind, ...rest };
  });

/** An instance that has given up its auto-assigned public IP for an address. The planner has the states. */
const publicIpSchema = z.object({
  instanceId: z.string(),
  zone: z.string(),
  state: z.enum(['returning', 'requested', 'missing']).optional().catch(undefined),
  /** When it entered that state, or was last asked for in vain. */
  at: time.optional(),
  attempts: z.int().optional(),
  refusal: z.string().optional(),
});

const settingSchema = z.object({ value: z.string(), at: time });

/** The latest calls that set one route, or one interface's source check. The planner has the states. */
const gatewayCallSchema = z.object({
  subject: z.string(),
  asked: settingSchema.optional(),
  confirmed: settingSchema.optional(),
  late: settingSchema.optional(),
  /** The values that a lagging read may still show. */
  before: z.array(z.string()),
  refusal: settingSchema.extend({ message: z.string(), isDenied: z.boolean().optional(), times: z.int() }).optional(),
});

/** The latest fault of a target or its node, timed by our clock, since a node's can be minutes wrong. */
const faultSchema = z.object({
  uid: z.string(),
  /** `Down`: silent or stopped, although Ready. */
  state: z.enum(['NotReady', 'Unknown', 'Down', 'ContainersNotReady']),
  /** The time in its condition, which only tells one spell from the next. */
  stamp: z.number().optional(),
  since: time,
  endedAt: time.optional(),
});

const memorySchema = z.object({
  /** The key of the claim that it was written for, by which a copy under another name is known. */
  of: z.string().optional().catch(undefined),
  moves: listOf(moveSchema),
  requests: listOf(requestSchema),
  releases: listOf(releaseSchema),
  refusals: listOf(refusalSchema),
  /** The ids of the latest allocations that were published and are off the record. They are no duplicates. */
  formerly: listOf(z.string()),
  /** The ids of requests that a namesake made. It may have published any of their addresses, so none is a duplicate. */
  inherited: listOf(z.string()),
  /** The ids of the latest allocations that reads stopped showing. If one turns up, it makes a surplus that no count has caused. */
  lost: listOf(z.string()),
  /** Retained allocations that somebody else released. None is replaced until it is given up. */
  lostAddresses: listOf(lostAddressSchema),
  /** Where addresses were put that reads show free or elsewhere. If those reads were late, they are still ours to move. */
  vacated: listOf(lastPlaceSchema),
  /** When addresses were last sent away from a node because it was unreachable. */
  unreachableMoves: listOf(z.object({ allocationId: z.string(), node: z.string(), at: time })),
  /** One entry: since when the claim has had a standby, and when it last lost one that it could count on. */
  standby: listOf(z.object({ since: time.optional(), lostAt: time.optional() })),
  faults: listOf(faultSchema),
  /** While a holder is `Unknown`: since when reads have shown its Lease at `renewTime`, and each taker's as renewed. */
  leaseChecks: listOf(z.object({ uid: z.string(), renewTime: z.string().optional(), since: time })),
  /** The latest moves for `NotReady` or `Unreachable`, newest first, of which the history may have no room for all. */
  failovers: listOf(z.object({ publicIp: z.string(), at: time })),
  /** What EC2 has said of the subnets of its targets, so that a failover need not ask. */
  subnets: listOf(subnetSchema),
  /** The key of the label that names the claim. It is kept, so that a namesake's coming or going does not change it. */
  claimLabel: z.string().optional().catch(undefined),
  /** When nodes were first seen with a sign that their network is not up, if the sign has no time of its own. */
  networkSigns: listOf(z.object({ uid: z.string(), since: time })),
  publicIps: listOf(publicIpSchema),
  gatewayCalls: listOf(gatewayCallSchema),
  /** The interfaces whose source check we have turned off, and so turn on again. */
  forwarding: listOf(z.object({ networkInterfaceId: z.string(), instanceId: z.string(), zone: z.string() })),
  /** The uids of nodes that got a failed holder's address while they were starting. */
  triedStartingNodes: listOf(z.string()),
  /** For failing back: when each preferred target's last fault ended. Without a time, it has not. */
  preferredFaults: listOf(z.object({ uid: z.string(), endedAt: time.optional() })),
  /** The latest request for a move that could not be met, and why. It is not tried again. */
  refusedMoves: listOf(z.object({ id: z.string(), message: z.string() })),
  /** The user's tags that we wrote, so that one dropped from the spec can be removed. */
  tagKeys: listOf(z.string()),
  /** The uids of targets that have been told that they wait. */
  told: listOf(z.string()),
});

export const conditionSchema = z.object({
  type: z.literal('Ready'),
  status: z.enum(['True', 'False']),
  reason: z.enum([...readyReasons, ...problemReasons]),
  message: z.string(),
  lastTransitionTime: time,
  observedGeneration: z.int().optional(),
});

/** `Outbound`, and while they are true, `Paused` and `Flapping`. */
const otherConditionSchema = conditionSchema.extend({
  type: z.enum(['Outbound', 'Paused', 'Flapping']),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
});

export const routeRecordSchema = z.object({
  routeTableId: z.string(),
  destination: z.string(),
  /** Absent while it leads to a node that has none of the claim's addresses. */
  publicIp: z.string().optional(),
  node: z.string().optional(),
  networkInterfaceId: z.string().optional(),
  instanceId: z.string().optional(),
  zone: z.string().optional(),
  /** The address that it follows. */
  allocationId: z.string().optional(),
  /** The address that it left for want of a working holder. */
  formerAllocationId: z.string().optional(),
  /** Since when the holder that it would fail back to has had no fault. */
  failBackSince: time.optional(),
});

export const historyEntrySchema = z.object({
  at: time,
  publicIp: z.string(),
  from: z.string().optional(),
  to: z.string().optional(),
  /** One of `moveCauses`, or of a later release's. */
  cause: z.string(),
});

const stateSchema = z.object({
  history: listOf(historyEntrySchema),
  addresses: listOf(optionalFields(addressRecordSchema)),
  memory: memorySchema.default(() => memorySchema.parse({})).catch(() => memorySchema.parse({})),
  condition: conditionSchema
    .extend({ reason: conditionSchema.shape.reason.catch('Pending') })
    .optional()
    .catch(undefined),
  otherConditions: listOf(otherConditionSchema),
  routes: listOf(optionalFields(routeRecordSchema)),
  standbys: z.int().default(0).catch(0),
});

export type HistoryEntry = z.infer<typeof historyEntrySchema>;
export type Holder = z.infer<typeof holderSchema>;
export type AddressRecord = z.infer<typeof addressRecordSchema>;
export type LostAddress = z.infer<typeof lostAddressSchema>;
export type StoredMove = z.infer<typeof moveSchema>;
export type AllocationRequest = z.infer<typeof requestSchema>;
export type TargetFault = z.infer<typeof faultSchema>;
export type Refusal = z.infer<typeof refusalSchema>;
export type Memory = Readonly<z.infer<typeof memorySchema>>;
export type OtherCondition = z.infer<typeof otherConditionSchema>;
/** Such a condition, before it is dated. */
export type Finding = Pick<OtherCondition, 'type' | 'status' | 'reason' | 'message'>;
export type GatewayCall = z.infer<typeof gatewayCallSchema>;
export type RouteRecord = z.infer<typeof routeRecordSchema>;
export type Condition = z.infer<typeof conditionSchema>;

/** All that a claim keeps between passes. None of it proves a right to an address: only tags do. */
export type ClaimState = Readonly<z.infer<typeof stateSchema>>;

const anyState = stateSchema.catch(() => stateSchema.parse({}));

/** Never fails. */
export function parseState(stored: unknown): ClaimState {
  return anyState.parse(stored);
}

export const subjects = {
  allocation: 'allocation',
  recovery: (publicIp: string): string => `recovery/${publicIp}`,
  target: (uid: string): string => `target/${uid}`,
  address: (allocationId: string): string => `address/${allocationId}`,
  detach: (allocationId: string): string => `detach/${allocationId}`,
  release: (allocationId: string): string => `release/${allocationId}`,
  tags: (allocationId: string): string => `tags/${allocationId}`,
} as const;
