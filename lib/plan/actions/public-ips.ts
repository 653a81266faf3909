/**
 * An address displaces a node's auto-assigned public IP, and with several interfaces EC2 assigns none when it leaves.
 * So the claim remembers each such instance, with the intent of the move, and asks for one. Only a read is believed.
 *
 *   State       Means                                                  Ends
 *   (none)      An address is on its place, or has only just left      when the place is free and the instance runs
 *   returning   EC2 should assign one by itself, or never took it      with a request, if a later read shows none
 *   requested   EC2 has accepted the request                           as `missing`, if a later read shows none
 *   missing     EC2 will not: the claim warns, and asks ever less often when a read shows one
 */
import type { Node } from '../../model/cluster.js';
import { type Instance, placeKey, primaryInterface } from '../../model/ec2.js';
import { type Fault, isTransient } from '../../model/faults.js';
import { sameJson } from '../../model/json.js';
import { indexBy, sortBy } from '../../model/lists.js';
import type { Chain } from '../../model/plan.js';
import { type DisplacedPublicIp, displacedPublicIps } from '../../model/public-ips.js';
import type { Memory } from '../../model/state.js';
import { lagMs, timestamp } from '../../model/time.js';
import { type Context, type Due, earliestDue, pollMs } from '../context.js';
import type { Placement } from '../placement/placement.js';
import { instanceHealth, instanceOf, type Target } from '../targets/targets.js';

export interface PublicIpWork extends Due {
  entries: Memory['publicIps'];
  chains: Chain[];
  /** A deleted claim waits, since its memory goes with it. */
  isUnsettled: boolean;
  /** The nodes that are left without one. */
  missing: { name: string; refusal?: string }[];
}

interface Next extends Due {
  entry: DisplacedPublicIp;
  instance?: Instance;
  asks?: boolean;
  isUnsettled?: boolean;
}

const firstRetryMs = 60_000;
const retryMs = [firstRetryMs, 240_000, 960_000];
const lastRetryMs = 3_600_000;

const keyOf = (instanceId: string): string => `public-ip/${instanceId}`;

/** One read can show a new instance, and the next not yet. */
function isTooNewForReads(node: Node | undefined, { snapshot }: Context): boolean {
  return node !== undefined && node.createdAt + lagMs > snapshot.readAt;
}

const hasEnded = ({ state }: Instance): boolean => state === 'terminated' || state === 'shutting-down';

function primaryPlaceKey(instance: Instance): string | undefined {
  const { id, primaryIp } = primaryInterface(instance) ?? {};
  return id && primaryIp && placeKey({ networkInterfaceId: id, privateIp: primaryIp });
}

/** The target's instance, if its place is that instance's primary IP. */
function displacedBy({ node, place }: Target, context: Context): Instance | undefined {
  const instance = node && instanceOf(node, context);
  return instance && place && placeKey(place) === primaryPlaceKey(instance) ? instance : undefined;
}

/** For the takers that have one now, and for holders whose address another claim put there. */
function newEntries({ kept, view, context }: Placement, takers: Set<Target>): DisplacedPublicIp[] {
  const others = context.claims.filter((other) => other !== view);
  const inherited = new Set(
    others
      .flatMap(({ claim }) => displacedPublicIps(claim, context.settings, context.now))
      .map(({ instanceId }) => instanceId),
  );
  return [...takers, ...kept.flatMap(({ holder }) => holder ?? [])].flatMap((target) => {
    const instance = displacedBy(target, context);
    if (!instance) return [];
    const hadOne = inherited.has(instance.id) || (takers.has(target) && primaryInterface(instance)?.hasAutoPublicIp);
    return hadOne ? { instanceId: instance.id, zone: target.zone } : [];
  });
}

function entering(
  { instanceId, zone }: DisplacedPublicIp,
  state: DisplacedPublicIp['state'],
  at: number,
): DisplacedPublicIp {
  return { instanceId, zone, state, at: timestamp(at) };
}

/** One is expected since `entry.at`, and a read may lag. */
function verify(entry: DisplacedPublicIp, instance: Instance, { snapshot: { readAt }, now }: Context): Next {
  const [since, hasOne] = [Date.parse(entry.at ?? ''), primaryInterface(instance)?.hasAutoPublicIp];
  if (readAt >= since + lagMs) {
    if (hasOne || entry.state === 'returning') return { entry, asks: !hasOne };
    return { entry: { ...entry, state: 'missing', attempts: 1 }, dueAt: now + pollMs };
  }
  // EC2 mostly assigns one by itself, so the first look comes later than any invocation would wait for it.
  const nextRead = entry.state === 'requested' ? now + pollMs : since + firstRetryMs;
  if (!hasOne) return { entry, isUnsettled: true, dueAt: readAt > since ? since + lagMs : nextRead };
  // The read may be showing the one that an address has displaced since.
  const isInDoubt = entry.state === 'returning' && instance.interfaces.length > 1;
  return isInDoubt ? { entry, isUnsettled: true, dueAt: since + lagMs } : { entry };
}

