import { groupBy, indexBy } from '../model/lists.js';
import { allPods } from '../model/pods.js';
import { isPrivileged, mayUse, type Rights } from '../model/rights.js';
import type { Move } from '../model/state.js';
import { wholeSeconds } from '../model/time.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import { nodeIp } from './places.js';

type Write = NonNullable<Move['previous']>;

/** Whether the claim could have had an address with these tags, so that what it remembers of it may be true. */
export function couldHave({ claim, spec }: ClaimView, rights: Rights, { settings }: Context): boolean {
  if (!mayUse(rights, claim.namespace, settings)) return false;
  if (!claim.forgeable || rights.owner === claim.key) return true;
  const inherits = !spec || (spec.addresses.kind === 'allocate' && spec.addresses.ownsRecorded === true);
  return rights.owner === undefined && inherits;
}

/**
 * Users can write a foreign object's memory. A move that its claim could not have made is ignored: it would reserve a
 * stranger's place, or have us detach a stranger's address.
 */
export function moveChecker(context: Context): (move: Move, view: ClaimView) => boolean {
  const { snapshot, settings } = context;
  const byAssociation = indexBy(snapshot.addresses, ({ association }) => association?.associationId);
  const ofNodes = new Set([...snapshot.nodes.values()].map((node) => nodeIp(node, context)));
  const running = allPods(snapshot.pods).filter(({ finished }) => !finished);
  const podsByIp = groupBy(running, ({ ip }) => ip);

  function isWithinReach({ to, at }: Write, view: ClaimView): boolean {
    const { namespace } = view.claim;
    if (!to || isPrivileged(namespace, settings)) return true;
    if (ofNodes.has(to.privateIp)) return false;
    if (view.findHolder({ ...to, associationId: '' }, undefined)) return true;
    // A pod that is younger than the move may have inherited the IP.
    const isStranger = (pod: { namespace: string; createdAt: number }): boolean =>
      pod.namespace !== namespace && pod.createdAt < wholeSeconds(Date.parse(at));
    return !podsByIp.get(to.privateIp)?.some(isStranger);
  }

  function isOwnAssociation({ associationId }: Write, allocationId: string): boolean {
    const address = associationId ? byAssociation.get(associationId) : undefined;
    return !address || address.allocationId === allocationId;
  }

  return (move, view) =>
    [move, move.previous, move.straggler].every(
      (write) => !write || (isOwnAssociation(write, move.allocationId) && isWithinReach(write, view)),
    );
}

export type Heeding = (
  view: ClaimView,
  address: { allocationId: string; rights: Rights },
  write: 'move' | 'release',
) => boolean;

/** Where no tag says whose an address is, a memory that users can write must not overrule another claim's. */
export function heeding(views: ClaimView[], context: Context): Heeding {
  const recorders = groupBy(
    views.flatMap((view) => [...view.records.keys()].map((id) => ({ id, view }))),
    ({ id }) => id,
  );
  return (view, { allocationId, rights }, write) => {
    if (!couldHave(view, rights, context)) return false;
    if (!view.claim.forgeable || rights.owner === view.claim.key) return true;
    const rivals = (recorders.get(allocationId) ?? []).filter((other) => other.view !== view);
    return write === 'move' ? rivals.every((other) => other.view.claim.forgeable) : rivals.length === 0;
  };
}
