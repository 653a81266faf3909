import { deletionFault } from '../../model/claim.js';
import { isTransient } from '../../model/faults.js';
import type { Plan, UnclaimedAddress } from '../../model/plan.js';
import type { ClaimActions } from '../actions/actions.js';
import { type Context, isOwnScope } from '../context.js';
import type { Known } from '../journal/journal.js';
import { addressesIn, mayBelongToUnreadClaim, type OwnedAddresses, withDisposition } from '../ownership/ownership.js';
import { awaitsRoutes, type Placement, unreadTakers } from '../placement/placement.js';
import { describeTarget } from '../targets/targets.js';

/** $0.005 an hour, for the 730 hours of an average month. */
const monthlyCostUsd = 3.65;

export function unclaimedAddresses(
  owners: OwnedAddresses[],
  actions: ClaimActions[],
  context: Known,
): UnclaimedAddress[] {
  const kept = owners.flatMap(({ addresses }) => withDisposition(addresses, 'keep'));
  const frozen = owners.flatMap(({ view, addresses }) => (view.frozen ? addresses : []));
  // One that is stuck and in no status would be listed nowhere, since a condition tells of one problem only.
  const going = actions
    .flatMap(({ unfinished }) => unfinished)
    .filter(({ placed, problem }) => placed.record || !problem);
  const inUse = new Set(
    addressesIn([...kept, ...withDisposition(frozen, 'detach', 'release'), ...going.map((each) => each.placed)]),
  );
  const liveClaims = new Set(owners.map(({ view }) => view.claim.key));
  return [...context.addresses.values()]
    .filter(({ rights }) => rights.cluster === context.settings.clusterName && isOwnScope(rights.namespace, context))
    .filter((address) => !inUse.has(address) && !mayBelongToUnreadClaim(address, context))
    .map(({ allocationId, publicIp, rights: { owner }, association, pool = 'amazon' }) => ({
      allocationId,
      publicIp,
      state: owner === undefined ? 'spare' : liveClaims.has(owner) ? 'retained' : 'orphaned',
      claim: owner,
      attachedTo: association?.networkInterfaceId,
      monthlyCostUsd: pool === 'amazon' ? monthlyCostUsd : 0,
    }));
}

/** Work that a read, which may succeed next time, has kept from being done. */
export function blockedWork(placements: Placement[], { snapshot }: Context): string[] {
  const ofClaims = snapshot.claims.flatMap((claim) => {
    const fault = snapshot.unreadTargets.get(claim.key) ?? deletionFault(claim);
    const what = deletionFault(claim) ? `What protects ${claim.key} from deletion` : `The targets of ${claim.key}`;
    return fault && isTransient(fault) ? `${what} could not be read: ${fault.message}` : [];
  });
  const ofTargets = placements.flatMap((placement) => {
    const [target] = unreadTakers(placement);
    return target ? `${describeTarget(target)} could not be described: ${target.unread?.message}` : [];
  });
  return [...ofClaims, ...ofTargets];
}

/** Absent if no target is in any subnet. */
export function subnetsKnown(placements: Placement[], context: Context): Plan['subnetsKnown'] {
  const located = placements.flatMap(({ view }) => view.targets.filter(({ subnet }) => subnet?.subnetId));
  if (located.length === 0) return undefined;
  const isInDoubt = placements.some(({ assignments }) => assignments.some((each) => awaitsRoutes(each, context)));
  return !isInDoubt && located.every(({ network }) => network?.borderGroup) ? 'all' : 'some';
}
