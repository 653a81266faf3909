import { beforeEach, describe, expect, test } from 'vitest';
import { egress, egressNode, eipctl, eipctlHere, recordDeployment } from '../../tools/sandbox/eipctl.js';
import { eventually } from '../../tools/support/eventually.js';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox({ settings: { compat: ['logmein'] } });
const { ec2 } = sandbox;
beforeEach(() => recordDeployment(sandbox));

const [cluster, namespace, claim, target, request, takeover] = [
  'cluster',
  'namespace',
  'claim',
  'target',
  'request',
  'takeover',
].map((name) => `elasticip.eks/${name}`) as [string, string, string, string, string, string];

const adopt = (...args: string[]) => eipctlHere(sandbox, ['adopt', ...args]);
const tagsOf = ({ allocationId }: { allocationId: string }) => ec2.address(allocationId).tags;

test('addresses are adopted by id or IP, keep their other tags, and can then be claimed', async () => {
  const [one, two] = [ec2.addAddress({ tags: { team: 'pay' } }), ec2.addAddress()];

  const { code, stdout } = await eipctl(sandbox, [
    'adopt',
    one.allocationId,
    `${two.publicIp}/32,${one.publicIp}`,
    '-n',
    'pay',
    '-o',
    'json',
  ]);

  expect(code).toBe(0);
  expect(JSON.parse(stdout).addresses).toMatchObject([
    { publicIp: one.publicIp, outcome: 'done' },
    { outcome: 'done' },
  ]);
  expect(tagsOf(one)).toEqual({ team: 'pay', [cluster]: 'sandbox', [namespace]: 'pay' });
  await sandbox.addNode('a');
  await sandbox.addPod('db', { node: 'a', namespace: 'pay' });
  await sandbox.applyClaim('db', { target: { pod: 'db' }, addresses: { existing: [two.publicIp] } }, 'pay');
  await sandbox.reconcile.invoke({});
  expect(sandbox.holderOf(two)).toBe('db');
});

test('a dry run, and a second adoption, write nothing', async () => {
  const [fresh, adopted] = [ec2.addAddress(), sandbox.addAddress({ [namespace]: 'pay', [claim]: 'pay/db' })];
  expect((await adopt(fresh.publicIp, '--dry-run')).stdout).toMatch(/planned +elasticip.eks\/cluster=sandbox/);
  expect(await adopt(adopted.publicIp)).toMatchObject({ code: 0, stdout: expect.stringContaining('unchanged') });
  expect(ec2.writes).toEqual([]);
});

test.each([
  ['is of another cluster', { [cluster]: 'blue' }, 4, /belongs to the cluster blue.*--takeover/],
  ["is of another cluster by another tool's tag", { 'eip.materialize.cloud/cluster_name': 'blue' }, 4, /cluster blue/],
  ['is of another namespace', { [cluster]: 'sandbox', [namespace]: 'shop' }, 4, /belongs to the namespace shop/],
  ['has no room for tags', Object.fromEntries(Array.from({ length: 49 }, (_, n) => [`t${n}`, 'x'])), 4, /Remove 1/],
  ['does not exist', '198.51.100.1', 2, /no Elastic IP 198.51.100.1 in us-east-1/],
  ['is no address', 'eipalloc-*', 2, /neither an allocation id nor a public IPv4/],
])('if one of the addresses %s, none is tagged', async (_, second, code, message) => {
  const name = typeof second === 'string' ? second : ec2.addAddress({ tags: second }).publicIp;
  const result = await adopt(ec2.addAddress().publicIp, name, '-n', 'pay');
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
  expect(ec2.writes).toEqual([]);
});

test('a write that EC2 refuses is reported, and holds up no other', async () => {
  const [one, two] = [ec2.addAddress(), ec2.addAddress()];
  ec2.faults.refuse({ action: 'CreateTags', code: 'UnauthorizedOperation', times: 1 });
  const { code, stderr } = await adopt(one.publicIp, two.publicIp);
  expect(code).toBe(1);
  expect(stderr).toMatch(/UnauthorizedOperation.*1 of 2 addresses failed/s);
  expect([tagsOf(one), tagsOf(two)]).toEqual([{}, { [cluster]: 'sandbox' }]);
});

