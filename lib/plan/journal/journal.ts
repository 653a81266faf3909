/**
 * What have we asked of EC2, and so where is each address really?
 *
 * A function can be killed after any write, and EC2's reads lag. So each claim stores its calls before it makes them.
 * Read `calls.ts` first: it has their three states and every transition. `lagging-read.ts` sets one address's calls
 * against the read, and `inventory.ts` does that for all. `refusals.ts` remembers what EC2 turned down, and
 * `forgery.ts` says how far to believe a journal that users can write.
 */

import type { Fault } from '../../model/faults.js';
import { indexBy } from '../../model/lists.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import type { AddressAction } from '../../model/plan.js';
import type { Memory } from '../../model/state.js';
import type { Context } from '../context.js';
import type { ResolvedClaim } from '../targets/targets.js';
import { type Answer, confirm, intend, reject, withoutExpired } from './calls.js';
import { type Inventory, type Known, takeInventory } from './inventory.js';
import { isFixable, refusalEnd, refusalsAfterFault, refusalsAfterSuccess } from './refusals.js';
import { openJournal, storeJournal } from './stored.js';
import type { ClaimView } from './view.js';

export {
  type Allocation,
  addressOf,
  confirmAllocation,
  intend,
  isOpen,
  type LastPlace,
  withoutExpired,
} from './calls.js';
export { couldHave } from './forgery.js';
export { isRecent, nextLookFor } from './lag.js';
export { blockingRefusal, retryAt } from './refusals.js';
export { lastPlacesIn, storeLastPlaces } from './stored.js';
export { type ActiveClaim, type ClaimView, isNew, type KnownAddress } from './view.js';
export { type Known, storeJournal };

export type Outcome = { fault: Fault } | ({ fault?: undefined } & Answer);

function withJournal(resolved: ResolvedClaim, context: Context): ClaimView {
  const storedJournal = openJournal(resolved.claim.state.memory);
  const journal = withoutExpired(storedJournal, context);
  const inForce = journal.refusals.filter((refusal) => refusalEnd(refusal) > context.now);
  return {
    ...resolved,
    journal,
    storedJournal,
    refusals: indexBy(inForce, ({ subject }) => subject),
    unsettled: false,
  };
}

export function* applyJournals(claims: ResolvedClaim[], context: Context): InParts<Inventory> {
  const views = yield* mapInParts(claims, (claim) => withJournal(claim, context));
  return takeInventory(views, context);
}

/** The memory once an action, whose intent it holds, has had this outcome. */
export function withOutcome(memory: Memory, action: AddressAction, outcome: Outcome, now: number): Memory {
  const journal = openJournal(memory);
  if (!outcome.fault) {
    const refusals = refusalsAfterSuccess(journal.refusals, action);
    return storeJournal(memory, { ...confirm(journal, action, outcome, now), refusals });
  }
  const { fault } = outcome;
  const calls = fault.kind === 'transient' ? journal : reject(journal, action, fault, now);
  return storeJournal(memory, { ...calls, refusals: refusalsAfterFault(journal.refusals, action, fault, now) });
}

/** The memory once an address has been detached on no claim's behalf. A move that it remembers no longer counts. */
export function withDetachment(memory: Memory, action: AddressAction & { type: 'disassociate' }, now: number): Memory {
  if (!memory.moves.some(({ allocationId }) => allocationId === action.address.allocationId)) return memory;
  return storeJournal(memory, confirm(intend(openJournal(memory), action, [], now), action, {}, now));
}

/** Whoever asks for a pass by hand has usually just fixed something. */
export function withoutFixableRefusals(memory: Memory): Memory {
  return { ...memory, refusals: memory.refusals.filter((refusal) => !isFixable(refusal)) };
}

/** Whether it remembers any call, and so may have an address that its status does not show. */
export function hasCalls({ moves, releases, requests }: Memory): boolean {
  return moves.length + releases.length + requests.length > 0;
}
