/**
 * What does each claim select, how healthy is it, and where would its address go?
 *
 * `selected.ts` makes a target of each node, pod or interface, from `health.ts`, `places.ts` and `subnets.ts`.
 * `faults.ts` times what is wrong with them. `holder.ts` goes the other way, from where an address is to the target that holds it.
 */

import type { Claim, ClaimSpec } from '../../model/claim.js';
import { deletionFault } from '../../model/claim.js';
import type { Fault } from '../../model/faults.js';
import { indexBy, sortBy } from '../../model/lists.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import { type Pause, pauseOf } from '../../model/pause.js';
import { missingRights, type Problem } from '../../model/reasons.js';
import { isForbiddenTarget } from '../../model/selection.js';
import type { AddressRecord } from '../../model/state.js';
import { type Context, isOwnScope } from '../context.js';
import { claimLabels } from './claim-label.js';
import { type HolderFinder, holderFinder } from './holder.js';
import { type Target, targetsOf } from './selected.js';

export { faultsOf } from './fault-memory.js';
export { recentMs } from './faults.js';
export {
  instanceHealth,
  instanceOf,
  isFailing,
  isKnownDead,
  isWaitingForIp,
  nodeStartMs,
  noticeOf,
  silenceOf,
} from './health.js';
export { networkSignsOf } from './network-signs.js';
export { nodeIp } from './places.js';
export { mayChangeTable, selectedTables } from './route-tables.js';
export {
  type Candidate,
  describeTarget,
  hasRunningInstance,
  hasWayOut,
  isAboutToEnd,
  isCandidate,
  isStartingNode,
  ranks,
  type Target,
} from './selected.js';
export { closedSubnet, isClosed, subnetsOf } from './subnets.js';

export interface ResolvedClaim {
  claim: Claim;
  /** Absent if the claim is invalid or forbidden. */
  spec?: ClaimSpec;
  /** Why it may change nothing. */
  frozen?: Problem;
  pause?: Pause;
  targets: Target[];
  /** The key of the label that names it on the nodes that hold its addresses. */
  claimLabel?: string;
  findHolder: HolderFinder;
  /** The addresses in its status, by allocation id, in the order in which the claim got them. */
  records: ReadonlyMap<string, AddressRecord>;
}

export type Active<View extends ResolvedClaim> = View & { spec: ClaimSpec };

export type ActiveTargets = Active<ResolvedClaim>;

export function isActive<View extends ResolvedClaim>(view: View): view is Active<View> {
  return view.spec !== undefined && view.frozen === undefined;
}

/** The labels that say of a node that traffic can flow through it. They come and go together. */
export function readyLabelsOf({ spec, claimLabel }: ResolvedClaim): string[] {
  return [spec?.marks.readyLabel, claimLabel].filter((key) => key !== undefined);
}

export function isLabelledReady({ object }: Target, { spec }: ResolvedClaim): boolean {
  return object?.kind === 'Node' && object.labels[spec?.marks.readyLabel ?? ''] === 'true';
}

function forbiddenTarget({ spec, namespace }: Claim, { settings }: Context): Problem | undefined {
  if (!spec || !isForbiddenTarget(spec, namespace, settings)) return undefined;
  const what =
    spec.target.kind === 'interface'
      ? 'a network interface'
      : spec.attachTo
        ? 'nodes, as attachTo: Node does'
        : 'nodes';
  const message = `A claim in ${namespace} may not target ${what}. Move it to a privileged namespace, or add ${namespace} to privilegedNamespaces.`;
  return { reason: 'Forbidden', message };
}

/** A pod that may not be given an address does not lose one that it has, from another tool or an earlier setting. */
function forbiddenHolder({ state }: Claim, targets: Target[]): Problem | undefined {
  const isOnRecord = (ip: string | undefined): boolean => state.addresses.some(({ privateIp }) => privateIp === ip);
  return targets.find(
    ({ problem, object }) => problem?.reason === 'Forbidden' && object?.kind === 'Pod' && isOnRecord(object.ip),
  )?.problem;
}

function failedCall(what: string, fault: Fault | undefined): Problem | undefined {
  if (!fault) return undefined;
  const cause = `${what}, so nothing is changed: ${fault.message}`;
  return fault.kind === 'denied'
    ? missingRights(cause)
    : { reason: 'Pending', message: `${cause}. It is tried again.` };
}

const ofAnotherScope: Problem = { reason: 'Pending', message: 'It belongs to another scope.' };

function resolve(claim: Claim, context: Context): ResolvedClaim {
  const { unreadTargets, unsavedClaims } = context.snapshot;
  const refused = claim.problem ?? forbiddenTarget(claim, context);
  const unknown =
    (isOwnScope(claim.namespace, context) ? undefined : ofAnotherScope) ??
    failedCall('Its status could not be written', unsavedClaims.get(claim.key)) ??
    failedCall(
      "It has been deleted, but the CRD or the reconciler's namespace could not be read",
      deletionFault(claim),
    ) ??
    failedCall('Its targets could not be read', unreadTargets.get(claim.key));
  const selected = refused || unknown ? [] : targetsOf(claim, context);
  const problem = refused ?? forbiddenHolder(claim, selected);
  const [spec, targets] = problem ? [undefined, []] : [claim.spec, selected];
  const records = indexBy(claim.state.addresses, ({ allocationId }) => allocationId);
  const pause = pauseOf(claim.object, context.now);
  return { claim, spec, frozen: problem ?? unknown, pause, targets, findHolder: holderFinder(targets), records };
}

/** The oldest claim first. */
export function resolveTargets(context: Context): InParts<ResolvedClaim[]> {
  const { claims, otherClaims } = context.snapshot;
  const byAge = sortBy([...claims, ...otherClaims], ({ createdAt, key }) => [createdAt, key]);
  const labels = claimLabels(byAge, context.settings);
  return mapInParts(byAge, (claim) => ({ ...resolve(claim, context), claimLabel: labels.get(claim) }));
}

/** A sort key by allocation id: the order in which the claim got its addresses, and new ones last. */
export function inRecordOrder({ records }: ResolvedClaim): (allocationId: string) => number {
  const positions = new Map([...records.keys()].map((id, index) => [id, index]));
  return (allocationId) => positions.get(allocationId) ?? positions.size;
}
