/** Which holders the forwarder's probes cover, by what its replicas write in their Lease. */

import { forwarderSelector } from '../manifests/index.js';
import { attempt } from '../model/faults.js';
import { resources } from '../model/kube.js';
import { groupBy, someOf } from '../model/lists.js';
import type { ClaimPlan } from '../model/plan.js';
import type { Cluster } from '../model/ports.js';
import { type Coverage, probeLeaseRef, replicaEntries } from '../model/probes.js';
import { podView } from '../model/views.js';
import type { Preview } from './preview.js';

/** Why a node's silence would go unnoticed, or `undefined` if some replica would notice it. */
export type Gap = 'unanswered' | 'noWitness' | 'notProbed' | undefined;

export function gapAt(node: string, replicas: Coverage[]): Gap {
  const reaching = replicas.filter(({ answering }) => answering.includes(node));
  if (reaching.length > 0) return reaching.some(({ hasWitness }) => hasWitness) ? undefined : 'noWitness';
  return replicas.some(({ unanswered }) => unanswered.includes(node)) ? 'unanswered' : 'notProbed';
}

export function holderNodesOf({ claim, state }: ClaimPlan, { snapshot }: Preview): string[] {
  return state.addresses.flatMap(({ holder }) => {
    if (holder?.kind === 'Node') return holder.name;
    return (holder?.kind === 'Pod' && snapshot.pods.get(claim.namespace)?.get(holder.name)?.nodeName) || [];
  });
}

/** A replica that is killed leaves its entry, and only another replica removes that. */
export async function readReplicas(cluster: Cluster, namespace: string): Promise<Coverage[]> {
  const [lease, pods] = await Promise.all([
    cluster.get(probeLeaseRef(namespace)),
    attempt(cluster.listAs(resources.pod, { namespace, selector: forwarderSelector }, (pod) => podView(pod))),
  ]);
  const areAllDown = pods.known && pods.value.length > 0 && !pods.value.some(({ containersReady }) => containersReady);
  return areAllDown ? [] : [...replicaEntries(lease).values()];
}

/** Who would notice that a claim's holder has fallen silent. */
export type Detection = { by: 'probes' } | { by: 'kubernetes'; because: string };

function whyUnprobed(plan: ClaimPlan, holders: string[], replicas: Coverage[]): string | undefined {
  const { claim, state, notStandbys } = plan;
  if (claim.spec?.unreachableSeconds === undefined) return 'probes are off';
  const gap = holders.map((node) => gapAt(node, replicas)).find(Boolean);
  if (!gap) return undefined;
  if (gap === 'unanswered') return `a holder does not answer on TCP port ${replicas[0]?.port}`;
  if (gap === 'noWitness') return 'no third node answers probes';
  const targets = holders.length + (state.standbys ?? 0) + notStandbys.length;
  if (targets < 2 && !claim.spec.asksForProbes) return 'there is only one target';
  return replicas.length === 0 ? 'no forwarder is probing' : 'a holder is not being probed';
}

/** By the key of each claim that has a holder on a node. Empty if the forwarder's Lease cannot be read. */
export async function readDetection(cluster: Cluster, preview: Preview): Promise<Map<string, Detection>> {
  const replicas = await attempt(readReplicas(cluster, preview.settings.namespace));
  if (!replicas.known) return new Map();
  const entries = preview.plan.claims.flatMap((plan): [string, Detection][] => {
    const holders = holderNodesOf(plan, preview);
    if (!plan.claim.spec || holders.length === 0) return [];
    const because = whyUnprobed(plan, holders, replicas.value);
    return [[plan.claim.key, because ? { by: 'kubernetes', because } : { by: 'probes' }]];
  });
  return new Map(entries);
}

/** A sentence for each cause that leaves claims, by their keys, to Kubernetes. */
export function describeUnprobed(detections: Iterable<[string, Detection | undefined]>): string[] {
  const unprobed = [...detections].flatMap(([claim, detection]) =>
    detection?.by === 'kubernetes' ? { claim, because: detection.because } : [],
  );
  return [...groupBy(unprobed, ({ because }) => because)].map(
    ([because, claims]) =>
      `Only Kubernetes would notice a silent holder of ${someOf(claims.map(({ claim }) => claim))}: ${because}.`,
  );
}
