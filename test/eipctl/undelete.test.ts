import { existsSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { kubeconfigText } from '../../tools/sandbox/control-plane.js';
import { egress, egressNode, eipctlHere, recordDeployment, shell } from '../../tools/sandbox/eipctl.js';
import { bundlePath } from '../../tools/sandbox/index.js';
import type { Program } from '../../tools/sandbox/processes.js';
import { eventually } from '../../tools/support/eventually.js';
import { useSandbox } from '../sandbox/vitest.js';
import { doctorCheck } from './installation.js';

const sandbox = await useSandbox({ settings: { compat: ['logmein', 'materialize'] } });
const { ec2, kube } = sandbox;

const crd = 'eipclaims.elasticip.eks';
const file = join(sandbox.folder, 'eipctl-undelete.json');
const spec = { ...egress, addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } };
const undelete = (...args: string[]) => eipctlHere(sandbox, ['undelete', ...args, '--file', file]);
const deleteCrd = () => kube.delete('CustomResourceDefinition', crd);
const isDeleted = (name: string, namespace?: string) =>
  eventually(async () => expect((await sandbox.readClaim(name, namespace)).metadata.deletionTimestamp).toBeDefined());

/** All that must be the same afterwards. */
async function served() {
  const { spec, status, metadata } = await sandbox.readClaim('egress');
  const { deletionTimestamp, finalizers } = metadata;
  const marks = (await kube.list('Node')).map(({ metadata: { labels, annotations } }) => ({ labels, annotations }));
  return { spec, deletionTimestamp, finalizers, history: status?.history, addresses: status?.addresses, marks };
}

let before: object;

beforeEach(async () => {
  await rm(file, { force: true });
  await recordDeployment(sandbox);
  for (const name of ['a', 'b']) await sandbox.addNode(name, egressNode);
  await sandbox.applyClaim('egress', spec);
  await sandbox.reconcile.invoke({});
  before = await served();
  sandbox.clearCalls();
});

async function expectUnharmed() {
  expect(await served()).toEqual(before);
  // The API server takes a moment to see a new RoleBinding.
  await eventually(() => sandbox.reconcile.invoke({}));
  expect(await served()).toEqual(before);
  expect(ec2.writes).toEqual([]);
  expect(existsSync(file)).toBe(false);
  await sandbox.reconcile.invoke(sandbox.terminate('a'));
  expect(sandbox.holderOf(ec2.addresses()[0])).toBe('b');
}

/** As the namespace controller does: delete all that is in it, and let it go only once nothing is left. */
async function runNamespaceController(name: string) {
  const namespace = await kube.find('Namespace', name);
  if (!namespace?.metadata.deletionTimestamp) return;
  let left = 0;
  for (const kind of ['Lease', 'RoleBinding', 'Role', 'ConfigMap', 'EipClaim', 'EIP', 'Eip']) {
    for (const { metadata } of await kube.list(kind, name)) await kube.delete(kind, metadata.name, name);
    left += (await kube.list(kind, name)).length;
  }
  if (left > 0) return;
  const finalized = { ...(await kube.get('Namespace', name)), spec: { finalizers: [] } };
  await kube.request('PUT', `/api/v1/namespaces/${name}/finalize`, finalized).catch(() => {});
}

async function kubeconfigOf(server: string) {
  const path = join(sandbox.folder, 'proxied');
  await writeFile(path, kubeconfigText({ ...kube.connection, server }));
  return path;
}

/** Kills the program after each write that changes something, and repeats it until it gets through. */
async function killAtEachStep(args: string[], namespace = 'eip-system') {
  const state = async () => {
    const claims = await kube.list('EipClaim').catch(() => []);
    const containers = await Promise.all([
      kube.find('Namespace', namespace),
      kube.find('CustomResourceDefinition', crd),
    ]);
    const managers = (object) => object?.metadata.managedFields?.some(({ manager }) => manager === 'eipctl-undelete');
    return JSON.stringify([
      ...claims.map(({ status }) => !status.conditions),
      ...[...claims, ...containers].map(managers),
    ]);
  };
  let [program, atStart]: [Program?, string?] = [];
  const server = await sandbox.interceptKubernetes({
    async after({ method, path }) {
      if (method === 'GET' || path.includes('/leases')) return;
      await runNamespaceController(namespace).catch(() => {});
      if ((await state()) !== atStart) await program?.stop();
    },
  });
  const KUBECONFIG = await kubeconfigOf(server);
  for (let kills = 0; kills < 20; kills++) {
    atStart = await state();
    program = sandbox.spawn(process.execPath, [bundlePath('eipctl'), 'undelete', ...args, '--file', file], {
      KUBECONFIG,
    });
    const result = await program.exited;
    if (!result.signal) {
      program = undefined;
      return { ...result, kills };
    }
    expect(await readFile(file, 'utf8')).toContain(ec2.addresses()[0].publicIp);
    // In place of the wait for a dead holder's Lease to lapse.
    await kube.delete('Lease', 'eip-reconciler');
  }
  throw new Error('It never gets through');
}

