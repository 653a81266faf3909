/** Cases that depend on where a claim puts its address. */
import { localZone } from '../../../tools/emulator/ec2/model.js';
import { egress, egressNode } from '../../../tools/sandbox/eipctl.js';
import type { Sandbox } from '../../../tools/sandbox/index.js';
import { awsNode } from '../installation.js';
import type { Problem } from './problem.js';

export const onInnerNode = { target: { nodes: { matchLabels: { 'kubernetes.io/hostname': 'inner' } } } };

async function claimInnerNode(sandbox: Sandbox) {
  const { ec2 } = sandbox;
  ec2.addInterface({ instanceId: sandbox.node('inner').instanceId, subnetId: ec2.publicSubnet().subnetId });
  await sandbox.applyClaim('inner', onInnerNode);
}

const attachToNode = (network: 'primary' | 'branch') => async (sandbox: Sandbox) => {
  await sandbox.kube.apply(awsNode());
  await sandbox.recreatePod('sip', { node: 'media', network });
  await sandbox.applyClaim('sip', { target: { pod: 'sip' }, attachTo: 'Node' });
};

async function addIpv6HostPod(sandbox: Sandbox) {
  sandbox.ec2.changeVpc({ ipv6: true });
  await sandbox.addNode('six', { subnetId: sandbox.ec2.addSubnet({ route: 'nat' }).subnetId });
  await sandbox.recreatePod('sip', { node: 'six', network: 'host' });
}

export const ofPlacement: Problem[] = [
  [
    'subnet-route',
    "only a node's second interface is public",
    'failed',
    /Node inner is seen with.*Set node.deviceIndex: 1/,
    claimInnerNode,
  ],
  [
    'subnet-route',
    'a hostNetwork pod of an IPv6 cluster is behind NAT',
    'failed',
    /NAT gateway nat-\w+, so Pod eip-system\/sip/,
    addIpv6HostPod,
  ],
  ['snat', "the address goes on the pod's node", 'ok', undefined, attachToNode('primary')],
  [
    'snat',
    "a pod with its own security group bypasses its node's address",
    'failed',
    /SNAT is off for a pod.*Remove attachTo/,
    attachToNode('branch'),
  ],
  [
    'border-group',
    'a standby is in a Local Zone',
    'warning',
    /selects Node gateway-c in the network border group us-east-1-bos-1.*they are in us-east-1\./,
    (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, zone: localZone }),
  ],
  [
    'standby',
    'the other node lacks the interface',
    'warning',
    /no standby.*gateway-b has no network interface on device 1/,
    async (sandbox) => {
      sandbox.ec2.addInterface({ instanceId: sandbox.node('gateway-a').instanceId });
      await sandbox.applyClaim('egress', { ...egress, node: { deviceIndex: 1 } });
      await sandbox.reconcile.invoke({});
    },
  ],
];
