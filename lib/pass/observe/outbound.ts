/** The subnets' routes and the CNI's settings, which say whether traffic would leave by an address. No failover waits for them. */

import type { Claim } from '../../model/claim.js';
import { awsNodeRef, type Cni, ciliumConfigRef, cniOf } from '../../model/cni.js';
import { attempt, type Read } from '../../model/faults.js';
import type { Plan } from '../../model/plan.js';
import type { Cluster, Ports } from '../../model/ports.js';
import { selectionOf } from '../../model/selection.js';
import type { Snapshot } from '../../model/snapshot.js';
import { awaitsCni } from '../../plan/status/status.js';
import type { Environment } from './environment.js';
import { denials, inTime } from './reads.js';
import type { Ec2Reads } from './shared-reads.js';

export function readCni(cluster: Cluster): Promise<Read<Cni>> {
  const reading = Promise.all([cluster.get(awsNodeRef), cluster.get(ciliumConfigRef)]);
  return attempt(reading.then((objects) => cniOf(...objects)));
}

/** A zone's border group never changes, so a sweep does not read it again. Placement does without what is `denied`. */
export async function readNetwork(
  ec2: Ec2Reads,
  { vpcId, clock }: Ports,
  withBorderGroups: boolean,
): Promise<Pick<Snapshot, 'network'> & { denied: string[] }> {
  const [routes, zones] = await Promise.all([
    inTime(ec2.subnetKinds(vpcId), 0, 'the route tables', clock),
    withBorderGroups ? inTime(ec2.borderGroups(), 0, 'the zones', clock) : undefined,
  ]);
  const borderGroups = zones && (zones.known ? zones.value : new Map());
  return {
    network: { subnets: routes.known ? routes.value : undefined, borderGroups },
    denied: denials([routes, zones]),
  };
}

/** What a thorough read would otherwise find that it needs only once it has planned. */
export async function readLikelyNetwork(
  claims: Claim[],
  ec2: Ec2Reads,
  { ports, settings }: Environment,
): Promise<Snapshot['network']> {
  const selecting = claims.filter((claim) => selectionOf(claim, settings));
  const isAnyNew = selecting.some(({ state }) => !state.condition);
  const isNeeded = isAnyNew || selecting.some(({ state }) => state.memory.subnets.length > 0);
  return isNeeded ? (await readNetwork(ec2, ports, isAnyNew)).network : undefined;
}

/** Nothing if the plan lacks none. Both change, so a thorough read wants them, and another only if a claim's memory will not do. */
export function withOutboundFacts(
  { subnetsKnown, claims }: Plan,
  snapshot: Snapshot,
  isThorough: boolean,
  ec2: Ec2Reads,
  ports: Ports,
): Promise<Snapshot> | undefined {
  const needsSubnets = subnetsKnown === 'some';
  const lacksNetwork = needsSubnets ? !snapshot.network?.borderGroups : subnetsKnown && isThorough && !snapshot.network;
  const lacksCni =
    !snapshot.cni && claims.some(({ claim, state }) => (isThorough ? !claim.forgeable : awaitsCni(state)));
  if (!lacksNetwork && !lacksCni) return undefined;
  return Promise.all([
    lacksNetwork ? readNetwork(ec2, ports, needsSubnets) : snapshot,
    lacksCni ? readCni(ports.cluster) : snapshot.cni,
  ]).then(([{ network }, cni]) => ({ ...snapshot, network, cni }));
}
