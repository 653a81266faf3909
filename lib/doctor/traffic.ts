import { groupBy } from '../model/lists.js';
import { type Check, type Finding, failed, Skip, some, warning } from './check.js';
import { excludedCidrsVariable, externalSnatVariable, readSnat } from './cni.js';
import type { Facts } from './facts.js';
import { describeTarget, hasTargets, readNodeSubnets, readPlacements } from './placements.js';
import { wayOutOf } from './routes.js';

const usePublicSubnet = 'in a subnet whose route 0.0.0.0/0 leads to an internet gateway';

async function anyPublicSubnet(facts: Facts): Promise<Finding[]> {
  const [subnets, tables] = [await readNodeSubnets(facts), await facts.routeTables()];
  if (subnets.some((subnetId) => wayOutOf(subnetId, tables).kind === 'gateway')) return [];
  return warning('No node is in a public subnet, so no address would carry traffic.', `Add nodes ${usePublicSubnet}.`);
}

export const subnetRoute: Check = {
  name: 'subnet-route',
  expects: "Every target's subnet routes to an internet gateway",
  async run(facts) {
    if (!(await hasTargets(facts))) return anyPublicSubnet(facts);
    const [placements, tables] = [await readPlacements(facts), await facts.routeTables()];
    const { vpcId } = await facts.ports();
    const bySubnet = groupBy(
      placements.filter(({ on }) => on.vpcId === vpcId),
      ({ on }) => on.subnetId ?? '',
    );
    return [...bySubnet].flatMap(([subnetId, here]) => {
      const way = wayOutOf(subnetId, tables);
      if (way.kind === 'gateway') return [];
      const targets = some(here.map(describeTarget));
      const fix = `Run the targets ${usePublicSubnet}, or narrow the claim's selector to those that are.`;
      if (way.kind === 'none')
        return failed(`${subnetId} has no default route, so an address on ${targets} carries nothing.`, fix);
      if (way.kind === 'nat') {
        return failed(
          `${subnetId} routes through the NAT gateway ${way.via}, so ${targets} is seen with the gateway's address.`,
          fix,
        );
      }
      // A firewall in front of the internet gateway keeps the address, and a transit gateway does not.
      return warning(`${subnetId} routes through ${way.via}, so an address on ${targets} may carry nothing.`, fix);
    });
  },
};

export const snat: Check = {
  name: 'snat',
  expects: "The CNI does not hide a pod's address",
  async run(facts) {
    const pods = (await readPlacements(facts)).filter(
      ({ target: { object } }) => object?.kind === 'Pod' && !object.hostNetwork,
    );
    if (pods.length === 0) return [];
    const cni = await readSnat(facts);
    if (!cni) throw new Skip('The cluster has no DaemonSet kube-system/aws-node, and other CNIs are not examined.');
    const hidden = pods.filter(({ on }) => cni.translates && !(on.type === 'branch' && cni.sparesBranches));
    if (hidden.length === 0) return [];
    const cause = `The VPC CNI does SNAT, so the outbound traffic of ${some(hidden.map(describeTarget))} has the node's address`;
    const fix =
      `On the DaemonSet aws-node, add your partners' ranges to ${excludedCidrsVariable}, or set ` +
      `${externalSnatVariable}=true. The second cuts off pods in public subnets that hold no address.`;
    return cni.excluded.length > 0
      ? warning(`${cause}, except to ${cni.excluded.join(', ')}.`, fix)
      : failed(`${cause}.`, fix);
  },
};
