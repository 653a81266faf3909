import type { ClaimSpec } from '../../model/claim.js';
import type { Node, Pod } from '../../model/cluster.js';
import type { Instance, InstanceState } from '../../model/ec2.js';
import { departureTaints, hintTaints } from '../../model/keys.js';
import { isHint, type Notice, type Silence } from '../../model/notice.js';
import { wholeSeconds } from '../../model/time.js';
import { type Context, earliest } from '../context.js';
import { type Faults, isFull, unreadySince } from './faults.js';

/**
 * From the best to the worst. Not Ready says that a kubelet has a problem, and not that traffic has stopped. So a node
 * is `notReady` for a grace period, in which it keeps all that it has, and then `suspect` until it is known to be dead.
 */
const healths = ['healthy', 'starting', 'notReady', 'leaving', 'suspect', 'failed', 'gone'] as const;
export type Health = (typeof healths)[number];

export interface Verdict {
  health: Health;
  /** Completes the sentence "It ...". */
  summary: string;
  /** For a failure that is more than not being ready. */
  cause?: 'Unreachable' | 'Stopped';
  /** It is leaving by a warning that may not come true for days, and is otherwise healthy. */
  hasOnlyHint?: boolean;
  /** It has such a warning, and is within its grace period for not being Ready. */
  hasHintInGrace?: boolean;
  suspectSince?: number;
  /** When time alone will change it. */
  changesAt?: number;
}

const startingMs = 5 * 60_000;
export const nodeStartMs = 10 * 60_000;
/** Warnings that may never come true. No lifecycle hook holds an instance for longer than 48 hours. */
const noticeLifeMs: Partial<Record<Notice['kind'], number>> = {
  rebalance: 3_600_000,
  maintenance: 60 * 24 * 3_600_000,
  'scale-in': 48 * 3_600_000,
};
/** After this, a read that shows the instance running is no lagging read. */
const stopNoticeMs = 2 * 60_000;
/** The kubelet sets a pod's start time and its first conditions together. */
const firstStatusMs = 5_000;

const healthy: Verdict = { health: 'healthy', summary: 'is healthy' };
const notReady = 'is not Ready';

const healthOfState: Record<InstanceState, Health> = {
  running: 'healthy',
  pending: 'failed',
  stopping: 'failed',
  stopped: 'failed',
  'shutting-down': 'gone',
  terminated: 'gone',
};

/** Of equals, a hint says less than another reason to leave, and a known death more than another failure. */
function severity({ health, hasOnlyHint, hasHintInGrace, cause }: Verdict): number {
  const ofHint = hasHintInGrace ? -0.25 : hasOnlyHint ? -0.5 : 0;
  return healths.indexOf(health) + ofHint + (health === 'failed' && cause ? 0.5 : 0);
}

function worst(first: Verdict, second: Verdict): Verdict {
  const [worse, other] = severity(second) > severity(first) ? [second, first] : [first, second];
  const hasMore = worse.hasOnlyHint && other.health !== 'healthy' && !other.hasOnlyHint;
  return hasMore ? { ...worse, hasOnlyHint: false, hasHintInGrace: other.health === 'notReady' } : worse;
}

/** Whether it may be carrying no traffic. */
export function isFailing({ health }: Pick<Verdict, 'health'>): boolean {
  return health === 'suspect' || health === 'failed';
}

/** Silent or stopped. */
export function isKnownDead({ health, cause }: Verdict): boolean {
  return health === 'failed' && cause !== undefined;
}

export function instanceOf({ instanceId }: Node, { snapshot }: Context): Instance | undefined {
  const read = instanceId ? snapshot.instances.get(instanceId) : undefined;
  return read?.known ? read.value : undefined;
}

/** The node's notice, unless it is void. */
export function noticeOf(node: Node, context: Context): Notice | undefined {
  const { notice } = node;
  if (!notice || notice.closed || notice.instanceId !== node.instanceId) return undefined;
  const instance = instanceOf(node, context);
  const at = Date.parse(notice.at);
  const age = context.now - at;
  if (instance && wholeSeconds(instance.launchedAt) > at) return undefined;
  if (age > (noticeLifeMs[notice.kind] ?? age)) return undefined;
  if (notice.kind !== 'stopping' && notice.kind !== 'stopped') return notice;
  const hasStartedAgain = instance
    ? instance.state === 'running' && age > stopNoticeMs
    : node.ready && node.readyChangedAt > at;
  return hasStartedAgain ? undefined : notice;
}

/** The report that the node is silent, if its Lease shows that it has not been heard of since. */
export function silenceOf({ name, silence }: Node, { snapshot }: Context): Silence | undefined {
  const renewal = snapshot.nodeLeases.get(name);
  return renewal?.known && renewal.value?.renewTime === silence?.renewTime ? silence : undefined;
}

function ofState(state: InstanceState): Verdict {
  return { health: healthOfState[state], summary: `has an instance that is ${state}`, cause: 'Stopped' };
}

/** What EC2 says of the node, by a read or by an event. */
export function instanceHealth(node: Node, context: Context): Verdict {
  const instance = instanceOf(node, context);
  const read = instance ? ofState(instance.state) : healthy;
  const notice = noticeOf(node, context);
  if (!notice) return read;
  const { kind } = notice;
  const isWarning = kind === 'rebalance' || kind === 'maintenance' || kind === 'scale-in' || kind === 'spot';
  if (!isWarning) return worst(read, ofState(kind));
  return worst(read, { health: 'leaving', summary: `has a ${kind} notice`, hasOnlyHint: isHint(notice) });
}

