/** Which instances and Leases a failover needs read, by what the cluster alone says. It is a guess, and decides nothing. */
import type { Claim } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import { departureTaints } from '../../model/keys.js';
import { groupBy, sortBy } from '../../model/lists.js';
import { selectedPods, selectionOf, selects } from '../../model/selection.js';
import { matcher } from '../../model/selector.js';
import type { Settings } from '../../model/settings.js';
import type { Snapshot } from '../../model/snapshot.js';

/** So few are described, and parsed, as quickly as those of one move. */
export const fewInstances = 30;

/** In each zone, beside one for each address, in case EC2 knows better. */
const spareTakers = 2;

/** Of one claim, beside the likely takers. Each costs a read. */
const mostCompared = { standbys: 50, holders: 20 } as const;

export type ClusterView = Pick<Snapshot, 'claims' | 'nodes' | 'pods'>;

interface Target {
  object: Node | Pod;
  node: Node;
}

function isNodeSound({ ready, cordoned, deleting, notice, silence, taints }: Node): boolean {
  return ready && !cordoned && !deleting && !notice && !silence && !taints.some((key) => departureTaints.has(key));
}

function isSound({ object, node }: Target): boolean {
  return isNodeSound(node) && (object.kind === 'Node' || (object.containersReady && !object.deleting));
}

function targetsOf(claim: Claim, { nodes, pods }: ClusterView, settings: Settings): Target[] {
  const selection = selectionOf(claim, settings);
  if (selection?.kind === 'Node')
    return [...nodes.values()].filter(selects(selection)).map((node) => ({ object: node, node }));
  return (selection ? selectedPods(pods, selection) : []).flatMap((object) => {
    const node = nodes.get(object.nodeName ?? '');
    return node ? { object, node } : [];
  });
}

/** Holders that seem to have failed, and the best targets to take over. Empty if there are none. */
function endsOfMoves({ spec, state: { addresses } }: Claim, targets: Target[]): Target[] {
  const holders = new Set(addresses.map(({ holder }) => holder?.uid));
  const sound = new Set<string | undefined>(targets.filter(isSound).map(({ object }) => object.uid));
  const needy = addresses.filter(({ holder, lastHolder }) => (holder || lastHolder) && !sound.has(holder?.uid));
  const waiting = targets.filter(
    ({ object, node }) =>
      !holders.has(object.uid) && node.ready && (object.kind === 'Node' || (object.ip && !object.finished)),
  );
  if (needy.length === 0 || waiting.length === 0) return [];
  const formerNames = new Set(needy.map(({ keptFor, holder, lastHolder }) => keptFor ?? holder?.name ?? lastHolder));
  const isPreferred = matcher(spec?.preferNodes ?? {});
  const ranked = sortBy(waiting, (target) => [
    target.object.kind === 'Node' && target.node.networkDown !== undefined,
    !isSound(target),
    !isPreferred(target.node.labels),
    target.object.name,
  ]);
  return [
    ...targets.filter((target) => formerNames.has(target.object.name)),
    ...[...groupBy(ranked, ({ node }) => node.zone).values()].flatMap((inZone) =>
      inZone.slice(0, needy.length + spareTakers),
    ),
  ];
}

export function instancesToDescribe(
  cluster: ClusterView,
  mayBePartial: boolean,
  settings: Settings,
): Pick<Snapshot, 'isPartial' | 'awaitsMove'> & { wanted: Node[] } {
  const [ofTargets, ofMoves] = [new Set<Node>(), new Set<Node>()];
  for (const claim of cluster.claims) {
    const targets = targetsOf(claim, cluster, settings);
    for (const { node } of targets) ofTargets.add(node);
    for (const { node } of endsOfMoves(claim, targets)) ofMoves.add(node);
  }
  const wanted = [...cluster.nodes.values()].filter((node) => node.notice || ofTargets.has(node));
  const awaitsMove = ofMoves.size > 0;
  const isPartial = mayBePartial && awaitsMove && wanted.length > fewInstances;
  return { wanted: isPartial ? [...ofMoves] : wanted, isPartial, awaitsMove };
}

/** The nodes of holders that are not Ready, and of targets that may be better off. Their Leases tell. */
export function nodesToCompare(cluster: ClusterView, settings: Settings): Node[] {
  if ([...cluster.nodes.values()].every(({ ready }) => ready)) return [];
  const compared = cluster.claims.flatMap((claim) => {
    const targets = targetsOf(claim, cluster, settings);
    const names = new Set(claim.state.addresses.map(({ holder }) => holder?.name));
    const holds = ({ object }: Target): boolean => names.has(object.name);
    const inDoubt = targets.filter((target) => holds(target) && !target.node.ready);
    if (inDoubt.length === 0) return [];
    const alive = targets.filter(({ node }) => node.ready || node.neverReady);
    const others = sortBy(alive, (target) => [!isSound(target), target.object.name]);
    return [
      ...inDoubt,
      ...endsOfMoves(claim, targets),
      ...others.filter((target) => !holds(target)).slice(0, mostCompared.standbys),
      ...others.filter(holds).slice(0, mostCompared.holders),
    ];
  });
  return [...new Set(compared.map(({ node }) => node))];
}
