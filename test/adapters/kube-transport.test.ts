/** What a real API server cannot be made to do on demand, from a scripted one. */

import { createServer } from 'node:http';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { connectToEks } from '../../lib/aws/eks.js';
import { createKubeClient } from '../../lib/kube/client.js';
import { Fault } from '../../lib/model/faults.js';
import { resources } from '../../lib/model/kube.js';
import { credentialsOf } from '../../tools/emulator/identities.js';
import { startEmulator } from '../../tools/emulator/server.js';
import { verifyEksToken } from '../../tools/sandbox/eks-token.js';
import { eventually } from '../../tools/support/eventually.js';
import { listen } from '../../tools/support/http.js';

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

const node = { resource: resources.node, name: 'a' };
const lease = { resource: resources.lease, name: 'a', namespace: 'a' };
const json =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(JSON.stringify(body));
const page = (names, next?: string) =>
  json({ items: names.map((name) => ({ metadata: { name } })), metadata: { continue: next } });
const reset = (response) => response.destroy();
const silence = () => {};

/** Gives the answers in turn, and the last one from then on. */
async function serve(answers, user = {}, options = {}) {
  const requests = [];
  const { port, close } = await listen(
    createServer((request, response) => {
      const { url, headers, socket } = request.resume();
      requests.push({ url, token: headers.authorization?.slice(7), port: socket.remotePort, at: Date.now() });
      (answers[requests.length - 1] ?? answers.at(-1))(response, url);
    }),
  );
  onTestFinished(close);
  const cluster = { name: 'scripted', server: `http://127.0.0.1:${port}`, skipTLSVerify: true };
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(cluster, { name: 'user', ...user });
  return { client: createKubeClient(kubeConfig, options), requests, cluster };
}

test('a list goes on past an empty page, over one connection', async () => {
  const { client, requests } = await serve([page(['a'], 'x+/='), page([], 'y'), page(['b'])]);

  expect(await client.list(resources.node)).toMatchObject([{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }]);
  expect(requests[1].url).toContain('continue=x%2B%2F%3D');
  expect(new Set(requests.map(({ port }) => port)).size).toBe(1);
});

test('a list whose snapshot expires starts again, and keeps nothing of the old one', async () => {
  const { client, requests } = await serve([page(['deleted'], 'x'), json({}, 410), page(['a'])]);

  expect(await client.list(resources.node)).toMatchObject([{ metadata: { name: 'a' } }]);
  expect(requests[2].url).not.toContain('continue');
});

test('a list whose second page keeps failing gives nothing', async () => {
  const { client } = await serve([page(['a'], 'x'), (response) => response.writeHead(502).end('<html>')]);

  await expect(client.list(resources.node)).rejects.toMatchObject({ kind: 'transient' });
});

test('a read is repeated after a reset, a server error and half an answer', async () => {
  const { client } = await serve([reset, json({}, 500), (response) => response.end('{"kind'), json({ kind: 'Node' })]);

  expect(await client.get(node)).toEqual({ kind: 'Node' });
});

test('a throttled write waits as long as it is told, unless that is longer than a write may take', async () => {
  const throttle = (seconds) => json({}, 429, { 'retry-after': seconds });
  const { client, requests } = await serve([throttle('1'), json({}), throttle('30')]);

  await client.patch(node, { body: {} });
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(1000);

  await expect(client.patch(node, { body: {} })).rejects.toMatchObject({ kind: 'throttled' });
  expect(requests).toHaveLength(3);
});

test.each([
  ['a reset', reset, 'ECONNRESET'],
  ['a server error', json({}, 500), '500'],
  ['silence', silence, 'timed out'],
])('a write that meets %s may have happened, and is not repeated', async (_, answer, text) => {
  const { client, requests } = await serve([answer]);

  const message = expect.stringContaining(text);
  await expect(client.patch(node, { body: {} })).rejects.toMatchObject({ kind: 'transient', message });
  expect(requests).toHaveLength(1);
});

test('a Lease renewal does not queue behind other requests', async () => {
  const held = [];
  let holding = true;
  const { client } = await serve([
    (response, url) => (holding && url.includes('/nodes/') ? held.push(response) : json({})(response)),
  ]);
  const reads = Promise.all(Array.from({ length: 100 }, () => client.get(node)));
  await eventually(() => expect(held).toHaveLength(24));

  await client.patch(lease, { body: {} });

  expect(held).toHaveLength(24);
  holding = false;
  held.forEach(json({}));
  expect(await reads).toHaveLength(100);
});

test("a namespace's requests do not queue behind another's", async () => {
  const held = [];
  let holding = true;
  const { client } = await serve([
    (response, url) => (holding && url.includes('/slow/') ? held.push(response) : json({})(response)),
  ]);
  const pod = (namespace) => ({ resource: resources.pod, name: 'a', namespace });
  const writes = Promise.all(Array.from({ length: 40 }, () => client.patch(pod('slow'), { body: {} })));
  await eventually(() => expect(held).toHaveLength(24));

  await Promise.all([client.get(node), client.get(pod('other'))]);

  expect(held).toHaveLength(24);
  holding = false;
  held.forEach(json({}));
  expect(await writes).toHaveLength(40);
});

