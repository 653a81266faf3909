import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { egress, egressNode, eipctl, eipctlHere, recordDeployment } from '../../tools/sandbox/eipctl.js';
import { eventually } from '../../tools/support/eventually.js';
import { useSandbox } from '../sandbox/vitest.js';
import { forwarderPod } from './installation.js';
import { reportCoverage } from './problems/probes.js';

const sandbox = await useSandbox();
const { ec2 } = sandbox;
beforeEach(() => recordDeployment(sandbox));

const run = (...args: string[]) => eipctlHere(sandbox, args);

async function addGateways() {
  const { routeTableId } = ec2.addSubnet({ route: 'none', tableTags: { 'elasticip.eks/cluster': 'sandbox' } });
  const node = await sandbox.addNode('a', egressNode);
  const address = sandbox.addAddress({}, { on: node });
  await sandbox.addNode('b', egressNode);
  const routes = { routeTables: { ids: [routeTableId] }, destinations: ['0.0.0.0/0'] };
  await sandbox.applyClaim('egress', { ...egress, addresses: { existing: [address.publicIp] }, routes });
  await sandbox.reconcile.invoke({});
  return { address, node, routeTableId };
}

test('csv has a column for each tag, in which no text becomes a formula or another cell', async () => {
  const tags = { formula: '=1+1', list: 'a,"b"\nc', semicolon: 'a;=2', '@key': '-5', constructor: 'Müller' };
  const [tagged, plain] = [sandbox.addAddress(tags), sandbox.addAddress()];

  const { code, stdout } = await eipctl(sandbox, ['status', '-o', 'csv']);

  expect(code).toBe(0);
  expect(stdout).toBe(
    'publicIp,allocationId,state,namespace,claim,holderKind,holder,instanceId,networkInterfaceId,privateIp,unusedMonthlyCostUsd,' +
      '"tag:@key",tag:constructor,tag:elasticip.eks/cluster,tag:formula,tag:list,tag:semicolon\n' +
      `${tagged.publicIp},${tagged.allocationId},spare,,,,,,,,3.65,'-5,"Müller",sandbox,"'=1+1","a,""b""\nc","a;'=2"\n` +
      `${plain.publicIp},${plain.allocationId},spare,,,,,,,,3.65,,,sandbox,,,\n`,
  );
  expect(await run('plan', '-o', 'csv')).toMatchObject({ code: 2, stderr: expect.stringContaining('Only status') });
});

test('status shows routes and who would find a dead holder, and a plan and a dry run show a route that would change', async () => {
  const { address, routeTableId } = await addGateways();

  const { stdout } = await run('status');
  expect(stdout).toMatch(new RegExp(`${routeTableId} +0.0.0.0/0 +eip-system/egress +a +${address.publicIp}`));
  expect(stdout).toMatch(/eip-system\/egress +True .* kubernetes +-\n/);
  expect(stdout).toContain('a silent holder of eip-system/egress: no forwarder is probing.');

  ec2.terminate(sandbox.node('a').instanceId);
  ec2.clearCalls();
  const subject = `0.0.0.0/0 in ${routeTableId} to Node b`;
  expect((await run('plan')).stdout).toMatch(new RegExp(`replaceRoute +eip-system/egress +${subject} +planned`));
  const { actions } = await sandbox.reconcile.configure({ settings: { dryRun: true } }).invoke({});
  expect(actions).toContainEqual(expect.objectContaining({ type: 'replaceRoute', subject, outcome: 'planned' }));
  expect(ec2.writes).toEqual([]);
});

test('status does not believe what a forwarder that is down has left in its Lease', async () => {
  await addGateways();
  await sandbox.addPod('forwarder-1', { node: 'b', ...forwarderPod });
  await reportCoverage(sandbox, { answering: ['a', 'b'] });
  expect((await run('status')).stdout).toMatch(/eip-system\/egress +True .* probes +-\n/);

  await sandbox.setPodReady('forwarder-1', false);

  expect((await run('status')).stdout).toContain('no forwarder is probing');
});

