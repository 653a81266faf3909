import type { Chain } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import { subjects } from '../model/state.js';
import { type ActiveClaim, blockingRefusal } from './claims.js';
import { type Context, pollMs } from './context.js';
import { type Entry, isNew } from './ledger.js';
import { type Estate, isRecordedHere } from './ownership.js';
import type { Seat } from './seats.js';

/** What must still happen to an address. With neither field, it waits for a read. */
export interface Step {
  chain?: Chain;
  problem?: Problem;
}

function unlessRefused(view: ActiveClaim, chain: Chain, context: Context): Step {
  const refusal = blockingRefusal(view, chain.key, context);
  return refusal ? { problem: refusal } : { chain };
}

export function detachment({ entry }: Seat, reason: string, view: ActiveClaim, context: Context): Step {
  const from = entry.association;
  // A move that may still land would undo it.
  if (!from || entry.pending?.to) return {};
  const actions: Chain['actions'] = [{ type: 'disassociate', address: entry, from }];
  return unlessRefused(view, { key: subjects.detach(entry.allocationId), urgent: true, reason, actions }, context);
}

function release({ entry }: Seat, reason: string, view: ActiveClaim, context: Context): Step {
  // In a default VPC, EC2 would release it where it is.
  if (entry.association) {
    const message = `${entry.publicIp} is to be released, but somebody has attached it to ${entry.association.networkInterfaceId}. Detach it, or set the claim to Retain.`;
    return { problem: { reason: 'ReleaseBlocked', message } };
  }
  if (entry.unseen) {
    context.due(context.now + pollMs);
    return {};
  }
  const actions: Chain['actions'] = [{ type: 'release', address: entry, isNew: isNew(entry, view, context) }];
  return unlessRefused(view, { key: subjects.release(entry.allocationId), urgent: false, reason, actions }, context);
}

function whyItGoes(entry: Entry, { view, outbid }: Estate): string {
  if (outbid.has(entry)) return 'it belongs to another claim';
  return view.claim.deleting ? 'the claim is being deleted' : 'the claim no longer asks for it';
}

/** The next step for an address that its claim no longer wants, or `undefined` if the claim is done with it. */
export function letGo(seat: Seat, estate: Estate, view: ActiveClaim, context: Context): Step | undefined {
  const { entry, holder, stray, record } = seat;
  const [releases, reason] = [estate.releasing.has(entry), whyItGoes(entry, estate)];
  if (entry.pending?.to || (entry.pending && !entry.association)) return {};
  // A retained address that somebody attached by hand is not ours to detach.
  const isOursToDetach = stray && (record || releases || entry.pending || isRecordedHere(view, entry));
  if (holder || isOursToDetach) return detachment(seat, reason, view, context);
  if (releases) return release(seat, reason, view, context);
  return entry.releasing ? {} : undefined;
}
