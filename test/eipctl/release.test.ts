import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, test } from 'vitest';
import { egress, egressNode, eipctl, eipctlHere, recordDeployment } from '../../tools/sandbox/eipctl.js';
import { bundlePath } from '../../tools/sandbox/index.js';
import { scheduledEvent } from '../../tools/support/events.js';
import { eventually } from '../../tools/support/eventually.js';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox();
const { ec2, kube } = sandbox;
beforeEach(() => recordDeployment(sandbox));

const release = (...args: string[]) => eipctlHere(sandbox, ['release', ...args]);
const addOrphan = (options = {}) =>
  sandbox.addAddress({ 'elasticip.eks/namespace': 'shop', 'elasticip.eks/claim': 'shop/gone' }, options);
const releases = () => ec2.writes.filter(({ action }) => action === 'ReleaseAddress');
const leaseHolder = async () => (await kube.find('Lease', 'eip-reconciler'))?.spec.holderIdentity;

test('what a claim retained when it shrank is released, under the Lease, and the rest stays', async () => {
  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 2 } } });
  await eipctlHere(sandbox, ['resync', '--local']);
  const [kept, retained] = (await sandbox.readClaim('spare')).status.addresses;
  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  await eipctlHere(sandbox, ['resync', '--local']);

  const { code, stdout } = await eipctl(sandbox, ['release', retained.publicIp, '--yes', '-o', 'json']);

  expect(code).toBe(0);
  expect(JSON.parse(stdout).addresses).toMatchObject([
    { publicIp: retained.publicIp, state: 'retained', outcome: 'done' },
  ]);
  expect(ec2.addresses().map(({ publicIp }) => publicIp)).toEqual([kept.publicIp]);
  expect(await leaseHolder()).toBeFalsy();
});

test('an address that a claim still records is not asked for again once it is released', async () => {
  const own = { 'elasticip.eks/namespace': 'eip-system', 'elasticip.eks/claim': 'eip-system/spare' };
  for (const _ of [1, 2]) sandbox.addAddress(own);
  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 2 } } });
  await sandbox.reconcile.invoke({});
  const [kept, surplus] = (await sandbox.readClaim('spare')).status.addresses;
  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  expect((await release(surplus.publicIp, '--yes')).code).toBe(0);

  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 2 } } });
  await sandbox.reconcile.invoke({});

  const ips = ec2.addresses().map(({ publicIp }) => publicIp);
  expect(ips).toEqual([kept.publicIp, expect.not.stringContaining(surplus.publicIp)]);
});

test('an address that another cluster has just taken over is not released on a read that lags', async () => {
  const { allocationId, publicIp } = addOrphan();
  ec2.faults.readLagMs = 3_000;
  await ec2.call('CreateTags', { Resources: [allocationId], Tags: [{ Key: 'elasticip.eks/cluster', Value: 'green' }] });

  const result = await release(publicIp, '--yes');

  expect(result).toMatchObject({ code: 4, stderr: expect.stringMatching(/Taking the Lease.*cluster green/s) });
  expect(ec2.address(allocationId).tags).not.toHaveProperty(['elasticip.eks/releasing']);
});

test.each([{ maxClaimsPerNamespace: 1 }, { maxClaimBytesPerNamespace: 1 }])(
  'a claim that is over the limit %j still protects the address that it names',
  async (limit) => {
    const { publicIp } = addOrphan();
    await recordDeployment(sandbox, limit);
    await sandbox.applyClaim('a-first', { addresses: { allocate: { count: 0 } } }, 'shop');
    await sandbox.applyClaim('b-second', { addresses: { existing: [publicIp] } }, 'shop');

    expect((await release(publicIp, '--yes')).code).toBe(4);
    expect(ec2.writes).toEqual([]);
  },
);

test('a claim that is over a limit protects the spares that it may select by tags', async () => {
  const { publicIp } = sandbox.addAddress({ 'elasticip.eks/namespace': 'shop', pool: 'edge' });
  await recordDeployment(sandbox, { maxClaimsPerNamespace: 1 });
  await sandbox.applyClaim('a-first', { addresses: { allocate: { count: 0 } } }, 'shop');
  await sandbox.applyClaim('b-second', { addresses: { matchTags: { pool: 'edge' } } }, 'shop');

  expect(await release(publicIp, '--yes')).toMatchObject({ code: 4, stderr: expect.stringContaining('shop/b-second') });
  expect(ec2.writes).toEqual([]);
});

