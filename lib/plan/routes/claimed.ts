/** Which routes a claim asks for or has had, and whose each is. */
import { describeClaim } from '../../model/claim.js';
import { indexBy } from '../../model/lists.js';
import type { Problem } from '../../model/reasons.js';
import type { Route, RouteId, RouteTable } from '../../model/routes.js';
import type { RouteRecord } from '../../model/state.js';
import { pollMs } from '../context.js';
import type { ClaimView } from '../journal/journal.js';
import type { Placement } from '../placement/placement.js';
import { mayChangeTable, selectedTables } from '../targets/targets.js';
import { noRoute, type Setting, settingOf } from './calls.js';
import { gatewaysOf } from './gateways.js';

export interface ClaimedRoute {
  route: RouteId;
  /** Absent if it could not be read. */
  table?: RouteTable;
  record?: RouteRecord;
  setting: Setting;
  /** `leave`: it stays on record as it is, since its table is refused or another claim is taking it over. */
  use: 'keep' | 'delete' | 'leave';
}

export const subjectOf = ({ routeTableId, destination }: RouteId): string => `${routeTableId} ${destination}`;

function routeOf(subject: string): RouteId | undefined {
  const [routeTableId = '', destination] = subject.split(' ');
  return destination ? { routeTableId, destination } : undefined;
}

/** With the tables unread, the routes on record are taken to be as recorded, so that a failover need not wait. */
function askedFor({ view: { claim, spec }, context }: Placement, which: 'served' | 'refused' = 'served'): RouteId[] {
  const destinations = (!claim.deleting && spec.routes?.destinations) || [];
  const tables = selectedTables(claim, context)?.[which];
  if (tables) return tables.flatMap(({ id }) => destinations.map((destination) => ({ routeTableId: id, destination })));
  return which === 'served' ? claim.state.routes.filter(({ destination }) => destinations.includes(destination)) : [];
}

/** What all claims say of each route, by subject. */
export interface Rivals {
  /** The oldest first. */
  askers: ReadonlyMap<string, Placement[]>;
  recorders: ReadonlyMap<string, ClaimView[]>;
}

export function rivalsOf(placements: Placement[], claims: ClaimView[]): Rivals {
  const [askers, recorders] = [new Map<string, Placement[]>(), new Map<string, ClaimView[]>()];
  for (const view of claims.filter(({ claim }) => !claim.forgeable)) {
    const placement = placements.find((each) => each.view === view);
    for (const subject of view.claim.state.routes.map(subjectOf))
      recorders.set(subject, [...(recorders.get(subject) ?? []), view]);
    if (!placement) continue;
    for (const subject of askedFor(placement).map(subjectOf))
      askers.set(subject, [...(askers.get(subject) ?? []), placement]);
  }
  return { askers, recorders };
}

/** A claim that records it and still asks for it, or cannot say. Else the oldest that asks. */
function ownerOf(subject: string, { askers, recorders }: Rivals): ClaimView | undefined {
  const asking = askers.get(subject)?.map(({ view }): ClaimView => view) ?? [];
  return recorders.get(subject)?.find((view) => view.frozen || asking.includes(view)) ?? asking[0];
}

/** It leads to a selected node, or to the interface that one of the claim's addresses is taken from. */
function mayAdopt({ via, instanceId }: Route, { view, kept }: Placement): boolean {
  const isSelected = view.targets.some((target) => instanceId !== undefined && target.instanceId === instanceId);
  return isSelected || kept.some(({ address, movable }) => movable && address.association?.networkInterfaceId === via);
}

function inUse({ routeTableId, destination }: RouteId, by: string, remedy: string): Problem {
  return { reason: 'RouteInUse', message: `The route to ${destination} in ${routeTableId} ${by}. ${remedy}` };
}

function notOurs(route: RouteId, { via }: Route): Problem {
  const beside =
    route.destination === '0.0.0.0/0'
      ? "name 0.0.0.0/1 and 128.0.0.0/1, or your partners' ranges"
      : 'name narrower ranges';
  return inUse(
    route,
    `leads to ${via}, and a route that the claim did not make is never replaced`,
    `Delete it, or ${beside}.`,
  );
}