test('with the API server down, status shows what EC2 knows and says what it cannot', async () => {
  const { address, node, routeTableId } = await addGateways();
  const stranger = ec2.addAddress({ tags: { 'elasticip.eks/cluster': 'other' } });
  await sandbox.stopApiServer();

  const { code, stdout, stderr } = await run('status');

  expect(code).toBe(1);
  expect(stdout).toMatch(new RegExp(`${address.publicIp} .* unknown +- +${node.instanceId} +${node.interfaceId}`));
  expect(stdout).toMatch(new RegExp(`${routeTableId} +0.0.0.0/0 +- +${node.instanceId} +${address.publicIp}`));
  expect(stdout).not.toContain(stranger.publicIp);
  expect(stderr).toMatch(/No answer from the Kubernetes API.*the claims, .* are unknown/s);
});

test('so it does when the API server hangs, going by the name that EKS puts in a kubeconfig', async () => {
  const { publicIp } = sandbox.addAddress();
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void silent.close());
  await eventually(() => expect(silent.listening).toBe(true));
  const config = parse(await readFile(sandbox.kubeconfig, 'utf8'));
  config.clusters[0].cluster.server = `https://127.0.0.1:${silent.address().port}`;
  config.clusters[0].name = 'arn:aws:eks:us-east-1:111122223333:cluster/sandbox';
  config.contexts[0].context.cluster = config.clusters[0].name;
  await writeFile(`${sandbox.folder}/silent`, stringify(config));

  const { stdout } = await run('status', '--kubeconfig', `${sandbox.folder}/silent`, '-o', 'json');

  expect(JSON.parse(stdout)).toMatchObject({
    cluster: 'sandbox',
    apiServerError: expect.stringContaining('timed out'),
    addresses: [{ publicIp, state: 'unknown' }],
  });
});

test('a paused claim keeps its address and says so in status, until it is resumed', async () => {
  const { address } = await addGateways();

  expect(await run('pause', 'eip-system/egress', '--for', '1h30m', '--reason', 'settlement')).toMatchObject({
    code: 0,
  });
  await sandbox.cordon('a');
  await sandbox.reconcile.invoke({});

  const until = (await sandbox.readClaim('egress')).metadata.annotations['elasticip.eks/paused-until'];
  expect(Math.round((Date.parse(until) - Date.now()) / 600_000)).toBe(9);
  expect(sandbox.holderOf(address)).toBe('a');
  expect((await run('status')).stdout).toMatch(new RegExp(`egress +True .* ${until}\n.*Paused=True.*settlement`, 's'));

  expect((await run('resume', '--all')).stdout).toBe('eip-system/egress is no longer paused.');
  await eventually(() => expect(sandbox.holderOf(address)).toBe('b'));
  expect((await sandbox.readClaim('egress')).metadata.annotations).toBeUndefined();
  expect(await run('resume', 'eip-system/egress')).toMatchObject({
    code: 0,
    stdout: 'eip-system/egress is not paused.',
  });
});

test('pause --all -n pauses one namespace, and a new pause drops the old reason', async () => {
  for (const namespace of ['shop', 'pay']) await sandbox.applyClaim('db', { target: { pod: 'db' } }, namespace);
  await run('pause', 'shop/db', '--for', '1h', '--reason', 'old');

  await run('pause', '--all', '-n', 'shop', '--for', '7d');

  expect(Object.keys((await sandbox.readClaim('db', 'shop')).metadata.annotations)).toEqual([
    'elasticip.eks/paused-until',
  ]);
  expect((await sandbox.readClaim('db', 'pay')).metadata.annotations).toBeUndefined();
});

test.each([
  [['shop/db'], /required option '--for/],
  [['shop/db', '--for', '7d1s'], /at most 7d/],
  [['shop/db', '--for', '2'], /--for takes a duration/],
  [['shop/db', '--for', '0h'], /--for takes a duration/],
  [['shop/db', '--for', '1h', '--reason', 'x'.repeat(201)], /over 200 characters/],
  [['shop/db', '--all', '--for', '1h'], /either NAMESPACE\/CLAIM or --all/],
  [['db', '--for', '1h'], /not NAMESPACE\/CLAIM/],
  [['shop/none', '--for', '1h'], /no claim shop\/none/],
])('pause %j is an error that names the cause', async (args, message) => {
  expect(await run('pause', ...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
