/** Which instances are described ahead of need, or though no claim selects them. */
import type { Claim } from '../../model/claim.js';
import { indexBy } from '../../model/lists.js';
import { displacedPublicIps } from '../../model/public-ips.js';
import { privilegedScope, type Scope } from '../../model/scopes.js';
import type { Settings } from '../../model/settings.js';
import type { Environment, ReadOptions } from './environment.js';
import { fewInstances, instancesToDescribe } from './likely-moves.js';
import type { NodeRead } from './nodes.js';
import { ahead } from './reads.js';
import type { Ec2Reads, Whereabouts } from './shared-reads.js';

/** EC2 forgets a terminated instance after about an hour, and a describe that names one must be made again. */
const describeAgainWithinMs = 30 * 60_000;

/** Those that may need their own public IP or their source check back, though no claim need select them any more. */
export function instancesToRestore(claims: readonly Claim[], { settings, ports }: Environment): Whereabouts[] {
  const gateways = claims
    .filter(({ forgeable }) => !forgeable)
    .flatMap(({ state }) => [...state.routes, ...state.memory.forwarding])
    .flatMap(({ instanceId, zone }) => (instanceId && zone !== undefined ? { instanceId, zone } : []));
  return [...claims.flatMap((claim) => displacedPublicIps(claim, settings, ports.clock.now())), ...gateways];
}

/**
 * Describes nodes without waiting for pods, and whoever wants one then shares that read. A failover between nodes does
 * so, and a thorough read of many. Where addresses are now is the best guess at which nodes the pods will name.
 */
export function describeAhead(claims: Claim[], { nodes }: NodeRead, options: ReadOptions, settings: Settings): void {
  const { ec2, isThorough, mayBePartial = false } = options;
  const cluster = { claims, nodes, pods: new Map() };
  const { wanted, isPartial, awaitsMove } = instancesToDescribe(cluster, mayBePartial, settings);
  const records = claims.flatMap(({ state }) => state.addresses);
  const recorded = records.flatMap(({ zone, instanceId }) => (zone && instanceId ? { zone, instanceId } : []));
  const areMany = indexBy(recorded, ({ instanceId }) => instanceId).size > fewInstances;
  if (isThorough && areMany) ahead(ec2.describe([...wanted, ...recorded]));
  else if (awaitsMove) for (const each of [wanted, isPartial || areMany ? [] : recorded]) ahead(ec2.describe(each));
}

/** Gateways seldom change, so those of last time are described before the cluster says which they are. */
export function describeAsLastTime(scope: Scope, ec2: Ec2Reads, { warm }: Environment): void {
  const last = scope === privilegedScope ? warm?.described : undefined;
  if (last && ec2.readAt - last.at < describeAgainWithinMs) ahead(ec2.describe(last.nodes));
}

export function rememberDescribed(scope: Scope, nodes: Whereabouts[], { warm = {}, ports }: Environment): void {
  if (scope === privilegedScope)
    warm.described = nodes.length > fewInstances ? undefined : { at: ports.clock.now(), nodes };
}