describe('with a claim that wants the address', () => {
  const pool = { ...egress, addresses: { matchTags: { pool: 'egress' } } };
  beforeEach(() => sandbox.addNode('a', egressNode));

  async function addServed() {
    const address = sandbox.addAddress({ pool: 'egress' }, { on: sandbox.node('a') });
    await sandbox.applyClaim('egress', pool);
    return address;
  }

  test('--tag puts it into the pool, and it is attached with no other trigger, although reads lag', async () => {
    const address = ec2.addAddress();
    await sandbox.applyClaim('egress', pool);
    await sandbox.reconcile.invoke({});
    ec2.faults.readLagMs = 1_500;

    expect((await adopt(address.publicIp, '--tag', 'pool=egress', '--tag', 'note=a=b')).code).toBe(0);

    expect(tagsOf(address)).toEqual({ [cluster]: 'sandbox', pool: 'egress', note: 'a=b' });
    await eventually(() => expect(sandbox.holderOf(address)).toBe('a'));
  });

  test.each([
    ['-n', 'eip-sytem'],
    ['--tag', 'pool=ingress'],
  ])('%s %s would end its failover, and needs --takeover', async (...change) => {
    const address = await addServed();

    expect(await adopt(address.publicIp, ...change)).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(/in use by the claim eip-system\/egress.*--takeover/),
    });
    expect(ec2.writes).toEqual([]);

    expect(await adopt(address.publicIp, ...change, '--takeover')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/warning: .*in use by the claim/),
    });
  });

  test("narrowing it to its claim's own namespace needs no --takeover", async () => {
    const address = await addServed();
    expect((await adopt(address.publicIp, '-n', 'eip-system', '--tag', 'team=pay')).code).toBe(0);
  });

  test('a user who may neither check the claims nor start a pass is warned, and the tags are set', async () => {
    const address = await addServed();
    sandbox.aws.refusals['lambda:InvokeFunction'] = 'AccessDeniedException';
    await sandbox.kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'nobody' } });
    const options = ['--cluster-name', 'sandbox', '--kubeconfig', await sandbox.kubeconfigFor('nobody')];

    expect(await adopt(address.publicIp, '-n', 'pay', ...options)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('warning: Not all claims could be read'),
    });
    expect(await adopt(address.publicIp, '--tag', 'team=pay')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/warning: No pass could be started.*AccessDenied/),
    });
    expect(tagsOf(address)).toMatchObject({ [namespace]: 'pay', team: 'pay' });
  });
});

test('before it writes, it warns of Terraform and of a namespace that does not exist', async () => {
  const { stderr } = await adopt(ec2.addAddress().publicIp, '-n', 'paymnets', '--tag', 'pool=egress', '--dry-run');
  expect(stderr).toContain('There is no namespace paymnets');
  expect(stderr).toContain('ignore_tags with key_prefixes = ["elasticip.eks/"] and keys = ["pool"]');
});

test.each([
  ['pool', /KEY=VALUE/],
  ['=egress', /key is empty/],
  [`${cluster}=blue`, /is reserved/],
])('--tag %s is refused', async (tag, message) => {
  const result = await adopt(ec2.addAddress().publicIp, '--tag', tag);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(ec2.writes).toEqual([]);
});

describe('from a blue cluster to a green one', () => {
  const ofBlue = { [cluster]: 'blue', [namespace]: 'eip-system', [claim]: 'eip-system/egress', [request]: 'r1' };

  const naming = (...addresses: { publicIp: string }[]) =>
    sandbox.applyClaim('egress', { ...egress, addresses: { existing: addresses.map(({ publicIp }) => publicIp) } });
  const behindNat = () => ({ ...egressNode, subnetId: ec2.addSubnet({ route: 'nat' }).subnetId });
  const stop = () => sandbox.setReady('green', 'Unknown');
  const cordon = () => sandbox.cordon('green');

  test.each([
    ['no claim', /no claim that may use it/, () => sandbox.addNode('green', egressNode), false],
    ['no target', /eip-system\/egress has no healthy target/, () => {}, true],
    ['a node that is down', /green is not Ready/, () => sandbox.addNode('green', egressNode).then(stop), true],
    ['a cordoned node', /green is cordoned/, () => sandbox.addNode('green', egressNode).then(cordon), true],
    ['a node behind NAT', /green is in .* no route to an internet/, () => sandbox.addNode('green', behindNat()), true],
    ['an Auto Mode node', /Auto Mode/, () => sandbox.addNode('green', { ...egressNode, autoMode: true }), true],
    ['dryRun', /dryRun/, () => recordDeployment(sandbox, { dryRun: true }), true],
  ])('with %s in green, blue keeps the address and its failover', async (_, message, arrange, hasClaim) => {
    const address = ec2.addAddress({ tags: ofBlue, on: ec2.launch() });
    await arrange();
    if (hasClaim) await naming(address);

    expect(await adopt(address.publicIp, '--takeover')).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(message),
    });
    expect(ec2.writes).toEqual([]);
  });

  test('each address needs a target of its own, and the takeover goes ahead once it has one', async () => {
    const addresses = [1, 2].map(() => ec2.addAddress({ tags: ofBlue, on: ec2.launch() }));
    const takeOver = () => adopt(...addresses.map(({ publicIp }) => publicIp), '--takeover');
    await naming(...addresses);
    await sandbox.addNode('green-a', egressNode);
    expect(await takeOver()).toMatchObject({ code: 4, stderr: expect.stringMatching(/cluster blue would.*--force/) });

    await sandbox.addNode('green-b', egressNode);

    expect((await takeOver()).code).toBe(0);
    await eventually(() => expect(addresses.map((each) => sandbox.holderOf(each))).toEqual(['green-a', 'green-b']));
  });

  test('with --force it stays on blue until a claim takes it, and keeps the name that it is for', async () => {
    const { interfaceId } = ec2.launch();
    const address = ec2.addAddress({ tags: { ...ofBlue, [target]: 'green' }, on: { interfaceId } });

    expect((await adopt(address.publicIp, '--takeover', '--force')).stderr).toContain('warning: The cluster blue');

    expect(tagsOf(address)).toEqual({
      [cluster]: 'sandbox',
      [namespace]: 'eip-system',
      [target]: 'green',
      [takeover]: interfaceId,
    });
    expect(ec2.address(address.allocationId).association).toEqual(address.association);
    await sandbox.addNode('green', egressNode);
    await sandbox.applyClaim('egress', { ...egress, addresses: { existing: [address.publicIp] } });
    await sandbox.reconcile.invoke({});
    expect(sandbox.holderOf(address)).toBe('green');
  });

  test("green's claim of the same name does not release it as surplus, even if the adoption is cut short", async () => {
    await sandbox.applyClaim('egress', { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } });
    await sandbox.reconcile.invoke({});
    const address = ec2.addAddress({ tags: ofBlue });
    ec2.faults.refuse({ action: 'DeleteTags', code: 'UnauthorizedOperation', times: 1 });

    expect((await adopt(address.publicIp, '--takeover', '--force')).code).toBe(1);
    await sandbox.deleteClaim('egress');
    await sandbox.reconcile.invoke({});

    expect((await adopt(address.publicIp, '--takeover')).code).toBe(0);
    expect(ec2.addresses().map(({ tags }) => tags)).toEqual([{ [cluster]: 'sandbox', [namespace]: 'eip-system' }]);
  });
});

