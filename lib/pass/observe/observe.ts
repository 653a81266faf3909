/**
 * What is in the cluster and in EC2? Reads go side by side, each as soon as it is known to be needed. The cost goes by
 * what a scope holds, and not by the size of the cluster. Nothing here writes.
 */

import type { Claim } from '../../model/claim.js';
import { attempt, Fault } from '../../model/faults.js';
import { groupBy } from '../../model/lists.js';
import type { ChoreAction } from '../../model/plan.js';
import { allPods } from '../../model/pods.js';
import { covers, everyScope, privilegedScope, type Scope } from '../../model/scopes.js';
import type { Snapshot } from '../../model/snapshot.js';
import { withoutFixableRefusals } from '../../plan/journal/journal.js';
import { plan } from '../../plan/plan.js';
import { withoutGatewayRefusals } from '../../plan/routes/routes.js';
import type { SourceView } from '../../sources/source.js';
import { readClaims, readOtherClaims, type SourceRead } from './claims.js';
import { withHeldDeletions } from './deletion.js';
import { type Environment, type ReadOptions, tagSchemesOf } from './environment.js';
import { describeAhead, describeAsLastTime, instancesToRestore, rememberDescribed } from './instances.js';
import { readBranchInterfaces, readNamedInterfaces } from './interfaces.js';
import { instancesToDescribe, nodesToCompare } from './likely-moves.js';
import { withinPodLimit } from './limits.js';
import { leaseErrors, readNodeLeases, readProbeCoverage } from './liveness.js';
import { lookUp } from './lookups.js';
import { namesOfHolders, readAllNodes, readClaimedNodes, withNodesNamed, withNodesOfAddresses } from './nodes.js';
import { readCni, readLikelyNetwork, readNetwork } from './outbound.js';
import { readPods } from './pods.js';
import { ahead, denials, ifArrived } from './reads.js';
import { readRouteFacts } from './routes.js';
import { SharedReads } from './shared-reads.js';

/** A read has failed, and the cluster shows that a failover waits for it. */
export class FailoverFault extends Fault {}

function withoutRefusals(claim: Claim): Claim {
  const memory = withoutGatewayRefusals(withoutFixableRefusals(claim.state.memory));
  return { ...claim, state: { ...claim.state, memory } };
}

/** A chore is dropped if anything in its namespace could not be read. */
function choresOf(
  reads: SourceRead[],
  podGaps: Set<string | undefined>,
  view: Omit<SourceView, 'objects'>,
): Snapshot['chores'] {
  return [...groupBy(reads, ({ source }) => source)].flatMap(([source, parts]) => {
    const objects = parts.flatMap((part) => part.objects);
    const gaps = new Set([...parts.flatMap(({ unread }) => unread), ...podGaps]);
    const isKnown = ({ ref: { namespace } }: ChoreAction): boolean =>
      !namespace || !(gaps.has(namespace) || gaps.has(undefined));
    return (source.chores?.({ ...view, objects }) ?? []).filter(({ actions }) => actions.every(isKnown));
  });
}

