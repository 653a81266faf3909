import type { Claim } from '../../model/claim.js';
import { internetRoutes, ofSubnet, type SubnetKind, subnetKind } from '../../model/ec2.js';
import { indexBy } from '../../model/lists.js';
import { tableOfSubnet } from '../../model/routes.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Memory } from '../../model/state.js';
import type { Context } from '../context.js';
import type { Location } from './places.js';

/** What decides whether an address works in a subnet. What is not known holds nothing back. */
export type Network = Memory['subnets'][number];

const maxSubnets = 100;

export interface InSubnet {
  network?: Network;
  /** Its subnet is new to the claim, and this pass is about to read what that is like. */
  isSubnetPending?: boolean;
  /** It could not be described, and some subnet of the claim's is closed. */
  mayBeClosed?: boolean;
  /** The id of the table by which the claim routes its subnet. */
  routedBy?: string;
}

/** The tables that are read for routes tell it too, and do so in time for a failover. */
function kindAsRead(id: string, { network, routeFacts }: Snapshot): SubnetKind | undefined {
  if (network?.subnets) return ofSubnet(network.subnets, id);
  const table = routeFacts?.known ? tableOfSubnet(routeFacts.value.tables, id) : undefined;
  return table && subnetKind(internetRoutes(table));
}

/** By what this pass has read, else by what the claim remembers. */
export function subnetOf({ subnet, unread }: Location, { state }: Claim, { snapshot }: Context): InSubnet {
  const [id, { network, vpcId }] = [subnet?.subnetId, snapshot];
  if (!id) return unread && state.memory.subnets.some(({ kind }) => kind === 'closed') ? { mayBeClosed: true } : {};
  const stored = state.memory.subnets.find((each) => each.id === id);
  // Only the cluster's VPC is read, and its main route table says nothing of another's subnets.
  const kind = ((subnet?.vpcId ?? vpcId) === vpcId ? kindAsRead(id, snapshot) : undefined) ?? stored?.kind;
  const borderGroup = network?.borderGroups?.get(subnet?.zone ?? '') ?? stored?.borderGroup;
  return kind || borderGroup ? { network: { id, kind, borderGroup } } : { isSubnetPending: !network?.borderGroups };
}

/** An address carries no traffic there. */
export function isClosed({ network }: InSubnet): boolean {
  return network?.kind === 'closed';
}

/** Completes the sentence "It ...", if its subnet is closed. */
export function closedSubnet(target: InSubnet): string | undefined {
  return isClosed(target) ? `is in ${target.network?.id}, which has no route to an internet gateway` : undefined;
}

/** A subnet that the claim routes is closed to it, which a pass that cannot read the tables has to know too. */
function asRemembered({ network, routedBy }: InSubnet): Network | undefined {
  return network && routedBy ? { ...network, kind: 'closed' } : network;
}

/** For the memory. A subnet stays in it when its targets go, since their replacements mostly come there. */
export function subnetsOf({ state }: Claim, targets: InSubnet[]): Network[] {
  const all = [...state.memory.subnets, ...targets.flatMap((target) => asRemembered(target) ?? [])];
  const current = new Set(targets.map(({ network }) => network?.id));
  const subnets = [...indexBy(all, ({ id }) => id).values()];
  return subnets.filter(({ id }, index) => current.has(id) || index >= subnets.length - maxSubnets);
}
