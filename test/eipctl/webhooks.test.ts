/** What doctor says of an admission webhook is held against what the API server does when that webhook is down. */
import { createServer } from 'node:http';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { egress, egressNode, shell } from '../../tools/sandbox/eipctl.js';
import { spotWarning } from '../../tools/support/events.js';
import { eventually } from '../../tools/support/eventually.js';
import { listen } from '../../tools/support/http.js';
import { useSandbox } from '../sandbox/vitest.js';
import { doctorCheck } from './installation.js';

const sandbox = await useSandbox();
const { kube } = sandbox;
// It speaks no TLS, so every call to it fails.
const { port, close } = await listen(createServer());
afterAll(close);

const kinds = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];
const any = { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'] };
const on = (resources: string[], rule = {}) => ({ rules: [{ ...any, resources, ...rule }] });
const notIn = (name: string) => ({
  matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [name] }],
});
const condition = (expression: string) => ({ matchConditions: [{ name: 'only', expression }] });

/** The API server takes a moment to see a configuration. A second webhook in it, on Secrets, shows when it has. */
const trySecret = () =>
  kube.request('POST', '/api/v1/namespaces/default/secrets?dryRun=All', { metadata: { name: 'probe' } });

async function addWebhook(fields: object, kind = kinds[0]) {
  const clientConfig = { url: `https://127.0.0.1:${port}/` };
  const common = { admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig };
  const webhooks = [
    { name: 'policy.example.com', ...common, ...fields },
    { name: 'secrets.example.com', ...common, ...on(['secrets']) },
  ];
  await kube.apply({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'policy' }, webhooks });
  await eventually(() => expect(trySecret()).rejects.toThrow('failed calling webhook'));
}

beforeEach(async () => {
  for (const name of ['a', 'b']) await sandbox.addNode(name, egressNode);
  await sandbox.applyClaim('egress', egress);
  await sandbox.reconcile.invoke({});
});

afterEach(async () => {
  for (const kind of kinds) await kube.delete(kind, 'policy');
  await eventually(trySecret);
});

/** The writes of a failover, as dry runs in the functions' name. */
async function apiServerRefuses() {
  const headers = {
    'content-type': 'application/merge-patch+json',
    'impersonate-user': 'reconciler',
    'impersonate-group': 'eip-reconciler',
  };
  const paths = [
    '/apis/coordination.k8s.io/v1/namespaces/eip-system/leases/eip-reconciler',
    '/apis/elasticip.eks/v1/namespaces/eip-system/eipclaims/egress/status',
    '/api/v1/nodes/b',
  ];
  const writes = await Promise.allSettled(
    paths.map((path) => kube.request('PATCH', `${path}?dryRun=All`, {}, headers)),
  );
  return writes.some((write) => write.status === 'rejected' && /failed calling webhook/.test(write.reason.message));
}

test.each([
  ['Leases', on(['leases']), /writes to the Lease eip-system\/eip-reconciler\..*no address moves/],
  ['the status of anything', on(['*/status']), /writes to EipClaim eip-system\/egress\..*do not move/],
  ['nodes and their subresources', on(['nodes/*']), /writes to Node a, Node b\..*ready label/],
  ['all but our namespace', { ...on(['*']), namespaceSelector: notIn('eip-system') }, /writes to Node a, Node b\./],
  ['a condition of its own', { ...on(['nodes']), ...condition('true') }, /unless its matchConditions/],
  ['claims, and not their status', on(['eipclaims']), undefined],
  ['the deletion of anything', on(['*/*'], { operations: ['DELETE'] }), undefined],
  ['another group', on(['*/*'], { apiGroups: ['apps'] }), undefined],
  ['nodes, if they had a namespace', on(['nodes'], { scope: 'Namespaced' }), undefined],
  ['Leases of other namespaces', { ...on(['leases']), namespaceSelector: notIn('eip-system') }, undefined],
  ['other nodes', { ...on(['nodes']), objectSelector: { matchLabels: { role: 'gpu' } } }, undefined],
  ['anything, failing open', { ...on(['*/*']), failurePolicy: 'Ignore' }, undefined],
  ['anybody else', { ...on(['*/*']), ...condition("!('eip-reconciler' in request.userInfo.groups)") }, undefined],
])('a webhook on %s', async (_, fields, says) => {
  await addWebhook(fields);

  const { findings } = await doctorCheck(sandbox, 'admission-webhooks');

  expect(findings).toMatchObject(says ? [{ cause: expect.stringMatching(says) }] : []);
  expect(await apiServerRefuses()).toBe(says !== undefined);
});

test.each(kinds)('the command that doctor prints lets a failover past a %s that is down', async (kind) => {
  await addWebhook(on(['nodes', 'leases', 'eipclaims/status']), kind);
  const [finding] = (await doctorCheck(sandbox, 'admission-webhooks')).findings;

  expect(await shell(sandbox, /kubectl .*/.exec(finding.fix)?.[0] ?? 'false')).toMatchObject({ code: 0 });

  await eventually(async () => expect(await apiServerRefuses()).toBe(false));
  await sandbox.reconcile.invoke(spotWarning(sandbox.node('a').instanceId));
  expect(sandbox.holderOf(sandbox.ec2.addresses()[0])).toBe('b');
  expect((await sandbox.readNode('b')).metadata.labels).toHaveProperty(['elasticip.eks/egress-ready']);
  expect((await doctorCheck(sandbox, 'admission-webhooks')).status).toBe('ok');
});

test.each([
  ['pods', /writes to Pod eip-system\/db\..*drained/],
  ['pods/status', /writes to Pod eip-system\/db\..*readiness gate/],
])("a webhook on %s is named if it matches a claim's pod", async (resource, says) => {
  await sandbox.addPod('db', { node: 'a', gates: ['elasticip.eks/attached'] });
  await sandbox.applyClaim('db', { target: { pod: 'db' } });
  await addWebhook(on([resource]));

  expect((await doctorCheck(sandbox, 'admission-webhooks')).findings).toMatchObject([
    { cause: expect.stringMatching(says) },
  ]);
});