describe('--logmein', () => {
  async function addEip(name: string, space: string, status: object) {
    await sandbox.addNamespace(space);
    const metadata = { name, namespace: space };
    await sandbox.kube.apply({
      apiVersion: 'aws.k8s.logmein.com/v1alpha1',
      kind: 'EIP',
      metadata,
      spec: {},
      status: { state: 'allocated', ...status },
    });
  }

  test('shows what it would tag, asks, and then ties each address to its object', async () => {
    const { interfaceId } = await sandbox.addNode('a');
    const { allocationId, publicIp } = ec2.addAddress({ on: { interfaceId } });
    await addEip('sip', 'voice', { allocationId, publicIPAddress: publicIp });
    await addEip('new', 'voice', { state: 'allocating' });

    const unconfirmed = await adopt('--logmein');
    expect(unconfirmed).toMatchObject({ code: 4, stderr: expect.stringContaining('claim=logmein/voice/sip') });
    expect(ec2.writes).toEqual([]);

    expect((await eipctlHere(sandbox, ['adopt', '--logmein'], async () => 'y')).code).toBe(0);
    expect(tagsOf({ allocationId })).toEqual({
      [cluster]: 'sandbox',
      [namespace]: 'voice',
      [claim]: 'logmein/voice/sip',
    });
  });

  test('a status that is rewritten while the user reads the list gains nothing', async () => {
    await addEip('sip', 'voice', { allocationId: ec2.addAddress().allocationId });
    const rewrite = () => addEip('sip', 'voice', { allocationId: ec2.addAddress().allocationId }).then(() => 'yes');
    expect((await eipctlHere(sandbox, ['adopt', '--logmein'], rewrite)).code).toBe(4);
    expect(ec2.writes).toEqual([]);
  });

  test('an id that two objects name is refused, even if only one is being adopted', async () => {
    const { allocationId } = ec2.addAddress();
    await addEip('sip', 'voice', { allocationId });
    await addEip('copy', 'shop', { allocationId });
    expect(await adopt('--logmein', '-n', 'shop', '--yes')).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('EIP voice/sip names too'),
    });
    expect(ec2.writes).toEqual([]);
  });

  test.each([
    ['another cluster', () => ec2.addAddress({ tags: { [cluster]: 'blue' } }), /cluster blue/],
    ['another namespace', () => sandbox.addAddress({ [namespace]: 'pay' }), /namespace pay/],
    ['another claim', () => sandbox.addAddress({ [namespace]: 'voice', [claim]: 'voice/db' }), /claim voice\/db/],
    ['the privileged namespaces', () => sandbox.addAddress(), /privileged/],
    ['a NAT gateway', () => ec2.addAddress({ on: ec2.addInterface({ type: 'natGateway' }) }), /no interface of a pod/],
    ['nobody', () => ({ allocationId: 'eipalloc-0dead' }), /does not exist/],
  ])('a status that names an address of %s is refused', async (_, address, message) => {
    await addEip('sip', 'voice', { allocationId: address().allocationId });
    expect(await adopt('--logmein', '--yes')).toMatchObject({ code: 4, stderr: expect.stringMatching(message) });
    expect(ec2.writes).toEqual([]);
  });
});