test('a server counts as unreachable only if it has answered nothing else meanwhile', async () => {
  let [held, losses] = [undefined, 0];
  const hold = (response) => {
    held = response;
  };
  const { client } = await serve([hold, json({}), reset], {}, { onUnreachable: () => losses++ });
  const write = client.patch(node, { body: {} });
  await eventually(() => expect(held).toBeDefined());
  await client.get(node);
  reset(held);
  await expect(write).rejects.toMatchObject({ kind: 'transient' });
  expect(losses).toBe(0);

  await expect(client.patch(node, { body: {} })).rejects.toMatchObject({ kind: 'transient' });
  expect(losses).toBe(1);
});

test('a read does not queue behind writes that hang', async () => {
  const held = [];
  let holding = true;
  const { client } = await serve([
    (response, url) => (holding && url.includes('/nodes/a') ? held.push(response) : json({})(response)),
  ]);
  const writes = Promise.all(Array.from({ length: 40 }, () => client.patch(node, { body: {} })));
  await eventually(() => expect(held).toHaveLength(24));

  await client.get({ ...node, name: 'b' });

  expect(held).toHaveLength(24);
  holding = false;
  held.forEach(json({}));
  expect(await writes).toHaveLength(40);
});

test('a list whose pause throws asks for nothing further', async () => {
  const { client, requests } = await serve([page(['x'.repeat(200_000)], 'next'), page(['b'])]);
  const pause = () => Promise.reject(new Fault('refused', 'given up'));
  await expect(client.list(resources.node, { pause })).rejects.toThrow('given up');
  expect(requests).toHaveLength(1);
});

test('a list can be paused between its pages', async () => {
  const { client, requests } = await serve([page(['a'], 'next'), page(['b'])]);
  const sentBy = [];
  await client.list(resources.node, { pause: async () => void sentBy.push(requests.length) });
  expect([sentBy, requests.length]).toEqual([[1], 2]);
});

test('a list that can wait also pauses before it parses a large page, and among many objects', async () => {
  const names = Array.from({ length: 60 }, (_, index) => `${index}`.padEnd(2_000));
  const { client } = await serve([page(names)]);
  const [seen, seenAtPauses] = [[], []];
  const pause = async () => void seenAtPauses.push(seen.length);
  await client.listAs(resources.pod, { pause }, (pod) => seen.push(pod));
  expect([seenAtPauses, seen.length]).toEqual([[0, 25, 50], 60]);
});

test('a list that can wait rests between its pages once it has brought 10 MB', async () => {
  const { client, requests } = await serve([page(['x'.repeat(10_100_000)], 'more'), page(['b'], 'more'), page(['c'])]);
  await client.list(resources.pod, { pause: async () => {} });
  expect(requests[2].at - requests[1].at).toBeGreaterThanOrEqual(20);
});

test('lists that pause hold up no other request', async () => {
  const { client, requests } = await serve([page(['x'.repeat(200_000)])]);
  const resumes = [];
  const pause = () => new Promise<void>((resume) => resumes.push(resume));
  const lists = Promise.all(Array.from({ length: 30 }, () => client.list(resources.node, { pause })));
  await eventually(() => expect(resumes).toHaveLength(30));

  await client.get(node);

  for (const resume of resumes) resume();
  expect([(await lists).length, requests.length]).toEqual([30, 31]);
});

const plugin = (script) => ({ exec: { command: process.execPath, args: ['-e', script] } });

test("a kubeconfig's exec plugin runs once for a burst of requests, and again when its token is turned down", async () => {
  const user = plugin('console.log(JSON.stringify({ status: { token: String(process.pid) } }))');
  const { client, requests } = await serve([json({}), json({}), json({}), json({}, 401), json({})], user);
  const tokens = () => new Set(requests.map(({ token }) => token));

  await Promise.all([client.get(node), client.get(node), client.get(node)]);
  expect(tokens().size).toBe(1);

  await client.get(node);
  expect(tokens().size).toBe(2);
});

test('what a failing exec plugin says is passed on', async () => {
  const { client } = await serve([json({})], plugin('console.error("The SSO session has expired"); process.exit(1)'));

  const message = 'No credentials for the cluster: The SSO session has expired';
  await expect(client.get(node)).rejects.toMatchObject({ kind: 'denied', message });
});

test('a client that stays warm for an hour never sends an EKS token that has expired', async () => {
  const emulator = await startEmulator();
  onTestFinished(emulator.stop);
  const { requests, cluster } = await serve([json({})]);
  const { accessKeyId, secretAccessKey, sessionToken } = credentialsOf('reconciler');
  vi.stubEnv('AWS_ENDPOINT_URL', emulator.url);
  vi.stubEnv('AWS_ACCESS_KEY_ID', accessKeyId);
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', secretAccessKey);
  vi.stubEnv('AWS_SESSION_TOKEN', sessionToken);
  emulator.eks.cluster.endpoint = cluster.server;
  const { kubeConfig } = await connectToEks('sandbox');
  // KubeConfig speaks plain HTTP only on this condition.
  kubeConfig.clusters[0].skipTLSVerify = true;
  const client = createKubeClient(kubeConfig);
  vi.useFakeTimers({ toFake: ['Date'] });

  for (let sweep = 0; sweep < 12; sweep++) {
    await client.get(node);
    expect(verifyEksToken(requests[sweep].token, 'sandbox')).toBe('reconciler');
    vi.setSystemTime(Date.now() + 5 * 60_000);
  }

  expect(() => verifyEksToken(requests[0].token, 'sandbox')).toThrow();
});
