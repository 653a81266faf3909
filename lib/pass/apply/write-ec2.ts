import type { Origin } from '../../model/ec2.js';
import { Fault, ignoring, isFault, isTransient } from '../../model/faults.js';
import type { AddressAction, GatewayAction } from '../../model/plan.js';
import type { Ec2 } from '../../model/ports.js';
import type { Outcome } from '../../plan/journal/journal.js';

async function withOnePool({ publicIpv4Pools = [], ...origin }: Origin, ec2: Ec2): Promise<Origin> {
  if (publicIpv4Pools.length === 0) return origin;
  try {
    return { ...origin, publicIpv4Pool: await ec2.roomiestPool(publicIpv4Pools) };
  } catch (error) {
    // Nothing was asked for yet, so there is no lost answer to wait for.
    throw isFault(error) && isTransient(error) ? new Fault('throttled', error.message) : error;
  }
}

/** The refusal can be an IAM deny, which must not read as a fault of the functions' role. */
const autoModeRefusal =
  'EC2 refuses it on an EKS Auto Mode instance, whatever the role allows. Use a managed node group or Karpenter nodes of your own';

async function associate(action: AddressAction & { type: 'associate' }, ec2: Ec2): Promise<string> {
  try {
    return await ec2.associate(action.address.allocationId, action.to, action.reassociate);
  } catch (error) {
    if (!action.isAutoMode || !isFault(error, 'denied', 'refused')) throw error;
    throw new Fault('refused', autoModeRefusal, { cause: error });
  }
}

/** The calls whose answer says nothing. */
function send(
  action: Exclude<AddressAction | GatewayAction, { type: 'allocate' | 'associate' }>,
  ec2: Ec2,
): Promise<void> {
  switch (action.type) {
    case 'disassociate':
      return ignoring('notFound', ec2.disassociate(action.from.associationId));
    case 'release':
      return action.isNew ? ec2.release(action.address) : ignoring('notFound', ec2.release(action.address));
    case 'tag':
      return ec2.tag(action.address.allocationId, action.tags);
    case 'untag':
      return ec2.untag(action.address.allocationId, action.keys);
    case 'createRoute':
    case 'replaceRoute':
      return ec2[action.type](action.route, action.to);
    case 'deleteRoute':
      return ignoring('notFound', ec2.deleteRoute(action.route));
    case 'setSourceCheck':
      return ec2.modifyInterface(action.networkInterfaceId, { checksSource: action.isOn });
  }
}

export async function writeEc2(action: AddressAction | GatewayAction, ec2: Ec2): Promise<Outcome> {
  if (action.type === 'associate') return { associationId: await associate(action, ec2) };
  if (action.type !== 'allocate') return send(action, ec2).then(() => ({}));
  return { allocated: await ec2.allocate(await withOnePool(action.origin, ec2), action.tags) };
}
