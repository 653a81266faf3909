import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../lib/forwarder/config.js';
import { startForwarder } from '../../lib/forwarder/forwarder.js';
import { startWatch } from '../../lib/forwarder/watch/watch.js';
import { createKubeClient } from '../../lib/kube/client.js';
import { createWatcher } from '../../lib/kube/watcher.js';
import { systemClock } from '../../lib/model/clock.js';
import { resources } from '../../lib/model/kube.js';
import { sourcesFor } from '../../lib/sources/index.js';
import { installForwarder, runForwarder, spawnForwarder } from '../../tools/sandbox/forwarder.js';
import { eventually } from '../../tools/support/eventually.js';
import { freePorts } from '../../tools/support/http.js';
import { useSandbox } from '../sandbox/vitest.js';
import { VirtualClock } from '../simulation/clock.js';
import { MemoryWatcher } from '../simulation/histories/forwarder-watcher.js';
import { KubeStore } from '../simulation/kube-store.js';
import { answerWith, expectForwarded, listed, redirected, throughProxy } from './listening.js';

const sandbox = await useSandbox();
const KUBECONFIG = await installForwarder(sandbox);
const log = { info() {}, warn() {} };
const never = () => new Promise(() => {});

function clientFor(file: string) {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(file);
  return createKubeClient(kubeConfig);
}

/** A way to the API server whose open connections can go silent, as when a load balancer forgets them. */
async function startRelay() {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(Number(new URL(sandbox.kube.connection.server).port), '127.0.0.1');
    sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const silence = () => sockets.map((socket) => socket.unpipe());
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, silence };
}

beforeEach(() => answerWith(sandbox));

test('a change does not wait for a request that is still open, and neither does SIGTERM', async () => {
  const forwarder = await runForwarder(sandbox, { KUBECONFIG });
  answerWith(sandbox, never);

  await expectForwarded(sandbox, 'EipClaim eip-system/first', () => sandbox.applyClaim('first', {}));
  await expectForwarded(sandbox, 'EipClaim eip-system/second', () => sandbox.applyClaim('second', {}));

  expect(await forwarder.stop('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
});

test('it is ready while it sees the cluster, and alive either way', async () => {
  let refusal: number | undefined = 403;
  const proxied = await throughProxy(sandbox, KUBECONFIG, {
    before: ({ path }) => (path.includes('/nodes') ? refusal : undefined),
  });
  const [port] = await freePorts(1);
  spawnForwarder(sandbox, { KUBECONFIG: proxied, HEALTH_PORT: String(port) });
  async function probe(path: string) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`);
    return `${response.status} ${await response.text()}`;
  }

  await eventually(async () => expect(await probe('/readyz')).toMatch(/^503 Cannot watch Node objects: .* 403.*\n$/));
  expect(await probe('/healthz')).toBe('200 ok\n');
  refusal = undefined;
  await eventually(async () => expect(await probe('/readyz')).toBe('200 ok\n'));
});

test('a signature that the function URL refuses is logged with its answer', async () => {
  const forwarder = spawnForwarder(sandbox, { KUBECONFIG, AWS_SECRET_ACCESS_KEY: 'wrong' });

  await eventually(() => expect(forwarder.stderr).toMatch(/Could not forward a change.* answered 403: .*Forbidden/));
});

test.each([
  [{ RECONCILER_SETTINGS: undefined }, 'clusterName: is required'],
  [{ RECONCILER_SETTINGS: '{clusterName' }, 'RECONCILER_SETTINGS is not JSON'],
  [{ WEBHOOK_URL: undefined }, "WEBHOOK_URL: must be the webhook function's URL"],
  [{ AWS_REGION: undefined }, 'Set AWS_REGION'],
  [{ HEALTH_PORT: 'http' }, 'HEALTH_PORT: must be a port number'],
  [{ KUBECONFIG: 'missing.yaml' }, 'Cannot read the kubeconfig: ENOENT'],
])('it does not start with %o, and says why', async (env, message) => {
  const { code, stderr } = await spawnForwarder(sandbox, { KUBECONFIG, ...env }).exited;

  expect(code).toBe(1);
  expect(JSON.parse(stderr).message).toContain(message);
});

test('without credentials it says what to check', async () => {
  const forwarder = spawnForwarder(sandbox, {
    KUBECONFIG,
    AWS_ACCESS_KEY_ID: undefined,
    AWS_SECRET_ACCESS_KEY: undefined,
  });

  await eventually(() =>
    expect(forwarder.stderr).toMatch(/no AWS credentials.*eks-pod-identity-agent.*kubectl -n eip-system/),
  );
});

test('without credentials it is not ready, and says why', async () => {
  const [port] = await freePorts(1);
  const noKeys = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  spawnForwarder(sandbox, { KUBECONFIG, HEALTH_PORT: String(port), ...noKeys });

  await eventually(async () => {
    const response = await fetch(`http://127.0.0.1:${port}/readyz`);
    expect(`${response.status} ${await response.text()}`).toMatch(/^503 This pod has no AWS credentials/);
  });
});

test("it signs for the region of the function's URL, wherever the cluster is", () => {
  const env = { ...sandbox.env('forwarder'), WEBHOOK_URL: 'https://abc123.lambda-url.eu-west-2.on.aws/' };

  expect(parseConfig(env).webhook.region).toBe('eu-west-2');
  const WEBHOOK_URL = 'https://lambda.cn-north-1.amazonaws.com.cn/2015-03-31/functions/webhook/invocations';
  expect(parseConfig({ ...env, WEBHOOK_URL }).webhook.region).toBe('cn-north-1');
});

test('it pings every five minutes, but only while it sees the cluster', async () => {
  const clock = new VirtualClock();
  const store = new KubeStore(clock.now);
  store.install(resources.claim);
  const watcher = new MemoryWatcher(store, clock);
  const sent: string[] = [];
  const { settings } = sandbox;
  const post = async (reason: string) => void sent.push(reason);
  const client = { get: async () => undefined };
  watcher.disconnect(6 * 60_000);
  startForwarder({ settings, sources: sourcesFor(settings), watcher, client, post, clock, log });

  await clock.advance(16 * 60_000);

  expect(sent.filter((reason) => reason !== listed)).toEqual(['ping', 'ping']);
});

test('a watch that goes silent is renewed where it left off', async () => {
  const relay = await startRelay();
  const client = clientFor(await redirected(sandbox, KUBECONFIG, relay.url));
  const watcher = createWatcher(client, { seconds: 2, graceMs: 500 });
  const seen: string[] = [];
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const watch = startWatch(
    {
      resource: resources.node,
      list: () => watcher.currentVersion(resources.node),
      onEvent: (_, { metadata }) => seen.push(metadata.name),
    },
    { watcher, clock: systemClock, log, signal: controller.signal },
  );
  await eventually(() => expect(watch.problem()).toBeUndefined());

  relay.silence();
  await sandbox.addNode('unheard');

  await eventually(() => expect(seen).toEqual(['unheard']));
});
