import { egressNode } from '../../../tools/sandbox/eipctl.js';
import type { Sandbox } from '../../../tools/sandbox/index.js';
import { closeEndpoint, inSubnet, type Problem } from './problem.js';

const addInterface = (sandbox: Sandbox) =>
  sandbox.ec2.addInterface({ instanceId: sandbox.node('gateway-a').instanceId });

export const ofTraffic: Problem[] = [
  ['claims', 'there is none', 'skipped', /There is no claim/, ({ kube }) => kube.purge('EipClaim')],
  [
    'claims',
    'a pod is gone',
    'failed',
    /EipClaim eip-system\/lost is NoTarget/,
    (sandbox) =>
      sandbox.applyClaim('lost', { target: { pod: 'gone' }, addresses: { existing: [sandbox.addAddress().publicIp] } }),
  ],
  [
    'subnet-route',
    'a standby is behind NAT',
    'failed',
    /NAT gateway nat-\w+, so Node gateway-c/,
    (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, ...inSubnet(sandbox, 'nat') }),
  ],
  [
    'subnet-route',
    'a pod is behind NAT',
    'failed',
    /NAT gateway nat-\w+, so Pod eip-system\/sip/,
    (sandbox) => sandbox.recreatePod('sip', { node: 'inner' }),
  ],
  [
    'subnet-route',
    "the VPC's main table leads nowhere",
    'failed',
    /no default route/,
    (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, ...inSubnet(sandbox, 'main') }),
  ],
  [
    'subnet-route',
    "only a partner's range bypasses NAT",
    'warning',
    /routes only 198.51.100.0\/24 to an internet gateway/,
    (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, ...inSubnet(sandbox, 'split') }),
  ],
  [
    'subnet-route',
    'a firewall is in the way',
    'warning',
    /routes through vpce-/,
    (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, ...inSubnet(sandbox, 'firewall') }),
  ],
  [
    'only-public-ip',
    'a gateway has two interfaces',
    'warning',
    /Node gateway-a \(several interfaces\) gets no new public IP/,
    addInterface,
  ],
  [
    'only-public-ip',
    'a pod on a gateway has an address',
    'warning',
    /Node gateway-a \(an Elastic IP on a secondary IP\) gets no new public IP/,
    (sandbox) => sandbox.recreatePod('sip', { node: 'gateway-a', network: 'primary' }),
  ],
  [
    'only-public-ip',
    'the endpoint is only public too',
    'warning',
    /turns not ready.*private endpoint/,
    (sandbox) => [addInterface(sandbox), closeEndpoint(sandbox, { endpointPrivateAccess: false })],
  ],
  [
    'standby',
    'the other node is cordoned',
    'warning',
    /eip-system\/egress has no standby.*gateway-b is cordoned.*kubectl uncordon gateway-b/,
    (sandbox) => sandbox.cordon('gateway-b'),
  ],
  [
    'standby',
    'there is no other node',
    'warning',
    /no standby.*Run one more node/,
    (sandbox) => sandbox.deleteNode('gateway-b'),
  ],
  [
    'standby',
    'each node is to have an address of its own',
    'ok',
    undefined,
    async (sandbox) => {
      await sandbox.deleteNode('gateway-b');
      await sandbox.kube.patch('EipClaim', 'egress', {
        spec: { addresses: { existing: null, allocate: { count: null, perTarget: { max: 5 } } } },
      });
    },
  ],
  [
    'auto-mode',
    'a standby is one',
    'warning',
    /selects Node auto/,
    (sandbox) => sandbox.addNode('auto', { ...egressNode, autoMode: true }),
  ],
  [
    'auto-mode',
    'the only target is on one',
    'failed',
    /Pod eip-system\/sip/,
    (sandbox) => sandbox.addNode('auto', { autoMode: true }).then(() => sandbox.recreatePod('sip', { node: 'auto' })),
  ],
  ['auto-mode', 'nothing selects the node', 'ok', undefined, (sandbox) => sandbox.addNode('auto', { autoMode: true })],
];
