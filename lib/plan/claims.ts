import type { Claim, ClaimSpec } from '../model/claim.js';
import type { Fault } from '../model/faults.js';
import { indexBy, sortBy } from '../model/lists.js';
import type { Problem } from '../model/reasons.js';
import { isPrivileged } from '../model/rights.js';
import type { AddressRecord, Memory, Refusal } from '../model/state.js';
import type { Context } from './context.js';
import { refusalEnd, withoutExpired } from './memory.js';
import { refusalSeconds } from './outcome.js';
import { type HolderFinder, holderFinder, type Target, targetsOf } from './targets.js';

/** A claim, with what the stages of a plan keep looking up. */
export interface ClaimView {
  claim: Claim;
  /** Absent if the claim is invalid or forbidden. */
  spec?: ClaimSpec;
  /** Why it may change nothing. */
  frozen?: Problem;
  targets: Target[];
  findHolder: HolderFinder;
  /** By allocation id, in the order in which the claim got them. */
  records: Map<string, AddressRecord>;
  memory: Memory;
  /** Those that have not run out, by subject. */
  refusals: Map<string, Refusal>;
}

export interface ActiveClaim extends ClaimView {
  spec: ClaimSpec;
}

export function isActive(view: ClaimView): view is ActiveClaim {
  return view.spec !== undefined && view.frozen === undefined;
}

function forbidden({ spec, namespace }: Claim, { settings }: Context): Problem | undefined {
  const kind = spec?.target.kind;
  if ((kind !== 'nodes' && kind !== 'interface') || isPrivileged(namespace, settings)) return undefined;
  const what = kind === 'nodes' ? 'nodes' : 'a network interface';
  const message = `A claim in ${namespace} may not target ${what}. Move it to a privileged namespace, or add ${namespace} to privilegedNamespaces.`;
  return { reason: 'Forbidden', message };
}

function unreadable(fault: Fault | undefined): Problem | undefined {
  if (!fault) return undefined;
  const cause = `Its targets could not be read, so nothing is changed: ${fault.message}`;
  return fault.kind === 'denied'
    ? {
        reason: 'AccessDenied',
        message: `${cause}. Restore the reconciler's rights: eipctl doctor names what is missing.`,
      }
    : { reason: 'Pending', message: `${cause}. It is tried again.` };
}

/** A pod that may not be given an address does not lose one that it has, from another tool or an earlier setting. */
function forbiddenHolder({ state }: Claim, targets: Target[]): Problem | undefined {
  const isOnRecord = (ip: string | undefined): boolean => state.addresses.some(({ privateIp }) => privateIp === ip);
  return targets.find(
    ({ problem, object }) => problem?.reason === 'Forbidden' && object?.kind === 'Pod' && isOnRecord(object.ip),
  )?.problem;
}

function viewOf(claim: Claim, context: Context): ClaimView {
  const refused = claim.problem ?? forbidden(claim, context);
  const unread = unreadable(context.snapshot.unreadTargets.get(claim.key));
  const selected = claim.spec && !refused && !unread ? targetsOf(claim, claim.spec, context) : [];
  const problem = refused ?? forbiddenHolder(claim, selected);
  const [spec, targets] = problem ? [undefined, []] : [claim.spec, selected];
  const memory = withoutExpired(claim.state.memory, context);
  return {
    claim,
    spec,
    frozen: problem ?? unread,
    targets,
    findHolder: holderFinder(targets),
    records: indexBy(claim.state.addresses, ({ allocationId }) => allocationId),
    memory,
    refusals: indexBy(
      memory.refusals.filter((refusal) => refusalEnd(refusal) > context.now),
      ({ subject }) => subject,
    ),
  };
}

/** The oldest first. */
export function claimViews(context: Context): ClaimView[] {
  return sortBy(context.snapshot.claims, ({ createdAt, key }) => [createdAt, key]).map((claim) =>
    viewOf(claim, context),
  );
}

/** The refusal that holds back work on a subject. A short one is worth staying for. */
export function blockingRefusal(view: ClaimView, subject: string, context: Context): Refusal | undefined {
  const refusal = view.refusals.get(subject);
  if (!refusal || refusal.goesLast) return undefined;
  if (refusal.seconds <= refusalSeconds.first) context.due(refusalEnd(refusal));
  return refusal;
}