test('a deleted claim comes back, even if each step is cut short, and its author can still change it', async () => {
  await sandbox.deleteClaim('egress');

  expect(await killAtEachStep(['eip-system/egress'])).toMatchObject({ code: 0, kills: 4 });

  await expectUnharmed();
  await sandbox.applyClaim('egress', egress);
  expect((await sandbox.readClaim('egress')).spec.addresses?.allocate?.reclaimPolicy).not.toBe('Release');
});

test('after the CRD is deleted, --all brings it back with its claims, even if each step is cut short', async () => {
  const { spec: definition, metadata } = await kube.get('CustomResourceDefinition', crd);
  await sandbox.applyClaim('empty', { addresses: { allocate: { count: 0 } } }, 'shop');
  await sandbox.reconcile.invoke({});
  await deleteCrd();
  await isDeleted('egress');
  await sandbox.reconcile.invoke({});
  for (const check of ['crds', 'claims']) {
    const [{ cause, fix }] = (await doctorCheck(sandbox, check)).findings;
    expect(`${cause} ${fix}`).toMatch(/CRD.* is being deleted.*eipctl undelete --all/);
  }
  expect(await undelete('eip-system/egress')).toMatchObject({ code: 4, stderr: expect.stringContaining('--all') });

  const { code, kills, stderr } = await killAtEachStep(['--all']);

  expect(code, stderr).toBe(0);
  expect(kills).toBeGreaterThanOrEqual(5);
  const remade = await kube.get('CustomResourceDefinition', crd);
  expect(remade).toMatchObject({ spec: definition, metadata: { annotations: metadata.annotations } });
  expect(remade.metadata.uid).not.toBe(metadata.uid);
  expect(await sandbox.readyCondition('empty', 'shop')).toBeDefined();
  await expectUnharmed();
}, 180_000);

test("after the reconciler's namespace is deleted, doctor's steps restore it, even if each is cut short", async () => {
  await kube.patch('Namespace', 'eip-system', { metadata: { labels: { team: 'network' } } });
  await kube.delete('Namespace', 'eip-system');
  await runNamespaceController('eip-system');
  await expect(sandbox.reconcile.invoke({})).rejects.toThrow(/eip-system/);
  expect((await eipctlHere(sandbox, ['status'])).stderr).toMatch(/eip-system is being deleted.*eipctl undelete --all/);
  const [{ cause, fix }] = (await doctorCheck(sandbox, 'namespace')).findings;
  expect(`${cause} ${fix}`).toMatch(/is being deleted.*eipctl undelete --all/);

  const { code, kills, stderr } = await killAtEachStep(['--all']);

  expect(code, stderr).toBe(0);
  expect(kills).toBeGreaterThanOrEqual(5);
  const [reapply = 'false'] = /eipctl manifests .* -f -/.exec(stderr) ?? [];
  expect(fix).toContain(reapply);
  expect(await shell(sandbox, reapply)).toMatchObject({ code: 0 });
  expect((await kube.get('Namespace', 'eip-system')).metadata.labels).toMatchObject({ team: 'network' });
  await expectUnharmed();
}, 180_000);

