/**
 * What crosses scopes is a place, since a pod's IP can be reused in another namespace, and an address that is retagged.
 * A step reserves both before it calls EC2. A scope that wants one that another has reserved reads that claim's journal,
 * and plans again.
 */

import { placeKey } from '../../model/ec2.js';
import type { Action, ClaimPlan } from '../../model/plan.js';
import { lagMs } from '../../model/time.js';
import type { Reservation } from '../lease/stored.js';
import type { Task } from '../task.js';

function keysOf(action: Action): string[] {
  if (action.type === 'associate') return [action.address.allocationId, placeKey(action.to)];
  return action.type === 'disassociate' || action.type === 'release' ? [action.address.allocationId] : [];
}

function actionsOf({ chains }: ClaimPlan): Action[] {
  return chains.flatMap(({ actions }) => actions).filter((action) => keysOf(action).length > 0);
}

/** No tenant's call can land on a node, so a failover between nodes does not wait to learn what is reserved. */
function touches(action: Action, { keys }: Reservation): boolean {
  if (keys) return keysOf(action).some((key) => keys.includes(key));
  return action.type !== 'associate' || action.target.kind !== 'Node';
}

/** Other scopes' reservations that these plans touch, and that a read from `readAt` may not show. */
export function reservedByOthers(plans: ClaimPlan[], readAt: number, { scope, reservations }: Task): Reservation[] {
  const actions = plans.flatMap(actionsOf);
  const inForce = reservations.filter((each) => each.scope !== scope && each.until > readAt);
  return inForce.filter((each) => actions.some((action) => touches(action, each)));
}

/** Reserves what the plans touch, for as long as `calls` take and reads may then lag. */
export async function reserveDuring(calls: Promise<unknown>, plans: ClaimPlan[], task: Task): Promise<void> {
  const { scope, reservations, ports } = task;
  const ended = Promise.allSettled([calls]);
  const held = plans.flatMap((plan): Reservation[] => {
    const [keys, { namespace, object }] = [actionsOf(plan).flatMap(keysOf), plan.claim];
    const claim = `${namespace}/${object.metadata.name}`;
    return keys.length > 0 ? [{ claim, scope, keys, until: Number.POSITIVE_INFINITY, ended }] : [];
  });
  reservations.push(...held);
  await ended;
  for (const reservation of held) reservation.until = ports.clock.now() + lagMs;
}
