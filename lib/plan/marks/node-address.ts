import type { Node, Pod } from '../../model/cluster.js';
import { keys } from '../../model/keys.js';
import type { StringMap } from '../../model/kube.js';
import { groupBy } from '../../model/lists.js';
import { allPods } from '../../model/pods.js';
import type { Context } from '../context.js';
import type { Known, KnownAddress } from '../journal/journal.js';
import { nodeIp } from '../targets/targets.js';
import { desiredMarks, type Holdings } from './desired.js';

type AddressFinder = (object: Node | Pod) => KnownAddress | undefined;
type Enricher = (pod: Pod, annotations: StringMap) => StringMap;

/** Finds the one of these addresses that is attached to a pod or node. */
export function addressFinder(addresses: KnownAddress[], context: Context): AddressFinder {
  const byIp = groupBy(addresses, ({ association }) => association?.privateIp);
  const byInstance = groupBy(addresses, ({ association }) => association?.instanceId);
  return (object) => {
    if (object.kind === 'Pod') return object.ip && !object.finished ? byIp.get(object.ip)?.[0] : undefined;
    const ip = nodeIp(object, context);
    const onInstance = (object.instanceId && byInstance.get(object.instanceId)) || [];
    return onInstance.find(({ association }) => ip === undefined || association?.privateIp === ip);
  };
}

const addressTypes = ['ExternalIP', 'ExternalDNS', 'InternalIP', 'InternalDNS', 'Hostname'];

/** Gives a pod's annotations, with its node's address in those that it asks for by a label, and without the others. */
export function enricher(holdings: Holdings, context: Known): Enricher {
  const { pods, enrichments } = context.snapshot;
  const isAsked = allPods(pods).some(({ labels }) => enrichments.some(({ label }) => labels[label] === 'true'));
  const all = isAsked ? [...context.addresses.values()] : [];
  // By their tags, since which claims are in view depends on the read, and the answer must not.
  const ours = all.filter(({ rights }) => rights.cluster === context.settings.clusterName);
  const claimedOn = addressFinder(ours, context);
  const shown = all.filter(({ unseen }) => !unseen);
  const instanceByIp = new Map(shown.map(({ publicIp, association }) => [publicIp, association?.instanceId]));

  function addressOf(node: Node): string | undefined {
    // A node's status goes on showing an Elastic IP for a while after that has moved away.
    const isCurrent = (ip: string): boolean => !instanceByIp.has(ip) || instanceByIp.get(ip) === node.instanceId;
    const current = node.addresses.filter(({ address }) => isCurrent(address));
    const [listed] = addressTypes.flatMap((wanted) => current.find(({ type }) => type === wanted)?.address ?? []);
    // A tenant's plan places nothing on nodes, so only the node's mark tells it of an address on a further interface,
    // or of one whose claim is deleted and protected.
    const mark = node.annotations[keys.publicIp];
    const marked = mark && node.instanceId && instanceByIp.get(mark) === node.instanceId ? mark : undefined;
    return desiredMarks(node, holdings.get(node.uid) ?? []).publicIp ?? marked ?? claimedOn(node)?.publicIp ?? listed;
  }

  return (pod, { ...annotations }) => {
    const node = context.snapshot.nodes.get(pod.nodeName ?? '');
    for (const { label, annotation } of enrichments) {
      const address = node && pod.labels[label] === 'true' ? addressOf(node) : undefined;
      if (address) annotations[annotation] = address;
      else delete annotations[annotation];
    }
    return annotations;
  };
}
