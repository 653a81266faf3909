/** Which of a claim's addresses each route table follows. */
import { sortBy } from '../../model/lists.js';
import type { MoveCause } from '../../model/reasons.js';
import { type RouteTable, tableOfSubnet } from '../../model/routes.js';
import type { RouteRecord } from '../../model/state.js';
import { timestamp } from '../../model/time.js';
import { type Context, type Due, earliest } from '../context.js';
import {
  type Assignment,
  hasFault,
  isOnRecord,
  type PlacedAddress,
  type Placement,
  whyNoFailover,
} from '../placement/placement.js';
import { hasWayOut, isFailing, isKnownDead, isLabelledReady, isStartingNode, type Target } from '../targets/targets.js';

/** An address on a node from which traffic leaves with it, or on its way to one. */
export interface Gateway {
  placed: PlacedAddress;
  target: Target;
  networkInterfaceId: string;
  /** This plan moves it there. */
  assignment?: Assignment;
}

export function gatewaysOf({ kept, assignments }: Placement): Gateway[] {
  return kept.flatMap((placed) => {
    const assignment = assignments.find((each) => each.placed === placed);
    const target = assignment?.taker ?? (placed.address.openMove ? undefined : placed.holder);
    const { networkInterfaceId } = assignment?.taker.place ?? placed.address.association ?? {};
    return target && networkInterfaceId && hasWayOut(target) ? { placed, target, networkInterfaceId, assignment } : [];
  });
}

export interface TableChoice extends Due, Pick<RouteRecord, 'allocationId' | 'formerAllocationId' | 'failBackSince'> {
  /** Absent while no address can serve the table. */
  gateway?: Gateway;
  /** Why it changes from one address to another. */
  cause?: MoveCause;
}

/** What is known of a table: a record of one of its routes, and where its routes lead. */
export interface TableState {
  id: string;
  table?: RouteTable;
  record?: RouteRecord;
  leadsTo: string[];
}

const idOf = ({ placed }: Gateway): string => placed.address.allocationId;

function zonesOf({ table }: TableState, { snapshot: { routeFacts } }: Context): string[] {
  const { tables = [], subnets = [] } = routeFacts?.known ? routeFacts.value : {};
  return subnets.filter(({ id }) => table && tableOfSubnet(tables, id) === table).map(({ zone }) => zone);
}

function isRival(current: Gateway, other: Gateway): boolean {
  const { rank, isLastResort } = other.target;
  const mayServe = rank !== undefined || (isLastResort === true && isKnownDead(current.target));
  return !current.assignment && isFailing(current.target) && mayServe;
}

/** Its cause. A node that is starting carries nothing for minutes, and one that is not Ready may be dead. */
function failoverToUnprovenNode({ target, placed, assignment }: Gateway, { view }: Placement): MoveCause | undefined {
  const { cause } = assignment ?? placed;
  const isStarting = isStartingNode(target) && !target.hasStaleSign && !isLabelledReady(target, view);
  const isNewLastResort = target.isLastResort && !isOnRecord(placed, target);
  return (isStarting || isNewLastResort) && cause !== 'Assigned' ? cause : undefined;
}

/** Why a table leaves its address: that would leave its holder for the other gateway's node, if that were free. */
function whyItWouldMove(current: Gateway, other: Gateway, placement: Placement): MoveCause | undefined {
  const ofFailover = failoverToUnprovenNode(current, placement);
  if (ofFailover && !hasFault(other.target)) return ofFailover;
  const wouldMove = isRival(current, other) && !whyNoFailover(current.placed, other.target, placement);
  return wouldMove ? (current.target.cause ?? 'NotReady') : undefined;
}

/** When time alone may let a table leave a failing holder. */
function nextFailover(current: Gateway, gateways: Gateway[], placement: Placement): number | undefined {
  const rivals = gateways.filter((other) => isRival(current, other));
  return earliest(rivals.map(({ target }) => whyNoFailover(current.placed, target, placement)?.until));
}

/** The table stays with its address, unless it is time to go back to the one that it left, or to its own zone. */
function keptOrFailedBack(current: Gateway, state: TableState, gateways: Gateway[], placement: Placement): TableChoice {
  const { view, context } = placement;
  const { formerAllocationId, failBackSince } = state.record ?? {};
  const [zones, seconds] = [zonesOf(state, context), view.spec.failBackAfterSeconds];
  const kept = { gateway: current, allocationId: idOf(current), formerAllocationId };
  const isHome = (gateway: Gateway): boolean =>
    zones.includes(gateway.target.zone) ||
    (idOf(gateway) === formerAllocationId && !gateways.some(({ target }) => zones.includes(target.zone)));
  const home = gateways.find((each) => isHome(each) && !each.assignment && !hasFault(each.target));
  if (!seconds || !home || isHome(current)) return { ...kept, dueAt: nextFailover(current, gateways, placement) };
  const since = failBackSince ?? timestamp(context.now);
  const dueAt = Date.parse(since) + seconds * 1000;
  // Only a read that began after the wait shows that the holder was sound for all of it.
  if (dueAt <= context.snapshot.readAt) return { gateway: home, allocationId: idOf(home), cause: 'Preferred' };
  return { ...kept, failBackSince: since, dueAt };
}

function followedBy({ record, leadsTo }: TableState, { kept }: Placement): PlacedAddress | undefined {
  return (
    kept.find(({ address }) => address.allocationId === record?.allocationId) ??
    kept.find(({ address }) => address.association && leadsTo.includes(address.association.networkInterfaceId))
  );
}

/** By table id. */
export function chooseGateways(
  states: TableState[],
  gateways: Gateway[],
  placement: Placement,
): Map<string, TableChoice> {
  const choices = new Map<string, TableChoice>();
  const load = (gateway: Gateway): number => [...choices.values()].filter((each) => each.gateway === gateway).length;
  const homeless = states.flatMap((state) => {
    const placed = followedBy(state, placement);
    const current = gateways.find((gateway) => gateway.placed === placed);
    const others = gateways.filter(
      (other) => other !== current && (!current || whyItWouldMove(current, other, placement)),
    );
    // Only a call whose outcome is unknown stands between a move and its routes.
    const isOnItsWay = !current && placed?.address.openMove?.to !== undefined;
    if (others.length > 0 && !isOnItsWay) return { state, placed, current, others };
    const { formerAllocationId } = state.record ?? {};
    const waits = { allocationId: placed?.address.allocationId, formerAllocationId };
    choices.set(state.id, current ? keptOrFailedBack(current, state, gateways, placement) : waits);
    return [];
  });
  for (const { state, placed, current, others } of homeless) {
    const zones = zonesOf(state, placement.context);
    const [gateway] = sortBy(others, (each) => [
      each.target.rank ?? Number.POSITIVE_INFINITY,
      !zones.includes(each.target.zone),
      load(each),
    ]) as [Gateway];
    const formerAllocationId = state.record?.formerAllocationId ?? placed?.address.allocationId;
    const cause = current ? whyItWouldMove(current, gateway, placement) : state.record ? 'Gone' : 'Assigned';
    choices.set(state.id, { gateway, allocationId: idOf(gateway), formerAllocationId, cause });
  }
  return choices;
}
