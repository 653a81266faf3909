import { placeKey } from '../model/ec2.js';
import type { Problem, Reason } from '../model/reasons.js';
import { formatSelector } from '../model/selector.js';
import { type Memory, subjects } from '../model/state.js';
import { tagKeys } from '../model/tags.js';
import type { ActiveClaim } from './claims.js';
import type { Decision } from './decision.js';
import type { Entry, Ledger } from './ledger.js';
import type { Seat } from './seats.js';
import type { Target } from './targets.js';

export interface Finding {
  reason: Reason;
  message: string;
}

const named = ({ holder }: Target): string => `${holder.kind} ${holder.name}`;
const counted = (count: number): string => `${count} ${count === 1 ? 'address' : 'addresses'}`;

export const pending = (message: string): Problem => ({ reason: 'Pending', message });

const awaiting = ({ publicIp }: Entry): Problem => pending(`Waiting to see the outcome of a call about ${publicIp}.`);

function noTarget({ spec: { target }, targets: [first], claim }: ActiveClaim): Problem {
  const problem = (message: string): Problem => ({ reason: 'NoTarget', message });
  if (first)
    return problem(`${named(first)} ${first.cause}, and no other target can hold an address. Mend it, or add another.`);
  if (target.kind === 'interface')
    return problem(
      `There is no network interface ${target.id ?? `with the IP ${target.privateIp} in the cluster's VPC`}. Correct the claim.`,
    );
  const selector = target.kind === 'none' ? '' : formatSelector(target.selector);
  const labelled = selector && ` with the labels ${selector}`;
  if (target.kind !== 'pods') return problem(`There is no node${labelled}. Add one, or correct the selector.`);
  return problem(
    `There is no pod${target.name ? ` ${target.name}` : ''}${labelled} in ${claim.namespace}. Create one, or correct the claim.`,
  );
}

/** Why this target, which could use an address, has none. */
function obstacle(target: Target, view: ActiveClaim, ledger: Ledger): Problem | undefined {
  if (target.problem) return target.problem;
  if (target.unread) {
    const reason = target.unread.kind === 'denied' ? 'AccessDenied' : 'Ec2Error';
    return { reason, message: `EC2 could not describe ${named(target)}: ${target.unread.message}. It is tried again.` };
  }
  const refusal = view.refusals.get(subjects.target(target.id));
  if (refusal) return refusal;
  const occupant = target.place && ledger.occupants.get(placeKey(target.place));
  if (!occupant || occupant.pending) return undefined;
  return {
    reason: 'TargetOccupied',
    message: `${named(target)} already has the Elastic IP ${occupant.publicIp}, which is never displaced. Detach that, or select another target.`,
  };
}

/** Why this address is on no target. */
function hindrance({ entry, movable, pin }: Seat, view: ActiveClaim): Problem | undefined {
  if (entry.association && !movable) {
    const message = `${entry.publicIp} is attached to ${entry.association.networkInterfaceId}, which is not this cluster's. Detach it, or hand it over with eipctl adopt --takeover.`;
    return { reason: 'AddressInUse', message };
  }
  if (entry.pending || entry.releasing) return awaiting(entry);
  const refusal = view.refusals.get(subjects.address(entry.allocationId));
  if (refusal && !refusal.goesLast) return refusal;
  if (pin === undefined) return undefined;
  return {
    reason: 'NoAddress',
    message: `${entry.publicIp} is kept for ${pin} by its tag ${tagKeys.target}, and no other address is free. Add an address, or remove the tag.`,
  };
}

function firstOf<Item>(items: Item[], find: (item: Item) => Problem | undefined): Problem | undefined {
  for (const item of items) {
    const problem = find(item);
    if (problem) return problem;
  }
  return undefined;
}

/** Why neither every address nor every target is served, if that is so. */
function shortfall({ view, seats, waiting }: Decision, ledger: Ledger): Problem | undefined {
  const idle = seats.filter(({ holder }) => !holder);
  const isAnyHeld = idle.length < seats.length;
  const { addresses } = view.spec;
  const isOneForEach = addresses.kind === 'allocate' && 'perTarget' in addresses.size;
  if (isAnyHeld && (idle.length === 0 || waiting.length === 0)) {
    return isOneForEach ? firstOf(waiting, ({ problem }) => problem) : undefined;
  }
  if (waiting.length === 0) return noTarget(view);
  const ofTargets = firstOf(waiting, (target) => obstacle(target, view, ledger));
  return (
    ofTargets ??
    firstOf(idle, (seat) => hindrance(seat, view)) ??
    (seats.length === 0
      ? { reason: 'NoAddress', message: 'The claim asks for no address. Raise its count.' }
      : pending('An address is about to be attached.'))
  );
}

function failedHolder({ seats, waiting, view }: Decision, ledger: Ledger): Problem | undefined {
  const seat = seats.find(({ holder }) => holder?.health === 'failed');
  if (!seat?.holder) return undefined;
  const remedy = firstOf(waiting, (target) => obstacle(target, view, ledger))?.message ?? 'Mend it, or add a standby.';
  return {
    reason: 'HolderUnhealthy',
    message: `${named(seat.holder)} holds ${seat.entry.publicIp} and ${seat.holder.cause}, and no target can take over. ${remedy}`,
  };
}

/** Names the targets that EC2 turned down. They come from the stored memory, so that time alone changes no status. */
function passedOver({ waiting }: Decision, { refusals }: Memory): string {
  const waitingSubjects = new Set(waiting.map(({ id }) => subjects.target(id)));
  const refusal = refusals.find(({ subject, goesLast }) => waitingSubjects.has(subject) && !goesLast);
  return refusal ? ` A target was passed over. ${refusal.message}` : '';
}

function success(decision: Decision, memory: Memory): Finding {
  const { view, seats } = decision;
  if (view.spec.target.kind === 'none')
    return { reason: 'Reserved', message: `The claim reserves ${counted(seats.length)}.` };
  const held = seats.filter(({ holder }) => holder);
  const [only] = held;
  const summary =
    held.length === 1 && only?.holder
      ? `${only.entry.publicIp} is attached to ${named(only.holder)}.`
      : `${held.length} of ${counted(seats.length)} are attached.`;
  return { reason: 'Attached', message: summary + passedOver(decision, memory) };
}

/** What the `Ready` condition says once nothing more can be done for the claim. */
export function findingOf(decision: Decision, memory: Memory, ledger: Ledger): Finding {
  const { view, estate, allocation, tagging, endingProblems } = decision;
  if (view.claim.deleting)
    return endingProblems[0] ?? pending('The claim is being deleted, and lets go of its addresses first.');
  const unanswered =
    allocation.awaited > 0
      ? pending('EC2 did not answer a request for an address. Waiting to see whether it made one.')
      : undefined;
  const ofTargets =
    view.spec.target.kind === 'none' ? undefined : (failedHolder(decision, ledger) ?? shortfall(decision, ledger));
  const inDoubt = decision.seats.find(({ holder, entry }) => holder && entry.pending);
  const problems = [
    ofTargets?.reason === 'HolderUnhealthy' ? ofTargets : undefined,
    ...estate.problems,
    allocation.problem,
    unanswered,
    ...endingProblems,
    ofTargets,
    inDoubt && awaiting(inDoubt.entry),
    ...tagging.problems,
  ];
  const { reason, message } = problems.find((problem) => problem) ?? success(decision, memory);
  return { reason, message };
}
