/**
 * EC2's source/destination check decides whether a node forwards others' packets. It is off on holders, and ahead of time
 * on likely takers. It is on wherever a route leads to a node without the address, so that nothing leaves from a wrong one.
 */
import type { NetworkInterface } from '../../model/ec2.js';
import { isTransient } from '../../model/faults.js';
import { groupBy, indexBy, sortBy } from '../../model/lists.js';
import type { GatewayCall, Memory } from '../../model/state.js';
import type { Context } from '../context.js';
import type { ClaimView } from '../journal/journal.js';
import { isPreferred, type PlacedAddress, type Placement } from '../placement/placement.js';
import { hasWayOut, type Target } from '../targets/targets.js';
import { isLive, type Setting, settingOf } from './calls.js';
import type { ClaimedRoute } from './claimed.js';
import type { Gateway } from './gateways.js';

export type NodeInterface = Memory['forwarding'][number];

/** In each zone, beside one for each address. */
const spareTakers = 1;

/** There is no hurry, since a failover can turn the check off by itself. */
const prepareAgainMs = 30_000;

/** What one claim's routes need of interfaces, by id. */
export interface Needs {
  /** A route leads there now. */
  routed: Set<string>;
  mustCheck: Set<string>;
  shouldForward: Set<string>;
}

/** Where an address of the claim's is and stays, also one that it may no longer touch. */
function interfacesWithAddress({ owned, kept, outgoing, assignments, heldBack }: Placement): Set<string> {
  const moving = new Set(assignments.map(({ placed }) => placed));
  const isOfNoUse = (placed: PlacedAddress): boolean =>
    placed.holder ? !hasWayOut(placed.holder) : placed.misplaced && !moving.has(placed);
  const leaving = [...outgoing, ...kept.filter(isOfNoUse)].filter((placed) => !heldBack?.inPlace.includes(placed));
  const excluded = new Set(leaving.map(({ address }) => address));
  return new Set(
    owned.addresses.flatMap(({ address, disposition, record }) => {
      const counts = (disposition.type === 'keep' || record) && !address.openMove && !excluded.has(address);
      return (counts && address.association?.networkInterfaceId) || [];
    }),
  );
}

function likelyTakers({ view, kept }: Placement): string[] {
  const holders = new Set(kept.map(({ holder }) => holder));
  const fit = view.targets.filter(
    (target) =>
      target.place && target.health !== 'gone' && hasWayOut(target) && !target.isAutoMode && !holders.has(target),
  );
  const ranked = sortBy(fit, (target) => [target.rank ?? Number.POSITIVE_INFINITY, !isPreferred(target, view)]);
  return [...groupBy(ranked, ({ zone }) => zone).values()]
    .flatMap((inZone) => inZone.slice(0, kept.length + spareTakers))
    .flatMap(({ place }) => place?.networkInterfaceId ?? []);
}

/** A standby that cannot be described now stays as it was prepared. */
function undescribedTakers({ view }: Placement): string[] {
  const unread = new Set(view.targets.flatMap(({ unread, instanceId }) => (unread ? instanceId : [])));
  return view.claim.state.memory.forwarding.flatMap((each) =>
    unread.has(each.instanceId) ? each.networkInterfaceId : [],
  );
}

/** No event tells when a standby that could not be described, and so not prepared, can be. */
export function nextTryToPrepare({ view, waiting, context }: Placement): number | undefined {
  const prepared = new Set(view.claim.state.memory.forwarding.map(({ instanceId }) => instanceId));
  const isUnprepared = ({ unread, instanceId = '' }: Target): boolean =>
    unread !== undefined && isTransient(unread) && !prepared.has(instanceId);
  return view.spec.routes && waiting.some(isUnprepared) ? context.now + prepareAgainMs : undefined;
}

