import { beforeEach, expect, test } from 'vitest';
import { administrator, apiCall } from '../../tools/emulator/cloudtrail.js';
import { egress, egressNode, eipctl, eipctlHere, recordDeployment } from '../../tools/sandbox/eipctl.js';
import { scheduledEvent } from '../../tools/support/events.js';
import { eventually } from '../../tools/support/eventually.js';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox();
const { ec2, aws } = sandbox;
beforeEach(() => recordDeployment(sandbox));

const run = (...args: string[]) => eipctlHere(sandbox, args);
const pass = () => sandbox.reconcile.invoke({});
const streams = () => aws.logs.groups.get('/eip-reconciler/sandbox/audit');
const written = (prefix = 'changes') =>
  [...streams()]
    .flatMap(([name, events]) => (name.startsWith(prefix) ? events : []))
    .map(({ message }) => JSON.parse(message));
const summary = (records) => records.map(({ event, cause, to }) => [event, cause, to?.name].filter(Boolean).join(' '));
const history = async (...args: string[]) => JSON.parse((await run('history', ...args, '-o', 'json')).stdout).records;
const ownAddress = async (name: string, namespace?: string) =>
  (await sandbox.readClaim(name, namespace)).status.addresses[0];

async function addGateways(spec = {}) {
  const address = sandbox.addAddress({}, { on: await sandbox.addNode('a', egressNode) });
  await sandbox.addNode('b', egressNode);
  await sandbox.applyClaim('egress', { ...egress, addresses: { existing: [address.publicIp] }, ...spec });
  await pass();
  return address;
}

async function addDatabase(addresses = {}) {
  await sandbox.addNode('a');
  const pod = await sandbox.addPod('db-0', { node: 'a', namespace: 'shop' });
  await sandbox.applyClaim('db', { target: { pod: 'db-0' }, addresses }, 'shop');
  await pass();
  return { pod, ...(await ownAddress('db', 'shop')) };
}

test('which pod had an address at a given time is known after its claim and the API server are gone', async () => {
  const { pod: first, publicIp } = await addDatabase({ allocate: { reclaimPolicy: 'Release' } });
  const then = new Date().toISOString();
  const second = await sandbox.recreatePod('db-0', { namespace: 'shop' });
  await pass();
  await sandbox.deleteClaim('db', 'shop');
  await eventually(async () => {
    await pass();
    expect(ec2.addresses()).toEqual([]);
  });
  await pass();
  await sandbox.stopApiServer();

  expect(summary(written())).toEqual([
    'Allocated Needed',
    'Attached Assigned db-0',
    'Attached Gone db-0',
    'Detached Unclaimed',
    'Released ClaimDeleted',
  ]);
  expect(written()[2]).toMatchObject({ claim: 'shop/db', to: { uid: second.uid }, privateIp: second.ip });
  expect(await history(publicIp, '--since', then, '--until', then)).toMatchObject([
    { isEarlier: true, to: { kind: 'Pod', namespace: 'shop', name: 'db-0', uid: first.uid } },
  ]);
  expect(summary(await history('shop/db', '--since', '90d'))).toEqual(summary(written()).reverse());
  expect(await history('--since', '90d', '-n', 'other')).toEqual([]);
  expect(
    await eipctl(sandbox, ['history', '--since', '90d', '--cluster-name', 'sandbox'], { KUBECONFIG: '/none' }),
  ).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      new RegExp(`${publicIp} +Attached +shop/db .* Pod/shop/db-0 +${first.uid} +Assigned`),
    ),
  });
});

test('a requested move names the user', async () => {
  for (const name of ['a', 'b']) await sandbox.addNode(name, egressNode);
  await sandbox.applyClaim('egress', egress);
  await pass();
  const { publicIp } = await ownAddress('egress');
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const { status } = await sandbox.kube.request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', review);

  expect((await run('move', publicIp)).code).toBe(0);
  await eventually(() => expect(sandbox.reconcile.isBusy).toBe(false));
  expect(written().at(-1)).toMatchObject({
    cause: 'Requested',
    from: { kind: 'Node', uid: expect.any(String) },
    by: { name: status.userInfo.username, source: 'annotation', requestId: expect.any(String) },
  });
  expect((await run('history', '--since', '1h')).stdout).toContain(`${status.userInfo.username} (annotation)`);
});

