import type { Chain, MarkAction } from '../../model/plan.js';
import type { Context } from '../context.js';
import type { Assignment } from '../placement/placement.js';

export const moveKey = ({ placed, taker }: Assignment): string => `move/${placed.address.allocationId}/${taker.id}`;

/** The address goes first: nothing is marked before it holds it. */
export function moveChain(assignment: Assignment, marks: MarkAction[], { snapshot }: Context): Chain {
  const { placed, taker, cause, reason } = assignment;
  const { address, record } = placed;
  const reassociate = address.association !== undefined;
  const isFailover = reassociate || (record?.holder ?? record?.lastHolder) !== undefined;
  // While the holder still carries traffic, there is time to read what a subnet that is new to the claim is like.
  const canWait =
    placed.holder !== undefined &&
    placed.holder.health !== 'failed' &&
    !taker.network?.borderGroup &&
    !snapshot.network?.borderGroups;
  return {
    key: moveKey(assignment),
    urgent: isFailover && !canWait,
    reason,
    actions: [{ type: 'associate', address, target: taker.holder, to: taker.place, reassociate, cause }, ...marks],
  };
}