function retry(
  entry: DisplacedPublicIp,
  instance: Instance,
  fault: Fault | undefined,
  { snapshot, now }: Context,
): Next {
  if (primaryInterface(instance)?.hasAutoPublicIp) return { entry: entering(entry, 'requested', now) };
  const { at = '', attempts = 0 } = entry;
  const isAsked =
    (fault || instance.publicIpRequestedAt) && !(entry.state === 'missing' && Date.parse(at) >= snapshot.readAt);
  const next = isAsked
    ? { ...entering(entry, 'missing', now), attempts: attempts + 1, refusal: fault?.message }
    : entry;
  const dueAt = Date.parse(next.at ?? '') + (retryMs[(next.attempts ?? 1) - 1] ?? lastRetryMs);
  return dueAt > now ? { entry: next, dueAt } : { entry, asks: true };
}

/** For a running instance whose place is free. `fault` is what this pass's request met. */
function advance(entry: DisplacedPublicIp, instance: Instance, fault: Fault | undefined, context: Context): Next {
  const [hasOne, requestedAt] = [primaryInterface(instance)?.hasAutoPublicIp, instance.publicIpRequestedAt];
  if (fault && isTransient(fault)) return { entry, isUnsettled: true };
  if (fault || entry.state === 'missing') return retry(entry, instance, fault, context);
  if (requestedAt) return verify(entering(entry, 'requested', requestedAt), instance, context);
  if (entry.at) return verify(entry, instance, context);
  const needsRequest = !hasOne && instance.interfaces.length > 1;
  return needsRequest ? { entry, asks: true } : verify(entering(entry, 'returning', context.now), instance, context);
}

/** `moves` are the claim's chains, of which a dry run displaces nothing. */
/** `routed`: the interfaces that a route leads to. With a public IP, what one forwards could leave from that. */
export function planPublicIps(
  placement: Placement,
  moves: Chain[],
  routed: ReadonlySet<string>,
  failed?: ReadonlyMap<string, Fault>,
): PublicIpWork {
  const { view, context } = placement;
  const { instances, nodes, isPartial } = context.snapshot;
  const places = new Set(
    moves.flatMap(({ actions: [first] }) => (first?.type === 'associate' ? placeKey(first.to) : [])),
  );
  const takers = new Set(
    placement.assignments.flatMap(({ taker }) => (places.has(placeKey(taker.place)) ? taker : [])),
  );
  const current = displacedPublicIps(view.claim, context.settings, context.now);
  const added = view.targets.some((target) => displacedBy(target, context)) ? newEntries(placement, takers) : [];
  const all = [...indexBy([...added, ...current], ({ instanceId }) => instanceId).values()];
  const nodesByInstance = indexBy(all.length > 0 ? [...nodes.values()] : [], ({ instanceId }) => instanceId);
  // Not every read has a node that is no target, and the status must be the same from each.
  const nameOf = (instanceId: string): string =>
    view.targets.find((target) => target.instanceId === instanceId)?.node?.name ?? instanceId;
  const isInUse = (instance: Instance, place: string): boolean =>
    context.occupants.has(place) || places.has(place) || routed.has(primaryInterface(instance)?.id ?? '');

  function nextOf(entry: DisplacedPublicIp): Next | undefined {
    const { instanceId } = entry;
    const [read, node] = [instances.get(instanceId), nodesByInstance.get(instanceId)];
    if (!read) return { entry, isUnsettled: isPartial };
    if (!read.known) return { entry, isUnsettled: true, dueAt: context.now + firstRetryMs };
    if (!read.value) return isTooNewForReads(node, context) ? { entry, isUnsettled: true } : undefined;
    return nextOnInstance(entry, read.value, node && instanceHealth(node, context).health);
  }

  function nextOnInstance(entry: DisplacedPublicIp, instance: Instance, health?: Target['health']): Next | undefined {
    const { instanceId, zone } = entry;
    const place = primaryPlaceKey(instance);
    if (!place || health === 'gone' || hasEnded(instance)) return undefined;
    const isDown = health === 'failed' || instance.state !== 'running';
    if (isDown || isInUse(instance, place)) return { entry: { instanceId, zone } };
    // Another claim has chosen the place, and inherits the entry only once it stores its move.
    if (placement.occupants.has(place)) return { entry, isUnsettled: true };
    return { ...advance(entry, instance, failed?.get(keyOf(instanceId)), context), instance };
  }

  const next = all.flatMap((entry) => nextOf(entry) ?? []);
  const chains = next.flatMap(({ asks, instance }): Chain[] => {
    const networkInterfaceId = asks && instance && primaryInterface(instance)?.id;
    if (!networkInterfaceId) return [];
    const object = { kind: 'Node', name: nameOf(instance.id) } as const;
    const reason = 'it gave up its public IP for an address that has left';
    const actions: Chain['actions'] = [{ type: 'assignPublicIp', object, instanceId: instance.id, networkInterfaceId }];
    return [{ key: keyOf(instance.id), urgent: false, reason, actions }];
  });
  const entries = sortBy(
    next.map(({ entry }) => entry),
    ({ instanceId }) => [instanceId],
  );
  const isUnsettled = next.some((each) => each.asks || each.isUnsettled);
  return {
    // What has expired is dropped with the next real change, so that a converged cluster sees no write.
    entries: sameJson(entries, current) ? view.claim.state.memory.publicIps : entries,
    chains,
    isUnsettled,
    missing: entries.flatMap(({ instanceId, state, refusal }) =>
      state === 'missing' ? { name: nameOf(instanceId), refusal } : [],
    ),
    dueAt: view.claim.deleting && isUnsettled ? context.now + pollMs : earliestDue(next),
  };
}
