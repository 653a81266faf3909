import { beforeEach, expect, test } from 'vitest';
import { egress } from '../../tools/sandbox/eipctl.js';
import { scheduledEvent } from '../../tools/support/events.js';
import { addGateways, addWorkload, ciliumConfig, outboundOf, removeCni, routesTo } from '../eipctl/gateways.js';
import { awsNode, externalSnat } from '../eipctl/installation.js';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox();
const sweep = () => sandbox.reconcile.invoke(scheduledEvent());
const excluding = (ranges: string) => awsNode({ AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS: ranges });
const cniReads = () => sandbox.kubeRequests().filter(({ namespace }) => namespace === 'kube-system');

async function verdict(claim: string) {
  const { status, reason } = await outboundOf(sandbox, claim);
  return `${status} ${reason}`;
}

function awsNodeWith(podSpec: object) {
  const daemonSet = awsNode();
  Object.assign(daemonSet.spec.template.spec, podSpec);
  return daemonSet;
}

beforeEach(() => removeCni(sandbox));

test('every kind of claim follows the settings of the CNI, and stays ready', async () => {
  sandbox.ec2.quota = 10;
  for (const name of ['node', 'second']) await sandbox.addNode(name, { labels: { role: name } });
  sandbox.ec2.addInterface({ instanceId: sandbox.node('second').instanceId });
  await sandbox.applyClaim('node', { target: { nodes: { matchLabels: { role: 'node' } } } });
  await sandbox.applyClaim('second', {
    target: { nodes: { matchLabels: { role: 'second' } } },
    node: { deviceIndex: 1 },
  });
  for (const [name, network] of Object.entries({
    pod: 'primary',
    branch: 'branch',
    host: 'host',
    port: 'primary',
  } as const)) {
    await sandbox.addNode(`of-${name}`);
    await sandbox.addPod(name, { node: `of-${name}`, network });
    await sandbox.applyClaim(name, { target: { pod: name }, ...(name === 'port' && { attachTo: 'Node' }) });
  }
  await sandbox.applyClaim('reserve', { addresses: { allocate: { count: 1 } } });
  const [yes, some, hidden, off, unknown] = [
    'True FromAddress',
    'True SomeDestinations',
    'False HiddenBySnat',
    'False SnatOff',
    'Unknown NotJudged',
  ];
  const claims = ['node', 'port', 'pod', 'second', 'branch', 'host'];
  const indirect = awsNode();
  Object.assign(indirect.spec.template.spec.containers[0], { envFrom: [{ configMapRef: { name: 'settings' } }] });

  for (const [daemonSet, ...expected] of [
    [awsNode(), yes, yes, hidden, hidden, yes, yes],
    [externalSnat(), off, off, yes, yes, yes, yes],
    [excluding('198.51.100.0/24, 10.0.0.0/8'), some, some, some, some, yes, yes],
    [excluding('10.0.0.0/8,nonsense'), yes, yes, hidden, hidden, yes, yes],
    [awsNode({ POD_SECURITY_GROUP_ENFORCING_MODE: 'standard' }), yes, yes, hidden, hidden, hidden, yes],
    [indirect, unknown, unknown, unknown, unknown, unknown, yes],
  ] as const) {
    await sandbox.kube.apply(daemonSet);
    await sweep();
    expect(await Promise.all(claims.map(verdict))).toEqual(expected);
    for (const claim of claims) expect(await sandbox.readyCondition(claim)).toMatchObject({ status: 'True' });
  }
  expect(await verdict('reserve')).toBe('Unknown NoHolder');
  sandbox.clearCalls();
  await sweep();
  expect(sandbox.kubeWrites()).toEqual([]);
});

test("a pod with a security group of its own does not send from its node's address, until the advice is followed", async () => {
  await sandbox.addNode('n');
  await sandbox.addPod('game', { node: 'n', network: 'branch' });
  await sandbox.applyClaim('game', { target: { pod: 'game' }, attachTo: 'Node' });
  await sandbox.kube.apply(awsNode({ POD_SECURITY_GROUP_ENFORCING_MODE: 'standard' }));
  await sweep();
  expect(await verdict('game')).toBe('True FromAddress');

  await sandbox.kube.apply(awsNode());
  await sweep();
  const advice = expect.stringContaining('Remove attachTo');
  expect(await outboundOf(sandbox, 'game')).toMatchObject({ status: 'False', reason: 'SnatOff', message: advice });

  await sandbox.applyClaim('game', { target: { pod: 'game' } });
  await sweep();
  expect(await verdict('game')).toBe('True FromAddress');
});