test('nothing is released without a yes', async () => {
  const { publicIp } = addOrphan();
  expect(await eipctl(sandbox, ['release', publicIp])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('--yes'),
  });
  expect((await eipctlHere(sandbox, ['release', publicIp], async () => '')).code).toBe(4);
  expect(releases()).toEqual([]);

  const { code, stderr } = await eipctlHere(sandbox, ['release', publicIp], async () => 'Y');
  expect(stderr).toMatch(/orphaned +shop\/gone/);
  expect({ code, left: ec2.addresses() }).toEqual({ code: 0, left: [] });
});

test('a dry run checks and shows, asks nothing, and takes no Lease', async () => {
  expect(await release(addOrphan().publicIp, '--dry-run')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/orphaned .* planned/),
  });
  expect((await release(addOrphan({ on: ec2.addInterface() }).publicIp, '--dry-run', '--yes')).code).toBe(4);
  expect(ec2.writes).toEqual([]);
  expect(await kube.find('Lease', 'eip-reconciler')).toBeUndefined();
});

test('a claim that is restored while the user thinks it over keeps its address', async () => {
  const restore = () => sandbox.applyClaim('gone', {}, 'shop').then(() => 'yes');
  const result = await eipctlHere(sandbox, ['release', addOrphan().publicIp], restore);
  expect(result).toMatchObject({ code: 4, stderr: expect.stringContaining('used by the claim shop/gone') });
  expect(releases()).toEqual([]);
});

function holdLease() {
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: 'a-pass', leaseDurationSeconds: 15, renewTime };
  return kube.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'eip-reconciler' },
    spec,
  });
}

const freeLease = () => kube.patch('Lease', 'eip-reconciler', { spec: { holderIdentity: null } });

/** Resolves once the built program has got as far as the Lease. */
async function startRelease(publicIp: string) {
  const program = sandbox.spawn(process.execPath, [bundlePath('eipctl'), 'release', publicIp, '--yes']);
  await eventually(() => expect(program.stderr).toContain('Taking the Lease'));
  return program;
}

test('it waits for a pass that holds the Lease, and reads after it', async () => {
  const { allocationId, publicIp } = addOrphan();
  await holdLease();

  const { exited } = await startRelease(publicIp);
  ec2.moveAddress(allocationId, ec2.addInterface());
  await freeLease();

  expect(await exited).toMatchObject({ code: 4, stderr: expect.stringContaining('is attached') });
  expect(releases()).toEqual([]);
});

test('an instance event that arrives while it waits for the Lease is not left to it', async () => {
  await sandbox.addNode('a', egressNode);
  await sandbox.addNode('b', egressNode);
  const address = sandbox.addAddress({}, { on: sandbox.node('a') });
  await sandbox.applyClaim('egress', { ...egress, addresses: { existing: [address.publicIp] } });
  await sandbox.reconcile.invoke({});
  await kube.delete('Lease', 'eip-reconciler');
  await holdLease();
  const { exited } = await startRelease(addOrphan().publicIp);

  const event = sandbox.reconcile.invoke(sandbox.terminate('a'));
  // Time enough for the event's invocation to find the Lease held, and to wait or return.
  await Promise.race([event, sleep(2_000)]);
  await freeLease();
  await event;

  expect(sandbox.holderOf(address)).toBe('b');
  expect((await exited).code).toBe(0);
});

test("it does not end the wait of an invocation for a pod's grace period", async () => {
  await sandbox.addNode('a');
  const address = sandbox.addAddress();
  const labels = { app: 'sip' };
  for (const name of ['one', 'two']) await sandbox.addPod(name, { node: 'a', labels });
  await sandbox.applyClaim('sip', {
    target: { pods: { matchLabels: labels } },
    addresses: { existing: [address.publicIp] },
    failover: { podUnreadySeconds: 8 },
  });
  await sandbox.reconcile.invoke({});
  const holder = sandbox.holderOf(address) ?? '';
  const lastSuccess = async () =>
    (await kube.get('Lease', 'eip-reconciler')).metadata.annotations['elasticip.eks/last-success'];
  const before = await lastSuccess();

  await sandbox.setPodReady(holder, false);
  const waiting = sandbox.reconcile.invoke(scheduledEvent());
  await eventually(async () => expect(await lastSuccess()).not.toBe(before));
  expect((await eipctl(sandbox, ['release', addOrphan().publicIp, '--yes'])).code).toBe(0);
  await waiting;

  expect(sandbox.holderOf(address)).toBe(holder === 'one' ? 'two' : 'one');
});

