import type { Node, Pod } from '../../model/cluster.js';
import type { KubeObject } from '../../model/kube.js';
import { nodeView, podView } from '../../model/views.js';
import { inheritedMarks, type Source } from '../../sources/source.js';
import type { Environment } from './environment.js';

/** A longer annotation is none of ours, and a pod's author can make it 256 KiB. */
const longestMark = 2_000;

export function viewOfNode(object: KubeObject, { sources, withUnstoredNews = (node) => node }: Environment): Node {
  return withUnstoredNews(nodeView(object, inheritedMarks(object, sources)));
}

export function viewOfPod(object: KubeObject, sources: Source[]): Pod {
  const pod = podView(object, inheritedMarks(object, sources));
  const long = Object.keys(pod.annotations).filter((key) => (pod.annotations[key]?.length ?? 0) > longestMark);
  const shortened = Object.fromEntries(long.map((key) => [key, '(long)']));
  return long.length > 0 ? { ...pod, annotations: { ...pod.annotations, ...shortened } } : pod;
}
