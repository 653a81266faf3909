import type { Patch } from '../model/kube.js';
import type { Chain, ClaimPlan, Plan } from '../model/plan.js';
import { allOf, applyClaim, runChain, type Workspace } from './apply.js';
import { patchesFor } from './save.js';

/** How many claims are stored, and how many pods and nodes marked, in one step. */
export const clusterBatch = 40;

/** The part of a plan that is carried out before the next plan is made. */
export interface Step {
  claims: { plan: ClaimPlan; patches: Patch[] }[];
  chains: Chain[];
  urgent: boolean;
}

/** A status that can wait is not stored beside a failover. At the end of a pass, only outcomes are. */
export function stepOf(plan: Plan, { journal, sources }: Workspace, isLast: boolean): Step {
  const open = plan.claims.filter(({ claim }) => !journal.unsaved.has(claim));
  const urgent = [plan, ...open].some(({ chains }) => chains.some((chain) => chain.urgent));
  const isBusy = ({ chains, claim }: ClaimPlan): boolean => chains.length > 0 || journal.dirty.has(claim);
  const withPatches = (claimPlan: ClaimPlan): Step['claims'][number] => ({
    plan: claimPlan,
    patches: patchesFor(claimPlan, sources),
  });
  const claims = open.filter(isBusy).map(withPatches);
  const limit = urgent || isLast ? 0 : claims.length + clusterBatch;
  for (const idle of open) {
    if (claims.length >= limit) break;
    const entry = isBusy(idle) ? undefined : withPatches(idle);
    if (entry && entry.patches.length > 0) claims.push(entry);
  }
  return { claims, chains: plan.chains, urgent };
}

export function isEmpty({ claims, chains }: Step): boolean {
  return claims.length + chains.length === 0;
}

export async function applyStep({ claims, chains }: Step, workspace: Workspace): Promise<void> {
  workspace.journal.ec2Calls = { answered: 0, throttled: [] };
  await allOf([
    ...claims.map(({ plan, patches }) => applyClaim(plan, patches, workspace)),
    ...chains.map((chain) => runChain(chain, workspace)),
  ]);
}
