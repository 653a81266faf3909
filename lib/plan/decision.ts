import { sortBy } from '../model/lists.js';
import type { Chain } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import { type Allocation, planAllocation, usageOf } from './allocation.js';
import { type Assignment, assign, type Occupants, reserve } from './assignment.js';
import { type ActiveClaim, isActive } from './claims.js';
import type { Context } from './context.js';
import type { Ledger } from './ledger.js';
import { detachment, letGo, type Step } from './letting-go.js';
import type { Estate } from './ownership.js';
import { type Seat, seating } from './seats.js';
import { planTagging, type Tagging } from './tagging.js';

/** What one claim needs done to its addresses. */
export interface Decision extends Assignment {
  view: ActiveClaim;
  estate: Estate;
  /** The addresses that it keeps. */
  seats: Seat[];
  /** The addresses that it no longer wants and is not yet done with. */
  leaving: Seat[];
  /** Those of them that something keeps from leaving. */
  stuck: Set<Seat>;
  allocation: Allocation;
  tagging: Tagging;
  /** Detachments and releases. */
  endings: Chain[];
  endingProblems: Problem[];
}

type Active = Estate & { view: ActiveClaim };

export function decide(estates: Estate[], ledger: Ledger, newRequestId: () => string, context: Context): Decision[] {
  const seatOf = seating(context);
  const usage = usageOf(
    estates.map(({ view }) => view),
    ledger,
    context,
  );
  const occupants: Occupants = new Map(ledger.occupants);
  const active = estates.filter((estate): estate is Active => isActive(estate.view));
  const candidates = ({ view }: Active): number =>
    view.targets.filter(({ rank, place }) => rank !== undefined && place).length;

  // A claim with few candidates chooses first, so that one with many does not take its only one.
  return sortBy(active, (estate) => [candidates(estate)]).map((estate) => {
    const { view } = estate;
    const seats = estate.kept.map((entry) => seatOf(estate, entry));
    const assignment = view.claim.deleting ? { pairings: [], waiting: [] } : assign(view, seats, occupants, context);
    const allocation = planAllocation(estate, view, ledger, usage, newRequestId, context);
    reserve(assignment, allocation.chains.length, occupants);
    const moving = new Set(assignment.pairings.map(({ seat }) => seat));
    const strays = seats.filter((seat) => seat.stray && !moving.has(seat));
    const leaving = estate.leaving.flatMap((entry) => {
      const seat = seatOf(estate, entry);
      const step = letGo(seat, estate, view, context);
      return step ? [{ seat, step }] : [];
    });
    const steps: Step[] = [
      ...strays.map((seat) => detachment(seat, 'its holder is gone', view, context)),
      ...leaving.map(({ step }) => step),
    ];
    return {
      ...assignment,
      view,
      estate,
      seats,
      leaving: leaving.map(({ seat }) => seat),
      stuck: new Set(leaving.flatMap(({ seat, step }) => (step.problem ? seat : []))),
      allocation,
      tagging: planTagging(view, seats, context),
      endings: steps.flatMap(({ chain }) => chain ?? []),
      endingProblems: steps.flatMap(({ problem }) => problem ?? []),
    };
  });
}
