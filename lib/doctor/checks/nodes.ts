import { type ClaimSpec, describeClaim } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import { indexBy, someOf } from '../../model/lists.js';
import type { Target } from '../../plan/targets/targets.js';
import { type Check, failed, warning } from '../check.js';
import { describeTarget, hasTargets, readNodes } from './targets.js';

const oneMore = 'one more node that it selects than it has addresses, in another zone';

function howToRestore(unfit: Target[]): string {
  const cordoned = unfit.find(({ object }) => object?.kind === 'Node' && object.cordoned && object.ready);
  return cordoned ? `Once its maintenance is over, run "kubectl uncordon ${cordoned.holder.name}"` : 'Fix that';
}

function isForEveryNode({ marks, addresses }: ClaimSpec): boolean {
  return marks.startupTaint !== undefined || (addresses.kind === 'allocate' && 'perTarget' in addresses.size);
}

export const standby: Check = {
  name: 'standby',
  expects: 'Every gateway claim has a standby',
  async run({ preview }) {
    const { plan, claims } = await preview();
    const plans = indexBy(plan.claims, ({ claim }) => claim.key);
    const gateways = claims.filter(({ spec }) => spec.target.kind === 'nodes' && !isForEveryNode(spec));
    return gateways.flatMap(({ claim, targets }) => {
      const { state, notStandbys = [] } = plans.get(claim.key) ?? {};
      if (targets.length === 0 || state?.standbys !== 0) return [];
      const cause = `${describeClaim(claim)} has no standby, so when a holder fails its address may stay down.`;
      if (notStandbys.length === 0) return warning(cause, `Run ${oneMore}.`);
      const unfit = targets.filter(({ holder }) => notStandbys.some((each) => each.holder.name === holder.name));
      const reasons = notStandbys.slice(0, 3).map(({ message }) => message);
      return warning([cause, ...reasons].join(' '), `${howToRestore(unfit)}, or run ${oneMore}.`);
    });
  },
};

function isAutoMode(node: Node | undefined): boolean {
  return node?.labels['eks.amazonaws.com/compute-type'] === 'auto';
}

export const autoMode: Check = {
  name: 'auto-mode',
  expects: 'No target is on an EKS Auto Mode node',
  async run(facts) {
    const fix =
      'No change to an IAM role of yours helps. Run the targets on a managed node group or on Karpenter nodes of your own, and select only those.';
    if (!(await hasTargets(facts))) {
      const names = (await readNodes(facts)).filter(isAutoMode).map(({ name }) => name);
      return names.length > 0
        ? warning(`EKS Auto Mode manages ${someOf(names)}, where AWS allows no Elastic IP.`, fix)
        : [];
    }
    const { claims, snapshot } = await facts.preview();
    return claims.flatMap((claim) => {
      const affected = claim.targets.filter(({ object, instanceId = '' }) => {
        const read = snapshot.instances.get(instanceId);
        const nodeName = object?.kind === 'Pod' ? object.nodeName : object?.name;
        return (read?.known && read.value?.managed) || isAutoMode(snapshot.nodes.get(nodeName ?? ''));
      });
      if (affected.length === 0) return [];
      const targets = someOf(affected.map((target) => describeTarget({ claim, target })));
      const cause = `${describeClaim(claim.claim)} selects ${targets}, on EKS Auto Mode, where AWS allows no Elastic IP.`;
      return (affected.length === claim.targets.length ? failed : warning)(cause, fix);
    });
  },
};