test('a pass that is triggered while the claim is away waits for it, and withdraws no mark', async () => {
  await sandbox.deleteClaim('egress');
  let pass: Promise<unknown> | undefined;
  let leaseReads = 0;
  const server = await sandbox.interceptKubernetes({
    async before({ method, path }) {
      if (pass && method === 'GET' && path.includes('/leases/')) leaseReads++;
      if (method !== 'POST' || !path.includes('eipctl-undelete') || pass) return undefined;
      pass = sandbox.reconcile.invoke({});
      await eventually(() => expect(leaseReads).toBeGreaterThan(2));
      return 503;
    },
  });
  const proxied = await kubeconfigOf(server);

  expect(await undelete('eip-system/egress', '--kubeconfig', proxied)).toMatchObject({ code: 0 });

  await pass;
  expect(sandbox.kubeWrites().filter(({ resource }) => resource === 'nodes')).toEqual([]);
  await expectUnharmed();
});

test("a tenant's namespace comes back with other tools' objects, once nothing else holds it up", async () => {
  const objects = [
    { apiVersion: 'aws.k8s.logmein.com/v1alpha1', kind: 'EIP', spec: {} },
    { apiVersion: 'materialize.cloud/v2', kind: 'Eip', spec: { selector: { pod: { podName: 'db' } } } },
  ].map((object) => ({ ...object, metadata: { name: 'db', namespace: 'voice' } }));
  await sandbox.addNamespace('voice');
  await kube.apply(objects);
  await sandbox.reconcile.invoke({});
  const statuses = () => Promise.all(objects.map(async ({ kind }) => (await kube.get(kind, 'db', 'voice')).status));
  const [original, addresses] = [await statuses(), ec2.addresses()];
  expect(addresses).toHaveLength(3);
  await kube.delete('Namespace', 'voice');
  const remaining = (message: string) =>
    kube.patchStatus('Namespace', 'voice', {
      conditions: [
        { type: 'NamespaceContentRemaining', status: 'True', message: `Some resources are remaining: ${message}` },
      ],
    });
  await remaining('eips.materialize.cloud has 1 resource instances, pods. has 2 resource instances');
  expect(await undelete('--all')).toMatchObject({ code: 4, stderr: expect.stringContaining('cannot go yet: pods.') });
  await remaining('eips.materialize.cloud has 1 resource instances');

  const undeleting = undelete('--all', '-n', 'voice');
  await eventually(async () => expect([...(await kube.list('EIP')), ...(await kube.list('Eip'))]).toEqual([]));
  await eventually(async () => {
    await runNamespaceController('voice');
    expect((await kube.find('Namespace', 'voice'))?.metadata.deletionTimestamp).toBeUndefined();
  });

  expect(await undeleting).toMatchObject({ code: 0, stdout: expect.stringContaining('Namespace voice is back') });
  expect(await statuses()).toEqual(original);
  await sandbox.reconcile.invoke({});
  expect(ec2.addresses().map(({ publicIp }) => publicIp)).toEqual(addresses.map(({ publicIp }) => publicIp));
});

test('a pass between a killed run and its repeat costs the claim neither its address nor its history', async () => {
  await sandbox.deleteClaim('egress');
  const server = await sandbox.interceptKubernetes({
    after: ({ method, path }) => method === 'POST' && path.includes('eipctl-undelete') && program.stop(),
  });
  const args = [bundlePath('eipctl'), 'undelete', '--all', '--file', file, '--kubeconfig', await kubeconfigOf(server)];
  const program = sandbox.spawn(process.execPath, args);
  expect(await program.exited).toMatchObject({ signal: 'SIGKILL' });
  await kube.delete('Lease', 'eip-reconciler');
  await sandbox.reconcile.invoke({});
  expect((await sandbox.readClaim('egress')).status.history).toBeUndefined();

  expect(await undelete('--all')).toMatchObject({ code: 0 });

  await expectUnharmed();
});

/** Runs it with such requests refused. */
async function failAt(isRefused: (request: { method: string; path: string }) => boolean, ...args: string[]) {
  let isRunning = true;
  const server = await sandbox.interceptKubernetes({
    before: (request) => (isRunning && isRefused(request) ? 403 : undefined),
  });
  expect(await undelete(...args, '--kubeconfig', await kubeconfigOf(server))).toMatchObject({ code: 1 });
  isRunning = false;
}

test("an unfinished run's file does not undo an edit of a claim that was never removed", async () => {
  await sandbox.applyClaim('egress', { ...spec, deletionProtection: true });
  await sandbox.deleteClaim('egress');
  await failAt(({ method, path }) => method === 'PATCH' && path.includes('/eipclaims/'), '--all');
  await sandbox.applyClaim('egress', { ...egress, addresses: { allocate: { count: 1 } }, deletionProtection: true });
  const edited = (await sandbox.readClaim('egress')).spec;

  expect(await undelete('--all', '-n', 'shop')).toMatchObject({ code: 0 });

  expect(await served()).toEqual({ ...before, spec: edited });
});