test('a slow list yields the Lease to a waiting pass, and reads again before it goes on', async () => {
  const orphans = [addOrphan(), addOrphan()];
  ec2.faults.latencyMs = 1_100;
  ec2.faults.after = ({ action }) => {
    const [other] = ec2.addresses();
    if (action === 'ReleaseAddress' && other) ec2.moveAddress(other.allocationId, ec2.addInterface());
  };

  const releasing = release(...orphans.map(({ publicIp }) => publicIp), '--yes');
  await eventually(async () => expect(await leaseHolder()).toBeTruthy());
  const waiter = JSON.stringify({ id: 'a-pass', at: new Date().toISOString() });
  await kube.patch('Lease', 'eip-reconciler', { metadata: { annotations: { 'elasticip.eks/waiter': waiter } } });

  expect(await releasing).toMatchObject({ code: 1, stdout: expect.stringContaining('is attached to') });
  expect(releases()).toHaveLength(1);
});

async function wantedBy(addresses: (ip: string) => object, namespace: string) {
  const address = sandbox.addAddress({ pool: 'edge' });
  await sandbox.applyClaim(
    'wants',
    { target: { nodes: { matchLabels: { a: 'b' } } }, addresses: addresses(address.publicIp) },
    namespace,
  );
  return address;
}

test.each([
  ['is untagged', () => ec2.addAddress(), /not tagged for this cluster/],
  ['is of another cluster', () => ec2.addAddress({ tags: { 'elasticip.eks/cluster': 'blue' } }), /cluster blue/],
  ['is attached', () => addOrphan({ on: ec2.addInterface() }), /is attached to eni-/],
  ['is named by a claim that no pass has seen', () => wantedBy((ip) => ({ existing: [ip] }), 'eip-system'), /used by/],
  [
    'is named by a forbidden claim',
    () => wantedBy((ip) => ({ existing: [ip] }), 'shop'),
    /asked for by the claim shop/,
  ],
  [
    "is in a claim's pool",
    () => wantedBy(() => ({ matchTags: { pool: 'edge' } }), 'eip-system'),
    /claim eip-system\/wants/,
  ],
  [
    'is of a compat mode that is off',
    () => sandbox.addAddress({ 'elasticip.eks/claim': 'logmein/shop/sip' }),
    /compat logmein is off/,
  ],
  [
    'is of an unwatched namespace',
    () => recordDeployment(sandbox, { watchNamespaces: [] }).then(() => addOrphan()),
    /not watched/,
  ],
])('if one address %s, none is released', async (_, addSecond, message) => {
  const second = await addSecond();
  const result = await release(sandbox.addAddress().publicIp, second.allocationId, '--yes');
  expect(result).toMatchObject({ code: 4, stderr: expect.stringMatching(message) });
  expect(releases()).toEqual([]);
});

test("nothing is released while one namespace's claims cannot be read", async () => {
  await recordDeployment(sandbox, { watchNamespaces: ['shop'] });
  const { publicIp } = addOrphan();
  const rbac = 'rbac.authorization.k8s.io';
  const subjects = [{ kind: 'ServiceAccount', name: 'operator', namespace: 'eip-system' }];
  const grant = (role: string, name: string, rules: object[]) => [
    { apiVersion: `${rbac}/v1`, kind: role, metadata: { name }, rules },
    {
      apiVersion: `${rbac}/v1`,
      kind: `${role}Binding`,
      metadata: { name },
      subjects,
      roleRef: { apiGroup: rbac, kind: role, name },
    },
  ];
  await kube.apply([
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'operator' } },
    ...grant('Role', 'operator', [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]),
    ...grant('ClusterRole', 'operator', [{ apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list'] }]),
  ]);
  const kubeconfig = await sandbox.kubeconfigFor('operator');

  expect(await release(publicIp, '--yes', '--kubeconfig', kubeconfig)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('could not be read'),
  });
  expect(releases()).toEqual([]);
  const { code, stdout } = await eipctlHere(sandbox, ['status', '--kubeconfig', kubeconfig]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/ unknown +shop\/gone/) });
});

test('a release that EC2 blocks is reported, and holds up no other', async () => {
  const [locked, free] = [addOrphan({ lock: 'PtrSet' }), addOrphan()];
  const { code, stdout } = await release(locked.publicIp, free.publicIp, '--yes');
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining('InvalidAddress.PtrSet') });
  expect(ec2.addresses().map(({ publicIp }) => publicIp)).toEqual([locked.publicIp]);
});
