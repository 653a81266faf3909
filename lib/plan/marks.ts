import type { MarkKeys, Node, Pod } from '../model/cluster.js';
import { dnsTargetKeys, keys } from '../model/keys.js';
import type { StringMap } from '../model/kube.js';
import type { Chain, KeyChanges, MarkAction } from '../model/plan.js';
import type { Context } from './context.js';
import { instanceOf, noticeOf } from './health.js';
import type { Standing, Standings } from './standing.js';

interface Marks {
  labels: StringMap;
  annotations: StringMap;
}

/** Ours by their name, even if somebody has removed the list. */
const ownKeys: MarkKeys = {
  labels: [keys.readyLabel],
  annotations: [keys.publicIp, keys.allocationId, keys.nodeAddress],
};
const bookkeeping: ReadonlySet<string> = new Set([keys.marked, keys.marks, keys.notice]);
const isDnsKey = (key: string): boolean => (dnsTargetKeys as readonly string[]).includes(key);

/** A DNS target that differs from the address that we published beside it has been set by the pod's author since. */
function isOverridden({ annotations }: Node | Pod, key: string, standing: Standing): boolean {
  const [value, published] = [annotations[key], annotations[keys.publicIp]];
  return (
    isDnsKey(key) &&
    value !== undefined &&
    published !== undefined &&
    value !== published &&
    value !== standing.publicIp
  );
}

function writtenKeys(object: Node | Pod, standing: Standing): MarkKeys {
  const of = (field: keyof Marks): string[] =>
    [...new Set([...object.written[field], ...ownKeys[field].filter((key) => key in object[field])])].filter(
      (key) => !bookkeeping.has(key),
    );
  return { labels: of('labels'), annotations: of('annotations').filter((key) => !isOverridden(object, key, standing)) };
}

function pick(map: StringMap, wanted: string[]): StringMap {
  return Object.fromEntries(Object.entries(map).filter(([key]) => wanted.includes(key)));
}

function holderMarks(object: Node | Pod, standing: Standing, written: MarkKeys, { incomplete }: Standings): Marks {
  const present = {
    labels: pick(object.labels, written.labels),
    annotations: pick(object.annotations, written.annotations),
  };
  if (standing.doubt === 'keep') return present;
  const { publicIp } = standing;
  const dnsKeys =
    object.kind === 'Pod' && publicIp
      ? dnsTargetKeys.filter((key) => !(key in object.annotations) || written.annotations.includes(key))
      : [];
  const annotations = { ...standing.annotations, ...Object.fromEntries(dnsKeys.map((key) => [key, publicIp ?? ''])) };
  const standbyLabels = Object.entries(present.labels).filter(([, value]) => incomplete && value !== 'true');
  const labels = { ...Object.fromEntries(standbyLabels), ...standing.labels };
  if (standing.doubt !== 'fade') return { labels, annotations };
  const unchanged = (wanted: StringMap, current: StringMap): StringMap =>
    pick(
      wanted,
      Object.keys(wanted).filter((key) => wanted[key] === current[key]),
    );
  return { labels: unchanged(labels, object.labels), annotations: unchanged(annotations, object.annotations) };
}

function wantedMarks(
  object: Node | Pod,
  standing: Standing,
  written: MarkKeys,
  standings: Standings,
  { snapshot }: Context,
): Marks {
  const { labels, annotations } = holderMarks(object, standing, written, standings);
  if (object.kind === 'Node') return { labels, annotations };
  const node = snapshot.nodes.get(object.nodeName ?? '');
  for (const { label, annotation } of snapshot.enrichments) {
    const address = node && object.labels[label] === 'true' ? standings.addressOf(node) : undefined;
    if (address) annotations[annotation] = address;
    else delete annotations[annotation];
  }
  return { labels, annotations };
}

function withList(marks: Marks, listed: MarkKeys): Marks {
  if (listed.labels.length + listed.annotations.length === 0) return marks;
  const list = JSON.stringify({ labels: listed.labels.toSorted(), annotations: listed.annotations.toSorted() });
  return {
    labels: { ...marks.labels, [keys.marked]: 'true' },
    annotations: { ...marks.annotations, [keys.marks]: list },
  };
}

function changes(current: StringMap, wanted: StringMap, written: string[]): KeyChanges {
  const removed = written
    .filter((key) => Object.hasOwn(current, key) && !Object.hasOwn(wanted, key))
    .map((key) => [key, null]);
  return Object.fromEntries([...removed, ...Object.entries(wanted).filter(([key, value]) => current[key] !== value)]);
}

function patchTo(object: Node | Pod, wanted: Marks, written: MarkKeys): MarkAction[] {
  const labels = changes(object.labels, wanted.labels, [...written.labels, keys.marked]);
  const annotations = changes(object.annotations, wanted.annotations, [...written.annotations, keys.marks]);
  const values = Object.entries({ ...labels, ...annotations });
  if (values.length === 0) return [];
  const adds = values.some(([key, value]) => value !== null && !bookkeeping.has(key));
  return [{ type: adds ? 'mark' : 'unmark', object, labels, annotations }];
}