test('a loss names the caller, and the recovery follows', async () => {
  await sandbox.addNode('a', egressNode);
  const { allocationId, publicIp } = sandbox.addAddress({
    'elasticip.eks/claim': 'eip-system/egress',
    'elasticip.eks/namespace': 'eip-system',
  });
  await sandbox.applyClaim('egress', egress);
  await pass();
  await sandbox.kube.patchStatus('EipClaim', 'egress', { memory: { moves: null } });
  ec2.removeAddress(allocationId);

  await sandbox.reconcile.invoke(apiCall('ReleaseAddress', { allocationId }));

  const records = (await history(publicIp, '--since', '1h')).reverse();
  expect(summary(records)).toEqual([
    'Claimed Tagged',
    'Attached Assigned a',
    'ExternalCall ReleaseAddress',
    'Detached External',
    'Lost External',
    'Recovered Lost',
    'Attached Assigned a',
  ]);
  expect(records[2].by).toEqual({ name: administrator, source: 'CloudTrail' });
});

test('an address that is detached for no claim is recorded', async () => {
  const { publicIp } = await addDatabase({ allocate: {} });
  await sandbox.kube.patch('EipClaim', 'db', { metadata: { finalizers: null } }, 'shop');
  await sandbox.deleteClaim('db', 'shop');
  await sandbox.deletePod('db-0', 'shop');

  await pass();

  expect(written().slice(2)).toMatchObject([{ event: 'Detached', cause: 'Exposed', publicIp, namespace: 'shop' }]);
});

test('a route is recorded as it is made, follows its address, and goes', async () => {
  const { routeTableId } = ec2.addSubnet({ route: 'none', tableTags: { 'elasticip.eks/cluster': 'sandbox' } });
  const { publicIp } = await addGateways({
    routes: { routeTables: { ids: [routeTableId] }, destinations: ['0.0.0.0/0'] },
  });
  await sandbox.cordon('a');
  await pass();
  await sandbox.applyClaim('egress', { ...egress, addresses: { existing: [publicIp] } });
  await pass();

  expect((await history(routeTableId)).reverse()).toMatchObject([
    { event: 'RouteCreated', destination: '0.0.0.0/0', publicIp, to: { name: 'a' } },
    { event: 'RouteReplaced', cause: 'Leaving', from: { name: 'a' }, to: { name: 'b' } },
    { event: 'RouteDeleted', from: { name: 'b' } },
  ]);
});

test('what eipctl adopts, releases and recovers is recorded under its user, and a refused record undoes nothing', async () => {
  const [{ publicIp }, other] = [ec2.addAddress(), ec2.addAddress()];
  await run('adopt', publicIp, '-n', 'eip-system');
  await run('release', publicIp, '--yes');
  await run('recover', publicIp);

  const by = { source: 'eipctl', name: expect.not.stringMatching('unknown') };
  expect((await history(publicIp, '--since', '1h')).reverse()).toMatchObject([
    { event: 'Adopted', by, writtenBy: 'eipctl', tags: { 'elasticip.eks/namespace': 'eip-system' } },
    { event: 'Released', by },
    { event: 'Recovered', by },
  ]);
  aws.refusals['logs:PutLogEvents'] = 'AccessDeniedException';
  expect(await run('adopt', other.publicIp)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/warning: The audit log .* could not be written: logs:PutLogEvents/),
  });
});

test('a failover does not wait for the log, and its record is sent once that answers again', async () => {
  const address = await addGateways();
  aws.logs.hangs = true;
  await sandbox.cordon('a');

  expect((await pass()).outcome).toBe('completed');
  expect(sandbox.holderOf(address)).toBe('b');
  expect(sandbox.reconcile.records).toContainEqual(
    expect.objectContaining({ record: expect.objectContaining({ cause: 'Leaving' }) }),
  );
  aws.logs.hangs = false;
  await pass();

  expect(summary(written())).toEqual(['Claimed Selected', 'Attached Found a', 'Attached Leaving b']);
});

test('the next sweep makes up for a record that a killed function took with it, and only once', async () => {
  const { publicIp } = await addGateways();
  aws.refusals['logs:PutLogEvents'] = 'AccessDeniedException';
  await sandbox.cordon('a');
  await pass();
  await sandbox.reconcile.kill();
  aws.refusals = {};

  await sandbox.reconcile.invoke(scheduledEvent());
  await sandbox.reconcile.invoke(scheduledEvent());

  const { since, holder } = await ownAddress('egress');
  expect(written('observed').filter(({ to }) => to.name === 'b')).toHaveLength(1);
  expect((await history(publicIp, '--since', '1h'))[0]).toMatchObject({
    event: 'Observed',
    at: since,
    cause: 'Leaving',
    to: holder,
  });
});

test('an address that was retained and then released is no part of how things stood afterwards', async () => {
  await sandbox.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  await pass();
  const { publicIp } = await ownAddress('spare');
  await sandbox.deleteClaim('spare');
  await pass();
  const standing = () => history('--since', new Date().toISOString());
  expect(await standing()).toMatchObject([{ event: 'Unclaimed', publicIp }]);

  expect((await run('release', publicIp, '--yes')).code).toBe(0);

  expect(await standing()).toEqual([]);
});

