import type { UnclaimedAddress } from '../model/plan.js';
import type { Context } from './context.js';
import type { Decision } from './decision.js';
import type { Entry, Ledger } from './ledger.js';
import { type Estate, mayBeSpokenFor } from './ownership.js';

/** $0.005 an hour, for the 730 hours of an average month. */
const monthlyCostUsd = 3.65;

/** One that is stuck and in no status would be listed nowhere, since a condition tells of one problem only. */
function onTheirWayOut({ leaving, stuck }: Decision): Entry[] {
  return leaving.filter((seat) => seat.record || !stuck.has(seat)).map(({ entry }) => entry);
}

export function unclaimedAddresses(
  estates: Estate[],
  decisions: Decision[],
  ledger: Ledger,
  context: Context,
): UnclaimedAddress[] {
  const inUse = new Set([
    ...estates.flatMap(({ view, kept, leaving }) => (view.frozen ? [...kept, ...leaving] : kept)),
    ...decisions.flatMap(onTheirWayOut),
  ]);
  const liveClaims = new Set(estates.map(({ view }) => view.claim.key));
  return [...ledger.entries.values()]
    .filter(
      (entry) =>
        entry.rights.cluster === context.settings.clusterName && !inUse.has(entry) && !mayBeSpokenFor(entry, context),
    )
    .map(({ allocationId, publicIp, rights: { owner }, association, pool = 'amazon' }) => ({
      allocationId,
      publicIp,
      state: owner === undefined ? 'spare' : liveClaims.has(owner) ? 'retained' : 'orphaned',
      claim: owner,
      attachedTo: association?.networkInterfaceId,
      monthlyCostUsd: pool === 'amazon' ? monthlyCostUsd : 0,
    }));
}