export interface MarkWork {
  /** What must happen before another holder is marked. It is the start of `all`. */
  withdrawal: MarkAction[];
  all: MarkAction[];
}

function nodeWork(node: Node, standing: Standing, wanted: Marks, written: MarkKeys, final: MarkAction[]): MarkWork {
  const taint = standing.doubt === undefined && node.taints.find((key) => key === standing.startupTaint);
  const untaint: MarkAction[] = taint ? [{ type: 'removeTaint', object: node, key: taint }] : [];
  const ended = written.labels.filter(
    (key) => wanted.labels[key] !== 'true' && (!(key in wanted.labels) || wanted.labels[key] !== node.labels[key]),
  );
  if (ended.length === 0) return { withdrawal: final, all: [...final, ...untaint] };
  // The labels stay on the list until the CiliumNode has lost them too, so that a pass that is killed leaves a reminder.
  const staying = {
    labels: pick(
      node.labels,
      written.labels.filter((key) => !ended.includes(key)),
    ),
    annotations: pick(node.annotations, Object.keys(wanted.annotations)),
  };
  const withdrawal = patchTo(node, withList(staying, written), written);
  return {
    withdrawal,
    all: [
      ...withdrawal,
      { type: 'unmarkCiliumNode', object: node, labels: ended },
      ...settle(node, wanted, written, withdrawal),
      ...untaint,
    ],
  };
}

function applied(current: StringMap, changed: KeyChanges): StringMap {
  return Object.fromEntries(
    Object.entries({ ...current, ...changed }).filter((pair): pair is [string, string] => pair[1] !== null),
  );
}

/** The patch that gives the object its wanted marks, once the earlier patch, if there is one, has been made. */
function settle(object: Node | Pod, wanted: Marks, written: MarkKeys, [earlier]: MarkAction[] = []): MarkAction[] {
  const current =
    earlier && 'annotations' in earlier
      ? {
          ...object,
          labels: applied(object.labels, earlier.labels),
          annotations: applied(object.annotations, earlier.annotations),
        }
      : object;
  return patchTo(
    current,
    withList(wanted, { labels: Object.keys(wanted.labels), annotations: Object.keys(wanted.annotations) }),
    written,
  );
}

/** The gate closes before the marks go and opens after they come, so that a ready pod always has them. */
function podWork(pod: Pod, standing: Standing, final: MarkAction[]): MarkWork {
  const open = standing.doubt ? pod.gateOpen : pod.gated && standing.publicIp !== undefined;
  const gate: MarkAction[] = open === pod.gateOpen ? [] : [{ type: 'setGate', object: pod, open }];
  const all = open ? [...final, ...gate] : [...gate, ...final];
  return { withdrawal: all, all };
}

export function markWork(object: Node | Pod, standing: Standing, standings: Standings, context: Context): MarkWork {
  const written = writtenKeys(object, standing);
  const wanted = wantedMarks(object, standing, written, standings, context);
  const final = settle(object, wanted, written);
  return object.kind === 'Node' ? nodeWork(object, standing, wanted, written, final) : podWork(object, standing, final);
}

export const markKey = ({ uid }: Node | Pod): string => `marks/${uid}`;

function isUrgent(action: MarkAction): boolean {
  if (action.type === 'setGate') return !action.open;
  if (action.type !== 'mark' && action.type !== 'unmark') return action.type === 'unmarkCiliumNode';
  return (
    action.annotations[keys.publicIp] === null ||
    (action.object.kind === 'Node' && Object.keys(action.labels).length > 0)
  );
}

function isUntouched(object: Node | Pod, standing: Standing): boolean {
  const isBare =
    object.written.labels.length + object.written.annotations.length === 0 && !(keys.marked in object.labels);
  const hasOwnKey =
    ownKeys.labels.some((key) => key in object.labels) || ownKeys.annotations.some((key) => key in object.annotations);
  return (
    object.kind === 'Node' && isBare && !hasOwnKey && !standing.publicIp && Object.keys(standing.labels).length === 0
  );
}

/** Brings the marks of every pod and node that was read into line with its standing. */
export function markChains(standings: Standings, context: Context): Chain[] {
  const { nodes, pods } = context.snapshot;
  return [...nodes.values(), ...[...pods.values()].flatMap((named) => [...named.values()])].flatMap((object) => {
    const standing = standings.of(object);
    const actions = isUntouched(object, standing) ? [] : markWork(object, standing, standings, context).all;
    if (actions.length === 0) return [];
    const reason = standing.publicIp ? `it holds ${standing.publicIp}` : 'its marks no longer say what is true';
    return [{ key: markKey(object), urgent: actions.some(isUrgent), reason, actions }];
  });
}

/** A void notice is removed while the read that voids it is at hand: without one, it would count again. */
export function noticeChains(context: Context): Chain[] {
  return [...context.snapshot.nodes.values()]
    .filter((node) => node.notice && instanceOf(node, context) && !noticeOf(node, context))
    .map((node) => ({
      key: `notice/${node.uid}`,
      urgent: false,
      reason: 'its notice is void',
      actions: [{ type: 'removeNotice', object: node }],
    }));
}
