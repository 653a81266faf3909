import type { Claim, ClaimSpec, TargetSpec } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import type { Place } from '../../model/ec2.js';
import { terminationTaints } from '../../model/keys.js';
import { sortBy } from '../../model/lists.js';
import { selectedPods, selectionOf, selects } from '../../model/selection.js';
import type { Holder } from '../../model/state.js';
import type { Context } from '../context.js';
import { type Faults, knownFaults, lastFaultAt } from './faults.js';
import {
  hostHealth,
  instanceHealth,
  instanceOf,
  isSignStale,
  type NodePast,
  nodeHealth,
  noticeOf,
  podHealth,
  type Verdict,
} from './health.js';
import { type Location, locateInterface, locateNode, locateOnHost, locatePod, nodeIp } from './places.js';
import { routedSubnets } from './route-tables.js';
import { type InSubnet, isClosed, subnetOf } from './subnets.js';

/** Who is served first. A target without a rank receives nothing, unless it is a last resort. */
export const ranks = {
  healthy: 0,
  hinted: 1,
  starting: 2,
  leaving: 3,
  staleSign: 4,
  startingNode: 5,
  unready: 6,
  lastResort: 7,
} as const;

export interface Target extends Verdict, Location, InSubnet {
  holder: Holder;
  /** Its uid, or an interface's id. */
  id: string;
  object?: Node | Pod;
  /** Itself, or the one that it runs on. */
  node?: Node;
  zone: string;
  rank?: number;
  /** Its node is not Ready, and may carry traffic all the same. That is better than a holder that is known dead. */
  isLastResort?: boolean;
  lastFaultAt?: number;
  /** It is a node whose sign that its network is not up has lasted so long that it may have been left behind. */
  hasStaleSign?: boolean;
  /** EKS Auto Mode manages its instance, and EC2 is reported to refuse it an address. */
  isAutoMode?: boolean;
  /** What the cluster alone says of its place, by which a holder is known while EC2 cannot be read. */
  ip?: string;
  instanceId?: string;
}

/** A target that could be given an address now. */
export type Candidate = Target & { place: Place; rank: number };

export function isCandidate(target: Target): target is Candidate {
  return target.place !== undefined && target.rank !== undefined;
}

export function describeTarget({ holder }: Target): string {
  return `${holder.kind} ${holder.name}`;
}

function rankOf({ health, hasOnlyHint }: Verdict, node: Node): Pick<Target, 'rank' | 'isLastResort'> {
  if (health === 'failed' || health === 'gone') return {};
  if (health === 'notReady' || health === 'suspect' || !node.ready) return { isLastResort: true };
  return { rank: hasOnlyHint ? ranks.hinted : ranks[health] };
}

function identity(object: Node | Pod): Pick<Target, 'holder' | 'id' | 'object'> {
  return { holder: { kind: object.kind, name: object.name, uid: object.uid }, id: object.uid, object };
}

/** Whether a node would carry nothing yet, even if it is leaving as well. */
export function isStartingNode({ object, health }: Pick<Target, 'object' | 'health'>): boolean {
  if (object?.kind !== 'Node') return false;
  return health === 'starting' || (health === 'leaving' && object.ready && object.networkDown !== undefined);
}

/** Behind NAT, or behind the claim's own routes, nothing would leave by an address on it. */
export function hasWayOut(target: Target): boolean {
  return !isClosed(target) && !target.routedBy;
}

export function hasRunningInstance({ node }: Target, context: Context): boolean {
  return node !== undefined && ['healthy', 'leaving'].includes(instanceHealth(node, context).health);
}

/** Whether it is sure to go in a moment, as a drained one is not. */
export function isAboutToEnd({ object, node }: Target, context: Context): boolean {
  const notice = node && noticeOf(node, context)?.kind;
  const isTerminating =
    notice === 'spot' || notice === 'scale-in' || node?.taints.some((key) => terminationTaints.has(key));
  return isTerminating || (object?.kind === 'Pod' && object.deleting);
}