function departure(node: Node): Verdict {
  if (node.deleting) return { health: 'leaving', summary: 'is being deleted' };
  if (node.cordoned) return { health: 'leaving', summary: 'is cordoned' };
  return node.taints
    .filter((key) => departureTaints.has(key))
    .map((key): Verdict => ({ health: 'leaving', summary: `has the taint ${key}`, hasOnlyHint: hintTaints.has(key) }))
    .reduce(worst, healthy);
}

function probedHealth(node: Node, { unreachableSeconds }: ClaimSpec, context: Context): Verdict {
  const seconds = silenceOf(node, context)?.silentSeconds ?? 0;
  if (unreachableSeconds === undefined || seconds < unreachableSeconds) return healthy;
  return { health: 'failed', summary: `has not answered probes for ${unreachableSeconds} s`, cause: 'Unreachable' };
}

function worstOf(node: Node, own: Verdict, spec: ClaimSpec, context: Context): Verdict {
  return [instanceHealth(node, context), own, departure(node), probedHealth(node, spec, context)].reduce(
    worst,
    healthy,
  );
}

function readiness(node: Node, { nodeUnreadySeconds }: ClaimSpec, faults: Faults, now: number): Verdict {
  if (node.ready) return healthy;
  // Kubernetes has waited already before it says `Unknown`.
  const suspectSince = unreadySince(node, faults, now) + (node.unknown ? 0 : nodeUnreadySeconds * 1000);
  return now < suspectSince
    ? { health: 'notReady', summary: notReady, changesAt: suspectSince }
    : { health: 'suspect', summary: notReady, suspectSince };
}

/** A node as its pods' claims see it. Whether their own network is up is for their containers to say. */
export function hostHealth(node: Node, spec: ClaimSpec, faults: Faults, context: Context): Verdict {
  const ofKubelet = readiness(node, spec, faults, context.now);
  return { ...worstOf(node, ofKubelet, spec, context), changesAt: ofKubelet.changesAt };
}

/** What the claim remembers of a node. */
export interface NodePast {
  /** It has been a healthy holder, whatever the times in its conditions say. */
  wasHealthy: boolean;
  signSeenAt?: number;
  faults: Faults;
}

function signStaleAt({ networkDownSince }: Node, { signSeenAt }: NodePast, now: number): number {
  return (networkDownSince ?? signSeenAt ?? now) + nodeStartMs;
}

export function isSignStale(node: Node, past: NodePast, now: number): boolean {
  return node.ready && node.networkDown !== undefined && signStaleAt(node, past, now) <= now;
}

export function nodeHealth(node: Node, past: NodePast, spec: ClaimSpec, context: Context): Verdict {
  const changesAt = node.createdAt + nodeStartMs;
  if (node.neverReady && !past.wasHealthy) {
    const verdict = worstOf(node, { health: 'starting', summary: 'is not Ready yet', changesAt }, spec, context);
    // One that leaves before it was ever Ready, or takes so long, will not become so.
    return verdict.health === 'starting' && context.now < changesAt
      ? verdict
      : worst({ health: 'failed', summary: notReady }, verdict);
  }
  if (!node.ready || !node.networkDown) return hostHealth(node, spec, past.faults, context);
  const sign: Omit<Verdict, 'health'> = isSignStale(node, past, context.now)
    ? { summary: `has shown ${node.networkDown} for over ten minutes` }
    : { summary: `has no network yet (${node.networkDown})`, changesAt: signStaleAt(node, past, context.now) };
  const verdict = worstOf(node, { health: 'starting', ...sign }, spec, context);
  // A holder gets its labels when the sign grows stale, also if it is leaving by then.
  return { ...verdict, changesAt: earliest([verdict.changesAt, sign.changesAt]) };
}

export interface Readiness {
  graceSeconds: number;
  /** Whether we have seen this pod ready. */
  wasReady: boolean;
  faults: Faults;
}

function containerHealth(pod: Pod, { graceSeconds, wasReady, faults }: Readiness, now: number): Verdict {
  if (pod.containersReady) return healthy;
  const hasBeenReady = wasReady || pod.readyChangedAt - pod.startedAt > firstStatusMs;
  // The memory has no room to time its grace period, which would begin anew in every pass.
  const isUntimed = !wasReady && !faults.has(pod.uid) && isFull(faults);
  const changesAt = hasBeenReady
    ? unreadySince(pod, faults, now) + (isUntimed ? 0 : graceSeconds * 1000)
    : Math.max(pod.createdAt, Math.min(pod.startedAt, pod.readyChangedAt)) + startingMs;
  if (now >= changesAt) return { health: 'failed', summary: 'has containers that are not ready' };
  return hasBeenReady ? { ...healthy, changesAt } : { health: 'starting', summary: 'is starting', changesAt };
}

/** A pod is never better off than its node. */
export function podHealth(pod: Pod, ofNode: Verdict | undefined, past: Readiness, now: number): Verdict {
  if (pod.finished) return { health: 'gone', summary: 'has finished' };
  if (!pod.ip) return { health: 'gone', summary: 'has no IP' };
  if (!ofNode) return { health: 'gone', summary: 'is on a node that has been deleted' };
  const containers = containerHealth(pod, past, now);
  const own = pod.deleting ? worst(containers, { health: 'leaving', summary: 'is being deleted' }) : containers;
  return {
    ...worst(own, { ...ofNode, summary: `is on a node that ${ofNode.summary}` }),
    changesAt: earliest([containers.changesAt, ofNode.changesAt]),
  };
}

/** A new pod has no IP while it is scheduled and its network is set up. */
export function isWaitingForIp(object: Node | Pod | undefined, now: number): boolean {
  return (
    object?.kind === 'Pod' && !object.ip && !object.finished && !object.deleting && now < object.createdAt + startingMs
  );
}
