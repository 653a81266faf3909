/**
 * Why an address is where it is. A move of ours gets its cause when it is decided, in `handovers.ts`, and carries it
 * through the journal to the record. This reads that back, and names what happened without a move of ours.
 */
import { placeKey } from '../../model/ec2.js';
import type { MoveCause } from '../../model/reasons.js';
import type { ClaimView } from '../journal/journal.js';
import type { ClaimedAddress } from '../ownership/ownership.js';
import type { Target } from '../targets/targets.js';

export function causeOfOwnMove({ address }: ClaimedAddress, { storedJournal }: ClaimView): MoveCause | undefined {
  const { to, cause } = storedJournal.moves.find(({ allocationId }) => allocationId === address.allocationId) ?? {};
  return to && address.association && placeKey(to) === placeKey(address.association) ? cause : undefined;
}

/** `Assigned` if an edit took the holder away. */
function causeOfLoss(claimed: ClaimedAddress, view: ClaimView): MoveCause | undefined {
  const [{ association }, { record }] = [claimed.address, claimed];
  if (!record?.holder) return record?.cause;
  const { holder } = record;
  const former = view.targets.find(
    (target) => target.holder.name === holder.name && (holder.uid ?? target.id) === target.id,
  );
  if (!former || former.health === 'gone') return 'Gone';
  const isWhereItWas = association !== undefined && association.networkInterfaceId === record.networkInterfaceId;
  // A move of ours may have gone to a target that is no longer one.
  return isWhereItWas ? 'Assigned' : (causeOfOwnMove(claimed, view) ?? 'External');
}

function causeOfNewHolder({ address, record }: ClaimedAddress, ofOwnMove?: MoveCause): MoveCause | undefined {
  if (!record?.holder) return ofOwnMove ?? (record?.lastHolder ? 'External' : undefined);
  if (record.associationId === address.association?.associationId) return record.holder.uid ? 'Gone' : undefined;
  return ofOwnMove ?? 'External';
}

export function causesOf(
  placed: ClaimedAddress & { holder?: Target; cause?: MoveCause },
  view: ClaimView,
): { cause?: MoveCause; causeOfChange?: MoveCause } {
  if (placed.holder) return { cause: placed.cause, causeOfChange: causeOfNewHolder(placed, placed.cause) };
  const cause = causeOfLoss(placed, view);
  return { cause, causeOfChange: placed.disposition.type === 'keep' ? cause : 'Unclaimed' };
}
