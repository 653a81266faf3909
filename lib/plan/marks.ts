import type { MarkKeys, Marks, Node, Pod } from '../model/cluster.js';
import { keys } from '../model/keys.js';
import type { StringMap } from '../model/kube.js';
import type { Chain, KeyChanges, MarkAction } from '../model/plan.js';
import { allPods } from '../model/pods.js';
import type { ActiveClaim } from './claims.js';
import type { Context } from './context.js';
import { instanceOf, noticeOf } from './health.js';
import type { Standing, Standings } from './standing.js';
import { bookkeepingKeys, only, wantedMarks, writtenKeys } from './wanted-marks.js';

export interface MarkWork {
  /** What must happen before another holder is marked. It is the start of `all`. */
  withdrawal: MarkAction[];
  all: MarkAction[];
}

/** The marks, with the label to find them by and the list of their keys. */
function listed(marks: Marks, list?: MarkKeys): Marks {
  const { labels, annotations } = list ?? {
    labels: Object.keys(marks.labels),
    annotations: Object.keys(marks.annotations),
  };
  if (labels.length + annotations.length === 0) return marks;
  const text = JSON.stringify({ labels: labels.toSorted(), annotations: annotations.toSorted() });
  return {
    labels: { ...marks.labels, [keys.marked]: 'true' },
    annotations: { ...marks.annotations, [keys.marks]: text },
  };
}

function changes(from: StringMap, to: StringMap): KeyChanges {
  const removed = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  return { ...Object.fromEntries(removed.map((key) => [key, null])), ...only(to, (key, value) => from[key] !== value) };
}

function patch(object: Node | Pod, from: Marks, to: Marks): MarkAction[] {
  const [labels, annotations] = [changes(from.labels, to.labels), changes(from.annotations, to.annotations)];
  const changed = [...Object.entries(labels), ...Object.entries(annotations)];
  if (changed.length === 0) return [];
  const adds = changed.some(([key, value]) => value !== null && !bookkeepingKeys.has(key));
  return [{ type: adds ? 'mark' : 'unmark', object, from, labels, annotations }];
}

function nodeWork(node: Node, standing: Standing, current: Marks, wanted: Marks, written: MarkKeys): MarkWork {
  const taint = standing.doubt ? undefined : node.taints.find((key) => key === standing.startupTaint);
  const untaint: MarkAction[] = taint ? [{ type: 'removeTaint', object: node, key: taint }] : [];
  const stays = (key: string): boolean =>
    wanted.labels[key] === 'true' || (key in wanted.labels && wanted.labels[key] === node.labels[key]);
  const ended = written.labels.filter((key) => !stays(key));
  if (ended.length === 0) {
    const marking = patch(node, current, listed(wanted));
    return { withdrawal: marking, all: [...marking, ...untaint] };
  }
  // The labels stay on the list until the CiliumNode has lost them too, so that a killed pass leaves a reminder.
  const staying = {
    labels: only(current.labels, stays),
    annotations: only(current.annotations, (key) => key in wanted.annotations),
  };
  const between = listed(staying, written);
  const withdrawal = patch(node, current, between);
  const cilium: MarkAction = { type: 'unmarkCiliumNode', object: node, labels: ended };
  return { withdrawal, all: [...withdrawal, cilium, ...patch(node, between, listed(wanted)), ...untaint] };
}

/** The gate closes before the marks go and opens after they come, so that a ready pod always has them. */
function podWork(pod: Pod, standing: Standing, current: Marks, wanted: Marks): MarkWork {
  const open = standing.doubt ? pod.gateOpen : pod.gated && standing.publicIp !== undefined;
  const gate: MarkAction[] = open === pod.gateOpen ? [] : [{ type: 'setGate', object: pod, open }];
  const marking = patch(pod, current, listed(wanted));
  const all = open ? [...marking, ...gate] : [...gate, ...marking];
  return { withdrawal: all, all };
}

export function markWork(object: Node | Pod, standing: Standing, standings: Standings, context: Context): MarkWork {
  const written = writtenKeys(object, standing);
  const wanted = wantedMarks(object, standing, written, standings, context);
  const ours = (field: keyof Marks, tracker: string): StringMap =>
    only(object[field], (key) => key === tracker || written[field].includes(key) || Object.hasOwn(wanted[field], key));
  const current = { labels: ours('labels', keys.marked), annotations: ours('annotations', keys.marks) };
  return object.kind === 'Node'
    ? nodeWork(object, standing, current, wanted, written)
    : podWork(object, standing, current, wanted);
}

export const markKey = ({ uid }: Node | Pod): string => `marks/${uid}`;

/** Whether traffic goes to the wrong place, or nowhere, until it is done. */
function isUrgent(action: MarkAction): boolean {
  if (action.type === 'setGate') return !action.open;
  if (action.type !== 'mark' && action.type !== 'unmark') return action.type === 'unmarkCiliumNode';
  const isOfGateway = action.object.kind === 'Node' && Object.keys(action.labels).length > 0;
  return isOfGateway || action.annotations[keys.publicIp] === null;
}

/** Brings the marks of every pod and node that was read into line with its standing. */
export function markChains(standings: Standings, context: Context): Chain[] {
  const { nodes, pods } = context.snapshot;
  return [...nodes.values(), ...allPods(pods)].flatMap((object) => {
    const standing = standings.of(object);
    const actions = markWork(object, standing, standings, context).all;
    if (actions.length === 0) return [];
    const reason = standing.publicIp ? `it holds ${standing.publicIp}` : 'its marks do not say what is true';
    return [{ key: markKey(object), urgent: actions.some(isUrgent), reason, actions }];
  });
}

/** A void notice is removed while the read that voids it is at hand: without one, it would count again. */
export function noticeChains(context: Context): Chain[] {
  const reason = 'its notice is void';
  return [...context.snapshot.nodes.values()]
    .filter((node) => node.notice && instanceOf(node, context) && !noticeOf(node, context))
    .map((object) => ({
      key: `notice/${object.uid}`,
      urgent: false,
      reason,
      actions: [{ type: 'removeNotice', object }],
    }));
}

/** A deleted Node's CiliumNode stays until the garbage collector comes, and Cilium sends traffic by its labels. */
export function deletedHolderChains({ records, spec }: ActiveClaim, { snapshot }: Context): Chain[] {
  const { readyLabel } = spec.marks;
  return [...records.values()].flatMap(({ holder }): Chain[] => {
    if (!readyLabel || holder?.kind !== 'Node' || snapshot.nodes.has(holder.name)) return [];
    const action: MarkAction = {
      type: 'unmarkCiliumNode',
      object: { kind: 'Node', name: holder.name },
      labels: [readyLabel],
    };
    return [{ key: `cilium/${holder.name}`, urgent: true, reason: 'its Node has been deleted', actions: [action] }];
  });
}
