import type { Claim } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import { attempt, isTransient } from '../../model/faults.js';
import type { Cluster } from '../../model/ports.js';
import { nodeLeaseRef, probeLeaseRef, renewTimeOf, unansweredProbes } from '../../model/probes.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Environment } from './environment.js';

export async function readNodeRenewals(nodes: Node[], cluster: Cluster): Promise<Snapshot['nodeRenewals']> {
  const reads = nodes
    .filter(({ silence }) => silence)
    .map(async ({ name }) => [name, await attempt(cluster.get(nodeLeaseRef(name)).then(renewTimeOf))] as const);
  return new Map(await Promise.all(reads));
}

/** A silent node neither gives nor takes an address while its Lease is unknown, so the pass must be made again. */
export function renewalErrors(renewals: Snapshot['nodeRenewals']): string[] {
  return [...renewals].flatMap(([name, read]) =>
    !read.known && isTransient(read.fault) ? `Could not read the Lease of Node ${name}: ${read.fault.message}` : [],
  );
}

/** It only leads to a Warning, so a read that fails holds nothing up. */
export async function readUnansweredProbes(
  claims: Claim[],
  { ports, settings }: Environment,
): Promise<Snapshot['unansweredProbes']> {
  if (!claims.some(({ spec }) => spec?.unreachableSeconds)) return undefined;
  const lease = await attempt(ports.cluster.get(probeLeaseRef(settings.namespace)));
  return lease.known ? unansweredProbes(lease.value) : undefined;
}