/** `everyScope` reads them all. Throws a `Fault` without the nodes, or the addresses, which show what is occupied. */
export async function observe(scope: Scope, options: ReadOptions, environment: Environment): Promise<Snapshot> {
  const { ports, settings, sources } = environment;
  const { ec2, isThorough = false, mayBePartial = false } = options;
  const hasNodes = covers(scope, privilegedScope);
  const isWhole = scope === everyScope || (hasNodes && isThorough);

  // First the claims, which say what else to read, beside the reads that do not depend on them.
  const readingAddresses = ahead(attempt(ec2.addresses()));
  const readingOthers = ahead(readOtherClaims(scope, isThorough, environment));
  const readingCni = isThorough ? ahead(readCni(ports.cluster)) : undefined;
  const readingAllNodes = isWhole ? ahead(readAllNodes(environment)) : undefined;
  describeAsLastTime(scope, ec2, environment);
  const own = await readClaims(scope, environment);

  // Then their targets, in one round: the API server brings its cache of a kind up to date at most every 100 ms.
  const readingRoutes = ahead(readRouteFacts(own.claims, environment));
  const readingNetwork = isThorough ? ahead(readLikelyNetwork(own.claims, ec2, environment)) : undefined;
  const readingNodes = readingAllNodes ?? readClaimedNodes(scope, own.claims, environment);
  const [served, podRead, firstNodes] = await Promise.all([
    withHeldDeletions(own.claims, environment),
    readPods(scope, own.claims, environment),
    readingNodes,
    readingNodes.then((read) => describeAhead(own.claims, read, options, settings)),
  ]);
  const { claims, pods, selected, overfull } = withinPodLimit(served, podRead.pods, settings);
  const hosts = allPods(pods).flatMap(({ nodeName }) => nodeName ?? []);
  const holders = hasNodes ? await namesOfHolders(claims, readingAddresses) : [];
  const nodeRead = await withNodesNamed(firstNodes, [...hosts, ...holders], environment);

  // Then EC2, and the signs of life of nodes that are in doubt.
  const cluster = { claims, nodes: nodeRead.nodes, pods };
  const { wanted, isPartial, awaitsMove } = instancesToDescribe(cluster, mayBePartial, settings);
  rememberDescribed(scope, wanted, environment);
  const [instances, branchInterfaces, named, probeCoverage, compared, routeFacts, addresses, others] =
    await Promise.all([
      ec2.describe(isPartial ? wanted : [...wanted, ...instancesToRestore(claims, environment)]),
      readBranchInterfaces(selected, ports),
      readNamedInterfaces(claims, environment),
      readProbeCoverage(cluster, environment),
      readNodeLeases(nodesToCompare(cluster, settings), ports.cluster),
      readingRoutes,
      readingAddresses,
      readingOthers,
    ]);
  if (!addresses.known)
    throw awaitsMove ? new FailoverFault(addresses.fault.kind, addresses.fault.message) : addresses.fault;
  const nodes = await withNodesOfAddresses(nodeRead, claims, addresses.value, environment);
  // As late as can be, since a renewal shows that a silent node is alive.
  const silent = [...nodes.values()].filter(({ silence }) => silence);
  const nodeLeases = new Map([...compared, ...(await readNodeLeases(silent, ports.cluster))]);

  const unread = [...own.unread, ...others.unread];
  const view = { settings, pods: allPods(pods), nodes: hasNodes ? [...nodes.values()] : [] };
  const denied = denials([...instances.values(), branchInterfaces, ...compared.values()]);
  return {
    readAt: ec2.readAt,
    vpcId: ports.vpcId,
    scope,
    isPartial,
    awaitsMove,
    claims: options.retriesRefusals ? claims.map(withoutRefusals) : claims,
    otherClaims: others.claims,
    claimsComplete: isWhole && unread.length === 0,
    unreadNamespaces: unread.every((namespace) => namespace !== undefined) ? unread : undefined,
    nodes,
    nodeLeases,
    ...probeCoverage,
    pods,
    unreadTargets: new Map([...podRead.unread, ...named.unread]),
    unsavedClaims: new Map(),
    addresses: addresses.value,
    instances,
    interfaces: named.found,
    branchInterfaces,
    network: await ifArrived(readingNetwork),
    cni: await ifArrived(readingCni),
    routeFacts,
    tagSchemes: tagSchemesOf(environment),
    enrichments: sources.flatMap(({ enrichment }) => enrichment ?? []),
    chores: choresOf(own.lists, new Set([...podRead.gaps, ...overfull.keys()]), view),
    warnings: [...new Set([...own.warnings, ...podRead.warnings, ...overfull.values(), ...denied])],
    errors: [...own.errors, ...podRead.errors, ...leaseErrors(nodeLeases)],
  };
}

/** For a plan that is only shown: every scope, with all that a reconcile would go on to read. */
export async function observeAll(environment: Environment): Promise<Snapshot> {
  const { ports, settings } = environment;
  const ec2 = new SharedReads(ports).since(ports.clock.now());
  const [snapshot, { network, denied }, cni] = await Promise.all([
    observe(everyScope, { ec2 }, environment),
    readNetwork(ec2, ports, true),
    readCni(ports.cluster),
  ]);
  const whole = { ...snapshot, network, cni, warnings: [...snapshot.warnings, ...denied] };
  return lookUp(plan(whole, settings, ports.clock.now()).lookups, whole, environment);
}
