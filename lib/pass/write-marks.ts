import type { Node, Pod } from '../model/cluster.js';
import { Fault, isFault } from '../model/faults.js';
import { keys } from '../model/keys.js';
import { type KubeObject, type ObjectRef, type Patch, resources } from '../model/kube.js';
import type { MarkAction } from '../model/plan.js';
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
function gatePatch({ uid }: Pod, open: boolean, now: number): Patch {
  const condition = {
    type: keys.attached,
    status: open ? 'True' : 'False',
    reason: open ? 'Attached' : 'Detached',
    lastTransitionTime: kubeTimestamp(now),
  };
  return { subresource: 'status', strategic: true, body: { metadata: { uid }, status: { conditions: [condition] } } };
}

async function unmarkCiliumNode(cluster: Cluster, name: string, labels: string[]): Promise<void> {
  try {
    const body = { metadata: { labels: Object.fromEntries(labels.map((key) => [key, null])) } };
    await cluster.patch({ resource: resources.ciliumNode, name }, { body });
  } catch (error) {
    if (!isFault(error, 'notFound')) throw error;
  }
}

function withoutTaint(node: KubeObject, key: string): Patch['body'] | undefined {
  const { taints = [] } = (node.spec ?? {}) as { taints?: { key: string }[] };
  const others = taints.filter((taint) => taint.key !== key);
  return others.length < taints.length ? { spec: { taints: others } } : undefined;
}

function send(
  action: Exclude<MarkAction, { type: 'unmarkCiliumNode' }>,
  { cluster, clock }: Ports,
): Promise<KubeObject | undefined> {
  const { object } = action;
  const ref = refTo(object);
  switch (action.type) {
    case 'setGate':
      return cluster.patch(ref, gatePatch(action.object, action.open, clock.now()));
    case 'removeTaint':
      return edit(cluster, ref, object.uid, (node) => withoutTaint(node, action.key));
    case 'removeNotice':
      // Notices are written without the Lease, so a new one may have come.
      return edit(cluster, ref, object.uid, ({ metadata }) =>
        metadata.annotations?.[keys.notice] === object.annotations[keys.notice]
          ? { metadata: { annotations: { [keys.notice]: null } } }
          : undefined,
      );
    default:
      return cluster.patch(ref, {
        body: { metadata: { uid: object.uid, labels: action.labels, annotations: action.annotations } },
      });
  }
}

/** Its IP and health stay as they were read: a change of those needs reads of EC2 too, in the next pass. */
function remember(object: Node | Pod, answer: KubeObject, snapshot: Snapshot, sources: Source[]): void {
  if (object.kind === 'Pod') {
    const { labels, annotations, written, gateOpen } = viewOfPod(answer, sources);
    storePod(snapshot.pods, { ...object, labels, annotations, written, gateOpen });
  } else {
    const { labels, annotations, written, taints, notice } = viewOfNode(answer, sources);
    snapshot.nodes.set(object.name, { ...object, labels, annotations, written, taints, notice });
  }
}

/** Throws `notFound` or `conflict` if the pod or node has gone or been replaced. */
export async function writeMark(
  action: MarkAction,
  ports: Ports,
  snapshot: Snapshot,
  sources: Source[],
): Promise<void> {
  if (action.type === 'unmarkCiliumNode') return unmarkCiliumNode(ports.cluster, action.object.name, action.labels);
  const answer = await send(action, ports);
  if (!answer) throw new Fault('notFound', `${action.object.kind} ${action.object.name} has gone`);
  remember(action.object, answer, snapshot, sources);
}