/**
 * A route that may not be deleted still carries traffic, and its table's tags may come back. A deleted claim answers for
 * it until its address has left the node.
 */
function useOfUnwanted(table: RouteTable, { value }: Setting, placement: Placement): ClaimedRoute['use'] | undefined {
  const { view, outgoing, context } = placement;
  if (mayChangeTable(table, view.claim, context)) return 'delete';
  const isInUse = outgoing.some(({ address }) => address.association?.networkInterfaceId === value);
  return !view.claim.deleting || isInUse ? 'leave' : undefined;
}

/** One on record that a read shows gone counts while a call is in doubt, since a delete that is repeated settles that. */
function isKnownAsOurs({ record, setting: { value, written, isInDoubt } }: Omit<ClaimedRoute, 'use'>): boolean {
  return value === noRoute
    ? isInDoubt && record !== undefined
    : [record?.networkInterfaceId, ...written].includes(value);
}

/** A call that got no answer may have made it ours, or may have met somebody else's route. Only a read can tell. */
function watchedWhileInDoubt(known: Omit<ClaimedRoute, 'use'>, now: number): ClaimedRoute | undefined {
  const { setting } = known;
  return setting.isInDoubt ? { ...known, setting: { ...setting, dueAt: now + pollMs }, use: 'leave' } : undefined;
}

export function claimedRoutes(placement: Placement, rivals: Rivals): { routes: ClaimedRoute[]; problems: Problem[] } {
  const { view, context } = placement;
  const [{ claim }, facts] = [view, context.snapshot.routeFacts];
  const tables = facts?.known ? indexBy(facts.value.tables, ({ id }) => id) : undefined;
  const records = indexBy(claim.state.routes, subjectOf);
  const calls = indexBy(claim.state.memory.gatewayCalls, ({ subject }) => subject);
  const [asked, inRefusedTable] = [askedFor(placement), askedFor(placement, 'refused')].map(
    (all) => new Set(all.map(subjectOf)),
  );

  function judgeAsked(known: Omit<ClaimedRoute, 'use'>, read: Route | undefined): ClaimedRoute | Problem {
    const { route, record, setting } = known;
    const owner = ownerOf(setting.subject, rivals);
    if (owner && owner !== view)
      return inUse(route, `belongs to ${describeClaim(owner.claim)}`, 'Remove it from one of the two claims.');
    const isHandedOn = rivals.recorders.has(setting.subject);
    const isOurs = record || isHandedOn || !read || setting.written.includes(read.via) || mayAdopt(read, placement);
    return isOurs ? { ...known, use: 'keep' } : notOurs(route, read);
  }

  function judgeFormer(known: Omit<ClaimedRoute, 'use'>): ClaimedRoute | undefined {
    const { table, setting } = known;
    if (!tables) return { ...known, use: 'leave' };
    if (!table) return undefined;
    if (!isKnownAsOurs(known)) return watchedWhileInDoubt(known, context.now);
    if (inRefusedTable?.has(setting.subject)) return { ...known, use: 'leave' };
    // Deleted in between, it would let traffic out by another way.
    const heir = rivals.askers.get(setting.subject)?.find((other) => gatewaysOf(other).length > 0)?.view;
    if (rivals.recorders.get(setting.subject)?.some((other) => other !== view)) return undefined;
    if (heir) return { ...known, use: 'leave' };
    const use = useOfUnwanted(table, setting, placement);
    return use && { ...known, use };
  }

  const judged = [...new Set([...(asked ?? []), ...records.keys(), ...calls.keys()])].flatMap((subject) => {
    const route = routeOf(subject);
    if (!route) return [];
    const [table, record] = [tables?.get(route.routeTableId), records.get(subject)];
    const read = table?.routes.find(({ destination }) => destination === route.destination);
    const value = tables ? (read?.via ?? noRoute) : record?.networkInterfaceId;
    const known = { route, table, record, setting: settingOf(subject, value, calls.get(subject), context) };
    return (asked?.has(subject) ? judgeAsked(known, read) : judgeFormer(known)) ?? [];
  });
  return {
    routes: judged.filter((each) => 'use' in each),
    problems: judged.filter((each) => 'reason' in each),
  };
}
