import type { Claim } from '../model/claim.js';
import type { Node, Pod } from '../model/cluster.js';
import { willPass } from '../model/faults.js';
import { resources } from '../model/kube.js';
import { groupBy, indexBy } from '../model/lists.js';
import type { ChoreAction } from '../model/plan.js';
import { allPods, selectedPods } from '../model/pods.js';
import { isPrivileged } from '../model/rights.js';
import { matcher } from '../model/selector.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Source } from '../sources/source.js';
import type { Ports } from './ports.js';
import { readSources, type SourceRead } from './read-claims.js';
import { readBranchInterfaces, readInstances, readNamedInterfaces } from './read-ec2.js';
import { type PodRead, readPods } from './read-pods.js';
import { viewOfNode } from './views.js';

function podsThatClaimsSelect(claims: Claim[], pods: Snapshot['pods']): Pod[] {
  const selected = claims.flatMap(({ namespace, spec }) =>
    spec?.target.kind === 'pods' ? selectedPods(pods, namespace, spec.target) : [],
  );
  return [...new Set(selected)];
}

/** Only these are described, so that a node that nothing selects costs no EC2 work. */
function nodesThatMatter(nodes: Node[], claims: Claim[], targets: Pod[]): Node[] {
  const selectors = claims.flatMap(({ spec }) =>
    spec?.target.kind === 'nodes' ? [matcher(spec.target.selector)] : [],
  );
  const hosts = new Set(targets.map(({ nodeName }) => nodeName));
  return nodes.filter(
    ({ name, labels, notice }) => notice || hosts.has(name) || selectors.some((matches) => matches(labels)),
  );
}

/** A chore is dropped if anything in its namespace could not be read. */
function choresOf(reads: SourceRead[], podRead: PodRead, nodes: Node[], settings: Settings): Snapshot['chores'] {
  const pods = allPods(podRead.pods);
  return reads.flatMap(({ source, objects, unread }) => {
    const gaps = new Set([...unread, ...podRead.gaps]);
    const isKnown = ({ ref: { namespace } }: ChoreAction): boolean =>
      !namespace || !(gaps.has(namespace) || gaps.has(undefined));
    return (source.chores?.({ settings, objects, pods, nodes }) ?? []).filter(({ actions }) => actions.every(isKnown));
  });
}

function gapsOf(
  reads: SourceRead[],
  { faults }: PodRead,
): Pick<Snapshot, 'claimsComplete' | 'unreadNamespaces' | 'warnings' | 'errors'> {
  const unread = reads.flatMap((read) => read.unread);
  const ofPods = groupBy(faults, willPass);
  const messages = (passing: boolean): string[] =>
    (ofPods.get(passing) ?? []).map(({ message }) => `Could not list pods: ${message}`);
  return {
    claimsComplete: unread.length === 0,
    unreadNamespaces: unread.every((namespace) => namespace !== undefined) ? unread : undefined,
    warnings: [...reads.flatMap(({ warnings }) => warnings), ...messages(false)],
    errors: [...reads.flatMap(({ errors }) => errors), ...messages(true)],
  };
}

type Targets = Omit<Snapshot, 'readAt' | 'vpcId' | 'addresses' | 'tagSchemes' | 'enrichments'>;

async function readTargets(ports: Ports, settings: Settings, sources: Source[]): Promise<Targets> {
  const { cluster } = ports;
  const reading = readSources(sources, cluster, settings);
  const listing = reading.then((reads) => reads.flatMap(({ claims }) => claims));
  const [reads, claims, nodes, podRead] = await Promise.all([
    reading,
    listing,
    cluster.list(resources.node).then((objects) => objects.map((object) => viewOfNode(object, sources))),
    readPods(listing, sources, cluster, settings),
  ]);
  const pods = podsThatClaimsSelect(claims, podRead.pods);
  const privileged = claims.filter(({ namespace }) => isPrivileged(namespace, settings));
  const [instances, branchInterfaces, named] = await Promise.all([
    readInstances(nodesThatMatter(nodes, privileged, pods), ports),
    readBranchInterfaces(pods, ports),
    readNamedInterfaces(privileged, ports),
  ]);
  return {
    claims,
    nodes: indexBy(nodes, ({ name }) => name),
    pods: podRead.pods,
    unreadTargets: new Map([...podRead.unread, ...named.unread]),
    instances,
    branchInterfaces,
    interfaces: named.found,
    chores: choresOf(reads, podRead, nodes, settings),
    ...gapsOf(reads, podRead),
  };
}

/** Reads the world, and writes nothing. Throws a `Fault` if the addresses or the nodes cannot be read. */
export async function observe(ports: Ports, settings: Settings, sources: Source[]): Promise<Snapshot> {
  const readAt = ports.clock.now();
  const [addresses, targets] = await Promise.all([ports.ec2.addresses(), readTargets(ports, settings, sources)]);
  return {
    readAt,
    vpcId: ports.vpcId,
    addresses,
    tagSchemes: sources.flatMap(({ tagScheme }) => tagScheme ?? []),
    enrichments: sources.flatMap(({ enrichment }) => enrichment ?? []),
    ...targets,
  };
}
