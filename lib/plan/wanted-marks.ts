import type { MarkKeys, Marks, Node, Pod } from '../model/cluster.js';
import { dnsTargetKeys, keys } from '../model/keys.js';
import type { StringMap } from '../model/kube.js';
import type { Context } from './context.js';
import type { Standing, Standings } from './standing.js';

/** Ours by their name, even if somebody has removed the list. */
const ownKeys: MarkKeys = {
  labels: [keys.readyLabel],
  annotations: [keys.publicIp, keys.allocationId, keys.nodeAddress],
};

export const bookkeepingKeys: ReadonlySet<string> = new Set([keys.marked, keys.marks, keys.notice]);

export function only(map: StringMap, keep: (key: string, value: string) => boolean): StringMap {
  return Object.fromEntries(Object.entries(map).filter(([key, value]) => keep(key, value)));
}

/** A DNS target that differs from the address that we published beside it has been set by the pod's author since. */
function overriddenKeys({ annotations }: Node | Pod, { publicIp }: Standing): string[] {
  const published = annotations[keys.publicIp];
  if (published === undefined) return [];
  return dnsTargetKeys.filter((key) => ![undefined, published, publicIp].includes(annotations[key]));
}

/** The keys that we may change or remove. */
export function writtenKeys(object: Node | Pod, standing: Standing): MarkKeys {
  const overridden = overriddenKeys(object, standing);
  const of = (field: keyof Marks): string[] => {
    const ours = new Set([...object.written[field], ...ownKeys[field].filter((key) => key in object[field])]);
    return [...ours].filter((key) => !bookkeepingKeys.has(key) && !overridden.includes(key));
  };
  return { labels: of('labels'), annotations: of('annotations') };
}

function dnsTargets(object: Node | Pod, { publicIp }: Standing, written: MarkKeys): StringMap {
  if (object.kind !== 'Pod' || !publicIp) return {};
  const open = dnsTargetKeys.filter((key) => !(key in object.annotations) || written.annotations.includes(key));
  return Object.fromEntries(open.map((key) => [key, publicIp]));
}

function holderMarks(object: Node | Pod, standing: Standing, written: MarkKeys, { incomplete }: Standings): Marks {
  const present = (field: keyof Marks): StringMap => only(object[field], (key) => written[field].includes(key));
  if (standing.doubt === 'keep') return { labels: present('labels'), annotations: present('annotations') };

  // A standby's label may come from a claim that cannot say, just now, which nodes it selects.
  const standbyLabels = incomplete ? only(present('labels'), (_, value) => value !== 'true') : {};
  const marks: Marks = {
    labels: { ...standbyLabels, ...standing.labels },
    annotations: { ...standing.annotations, ...dnsTargets(object, standing, written) },
  };
  if (standing.doubt !== 'fade') return marks;
  const unchanged = (field: keyof Marks): StringMap => only(marks[field], (key, value) => object[field][key] === value);
  return { labels: unchanged('labels'), annotations: unchanged('annotations') };
}

/** The marks that say what is true of the object, without the two that keep track of them. */
export function wantedMarks(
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
