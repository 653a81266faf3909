import { placeKey } from '../../model/ec2.js';
import { groupBy, type SortKey, sortBy } from '../../model/lists.js';
import type { MoveCause } from '../../model/reasons.js';
import { subjects } from '../../model/state.js';
import { blockingRefusal } from '../journal/journal.js';
import { type Candidate, describeTarget } from '../targets/targets.js';
import type { Choice } from './choice.js';
import { canWait } from './dry-run.js';
import { keptForAnother, needsHolder, rejectAddress, rejectPair, rejectTarget, rejectUnfit } from './filters.js';
import { handoverTo, isRequested } from './handovers.js';
import { formerName, lastZone, type PlacedAddress } from './holders.js';
import { addressTieBreaks, mostUrgentFirst, type Round, refusedLast, targetTieBreaks } from './tie-breaks.js';

/** An address, and the target that it goes to. */
export interface Assignment {
  placed: PlacedAddress;
  taker: Candidate;
  cause: MoveCause;
  reason: string;
  /** It is no failover, and its marks are tried first. */
  canWait?: boolean;
  /** It is on record already, or somebody asked for it. */
  runsWhilePaused?: boolean;
}

/** After this many unanswered attempts, a move is left to run out if another target could have the address. */
const maxAttempts = 3;
/** So many refusals at once are not the targets' fault, and the memory has no room for more. */
const maxRefusedTargets = 50;

/** An unanswered move is repeated while its target is fit. */
export function repeatedMoves(choice: Choice): Assignment[] {
  const { view, kept, candidates, occupants } = choice;
  const byPlace = groupBy(candidates, ({ place }) => placeKey(place));
  return kept.flatMap((placed) => {
    const { to, attempts = 0, cause } = placed.address.openMove ?? {};
    if (!to || !placed.movable || occupants.get(placeKey(to)) !== placed.address) return [];
    const taker = byPlace.get(placeKey(to))?.find((candidate) => !keptForAnother(placed, candidate, choice));
    if (!taker || rejectUnfit(taker, choice)) return [];
    if (taker.isLastResort && rejectPair(placed, taker, choice)) return [];
    const isUntried = (other: Candidate): boolean =>
      !rejectPair(placed, other, choice) &&
      !rejectTarget(other, choice) &&
      !view.refusals.has(subjects.target(other.id));
    if (attempts >= maxAttempts && candidates.some(isUntried)) return [];
    const reason = 'an earlier pass began this move, and its outcome is not known';
    return [{ placed, taker, cause: cause ?? assign(placed, taker, choice).cause, reason, runsWhilePaused: true }];
  });
}

function assign(placed: PlacedAddress, taker: Candidate, choice: Choice): Assignment {
  const { holder, record, address } = placed;
  const former = record?.holder?.name ?? record?.lastHolder;
  const waits = `${describeTarget(taker)} has no address`;
  const whyFree =
    former && (address.association || record?.holder) ? `its holder ${former} is gone, and ${waits}` : waits;
  const ifFree = [placed.cause ?? (former ? 'Gone' : 'Assigned'), whyFree] as const;
  const [cause, reason] = (holder && handoverTo(taker, placed, choice)?.why(holder)) ?? ifFree;
  return {
    placed,
    taker,
    cause,
    reason,
    canWait: canWait(placed, taker, choice),
    runsWhilePaused: isRequested(placed, taker, choice),
  };
}

/** Each call takes the best address for a target off the offer: the one that it had, else one of its zone, if as urgent. */
function addressPicker(onOffer: PlacedAddress[], round: Round): (taker: Candidate) => PlacedAddress | undefined {
  const forAnyone = onOffer.filter(({ keptFor }) => keptFor === undefined);
  const inOrder = sortBy(forAnyone, (placed) => addressTieBreaks.map((score) => score(placed, round)));
  const [ofName, ofZone, taken] = [groupBy(onOffer, formerName), groupBy(inOrder, lastZone), new Set<PlacedAddress>()];
  return (taker) => {
    const fits = (placed: PlacedAddress): boolean => !taken.has(placed) && !rejectPair(placed, taker, round);
    const found = [ofName.get(taker.holder.name), ofZone.get(taker.zone), inOrder].flatMap(
      (list) => list?.find(fits) ?? [],
    );
    // A pause holds back every other move, so none of those may keep a target from a person's request.
    const asked = round.view.pause && onOffer.find((placed) => isRequested(placed, taker, round) && fits(placed));
    const best = asked || sortBy(found, (placed) => [mostUrgentFirst(placed), refusedLast(placed, round)])[0];
    if (best) taken.add(best);
    return best;
  };
}

/** The best first. Each zone is sorted once, and only the zones' best are scored again after an assignment. */
function* bestFirst(round: Round): Generator<Candidate> {
  const scores = (candidate: Candidate): SortKey => targetTieBreaks.map((score) => score(candidate, round));
  const queues = groupBy(sortBy(round.candidates, scores), ({ zone }) => zone);
  for (;;) {
    const heads = [...queues.values()].flatMap((queue) => queue[0] ?? []);
    const [best] = sortBy(heads, scores);
    if (!best) return;
    queues.get(best.zone)?.shift();
    yield best;
  }
}

/** A holder that is being replaced only breaks a tie, away from the zone where something has just gone wrong. */
function countHolders(kept: PlacedAddress[], onOffer: Set<PlacedAddress>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const placed of kept) {
    const zone = placed.holder?.zone;
    if (zone) counts.set(zone, (counts.get(zone) ?? 0) + (onOffer.has(placed) ? 1 / (kept.length + 1) : 1));
  }
  return counts;
}

/** Hands out the addresses on offer, and enters each place that it picks in `occupants`. */
export function newMoves(choice: Choice): Assignment[] {
  const { view, kept, candidates, occupants } = choice;
  const onOffer = kept.filter((placed) => needsHolder(placed, choice) && !rejectAddress(placed, choice));
  const refusals = [...view.refusals.keys()].filter((subject) => subject.startsWith(subjects.target('')));
  if (onOffer.length === 0 || refusals.filter((each) => blockingRefusal(view, each)).length >= maxRefusedTargets)
    return [];
  const holdersByZone = countHolders(kept, new Set(onOffer));
  const candidateNames = new Set(candidates.map(({ holder }) => holder.name));
  const formerNames = new Set(kept.filter(({ holder }) => !holder).map(formerName));
  const offersByZone = new Map([...groupBy(onOffer, lastZone)].map(([zone, { length }]) => [zone, length]));
  const followsSilence = onOffer.some(({ holder }) => holder?.cause === 'Unreachable');
  const round: Round = { ...choice, followsSilence, candidateNames, formerNames, holdersByZone, offersByZone };
  const pickFor = addressPicker(onOffer, round);
  const assignments: Assignment[] = [];
  for (const taker of bestFirst(round)) {
    const placed = !rejectTarget(taker, choice) && pickFor(taker);
    if (!placed) continue;
    occupants.set(placeKey(taker.place), placed.address);
    holdersByZone.set(taker.zone, (holdersByZone.get(taker.zone) ?? 0) + 1);
    offersByZone.set(lastZone(placed), (offersByZone.get(lastZone(placed)) ?? 1) - 1);
    assignments.push(assign(placed, taker, choice));
    if (assignments.length === onOffer.length) break;
  }
  return assignments;
}
