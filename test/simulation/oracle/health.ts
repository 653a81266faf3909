/** How a node or pod is doing, by the table in claims.md. Where the product may not know yet, there is a range. */
import type { Notice } from '../../../lib/model/notice.js';
import type { Instance } from '../../../tools/emulator/ec2/model.js';
import type { NodeObject, PodObject } from '../stories.js';
import { type Claim, nodeUnreadyMsOf, tag, unreachableSecondsOf } from './claims.js';
import type { Frame } from './frame.js';
import { hasLasted, spellOf } from './readiness.js';

export const [healthy, hinted, starting, notReady, leaving, suspect, failed, gone] = [0, 1, 2, 3, 4, 5, 6, 7] as const;

/** The best and the worst that the product may take it to be. */
export interface Health {
  best: number;
  worst: number;
}

export const startingMs = 10 * 60_000;

const surely = (state: number): Health => ({ best: state, worst: state });
const perhaps = (state: number): Health => ({ best: healthy, worst: state });

/** A hint is all that is wrong only with one that is otherwise healthy, and ends no grace period. */
function worse(a: number, b: number): number {
  const most = Math.max(a, b);
  return Math.min(a, b) === hinted && most > hinted && most !== notReady ? Math.max(most, leaving) : most;
}

function worstOf(...all: (Health | false | undefined)[]): Health {
  const health = surely(healthy);
  for (const each of all) {
    if (!each) continue;
    health.best = worse(health.best, each.best);
    health.worst = worse(health.worst, each.worst);
  }
  return health;
}

export function isTrue(object: NodeObject | PodObject, type: string): boolean {
  return object.status?.conditions?.some((each) => each.type === type && each.status === 'True') ?? false;
}

function byNotice(frame: Frame, { kind, at, closed }: Notice, instance?: Instance): Health | undefined {
  const sentAt = Date.parse(at);
  if (closed) return undefined;
  if (kind === 'rebalance' && frame.at > sentAt + 3_600_000) return undefined;
  const startedAt = instance?.launchTime ?? 0;
  if (sentAt + 1000 <= startedAt) return undefined;
  if (kind === 'stopped' || kind === 'terminated') return perhaps(kind === 'stopped' ? failed : gone);
  // An event's time is in whole seconds, so one from the second of the start may be about either life.
  return (sentAt < startedAt ? perhaps : surely)(kind === 'rebalance' || kind === 'maintenance' ? hinted : leaving);
}

/** The annotation shows that every pass knows of an event. That it repeats a real one is checked as it is written. */
function byNotices(frame: Frame, { metadata }: NodeObject, instance?: Instance): Health {
  const stored = metadata.annotations?.[tag('notice')];
  const heard = frame.notices.filter(({ instanceId }) => instanceId === instance?.instanceId);
  const ofStored = !!stored && byNotice(frame, JSON.parse(stored), instance);
  return worstOf(
    ofStored && heard.some(({ closed }) => closed) && ofStored.worst === hinted ? perhaps(hinted) : ofStored,
    ...heard.map((notice) => perhaps(byNotice(frame, notice, instance)?.worst ?? healthy)),
  );
}

function bySilence(frame: Frame, { metadata }: NodeObject, claim?: Claim): Health | undefined {
  const threshold = unreachableSecondsOf(claim);
  const silence = frame.silences.get(metadata.uid ?? '');
  if (!threshold || !silence || silence.reported < threshold) return undefined;
  return silence.stored >= threshold ? surely(failed) : perhaps(failed);
}

export function hasNetworkTaint({ spec }: NodeObject): boolean {
  return spec?.taints?.some(({ key }) => key === 'node.cilium.io/agent-not-ready') ?? false;
}

/** A history dates this condition a day back. */
export function hasStaleSign(node: NodeObject): boolean {
  return isTrue(node, 'Ready') && isTrue(node, 'NetworkUnavailable') && !hasNetworkTaint(node);
}

/** One that stopped being Ready as it registered cannot be told from one that never was. */
function mayBeJoining(node: NodeObject): boolean {
  const { status, ageMs } = spellOf(node);
  return status === 'False' && ageMs < 3_000;
}

/** However long it takes. */
export function isStarting(node: NodeObject): boolean {
  return mayBeJoining(node) || hasNetworkTaint(node) || isTrue(node, 'NetworkUnavailable');
}

function byKubelet({ at }: Frame, node: NodeObject, claim?: Claim): Health | undefined {
  const { status } = spellOf(node);
  if (status !== 'False') return status === 'True' ? undefined : surely(suspect);
  const isOver = hasLasted(nodeUnreadyMsOf(claim), node, at, claim);
  return { best: isOver === 'surely' ? suspect : notReady, worst: isOver === 'no' ? notReady : suspect };
}

/** All but its readiness. */
export function byOtherSigns(frame: Frame, node: NodeObject, instance?: Instance, claim?: Claim): Health {
  const isLeaving = node.spec?.unschedulable || node.spec?.taints?.some(({ key }) => key === 'karpenter.sh/disrupted');
  return worstOf(
    !instance && perhaps(gone),
    instance && instance.state !== 'running' && surely(instance.state === 'terminated' ? gone : failed),
    isLeaving && surely(leaving),
    byNotices(frame, node, instance),
    bySilence(frame, node, claim),
  );
}

export function nodeHealth(frame: Frame, node: NodeObject, others: Health, claim?: Claim): Health {
  const { status, isFirst } = spellOf(node);
  if (status === 'True') return worstOf(others, isStarting(node) && surely(starting));
  if (!mayBeJoining(node)) return worstOf(others, byKubelet(frame, node, claim));
  if (!isFirst) return worstOf(others, { best: starting, worst: failed });
  const isLate = frame.at >= Date.parse(`${node.metadata.creationTimestamp}`) + startingMs;
  // One that leaves before it was ever Ready will not become so.
  return worstOf(others, surely(isLate ? failed : starting), others.worst > healthy && perhaps(failed));
}

/** One that turned unready in its first seconds cannot be told from one that is starting. */
export function byContainers({ at }: Frame, pod: PodObject, claim?: Claim): Health | undefined {
  const { status, ageMs } = spellOf(pod);
  if (status !== 'False') return undefined;
  // The minutes that it has to start run from its start time, which its node's clock sets.
  const isOver = ageMs > 7_000 || at > Date.parse(`${pod.status?.startTime}`) + 301_000;
  return isOver && hasLasted(ageMs > 7_000 ? 10_000 : 300_000, pod, at, claim) === 'surely'
    ? surely(failed)
    : perhaps(failed);
}

export function podHealth(frame: Frame, pod: PodObject, node?: NodeObject, ofNode?: Health, claim?: Claim): Health {
  if (pod.status?.phase !== 'Running' || !node || !ofNode) return surely(gone);
  // The rules do not say what a pod on a starting node is.
  const isUnsaid = isStarting(node) && spellOf(node).status !== 'Unknown';
  const byNode = isUnsaid ? worstOf(ofNode, perhaps(failed)) : worstOf(ofNode, byKubelet(frame, node, claim));
  return worstOf(byNode, !!pod.metadata.deletionTimestamp && surely(leaving), byContainers(frame, pod, claim));
}