test('a sweep adds nothing to the history of moves that have their records', async () => {
  const { publicIp } = await addGateways();
  await sandbox.reconcile.invoke(scheduledEvent());
  await sandbox.cordon('a');
  await pass();
  await sandbox.reconcile.invoke(scheduledEvent());

  expect(written('observed').map(({ to }) => to.name)).toContain('b');
  expect(summary(await history(publicIp, '--since', '1h'))).toEqual(summary(written()).reverse());
});

test("a day's stream that a failed call has created still gets every holder", async () => {
  await addGateways();
  const since = '2024-01-01T00:00:00.000Z';
  await sandbox.kube.patchStatus('EipClaim', 'egress', { addresses: [{ ...(await ownAddress('egress')), since }] });
  await sandbox.reconcile.invoke(scheduledEvent());
  await sandbox.reconcile.kill();
  for (const events of streams().values()) events.length = 0;
  aws.refusals['logs:CreateLogStream'] = 'ServiceUnavailableException';
  await sandbox.reconcile.invoke(scheduledEvent());
  aws.refusals = {};

  await sandbox.reconcile.invoke(scheduledEvent());

  expect(written('observed')).toMatchObject([{ since }]);
});

test('a holder that is older than the log is in it, once a day', async () => {
  await addGateways();
  const since = '2024-01-01T00:00:00.000Z';
  await sandbox.kube.patchStatus('EipClaim', 'egress', { addresses: [{ ...(await ownAddress('egress')), since }] });
  streams().clear();

  for (const _ of [1, 2]) {
    await sandbox.reconcile.kill();
    await sandbox.reconcile.invoke(scheduledEvent());
  }

  expect(written('')).toHaveLength(1);
  expect(await history('--since', '1d')).toMatchObject([{ at: since, isEarlier: true, to: { name: 'a' } }]);
});

test('history reads every page, shows a repeat once, and believes no caller that eipctl’s stream names', async () => {
  const event = (day: number, record: object) => {
    const at = `2026-03-0${day}T00:00:00.000Z`;
    return { timestamp: Date.parse(at), message: JSON.stringify({ at, publicIp: '203.0.113.7', ...record }) };
  };
  const to = (name: string) => ({ event: 'Attached', to: { name } });
  const elsewhere = event(1, { ...to('x'), publicIp: '203.0.113.70' });
  streams().set('changes', [elsewhere, event(1, to('a')), event(1, to('a')), event(4, to('b')), event(5, to('a'))]);
  const forged = event(6, { event: 'ExternalCall', by: { name: '=root', source: 'CloudTrail' } });
  streams().set('eipctl', [forged, { timestamp: 1, message: 'not 203.0.113.7' }]);
  aws.logs.pageSize = 1;

  const { stdout, stderr } = await run('history', '203.0.113.7', '--since', '2026-03-03', '-o', 'csv');

  expect(stdout.trim().split('\n').slice(1)).toEqual([
    `2026-03-06T00:00:00Z,203.0.113.7,ExternalCall,,,,,,,"'=root (eipctl)"`,
    '2026-03-05T00:00:00Z,203.0.113.7,Attached,,,,a,,,',
    '2026-03-04T00:00:00Z,203.0.113.7,Attached,,,,b,,,',
    '2026-03-01T00:00:00Z,203.0.113.7,Attached,,,,a,,,',
  ]);
  expect(stderr).toContain('1 log event with no record');

  streams().set('changes', [
    event(1, to('a')),
    event(4, { ...to('b'), at: '2026-03-04T15:00:00.000Z' }),
    event(5, to('c')),
  ]);
  const onThatDay = await history('203.0.113.7', '--since', '2026-03-04', '--until', '2026-03-04');
  expect(summary(onThatDay)).toEqual(['Attached b', 'Attached a']);
});

test.each([
  [['--since', '3/3/2026'], /--since takes 90d/],
  [['--since', '2026-02-30'], /--since takes 90d/],
  [['--since', '2026-03-03T14:00'], /has no time zone/],
  [['--since', '2126-03-03'], /in the future/],
  [['pod/shop/db-0', '--since', '1d'], /neither an allocation id/],
  [['--since', '1d', '--until', '2d'], /--since is after --until/],
  [['shop/"db', '--since', '1d'], /neither an allocation id/],
  [['--since', '1d', '--cluster-name', 'other'], /no log group \/eip-reconciler\/other\/audit in us-east-1/],
])('history %j is an error that names the cause', async (args, message) => {
  expect(await run('history', ...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
