import type { V1Node, V1Pod } from '@kubernetes/client-node';
import * as z from 'zod';
import type { MarkKeys, Node, Pod } from './cluster.js';
import { keys, networkTaints, podEniKey } from './keys.js';
import type { KubeObject } from './kube.js';
import { listOf, parseAnnotation } from './lenient.js';
import { parseNotice, parseSilence } from './notice.js';

/** A kubelet registers its Node with its first conditions, by its own clock. */
export const registrationMs = 2_000;

/** A kubelet that returns from `Unknown` dates all its conditions anew. No node's clock is so far ahead. */
const latestRegistrationMs = 15 * 60_000;

const noKeys: MarkKeys = { labels: [], annotations: [] };
const markKeysSchema = z.object({ labels: listOf(z.string()), annotations: listOf(z.string()) });
const podEniSchema = z
  .array(z.object({ eniId: z.string().regex(/^eni-[0-9a-z]{1,32}$/) }))
  .min(1)
  .max(8);

/** The client's types say Date, but objects that are read as plain JSON hold text. */
function millis(time: Date | string | undefined): number | undefined {
  return time ? Date.parse(String(time)) : undefined;
}

type Common = Pick<
  Node,
  'name' | 'uid' | 'resourceVersion' | 'createdAt' | 'deleting' | 'labels' | 'annotations' | 'finalizers' | 'written'
>;

function common({ metadata }: KubeObject, inherited: MarkKeys): Common {
  const annotations = metadata.annotations ?? {};
  const list = annotations[keys.marks];
  const listed = (list && parseAnnotation(markKeysSchema, list)) || noKeys;
  return {
    name: metadata.name,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion,
    createdAt: millis(metadata.creationTimestamp) ?? 0,
    deleting: metadata.deletionTimestamp !== undefined,
    labels: metadata.labels ?? {},
    annotations,
    finalizers: metadata.finalizers ?? [],
    written: {
      labels: [...new Set([...listed.labels, ...inherited.labels])],
      annotations: [...new Set([...listed.annotations, ...inherited.annotations])],
    },
  };
}

function networkSigns({ spec, status }: V1Node): Pick<Node, 'networkDown' | 'networkDownSince'> {
  const condition = status?.conditions?.find(({ type, status }) => type === 'NetworkUnavailable' && status === 'True');
  // Kubernetes mirrors the condition as a taint, which has no time.
  const taints = (spec?.taints ?? []).filter(
    ({ key }) => networkTaints.has(key) && !(condition && key === 'node.kubernetes.io/network-unavailable'),
  );
  const times = [...taints.map(({ timeAdded }) => timeAdded), ...(condition ? [condition.lastTransitionTime] : [])];
  const isDated = times.length > 0 && times.every((time) => time);
  return {
    networkDown: taints[0]?.key ?? condition?.type,
    networkDownSince: isDated ? Math.max(...times.map((time) => millis(time) ?? 0)) : undefined,
  };
}

/** All that a plan can know of a node. A change that leaves this as it is, but for its version, cannot change a plan. */
export function nodeView(object: KubeObject, inherited: MarkKeys = noKeys): Node {
  const { spec, status } = object as Pick<V1Node, 'spec' | 'status'>;
  const base = common(object, inherited);
  const [, providerZone, instanceId] = /^(?:aws:\/\/\/?([^/]*)\/)?(i-[0-9a-z]+)$/.exec(spec?.providerID ?? '') ?? [];
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const readyChangedAt = millis(ready?.lastTransitionTime) ?? base.createdAt;
  const ofKubelet = status?.conditions?.filter(({ type }) => type.endsWith('Pressure')) ?? [];
  const firstTimes = ofKubelet.flatMap(({ lastTransitionTime }) => millis(lastTransitionTime) ?? []);
  const registeredAt =
    firstTimes.length > 0 ? Math.min(...firstTimes, base.createdAt + latestRegistrationMs) : base.createdAt;
  const taints = spec?.taints?.map(({ key }) => key) ?? [];
  return {
    kind: 'Node',
    ...base,
    instanceId,
    zone: providerZone || base.labels['topology.kubernetes.io/zone'] || '',
    ready: ready?.status === 'True',
    unknown: ready?.status === 'Unknown',
    readyChangedAt,
    neverReady: (ready?.status ?? 'False') === 'False' && readyChangedAt - registeredAt <= registrationMs,
    ...networkSigns({ spec, status }),
    cordoned: spec?.unschedulable === true,
    taints,
    addresses: status?.addresses ?? [],
    notice: parseNotice(base.annotations[keys.notice]),
    silence: parseSilence(base.annotations[keys.unreachable]),
  };
}

function branchInterfaceIds(annotation: string | undefined): Pod['branchInterfaceIds'] {
  if (annotation === undefined) return [];
  return parseAnnotation(podEniSchema, annotation)?.map(({ eniId }) => eniId) ?? 'malformed';
}

/** A Deployment names its ReplicaSet after itself and the hash. */
function revisionOf({ metadata: { labels, ownerReferences } }: KubeObject): Pod['revision'] {
  const hash = labels?.['pod-template-hash'];
  const replicaSet = ownerReferences?.find(({ kind }) => kind === 'ReplicaSet')?.name ?? '';
  return hash ? { deployment: replicaSet.replace(`-${hash}`, ''), hash } : undefined;
}

/** All that a plan can know of a pod. */
export function podView(object: KubeObject, inherited: MarkKeys = noKeys): Pod {
  const { spec, status = {} } = object as Pick<V1Pod, 'spec' | 'status'>;
  const base = common(object, inherited);
  const conditions = new Map(status.conditions?.map((condition) => [condition.type, condition]));
  // Not `Ready`, which our own readiness gate holds back.
  const containers = conditions.get('ContainersReady');
  const startedAt = millis(status.startTime) ?? base.createdAt;
  return {
    kind: 'Pod',
    ...base,
    namespace: object.metadata.namespace ?? '',
    nodeName: spec?.nodeName,
    hostNetwork: spec?.hostNetwork === true,
    finished: status.phase === 'Succeeded' || status.phase === 'Failed',
    ip: status.podIPs?.find(({ ip }) => !ip.includes(':'))?.ip ?? (status.podIP || undefined),
    startedAt,
    containersReady: containers?.status === 'True',
    readyChangedAt: millis(containers?.lastTransitionTime) ?? startedAt,
    gated: spec?.readinessGates?.some(({ conditionType }) => conditionType === keys.attached) ?? false,
    gateOpen: conditions.get(keys.attached)?.status === 'True',
    revision: revisionOf(object),
    branchInterfaceIds: branchInterfaceIds(base.annotations[podEniKey]),
  };
}
