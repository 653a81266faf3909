import type { MarkKeys, Node, Pod } from '../model/cluster.js';
import type { KubeObject } from '../model/kube.js';
import { nodeView, podView } from '../model/views.js';
import type { Source } from '../sources/source.js';

function inheritedMarks(object: KubeObject, sources: Source[]): MarkKeys {
  const all = sources.flatMap((source) => source.inheritedMarks?.(object) ?? []);
  return { labels: all.flatMap(({ labels }) => labels), annotations: all.flatMap(({ annotations }) => annotations) };
}

export function viewOfNode(object: KubeObject, sources: Source[]): Node {
  return nodeView(object, inheritedMarks(object, sources));
}

export function viewOfPod(object: KubeObject, sources: Source[]): Pod {
  return podView(object, inheritedMarks(object, sources));
}
