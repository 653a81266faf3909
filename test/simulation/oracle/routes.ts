/** Whose a route is, and where a routed subnet's packets leave from. Only calls, tags and specs are read. */
import type { Place, RouteTable } from '../../../tools/emulator/ec2/model.js';
import type { Request } from '../invocation.js';
import { asksFor, type Claim, includes, isActive, isForbidden, tag } from './claims.js';
import type { Evidence } from './evidence.js';
import type { Frame } from './frame.js';
import type { Past } from './past.js';
import type { Wrongs } from './rest.js';
import { addressAt, instanceOf, isRouted, routesSubnet } from './truth.js';

const targetOf = (table: RouteTable | undefined, destination: string) =>
  table?.routes.find((route) => route.destination === destination)?.target;
const isTagged = (table: RouteTable | undefined) => table?.tags[tag('cluster')] === 'sim';

function asksForRoute(claim: Claim, table: RouteTable | undefined, destination: string): boolean {
  const { routeTables, destinations } = claim.spec.routes ?? {};
  return isActive(claim) && !!destinations?.includes(destination) && includes(table?.tags, routeTables.matchTags);
}

const addressOn = (frame: Frame, interfaceId: string) => addressAt(frame, frame.interfaces.get(interfaceId));

const isFailedTableRead = ({ operation, outcome }: Request) =>
  /^Describe(RouteTables|Subnets)$/.test(operation) && outcome !== 'ok';

/** Of a move to that place, which `claims` want. A pass that cannot read the tables may not know. */
export function routedTaker(to: Place, claims: string[], { seen, lagged, past, readAt }: Evidence): string | undefined {
  if (past.world.requests.some((each) => each.sentAt >= readAt && isFailedTableRead(each))) return undefined;
  const subnetId = past.now.interfaces.get(to.interfaceId)?.subnetId ?? '';
  const wanting = seen.flatMap((frame) => frame.claims.filter(({ uid }) => claims.includes(uid)));
  const isRoutedByAll = wanting.every((claim) => lagged.every((ec2) => routesSubnet(ec2, claim, subnetId)));
  return wanting.length > 0 && isRoutedByAll ? `${to.privateIp} is in a subnet that its claim routes` : undefined;
}

/** Of a call that creates, replaces or deletes a route. */
export function wrongRouteCall(
  { by, operation, input }: Request,
  { now, seen, lagged, past }: Evidence,
): string | undefined {
  const { RouteTableId: id, DestinationCidrBlock: destination } = input as Record<string, string>;
  const [tableIn, route] = [(frame: Frame) => frame.routeTables.get(id), `${destination} in ${id}`];
  // A failover that cannot read the tables goes by the claim's record, and leaves the tag to IAM.
  const isFailedRead = (each: Request) => each.by === by && isFailedTableRead(each);
  const mayBeKnown = operation === 'ReplaceRoute' && past.world.requests.some(isFailedRead) ? past.frames : lagged;
  if (!mayBeKnown.some((frame) => isTagged(tableIn(frame)))) return `${id} is not tagged for this cluster`;
  const wasEverOurs = past.frames.some((frame) => targetOf(tableIn(frame), destination)?.startsWith('eni-'));
  if (targetOf(tableIn(now), destination) && !wasEverOurs) return `a stranger's route to ${route} is changed`;
  const asks = (frame: Frame) => (ec2: Frame) =>
    frame.claims.some((claim) => asksForRoute(claim, tableIn(ec2), destination));
  if (operation !== 'DeleteRoute')
    return seen.some((frame) => mayBeKnown.some(asks(frame))) ? undefined : `no claim asks for ${route}`;
  const hadIt = (claim: Claim) =>
    claim.status.routes?.some((each) => each.routeTableId === id && each.destination === destination);
  const keepsIt = (frame: Frame) =>
    frame.claims.some((claim) => hadIt(claim) && lagged.every((ec2) => asksForRoute(claim, tableIn(ec2), destination)));
  return seen.every(keepsIt) ? `${route} is deleted, although its claim asks for it` : undefined;
}

/** Of a call that lets packets take a way on which there is no address. */
export function opensWrongWay(
  { operation, input = {} }: Request,
  { now, lagged, remembered }: Evidence,
): string | undefined {
  const id = String(input.NetworkInterfaceId);
  if ([...lagged, ...remembered].some((frame) => addressOn(frame, id))) return undefined;
  if (/^(Create|Replace)Route$/.test(operation)) return `a route leads to ${id}, which has no address`;
  if (operation !== 'ModifyNetworkInterfaceAttribute' || !isRouted(now, id)) return undefined;
  if (input.AssociatePublicIpAddress) return `${id} gets a public IP while a route leads to it`;
  return input.SourceDestCheck?.Value === false ? `${id} forwards without an address` : undefined;
}

/** Of a call that takes an address from an interface. Beside a move the check has to be on its way; before a detach, on. */
export function leavesForwarding(request: Request, from: string, { lagged, past }: Evidence): string | undefined {
  if (!lagged.every((frame) => isRouted(frame, from) && frame.interfaces.get(from)?.forwards)) return undefined;
  const turnsItOn = ({ by, input, sentAt }: Request) =>
    by === request.by && input?.NetworkInterfaceId === from && input.SourceDestCheck?.Value && sentAt <= request.sentAt;
  const isBeside = request.operation === 'AssociateAddress' && past.world.sent.some(turnsItOn);
  return isBeside ? undefined : `${from} goes on forwarding after ${request.operation}`;
}

function* wrongExits(claim: Claim, frame: Frame, past: Past): Wrongs {
  for (const { routeTableId, destination } of claim.status.routes ?? []) {
    const table = frame.routeTables.get(routeTableId);
    const target = targetOf(table, destination) ?? '';
    const address = addressOn(frame, target);
    const isOwn = address && past.hasEverAskedFor(claim, address.allocationId);
    const forwards = frame.interfaces.get(target)?.forwards;
    if (forwards && !isOwn)
      yield `${destination} in ${routeTableId} leads to ${target}, which forwards from a wrong address`;
    if (!asksForRoute(claim, table, destination) && isTagged(table)) yield `${claim.key} still has ${destination}`;
  }
}

function* missingRoutes(claim: Claim, frame: Frame): Wrongs {
  for (const table of frame.routeTables.values()) {
    for (const destination of claim.spec.routes?.destinations.filter((each) => asksForRoute(claim, table, each)) ??
      []) {
      const target = targetOf(table, destination) ?? '';
      const address = addressOn(frame, target);
      if (address && asksFor(claim, address) && frame.interfaces.get(target)?.forwards) continue;
      yield `${claim.key} is ready, and ${destination} in ${table.routeTableId} does not leave from its address`;
    }
  }
}

/** At rest. `isUndisturbed`: nobody else has changed a check, and no claim has lost its memory. */
export function* routesCarryTraffic(frame: Frame, past: Past, isUndisturbed: boolean): Wrongs {
  for (const claim of frame.claims.filter(isActive)) {
    yield* wrongExits(claim, frame, past);
    if (claim.status.reason === 'Attached') yield* missingRoutes(claim, frame);
  }
  if (!isUndisturbed || past.frames.some(({ claims }) => claims.some(isForbidden))) return;
  if (frame.claims.some(({ spec }) => spec.routes)) return;
  for (const node of frame.nodes) {
    const interfaceId = instanceOf(frame, node)?.interfaceIds[0];
    if (frame.interfaces.get(interfaceId ?? '')?.forwards) yield `${node.metadata.name} still forwards`;
    if (interfaceId && isRouted(frame, interfaceId)) yield `a route still leads to ${node.metadata.name}`;
  }
}
