import type { Node, Pod } from '../model/cluster.js';
import { Fault, isFault } from '../model/faults.js';
import { keys } from '../model/keys.js';
import { type KubeObject, type ObjectRef, type Patch, resources } from '../model/kube.js';
import type { KeyChanges, MarkAction } from '../model/plan.js';
import { storePod } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { kubeTimestamp } from '../model/time.js';
import type { Source } from '../sources/source.js';
import { edit } from './edit.js';
import type { Cluster, Ports } from './ports.js';
import { viewOfNode, viewOfPod } from './views.js';

export function refTo(object: Pick<Node, 'kind' | 'name'> | Pod): ObjectRef {
  if (object.kind === 'Node') return { resource: resources.node, name: object.name };
  return { resource: resources.pod, name: object.name, namespace: object.namespace };
}

/** Strategic, since that merges a pod's conditions by type, and the kubelet writes the others. */
function gatePatch(open: boolean, now: number): Patch {
  const condition = {
    type: keys.attached,
    status: open ? 'True' : 'False',
    reason: open ? 'Attached' : 'Detached',
    lastTransitionTime: kubeTimestamp(now),
  };
  return { subresource: 'status', strategic: true, body: { status: { conditions: [condition] } } };
}

async function unmarkCiliumNode(cluster: Cluster, name: string, labels: string[]): Promise<void> {
  try {
    const body = { metadata: { labels: Object.fromEntries(labels.map((key) => [key, null])) } };
    await cluster.patch({ resource: resources.ciliumNode, name }, { body });
  } catch (error) {
    if (!isFault(error, 'notFound')) throw error;
  }
}

function withoutTaint(node: KubeObject, key: string): Patch | undefined {
  const { taints = [] } = (node.spec ?? {}) as { taints?: { key: string }[] };
  const others = taints.filter((taint) => taint.key !== key);
  return others.length < taints.length ? { body: { spec: { taints: others } } } : undefined;
}

/** An earlier action of the chain may have written it since the plan was made. */
function lastSeen(object: Node | Pod, { nodes, pods }: Snapshot): Node | Pod {
  const stored = object.kind === 'Node' ? nodes.get(object.name) : pods.get(object.namespace)?.get(object.name);
  return stored?.uid === object.uid ? stored : object;
}

/**
 * With a version check, since a process that froze may send its write after another's: it would undo later marks, or
 * drop keys from the list, and nothing would ever withdraw those. Others' changes to other keys only cost a read.
 */
function patchAsSeen(cluster: Cluster, seen: Node | Pod, patch: Patch): Promise<KubeObject | undefined> {
  const { kind, name, uid, resourceVersion, labels, annotations } = seen;
  const changes = (patch.body.metadata ?? {}) as Partial<Record<'labels' | 'annotations', KeyChanges>>;
  const unlessOvertaken = ({ metadata }: KubeObject): Patch => {
    const isAsSeen =
      Object.keys(changes.labels ?? {}).every((key) => metadata.labels?.[key] === labels[key]) &&
      [keys.marks, ...Object.keys(changes.annotations ?? {})].every(
        (key) => metadata.annotations?.[key] === annotations[key],
      );
    if (!isAsSeen) throw new Fault('conflict', `The marks of ${kind} ${name} have changed since they were read`);
    return patch;
  };
  const known = { apiVersion: 'v1', kind, metadata: { name, uid, resourceVersion, labels, annotations } };
  return edit(cluster, refTo(seen), uid, unlessOvertaken, known);
}

function send(
  action: Exclude<MarkAction, { type: 'unmarkCiliumNode' }>,
  { cluster, clock }: Ports,
  snapshot: Snapshot,
): Promise<KubeObject | undefined> {
  const { object } = action;
  const [ref, seen] = [refTo(object), lastSeen(object, snapshot)];
  switch (action.type) {
    case 'setGate':
      return patchAsSeen(cluster, seen, gatePatch(action.open, clock.now()));
    case 'removeTaint':
      return edit(cluster, ref, object.uid, (node) => withoutTaint(node, action.key));
    case 'removeNotice':
      // Notices are written without the Lease, so a new one may have come.
      return edit(cluster, ref, object.uid, ({ metadata }) =>
        metadata.annotations?.[keys.notice] === object.annotations[keys.notice]
          ? { body: { metadata: { annotations: { [keys.notice]: null } } } }
          : undefined,
      );
    default:
      return patchAsSeen(cluster, seen, {
        body: { metadata: { labels: action.labels, annotations: action.annotations } },
      });
  }
}

/** Its IP and health stay as they were read: a change of those needs reads of EC2 too, in the next pass. */
function remember(object: Node | Pod, answer: KubeObject, snapshot: Snapshot, sources: Source[]): void {
  if (object.kind === 'Pod') {
    const { resourceVersion, labels, annotations, written, gateOpen } = viewOfPod(answer, sources);
    storePod(snapshot.pods, { ...object, resourceVersion, labels, annotations, written, gateOpen });
  } else {
    const { resourceVersion, labels, annotations, written, taints, notice } = viewOfNode(answer, sources);
    snapshot.nodes.set(object.name, { ...object, resourceVersion, labels, annotations, written, taints, notice });
  }
}

/** Throws `notFound` or `conflict` if the pod or node has gone, been replaced or been marked by another. */
export async function writeMark(
  action: MarkAction,
  ports: Ports,
  snapshot: Snapshot,
  sources: Source[],
): Promise<void> {
  if (action.type === 'unmarkCiliumNode') return unmarkCiliumNode(ports.cluster, action.object.name, action.labels);
  const answer = await send(action, ports, snapshot);
  if (!answer) throw new Fault('notFound', `${action.object.kind} ${action.object.name} has gone`);
  remember(action.object, answer, snapshot, sources);
}