test("it judges the CNI that runs on the holder's node", async () => {
  await addGateways(sandbox);
  await sandbox.applyClaim('egress', egress);
  const onlyOn = (key: string, operator: string, values?: string[]) => ({
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }],
        },
      },
    },
  });

  for (const [objects, status, message] of [
    [[], 'Unknown', /no DaemonSet/],
    [[awsNodeWith({ nodeSelector: { 'io.cilium/aws-node-enabled': 'true' } })], 'Unknown', /selector keeps it off/],
    [[awsNodeWith(onlyOn('role', 'DoesNotExist'))], 'Unknown', /selector keeps it off/],
    [[awsNodeWith(onlyOn('eks.amazonaws.com/compute-type', 'NotIn', ['fargate']))], 'True', /leaves from the address/],
    [[externalSnat(), ciliumConfig(true)], 'Unknown', /Cilium masquerades/],
    [[ciliumConfig(false)], 'False', /SNAT is off/],
  ] as const) {
    await sandbox.kube.apply([...objects]);
    await sweep();
    expect(await outboundOf(sandbox, 'egress')).toMatchObject({ status, message: expect.stringMatching(message) });
  }
});

test('a claim with routes is ready only while its gateway translates what is routed to it', async () => {
  await addGateways(sandbox);
  await addWorkload(sandbox);
  await sandbox.applyClaim('egress', routesTo('198.51.100.0/24'));

  for (const [daemonSet, outbound, reason] of [
    [externalSnat(), 'False SnatOff', 'TargetUnsupported'],
    [awsNode(), 'True FromAddress', 'Attached'],
    [excluding('198.51.0.0/16'), 'False SnatOff', 'TargetUnsupported'],
    [excluding('192.0.2.0/24'), 'True FromAddress', 'Attached'],
    [awsNode({ ENABLE_IPv6: 'true' }), 'False SnatOff', 'TargetUnsupported'],
    [awsNodeWith({ nodeSelector: { no: 'node' } }), 'Unknown NotJudged', 'Attached'],
  ] as const) {
    await sandbox.kube.apply(daemonSet);
    await sweep();
    expect([await verdict('egress'), (await sandbox.readyCondition('egress')).reason]).toEqual([outbound, reason]);
  }
});

test('it is unknown where a subnet sends through a transit gateway, unless the CNI hides the address anyway', async () => {
  const { subnetId } = sandbox.ec2.addSubnet({ route: 'transit' });
  await sandbox.addNode('node', { labels: { role: 'node' }, subnetId });
  await sandbox.applyClaim('node', { target: { nodes: { matchLabels: { role: 'node' } } } });
  for (const [daemonSet, expected] of [
    [awsNode(), 'Unknown NotJudged'],
    [externalSnat(), 'False SnatOff'],
  ] as const) {
    await sandbox.kube.apply(daemonSet);
    await sweep();
    expect(await verdict('node')).toBe(expected);
  }
});

test('a failover does not read the CNI, and keeps what the claim knows', async () => {
  await sandbox.kube.apply(externalSnat());
  await addGateways(sandbox);
  await addWorkload(sandbox);
  await sandbox.applyClaim('egress', routesTo('0.0.0.0/0'));
  await sweep();
  const before = await outboundOf(sandbox, 'egress');
  sandbox.clearCalls();

  await sandbox.reconcile.invoke(sandbox.terminate('gateway-a'));

  expect(sandbox.ec2.addresses().map((address) => sandbox.holderOf(address))).toEqual(['gateway-b']);
  expect(cniReads()).toEqual([]);
  expect(await outboundOf(sandbox, 'egress')).toEqual(before);
  expect(await sandbox.readyCondition('egress')).toMatchObject({ reason: 'TargetUnsupported' });
});

test('a new claim does not wait for a sweep', async () => {
  await sandbox.kube.apply(awsNode());
  await addGateways(sandbox);
  await sandbox.applyClaim('egress', egress);
  await sweep();
  await sandbox.addPod('sip', { node: 'gateway-b' });
  await sandbox.applyClaim('sip', { target: { pod: 'sip' } });

  await sandbox.reconcile.invoke(sandbox.terminate('gateway-a'));

  expect(await verdict('sip')).toBe('False HiddenBySnat');
});

test('a read that fails for a moment changes nothing, and one that is refused gives Unknown', async () => {
  await sandbox.kube.apply(awsNode());
  await addGateways(sandbox);
  await sandbox.applyClaim('egress', egress);
  let answer: number | undefined;
  await sandbox.interceptKubernetes({ before: ({ path }) => (path.includes('/daemonsets/') ? answer : undefined) });

  for (const [code, expected] of [
    [undefined, 'True FromAddress'],
    [500, 'True FromAddress'],
    [403, 'Unknown NotJudged'],
  ] as const) {
    answer = code;
    await sweep();
    expect(await verdict('egress')).toBe(expected);
  }
  expect((await outboundOf(sandbox, 'egress')).message).toMatch(/could not be read.*403/);
  expect(await sandbox.readyCondition('egress')).toMatchObject({ status: 'True' });
});

test('a failover that a sweep finds does not wait for the CNI', async () => {
  await addGateways(sandbox);
  await sandbox.applyClaim('egress', egress);
  await sweep();
  const holders = () => sandbox.ec2.addresses().map((address) => sandbox.holderOf(address));
  const moved = expect.poll(holders, { timeout: 20_000 }).toEqual(['gateway-b']);
  await sandbox.interceptKubernetes({
    before: ({ path }) => (path.includes('/daemonsets/') ? moved.then(() => undefined) : undefined),
  });
  sandbox.terminate('gateway-a');

  await Promise.all([sweep(), moved]);
});