function nodeTarget(node: Node, spec: ClaimSpec, past: NodePast, context: Context): Target {
  const { deviceIndex = 0 } = spec;
  const hasStaleSign = isSignStale(node, past, context.now);
  const target = {
    ...identity(node),
    ...nodeHealth(node, past, spec, context),
    ...locateNode(node, deviceIndex, context),
  };
  const ifStarting = hasStaleSign ? ranks.staleSign : ranks.startingNode;
  const rank = isStartingNode(target) ? { rank: ifStarting } : rankOf(target, node);
  const ip = deviceIndex === 0 ? nodeIp(node, context) : undefined;
  return { ...target, node, zone: node.zone, instanceId: node.instanceId, ip, ...rank, hasStaleSign };
}

function podTarget(pod: Pod, spec: ClaimSpec, wasReady: boolean, faults: Faults, context: Context): Target {
  const node = context.snapshot.nodes.get(pod.nodeName ?? '');
  const ofNode = node && hostHealth(node, spec, faults, context);
  const verdict = podHealth(pod, ofNode, { graceSeconds: spec.podUnreadySeconds, wasReady, faults }, context.now);
  if (!node || !pod.ip || verdict.health === 'gone') return { ...identity(pod), ...verdict, zone: '' };
  const isOnHost = pod.hostNetwork || spec.attachTo === 'Node';
  const isUnready = verdict.health === 'failed' && (ofNode?.health === 'healthy' || ofNode?.hasOnlyHint);
  const rank = isUnready ? { rank: ranks.unready } : rankOf(verdict, node);
  return {
    ...identity(pod),
    ...verdict,
    ...(isOnHost ? locateOnHost(pod, node, context) : { ...locatePod(pod, pod.ip, node, context), ip: pod.ip }),
    node,
    zone: node.zone,
    instanceId: node.instanceId,
    ...(!pod.deleting && rank),
  };
}

function interfaceTargets({ id, privateIp = '' }: TargetSpec & { kind: 'interface' }, { snapshot }: Context): Target[] {
  const found = snapshot.interfaces.find((candidate) =>
    id ? candidate.id === id : candidate.vpcId === snapshot.vpcId && candidate.privateIps.includes(privateIp),
  );
  if (!found) return [];
  const holder = { kind: 'NetworkInterface', name: found.id } as const;
  const location = locateInterface(found, privateIp || undefined);
  return [{ holder, id: found.id, health: 'healthy', summary: 'exists', zone: '', rank: ranks.healthy, ...location }];
}

function selected(claim: Claim, faults: Faults, context: Context): Target[] {
  const { snapshot, settings } = context;
  const [{ spec, state }, selection] = [claim, selectionOf(claim, settings)];
  if (spec?.target.kind === 'interface') return interfaceTargets(spec.target, context);
  if (!spec || !selection) return [];
  const byName = <Named extends { name: string }>(objects: Named[]): Named[] => sortBy(objects, ({ name }) => [name]);
  if (selection.kind === 'Node') {
    const seenHealthy = new Set(state.addresses.map(({ holder, holderStarting }) => !holderStarting && holder?.uid));
    const signs = new Map(state.memory.networkSigns.map(({ uid, since }) => [uid, Date.parse(since)]));
    return byName([...snapshot.nodes.values()].filter(selects(selection))).map((node) =>
      nodeTarget(
        node,
        spec,
        { wasHealthy: seenHealthy.has(node.uid), signSeenAt: signs.get(node.uid), faults },
        context,
      ),
    );
  }
  const seenReady = new Set(state.addresses.map(({ holder, holderWasReady }) => holderWasReady && holder?.uid));
  return byName(selectedPods(snapshot.pods, selection)).map((pod) =>
    podTarget(pod, spec, seenReady.has(pod.uid), faults, context),
  );
}

/** Everything that the claim selects, whatever its health, by name. */
export function targetsOf(claim: Claim, context: Context): Target[] {
  const [tableOf, faults] = [routedSubnets(claim, context), knownFaults(claim)];
  return selected(claim, faults, context).map((target) => ({
    ...target,
    routedBy: tableOf(target.subnet?.subnetId),
    lastFaultAt: lastFaultAt([target.object, target.node], faults, context.now),
    ...subnetOf(target, claim, context),
    isAutoMode: target.node && instanceOf(target.node, context)?.managed,
  }));
}
