/** One setting of the VPC CNI serves the whole cluster, so a fix for one claim must not break another. */
import { describeClaim } from '../../model/claim.js';
import { enforcingModeVariable, excludedCidrsVariable, externalSnatVariable, snatOn } from '../../model/cni.js';
import { groupBy, someOf } from '../../model/lists.js';
import { askDoctor, type Outbound, outboundOfTarget, reliesOnSnat } from '../../plan/status/status.js';
import type { ActiveTargets } from '../../plan/targets/targets.js';
import { type Check, type Finding, failed, warning } from '../check.js';
import type { ClaimsPreview } from '../preview.js';
import { Skip } from '../skip.js';
import { describeTarget, type Placement, readPlacements } from './targets.js';

const onAwsNode = "On the DaemonSet aws-node, or in the add-on's configuration,";
const resync = 'Then run: eipctl resync';

const namesOf = (claims: ActiveTargets[]): string => someOf(claims.map(({ claim }) => describeClaim(claim)));

function needsSnat({ spec, targets }: ActiveTargets): boolean {
  return targets.length > 0 ? targets.some(({ object }) => reliesOnSnat(spec, object)) : reliesOnSnat(spec);
}

function isHiddenBySnat({ spec, targets }: ActiveTargets): boolean {
  const isOnHost = targets.length > 0 && targets.every(({ object }) => object?.kind === 'Pod' && object.hostNetwork);
  return spec.target.kind === 'pods' ? spec.attachTo !== 'Node' && !isOnHost : Boolean(spec.deviceIndex);
}

function howToBypass(hidden: ActiveTargets[]): string {
  const exclude = `add to ${excludedCidrsVariable} the ranges that only ${namesOf(hidden)} sends to`;
  if (hidden.some(({ spec }) => spec.target.kind !== 'pods')) return exclude;
  return `${exclude}, or give its pods a security group of their own, with a SecurityGroupPolicy and ${enforcingModeVariable}=strict`;
}

function howToUnhide(claim: ActiveTargets, all: ActiveTargets[]): string {
  if (claim.spec.routes) return 'Remove node.deviceIndex from the claim, and put the gateways in a public subnet.';
  const relying = all.filter(needsSnat);
  if (relying.length > 0) {
    return `Leave SNAT on, since ${namesOf(relying)} needs it. ${onAwsNode} ${howToBypass([claim])}. ${resync}`;
  }
  return (
    `${onAwsNode} add your partners' ranges to ${excludedCidrsVariable}, or set ${externalSnatVariable}=true. ` +
    `The second cuts off pods in public subnets that hold no address. ${resync}`
  );
}

function howToRestore({ target: { node }, claim }: Placement, { claims, snapshot: { cni } }: ClaimsPreview): string {
  const found = node && cni && snatOn(node, cni);
  const snat = found && 'isOn' in found ? found : undefined;
  if (claim.spec.routes && !snat?.coversForwarded) {
    return 'Remove routes from the claim, and run the workloads on the nodes that hold its addresses.';
  }
  const undo = snat?.isOn
    ? `take the ranges that this claim serves out of ${excludedCidrsVariable}`
    : `remove ${externalSnatVariable}, and any 0.0.0.0/0 from ${excludedCidrsVariable}`;
  const hidden = claims.filter(isHiddenBySnat);
  const others = hidden.length > 0 ? ` So that SNAT hides no other claim's address, ${howToBypass(hidden)}.` : '';
  return `${onAwsNode} ${undo}.${others} ${resync}`;
}

function findingsOf(
  placements: Placement[],
  { reason, message, fix: ownFix }: Outbound,
  preview: ClaimsPreview,
): Finding[] {
  const [first] = placements;
  if (!first || !['SnatOff', 'HiddenBySnat', 'SomeDestinations'].includes(reason)) return [];
  const { claim, target } = first;
  const cause = `${describeClaim(claim.claim)}, on ${someOf(placements.map(describeTarget))}: ${message.replace(` ${ownFix ?? askDoctor}`, '')}`;
  if (ownFix) return failed(cause, ownFix);
  const fix = reliesOnSnat(claim.spec, target.object)
    ? howToRestore(first, preview)
    : howToUnhide(claim, preview.claims);
  return reason === 'SomeDestinations' ? warning(cause, `If that is not meant: ${fix}`) : failed(cause, fix);
}

export const snat: Check = {
  name: 'snat',
  expects: "The CNI's SNAT hides no address, and is on where a claim needs it",
  async run(facts) {
    const preview = await facts.preview();
    const judged = (await readPlacements(facts))
      .filter(({ target }) => target.object)
      .map((placement) => ({
        ...placement,
        ...outboundOfTarget(placement.target, placement.claim.spec, preview.snapshot),
      }));
    const alike = [...groupBy(judged, ({ claim, message }) => `${claim.claim.key} ${message}`).values()];
    const findings = alike.flatMap((group) => (group[0] ? findingsOf(group, group[0], preview) : []));
    const unknown = judged.find(({ reason }) => reason === 'NotJudged');
    if (unknown && findings.length === 0) throw new Skip(`${describeTarget(unknown)}: ${unknown.message}`);
    return findings;
  },
};
