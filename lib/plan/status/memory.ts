import { sameJson } from '../../model/json.js';
import { indexBy } from '../../model/lists.js';
import { type Action, withCompanions } from '../../model/plan.js';
import type { AddressRecord, Memory } from '../../model/state.js';
import type { ClaimActions } from '../actions/actions.js';
import {
  type ClaimView,
  intend,
  isOpen,
  type Known,
  type LastPlace,
  lastPlacesIn,
  storeJournal,
  storeLastPlaces,
  withoutExpired,
} from '../journal/journal.js';
import { addressesIn, inheritedRequests } from '../ownership/ownership.js';
import { leaseChecksOf, preferredFaultsOf, withFailovers, withUnreachableMoves } from '../placement/placement.js';
import { withIntent } from '../routes/routes.js';
import { faultsOf, networkSignsOf, subnetsOf } from '../targets/targets.js';
import type { Change } from './history.js';
import type { Departures } from './records.js';
import { refusedMovesOf } from './refused-moves.js';

const maxTraces = 100;

function withIds(earlier: readonly string[], added: Pick<AddressRecord, 'allocationId' | 'borrowed'>[]): string[] {
  const ids = added.flatMap(({ allocationId, borrowed }) => (borrowed ? [] : allocationId));
  return [...new Set([...earlier, ...ids])].slice(-maxTraces);
}

/** Kept until a read shows the address there, or a write of ours settles where it is. */
function lastPlacesOf({ claim, records, journal, storedJournal }: ClaimView, { addresses }: Known): LastPlace[] {
  const settled = new Set([...journal.moves, ...journal.releases].map((call) => !isOpen(call) && call.allocationId));
  const current = new Set(journal.moves.map(({ allocationId }) => allocationId));
  const expired = storedJournal.moves.filter(({ allocationId }) => !current.has(allocationId));
  const places: (Partial<AddressRecord> & { allocationId: string })[] = [
    ...lastPlacesIn(claim.state.memory),
    ...expired.map(({ allocationId, to }) => ({ allocationId, ...to })),
    ...[...records.values()].map((record) =>
      record.holder ? record : { ...record, associationId: undefined, cause: undefined },
    ),
  ];
  const open = places.flatMap(
    ({ allocationId, networkInterfaceId, privateIp, associationId, cause, holderStarting }) => {
      const isThere = addresses.get(allocationId)?.association?.networkInterfaceId === networkInterfaceId;
      if (!networkInterfaceId || isThere || settled.has(allocationId)) return [];
      return { allocationId, networkInterfaceId, privateIp, associationId, cause, holderStarting };
    },
  );
  return [...indexBy(open, (place) => `${place.allocationId}/${place.networkInterfaceId}`).values()].slice(-maxTraces);
}

/** A read that lags may hide one of these, and the new address then makes a surplus that no count has caused. */
function replacedUnseen({ formerly }: Memory, calls: Action[], { addresses }: Known): string[] {
  return calls.some(({ type }) => type === 'allocate') ? formerly.filter((id) => !addresses.has(id)) : [];
}

/** With an intent for each call that this step is about to make. */
export function memoryOf(
  actions: ClaimActions,
  { lost, left }: Departures,
  changes: Change[],
  told: Memory['told'],
  context: Known,
): Memory {
  const { view, owned, kept } = actions.placement;
  const stored = view.claim.state.memory;
  const before = { ...view.journal, allocations: owned.shortage.allocations };
  const lastPlaces = lastPlacesOf(view, context);
  const calls = withCompanions(actions.chains).flatMap((chain) => chain.actions);
  const journal = calls.reduce((sofar, action) => intend(sofar, action, lastPlaces, context.now), before);
  const attached = new Set(calls.map((action) => action.type === 'associate' && action.address));
  const leaving = kept.filter(({ address }) => attached.has(address));
  const tried = kept.flatMap(({ holder, holderStarting, cause }) =>
    holder && holderStarting && (cause === 'NotReady' || cause === 'Unreachable') ? holder.id : [],
  );
  const ofRoutes = calls.reduce(
    (sofar, action) => ('subject' in action ? withIntent(sofar, action, context.now) : sofar),
    { ...stored, ...actions.routing?.memory },
  );
  const next: Memory = {
    ...storeLastPlaces(storeJournal(ofRoutes, journal), lastPlaces),
    of: view.claim.forgeable ? undefined : view.claim.key,
    lostAddresses: owned.lost,
    told,
    tagKeys: actions.tagKeys,
    formerly: withIds(stored.formerly, [...lost, ...left]),
    inherited: inheritedRequests(addressesIn(kept), view),
    lost: withIds([...stored.lost, ...replacedUnseen(stored, calls, context)], lost),
    subnets: subnetsOf(view.claim, view.targets),
    publicIps: actions.publicIps.entries,
    claimLabel: view.claimLabel,
    networkSigns: networkSignsOf(view.claim, view.targets, context.now),
    triedStartingNodes: [...new Set([...stored.triedStartingNodes, ...tried])].slice(-maxTraces),
    refusedMoves: refusedMovesOf(actions.placement),
    preferredFaults: preferredFaultsOf(view, context.now),
    faults: faultsOf(
      view.claim,
      view.targets,
      kept.flatMap(({ holder }) => holder ?? []),
      context.now,
    ),
    leaseChecks: leaseChecksOf(actions.placement),
    failovers: withFailovers(
      view,
      changes.map(({ entry }) => entry),
      context.now,
    ),
    unreachableMoves: withUnreachableMoves(view, leaving, context.now),
  };
  // What has expired is dropped with the next real change, so that a converged cluster sees no write. An open move is
  // dropped at once, since a source shows it as work under way.
  const isAsStored = sameJson(next, storeJournal(stored, withoutExpired(view.storedJournal, context)));
  return isAsStored && !view.storedJournal.moves.some(isOpen) ? stored : next;
}
