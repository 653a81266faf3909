import type { Chain } from '../model/plan.js';
import type { Pairing } from './assignment.js';
import type { ActiveClaim } from './claims.js';
import type { Context } from './context.js';
import { markKey, markWork } from './marks.js';
import { holding, type Standings } from './standing.js';

export interface MoveChain extends Chain {
  /** The keys of the mark chains that this one stands in for. */
  covers: string[];
}

/** Associate, withdraw the old marks, publish the new: nothing is marked before it holds the address. */
export function moveChain(
  { seat, taker, reason }: Pairing,
  view: ActiveClaim,
  standings: Standings,
  context: Context,
): MoveChain {
  const { entry, holder, record } = seat;
  const [from, to] = [holder?.object, taker.object];
  const withdrawal = from ? markWork(from, standings.asStandby(from), standings, context).withdrawal : [];
  const publication = to
    ? markWork(to, holding(standings.asStandby(to), taker, entry, view.spec.marks), standings, context).all
    : [];
  return {
    key: `move/${entry.allocationId}/${taker.id}`,
    urgent: entry.association !== undefined || (record?.holder ?? record?.lastHolder) !== undefined,
    reason,
    actions: [
      {
        type: 'associate',
        address: entry,
        target: taker.holder,
        to: taker.place,
        reassociate: entry.association !== undefined,
      },
      ...withdrawal,
      ...publication,
    ],
    covers: [from, to].flatMap((object) => (object ? [markKey(object)] : [])),
  };
}
