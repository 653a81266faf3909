import type { Claim } from '../../model/claim.js';
import { countsAgainstQuota } from '../../model/ec2.js';
import { describeRef, refOf } from '../../model/kube.js';
import { sortBy } from '../../model/lists.js';
import { type Action, type Chain, type ClaimPlan, type Plan, withCompanions } from '../../model/plan.js';
import type { ActionReport, ClaimReport, Report } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Source } from '../../sources/source.js';
import { patchesFor } from './save.js';
import { refTo } from './write-marks.js';

function subjectOf(action: Action): string {
  if (action.type === 'setSourceCheck') return `Node ${action.node} ${action.isOn ? 'on' : 'off'}`;
  if ('route' in action) {
    const route = `${action.route.destination} in ${action.route.routeTableId}`;
    return action.type === 'deleteRoute' ? route : `${route} to Node ${action.node}`;
  }
  if ('ref' in action) return describeRef(action.ref);
  if ('object' in action) return describeRef(refTo(action.object));
  if (action.type === 'allocate' && action.recovers) return action.recovers;
  if (action.type === 'allocate') return action.keptFor ? `an address for ${action.keptFor}` : 'an address';
  const { publicIp } = action.address;
  return action.type === 'associate' ? `${publicIp} to ${action.target.kind} ${action.target.name}` : publicIp;
}

export function plannedAction(action: Action, { reason }: Chain, claim?: Claim): ActionReport {
  const cause = 'cause' in action ? action.cause : undefined;
  return { type: action.type, claim: claim?.key, subject: subjectOf(action), reason, cause, outcome: 'planned' };
}

export function plannedSave({ claim, chains }: ClaimPlan): ActionReport {
  const reason = chains.length > 0 ? 'what is about to be done is recorded first' : 'its status is out of date';
  const subject = describeRef(refOf(claim.resource, claim.object));
  return { type: 'save', claim: claim.key, subject, reason, outcome: 'planned' };
}

export function plannedActions({ claims, chains }: Plan, sources: Source[]): ActionReport[] {
  const ofChains = (list: Chain[], claim?: Claim): ActionReport[] =>
    withCompanions(list).flatMap((chain) => chain.actions.map((action) => plannedAction(action, chain, claim)));
  return [
    ...claims.flatMap((plan) => [
      ...(patchesFor(plan, sources).length > 0 ? [plannedSave(plan)] : []),
      ...ofChains(plan.chains, plan.claim),
    ]),
    ...ofChains(chains),
  ];
}

function claimReport({ claim, state: { condition, addresses, standbys }, waiting }: ClaimPlan): ClaimReport {
  return {
    claim: claim.key,
    kind: claim.resource.kind,
    namespace: claim.namespace,
    name: claim.object.metadata.name,
    ready: condition?.status === 'True',
    reason: condition?.reason ?? 'Pending',
    message: condition?.message ?? 'Work on the claim is under way.',
    addresses: [...addresses],
    standbys,
    waiting,
  };
}

export type Findings = Pick<Report, 'claims' | 'coversAll' | 'unclaimed' | 'addressesInQuota'>;

export function findingsOf(plan: Plan, { addresses, unreadNamespaces }: Snapshot): Findings {
  return {
    claims: sortBy(plan.claims.map(claimReport), ({ claim }) => [claim]),
    coversAll: unreadNamespaces?.length === 0 || undefined,
    unclaimed: plan.unclaimed,
    addressesInQuota: addresses.filter(countsAgainstQuota).length,
  };
}
