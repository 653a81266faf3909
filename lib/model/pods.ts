import type { TargetSpec } from './claim.js';
import type { Pod } from './cluster.js';
import { matcher } from './selector.js';

/** By namespace, then name. */
export type Pods = Map<string, Map<string, Pod>>;

export function storePod(pods: Pods, pod: Pod): void {
  const named = pods.get(pod.namespace) ?? new Map<string, Pod>();
  pods.set(pod.namespace, named);
  // Two lists can catch a name before and after its pod is recreated.
  if (pod.createdAt >= (named.get(pod.name)?.createdAt ?? 0)) named.set(pod.name, pod);
}

export function allPods(pods: Pods): Pod[] {
  return [...pods.values()].flatMap((named) => [...named.values()]);
}

export function selectedPods(pods: Pods, namespace: string, { name, selector }: TargetSpec & { kind: 'pods' }): Pod[] {
  const named = pods.get(namespace);
  const candidates = name === undefined ? [...(named?.values() ?? [])] : [named?.get(name)];
  const matches = matcher(selector);
  return candidates.filter((pod): pod is Pod => pod !== undefined && matches(pod.labels));
}
