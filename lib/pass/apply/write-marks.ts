import type { Marks, Node, Pod } from '../../model/cluster.js';
import { attempt, Fault, ignoring } from '../../model/faults.js';
import { keys } from '../../model/keys.js';
import { type KubeObject, type ObjectRef, type Patch, resources } from '../../model/kube.js';
import type { DryRunAction, MarkAction, ObjectAction } from '../../model/plan.js';
import type { Cluster, Ports } from '../../model/ports.js';
import { kubeTimestamp } from '../../model/time.js';
import type { Environment } from '../observe/environment.js';
import { viewOfNode, viewOfPod } from '../observe/views.js';
import { edit } from './edit.js';

export type MarkChange = Extract<MarkAction, { from: Marks }>;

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

export function unmarkCiliumNode(cluster: Cluster, name: string, labels: string[]): Promise<unknown> {
  const body = { metadata: { labels: Object.fromEntries(labels.map((key) => [key, null])) } };
  return ignoring('notFound', cluster.patch({ resource: resources.ciliumNode, name }, { body }));
}

/** Nothing if the node already has, or lacks, a taint with that key. */
function taintPatch(node: KubeObject, key: string, isWanted: boolean): Patch | undefined {
  const { taints = [] } = (node.spec ?? {}) as { taints?: { key: string }[] };
  const others = taints.filter((taint) => taint.key !== key);
  if (taints.some((taint) => taint.key === key) === isWanted) return undefined;
  return { body: { spec: { taints: isWanted ? [...others, { key, effect: 'NoSchedule' }] : others } } };
}

/** Changes that were worked out from other marks could drop keys from the list, and nothing would ever withdraw those. */
function markPatch({ kind, metadata }: KubeObject, { object, from, labels, annotations }: MarkChange): Patch {
  const isAsExpected = (field: keyof Marks, touched: string[]): boolean =>
    touched.every((key) => metadata[field]?.[key] === from[field][key]);
  // A late write can put back marks that are still on the list, and so leave the list as it was.
  const listedLabels = object.kind === 'Node' ? object.written.labels : [];
  if (
    !isAsExpected('labels', [...listedLabels, ...Object.keys(labels)]) ||
    !isAsExpected('annotations', [keys.marks, keys.publicIp, ...Object.keys(annotations)])
  ) {
    throw new Fault('conflict', `The marks of ${kind} ${metadata.name} have changed since they were read`);
  }
  return { body: { metadata: { labels, annotations } } };
}

/** Each with a version check, so that a process that froze before sending it cannot undo what a later pass wrote. */
async function send(
  action: ObjectAction,
  last: Node | Pod,
  { cluster, clock }: Ports,
): Promise<KubeObject | undefined> {
  const { kind, name, uid, resourceVersion, labels, annotations } = last;
  const ref = refTo(last);
  const seen = { apiVersion: 'v1', kind, metadata: { name, uid, resourceVersion, labels, annotations } };
  switch (action.type) {
    case 'mark':
    case 'unmark':
      return edit(cluster, ref, uid, (current) => markPatch(current, action), seen);
    case 'setGate':
      return edit(cluster, ref, uid, () => gatePatch(action.open, clock.now()), seen);
    case 'addTaint':
    case 'removeTaint':
      return edit(cluster, ref, uid, (node) => taintPatch(node, action.key, action.type === 'addTaint'));
    case 'removeNotice':
      // Notices are written without the Lease, so a new one may have come.
      return edit(cluster, ref, uid, ({ metadata }) =>
        action.key in (metadata.annotations ?? {}) &&
        metadata.annotations?.[action.key] === action.object.annotations[action.key]
          ? { body: { metadata: { annotations: { [action.key]: null } } } }
          : undefined,
      );
  }
}

/** A conflict is no refusal. It is how a later write of the list answers, since the one before it was not stored. */
export async function dryRun({ object, actions }: DryRunAction, ports: Ports): Promise<'accepted' | Fault> {
  const cluster: Cluster = {
    ...ports.cluster,
    patch: (ref, patch) => ports.cluster.patch(ref, { ...patch, dryRun: true }),
  };
  const answers = await Promise.all(actions.map((action) => attempt(send(action, object, { ...ports, cluster }))));
  const faults = answers.flatMap((answer) => (answer.known ? [] : answer.fault));
  return faults.find(({ kind }) => kind !== 'conflict') ?? 'accepted';
}

/**
 * Gives the pod or node with its new marks. Its IP and health stay as they were read: a change of those needs reads of
 * EC2 too. Throws `notFound` or `conflict` if it has gone, been replaced or been marked by another.
 */
export async function writeMark(action: ObjectAction, last: Node | Pod, environment: Environment): Promise<Node | Pod> {
  const answer = await send(action, last, environment.ports);
  if (!answer) throw new Fault('notFound', `${last.kind} ${last.name} has gone`);
  if (last.kind === 'Pod') {
    const { resourceVersion, labels, annotations, written, gateOpen } = viewOfPod(answer, environment.sources);
    return { ...last, resourceVersion, labels, annotations, written, gateOpen };
  }
  const { resourceVersion, labels, annotations, written, taints, notice, silence } = viewOfNode(answer, environment);
  return { ...last, resourceVersion, labels, annotations, written, taints, notice, silence };
}
