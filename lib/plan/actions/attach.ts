import type { Chain, DryRunAction, MarkAction } from '../../model/plan.js';
import type { Context } from '../context.js';
import { type Assignment, awaitsRoutes } from '../placement/placement.js';
import { hasRunningInstance } from '../targets/targets.js';

export const moveKey = ({ placed, taker }: Assignment): string => `move/${placed.address.allocationId}/${taker.id}`;

/** The address goes first: nothing is marked before it holds it. */
export function moveChain(assignment: Assignment, marks: MarkAction[], context: Context): Chain {
  const { placed, taker, cause, reason } = assignment;
  const { address, record } = placed;
  const reassociate = address.association !== undefined;
  const isFailover = reassociate || (record?.holder ?? record?.lastHolder) !== undefined;
  // A holder whose instance runs may still carry traffic, so it gives its address to no subnet that is unread.
  const awaitsSubnet = taker.isSubnetPending && placed.holder && hasRunningInstance(placed.holder, context);
  return {
    key: moveKey(assignment),
    urgent: isFailover && !awaitsSubnet && !awaitsRoutes(assignment, context),
    reason,
    actions: [
      {
        type: 'associate',
        address,
        target: taker.holder,
        to: taker.place,
        reassociate,
        cause,
        isAutoMode: taker.isAutoMode,
      },
      ...marks,
    ],
  };
}

/** In place of a move. Beside a failover it is not urgent, or one that hangs would hold up that step. */
export function dryRunChain(action: DryRunAction, { reason }: Assignment, isAnyFailover: boolean): Chain {
  return { key: `dry-run/${action.object.uid}`, urgent: !isAnyFailover, reason, actions: [action] };
}