/** Not one that any route leads to, even somebody else's: it would start to forward from another address. */
function takersToPrepare(placement: Placement): string[] {
  const { view, context } = placement;
  const [facts, takers] = [context.snapshot.routeFacts, [...likelyTakers(placement), ...undescribedTakers(placement)]];
  if (!facts?.known) return takers.filter((id) => hasTurnedOff(view, id));
  const inUse = new Set(facts.value.tables.flatMap(({ routes }) => routes.map(({ via }) => via)));
  return takers.filter((id) => !inUse.has(id));
}

export function hasTurnedOff({ claim }: ClaimView, id: string): boolean {
  return claim.state.memory.forwarding.some(({ networkInterfaceId }) => networkInterfaceId === id);
}

export function needsOf(routes: ClaimedRoute[], gateways: Gateway[], placement: Placement): Needs {
  const { view, context } = placement;
  const leadingTo = (some: ClaimedRoute[]): string[] => some.flatMap(({ setting }) => setting.value || []);
  const lately = view.claim.state.memory.gatewayCalls.flatMap(
    (call) => settingOf(call.subject, undefined, call, context).recent,
  );
  const withAddress = interfacesWithAddress(placement);
  const mustCheck = new Set([...leadingTo(routes), ...lately].filter((id) => !withAddress.has(id)));
  const holders = gateways.flatMap(({ assignment, networkInterfaceId }) => (assignment ? [] : networkInterfaceId));
  const wanted = [
    ...leadingTo(routes.filter(({ use }) => use !== 'delete')),
    ...(view.spec.routes && !view.claim.deleting ? [...holders, ...takersToPrepare(placement)] : []),
  ];
  return {
    routed: new Set(leadingTo(routes)),
    mustCheck,
    shouldForward: new Set(wanted.filter((id) => !mustCheck.has(id))),
  };
}

export interface SourceCheck extends NodeInterface {
  node: string;
  setting: Setting;
}

function described(
  { networkInterfaceId, instanceId }: NodeInterface,
  call: GatewayCall | undefined,
  { snapshot, now }: Context,
): NetworkInterface | 'gone' | undefined {
  const read = snapshot.instances.get(instanceId);
  // One that we have just changed exists, and a read that does not know it lags.
  if (!read?.known || (!read.value && call && isLive(call, now))) return undefined;
  const hasEnded = !read.value || ['shutting-down', 'terminated'].includes(read.value.state);
  return (!hasEnded && read.value?.interfaces.find(({ id }) => id === networkInterfaceId)) || 'gone';
}

/** By interface: those of the claim's nodes, and of former ones that it remembers, as far as they still exist. */
export function sourceChecks({ view, context }: Placement): Map<string, SourceCheck> {
  const { routes, memory } = view.claim.state;
  const calls = indexBy(memory.gatewayCalls, ({ subject }) => subject);
  const names = new Map([...context.snapshot.nodes.values()].map(({ instanceId, name }) => [instanceId, name]));
  const all = [
    ...memory.forwarding,
    ...routes.filter(({ node }) => node !== undefined),
    ...view.targets.map(({ place, instanceId, zone }) => ({
      networkInterfaceId: place?.networkInterfaceId,
      instanceId,
      zone,
    })),
  ];
  const checks = all.flatMap(({ networkInterfaceId, instanceId, zone = '' }): SourceCheck[] => {
    const own = networkInterfaceId && instanceId ? { networkInterfaceId, instanceId, zone } : undefined;
    const read = own && described(own, calls.get(own.networkInterfaceId), context);
    if (!own || read === 'gone') return [];
    const id = own.networkInterfaceId;
    const ifUnread = hasTurnedOff(view, id) ? 'off' : undefined;
    const setting = settingOf(id, read ? (read.forwards ? 'off' : 'on') : ifUnread, calls.get(id), context);
    return [{ ...own, node: names.get(own.instanceId) ?? own.instanceId, setting }];
  });
  return indexBy(checks, ({ networkInterfaceId }) => networkInterfaceId);
}
