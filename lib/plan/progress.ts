import type { Fault } from '../model/faults.js';
import type { Chain } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import { pending } from './condition.js';
import type { Decision } from './decision.js';
import { markKey } from './marks.js';
import type { Budget } from './schedule.js';

/** How a claim's work stands in this step. */
export interface Progress {
  /** The chains that run now. */
  chains: Chain[];
  /** A later step, or another chain of this one, goes on with the claim. */
  continues: boolean;
  /** More EC2 calls are left than this step takes on. */
  backlog: boolean;
  /** What stopped a chain in this pass. */
  setback?: Problem;
}

function setbackOf(fault: Fault | undefined): Problem | undefined {
  if (!fault) return undefined;
  if (fault.kind === 'denied')
    return {
      reason: 'AccessDenied',
      message: `${fault.message}. Restore the reconciler's rights: eipctl doctor names what is missing.`,
    };
  return pending(`A call failed, and is tried again: ${fault.message}`);
}

export function progressOf(
  { seats }: Decision,
  own: Chain[],
  marking: Map<string, Chain>,
  chosen: Set<Chain>,
  budget: Budget | undefined,
): Progress {
  const ofHolders = seats.flatMap(({ holder }) => (holder?.object && marking.get(markKey(holder.object))) || []);
  const isOpen = ({ key }: Chain): boolean => !budget?.failed.has(key);
  const open = own.filter(isOpen);
  const stopped = [...own, ...ofHolders].find((chain) => !isOpen(chain));
  return {
    chains: open.filter((chain) => chosen.has(chain)),
    // `Ready` waits for the marks, so that whoever waits for it can rely on them.
    continues: open.length > 0 || ofHolders.some(isOpen),
    backlog: budget
      ? open.some((chain) => !chosen.has(chain) && !chain.urgent) && !open.some(({ urgent }) => urgent)
      : open.length > 0,
    setback: setbackOf(stopped && budget?.failed.get(stopped.key)),
  };
}
