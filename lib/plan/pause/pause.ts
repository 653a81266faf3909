/**
 * What does a pause hold back? Placement knows nothing of it. `holdMoves` takes moves out of a placement before marks
 * follow them, and `holdChains` takes the claim's other calls to EC2 out of its work.
 */
import { keys } from '../../model/keys.js';
import type { Action, Chain } from '../../model/plan.js';
import { allPods } from '../../model/pods.js';
import { isPrivileged } from '../../model/rights.js';
import { formerName, type PlacedAddress, type Placement } from '../placement/placement.js';
import { nodeIp } from '../targets/targets.js';

/** The CNI gives such an IP to any other pod, so no pause keeps an address there. */
function isOnIpOfFormerPod(placed: PlacedAddress, { view, context }: Placement): boolean {
  const { address, record, misplaced } = placed;
  const { association, allocationId } = address;
  if (!misplaced || !association || formerName(placed) === association.networkInterfaceId) return false;
  const { nodes, pods } = context.snapshot;
  const node = association.instanceId && [...nodes.values()].find((each) => each.instanceId === association.instanceId);
  // An instance without a Node gets no pods, and a privileged claim may have put the address on its own IP.
  if (!node && association.instanceId && isPrivileged(view.claim.namespace, context.settings)) return false;
  const isPodIp = node
    ? nodeIp(node, context) !== association.privateIp && formerName(placed) !== node.name
    : view.spec.attachTo !== 'Node' && (view.spec.target.kind === 'pods' || record?.holder?.kind === 'Pod');
  const isStillItsPod = allPods(pods).some(
    ({ ip, finished, annotations }) =>
      ip === association.privateIp && !finished && annotations[keys.allocationId] === allocationId,
  );
  return isPodIp && !isStillItsPod;
}

export function holdMoves(placement: Placement): Placement {
  const { view, kept, outgoing } = placement;
  if (!view.pause) return placement;
  const assignments = placement.assignments.filter(({ runsWhilePaused }) => runsWhilePaused);
  const moves = placement.assignments.filter(({ runsWhilePaused }) => !runsWhilePaused);
  const inPlace = [...kept.filter(({ misplaced }) => misplaced), ...outgoing].filter(
    (placed) => placed.address.association && !placed.address.openMove && !isOnIpOfFormerPod(placed, placement),
  );
  return { ...placement, assignments, heldBack: { moves, inPlace } };
}

/** `chains` are those that call EC2, beside the moves. */
export function holdChains(chains: Chain[], { heldBack }: Placement): { chains: Chain[]; held: Chain[] } {
  if (!heldBack) return { chains, held: [] };
  const isExempt = (action: Action | undefined): boolean =>
    action?.type === 'disassociate' && !heldBack.inPlace.some(({ address }) => address === action.address);
  const runs = ({ runsWhilePaused, actions: [first] }: Chain): boolean => runsWhilePaused || isExempt(first);
  return { chains: chains.filter(runs), held: chains.filter((chain) => !runs(chain)) };
}