test('a copy that is deleted before it has its status does not take the place of the saved claim', async () => {
  await sandbox.deleteClaim('egress');
  await failAt(({ method, path }) => method === 'PATCH' && path.includes('/egress/status'), '--all');
  await sandbox.deleteClaim('egress');

  expect(await undelete('--all')).toMatchObject({ code: 0 });

  await expectUnharmed();
});

test("a namespace that is stuck does not keep another's claims from coming back", async () => {
  for (const namespace of ['stuck', 'toys']) {
    await sandbox.applyClaim('empty', { addresses: { allocate: { count: 0 } } }, namespace);
    await sandbox.reconcile.invoke({});
    await kube.delete('Namespace', namespace);
  }

  const failing = failAt(({ method, path }) => method === 'PATCH' && path.includes('/namespaces/stuck?'), '--all');
  await eventually(async () => expect(await kube.list('EipClaim', 'toys')).toEqual([]));
  await runNamespaceController('toys');
  await failing;

  expect(await sandbox.readyCondition('empty', 'toys')).toBeDefined();
  await runNamespaceController('stuck');
  expect(await undelete('--all')).toMatchObject({ code: 0 });
  expect(await sandbox.readyCondition('empty', 'stuck')).toBeDefined();
});

test('a claim that could not be created again is not removed', async () => {
  await sandbox.deleteClaim('egress');
  const server = await sandbox.interceptKubernetes({
    before: ({ method, path }) => (method === 'POST' && path.includes('/eipclaims') ? 403 : undefined),
  });
  const proxied = await kubeconfigOf(server);

  const result = await undelete('--all', '--kubeconfig', proxied);

  expect(result).toMatchObject({ code: 4, stderr: expect.stringMatching(/could not be created again.*403/) });
  await isDeleted('egress');
});

test('what is wrong with the arguments or the file is named, and the claim stays as it is', async () => {
  expect(await undelete('eip-system/egress')).toMatchObject({ code: 0, stdout: 'Nothing is being deleted.' });
  await sandbox.deleteClaim('egress');
  const { uid: clusterUid } = (await kube.get('Namespace', 'kube-system')).metadata;
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key', uid: '1' } };
  const cases: [string[], string | undefined, RegExp][] = [
    [[], undefined, /either NAMESPACE\/CLAIM or --all/],
    [['egress'], undefined, /is not NAMESPACE\/CLAIM/],
    [['shop/none'], undefined, /no claim shop\/none.*apply it again/],
    [['--all'], '{"items": [', /is not JSON/],
    [['--all'], JSON.stringify({ clusterUid: 'other', items: [] }), /another cluster/],
    [['--all'], JSON.stringify({ clusterUid, items: [secret] }), /holds a Secret/],
  ];
  for (const [args, content, message] of cases) {
    if (content) await writeFile(file, content);
    expect(await undelete(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  }
  const unwritable = await eipctlHere(sandbox, ['undelete', '--all', '--file', join(sandbox.folder, 'no', 'file')]);
  expect(unwritable).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot write') });
  await isDeleted('egress');
});

test.each([
  ['unprotected', undefined, /nothing protects it.*releases them/],
  ['protected', true, /served as before because it has deletionProtection/],
])('doctor says what becomes of a deleted claim that is %s, and its advice keeps it', async (_, protect, says) => {
  await sandbox.applyClaim('egress', { ...spec, deletionProtection: protect });
  before = await served();
  await sandbox.deleteClaim('egress');
  if (protect) await sandbox.reconcile.invoke({});

  const { findings } = await doctorCheck(sandbox, 'claims');

  expect(findings).toMatchObject([{ cause: expect.stringMatching(says) }]);
  expect(
    await shell(sandbox, /eipctl undelete [\w/-]+/.exec(findings[0].cause + findings[0].fix)?.[0] ?? 'false'),
  ).toMatchObject({ code: 0 });
  expect((await doctorCheck(sandbox, 'claims')).status).toBe('ok');
  await expectUnharmed();
});
