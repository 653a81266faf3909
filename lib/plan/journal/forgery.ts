import { groupBy, indexBy } from '../../model/lists.js';
import { allPods } from '../../model/pods.js';
import { isPrivileged, mayUse, type Rights } from '../../model/rights.js';
import { lagMs, wholeSeconds } from '../../model/time.js';
import type { Context } from '../context.js';
import { nodeIp } from '../targets/targets.js';
import { lastConfirmed, type Move, type Write } from './calls.js';
import type { ClaimView, KnownAddress } from './view.js';

/** Users can write a foreign object's memory. These say which of a journal's calls count. */
export interface Trust {
  /** A move that its claim could not have made would reserve a stranger's place, or detach a stranger's address. */
  isPossible(view: ClaimView, move: Move): boolean;
  mayMove(view: ClaimView, address: KnownAddress): boolean;
  mayRelease(view: ClaimView, address: KnownAddress): boolean;
}

/** Whether the claim could have had an address with these tags, so that what it remembers of it may be true. */
export function couldHave({ claim, spec }: ClaimView, rights: Rights, { settings }: Context): boolean {
  if (!mayUse(rights, claim.namespace, settings)) return false;
  if (!claim.forgeable || rights.owner === claim.key) return true;
  const inherits = !spec || (spec.addresses.kind === 'allocate' && spec.addresses.ownsRecorded === true);
  return rights.owner === undefined && inherits;
}

/** Where privileged claims can put an address: a node's own IP on any device, or an interface that a claim names. */
function privilegedIps({ snapshot }: Context): Set<string | undefined> {
  const attached = [...snapshot.instances.values()].flatMap((read) => (read.known && read.value?.interfaces) || []);
  return new Set([
    ...attached.map(({ primaryIp }) => primaryIp),
    ...snapshot.interfaces.flatMap(({ privateIps }) => privateIps),
  ]);
}

function moveChecker(context: Context): Trust['isPossible'] {
  const { snapshot, settings } = context;
  const byAssociation = indexBy(snapshot.addresses, ({ association }) => association?.associationId);
  const ofNodes = new Set([...snapshot.nodes.values()].map((node) => nodeIp(node, context)));
  const ofPrivileged = privilegedIps(context);
  const running = allPods(snapshot.pods).filter(({ finished }) => !finished);
  const podsByIp = groupBy(running, ({ ip }) => ip);

  function isWithinReach({ to, at }: Write, view: ClaimView): boolean {
    const { namespace, forgeable } = view.claim;
    if (!to || isPrivileged(namespace, settings)) return true;
    if (ofNodes.has(to.privateIp)) return false;
    if (view.findHolder({ ...to, associationId: '' })) return true;
    if (ofPrivileged.has(to.privateIp)) return false;
    // A pod may have inherited the IP since the move was planned. A date that users can write gets no such allowance.
    const plannedAt = wholeSeconds(Date.parse(at) - (forgeable ? 0 : lagMs));
    return !podsByIp.get(to.privateIp)?.some((pod) => pod.namespace !== namespace && pod.createdAt < plannedAt);
  }

  function isOwnAssociation({ associationId }: Write, allocationId: string): boolean {
    const address = associationId ? byAssociation.get(associationId) : undefined;
    return !address || address.allocationId === allocationId;
  }

  return (view, move) =>
    [move, lastConfirmed(move), move.lateAttempt].every(
      (write) => !write || (isOwnAssociation(write, move.allocationId) && isWithinReach(write, view)),
    );
}

export function trustIn(views: ClaimView[], context: Context): Trust {
  const recorded = views.flatMap((view) => [...view.records.keys()].map((id) => ({ id, view })));
  const recorders = groupBy(recorded, ({ id }) => id);

  /** Where no tag says whose an address is, a memory that users can write must not overrule another claim's record. */
  function counts(view: ClaimView, address: KnownAddress, outranks: (rival: ClaimView) => boolean): boolean {
    if (!couldHave(view, address.rights, context)) return false;
    if (!view.claim.forgeable || address.rights.owner === view.claim.key) return true;
    return (recorders.get(address.allocationId) ?? []).every((other) => other.view === view || outranks(other.view));
  }

  return {
    isPossible: moveChecker(context),
    mayMove: (view, address) => counts(view, address, ({ claim }) => claim.forgeable),
    mayRelease: (view, address) => counts(view, address, () => false),
  };
}
