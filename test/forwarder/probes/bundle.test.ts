import { once } from 'node:events';
import { createServer } from 'node:net';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { replicaEntries, silenceReportSchema, unansweredProbes } from '../../../lib/model/probes.js';
import { isKubeWrite } from '../../../tools/sandbox/audit.js';
import { installForwarder, runForwarder, spawnForwarder } from '../../../tools/sandbox/forwarder.js';
import { eventually } from '../../../tools/support/eventually.js';
import { freePorts } from '../../../tools/support/http.js';
import { useSandbox } from '../../sandbox/vitest.js';
import { answerWith, expectForwarded, throughProxy } from '../listening.js';
import { renewLease, silence } from './loopback.js';

const sandbox = await useSandbox();
const KUBECONFIG = await installForwarder(sandbox);
const [port = 0] = await freePorts(1);
const ips = { a: '127.0.0.11', b: '127.0.0.12', c: '127.0.0.13', spare: '127.0.0.14' };
const egress = { role: 'egress' };
const failover = { unreachableSeconds: 2 };
const patient = { timeoutMs: 30_000 };

const startOn = (NODE_NAME: string) => runForwarder(sandbox, { KUBECONFIG, NODE_NAME, PROBE_PORT: String(port) });
const claimGateways = () => sandbox.applyClaim('egress', { target: { nodes: { matchLabels: egress } }, failover });
const readLease = () => sandbox.kube.get('Lease', 'eip-reconciler-probes');
const entries = async () => [...replicaEntries(await readLease()).values()];
const reports = () =>
  sandbox.aws.functionUrl.posts
    .flatMap(({ body }) => JSON.parse(body).silence ?? [])
    .map((report) => silenceReportSchema.parse(report));

const expectProbed = (...lists: string[][]) =>
  eventually(async () => {
    const all = await entries();
    expect(all.map(({ answering }) => answering).sort()).toEqual(lists);
    expect(all.every(({ hasWitness, generation }) => hasWitness && generation === all[0]?.generation)).toBe(true);
  });

/** Counts the probes that reach an address, which accepts them. */
async function countProbes(host: string) {
  const seen = { count: 0 };
  const server = createServer((socket) => {
    seen.count++;
    socket.on('error', () => {});
  });
  await once(server.listen(port, host), 'listening');
  onTestFinished(() => void server.close());
  return seen;
}

// Only Linux has all of 127.0.0.0/8 on loopback.
describe.runIf(process.platform === 'linux')('the built forwarder', () => {
  beforeEach(async () => {
    answerWith(sandbox, async () => ({ statusCode: 200, body: '{"outcome":"done"}' }));
    for (const [name, internalIp] of Object.entries(ips)) {
      await sandbox.addNode(name, { internalIp, labels: name === 'spare' ? {} : egress });
      await renewLease(sandbox, name);
    }
  });

  test('probes unless claims turn that off, writes nothing at rest, and takes its entry with it', async () => {
    const probes = await countProbes(ips.a);
    const forwarder = await startOn('spare');
    await expectForwarded(sandbox, 'plain', () =>
      sandbox.applyClaim('plain', { target: { nodes: { matchLabels: egress } }, failover: { unreachableSeconds: 0 } }),
    );
    expect([probes.count, await sandbox.kube.list('Lease', 'eip-system')]).toEqual([0, []]);

    await sandbox.applyClaim('egress', { target: { nodes: { matchLabels: egress } } });
    await expectProbed(['a', 'b', 'c']);
    sandbox.clearCalls();
    const before = probes.count;
    await eventually(() => expect(probes.count).toBeGreaterThan(before + 5), patient);

    expect([sandbox.kubeRequests().filter(isKubeWrite), sandbox.aws.functionUrl.posts]).toEqual([[], []]);
    await forwarder.stop('SIGTERM');
    expect(await entries()).toEqual([]);
  });

  test('sends nothing to a made-up IP, since its API server is on loopback', async () => {
    // The filter does not know this spelling of a loopback address, so the test harms nobody even when it fails.
    await sandbox.addNode('a0', { labels: egress, internalIp: '::ffff:127.0.0.21' });
    const [madeUp, local] = [await countProbes('127.0.0.21'), await countProbes(ips.a)];
    await claimGateways();

    await startOn('spare');

    await eventually(() => expect(local.count).toBeGreaterThan(1));
    expect(madeUp.count).toBe(0);
  });

  test("reports the silent node of a claim's pod, with its Lease's renewTime", async () => {
    await sandbox.addPod('sip-0', { node: 'a', labels: { app: 'sip' }, namespace: 'shop' });
    await sandbox.applyClaim('sip', { target: { pods: { matchLabels: { app: 'sip' } } }, failover }, 'shop');
    const renewTime = await renewLease(sandbox, 'a');
    await startOn('spare');
    await expectProbed(['a']);

    await silence(sandbox, ips.a, port);

    await eventually(() => expect(reports()).not.toEqual([]), patient);
    expect(reports()[0]?.nodes).toMatchObject([{ name: 'a', uid: sandbox.node('a').uid, renewTime }]);
    expect(reports()[0]?.nodes[0]?.silentSeconds).toBeGreaterThanOrEqual(2);
  });

  test('builds a new report in place of one that had expired', async () => {
    await claimGateways();
    await startOn('spare');
    await expectProbed(['a', 'b', 'c']);
    answerWith(sandbox, async () => ({ statusCode: 200, body: '{"outcome":"expired"}' }));

    await silence(sandbox, ips.a, port);

    await eventually(() => expect(reports().length).toBeGreaterThan(1), patient);
    expect(new Set(reports().map(({ expiresAt }) => expiresAt)).size).toBe(reports().length);
  });

  test.each([-600_000, 600_000])('dates a report by the function when its own clock is %d ms off', async (offMs) => {
    const wrongClock = `const { now } = Date; Date.now = () => now() + ${offMs};
      Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + ${offMs} })`;
    const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(wrongClock)}`;
    await claimGateways();
    await runForwarder(sandbox, { KUBECONFIG, NODE_NAME: 'spare', PROBE_PORT: String(port), NODE_OPTIONS });
    await expectProbed(['a', 'b', 'c']);

    await silence(sandbox, ips.a, port);

    await eventually(() => expect(reports()).not.toEqual([]), patient);
    const arrivedAt = sandbox.aws.functionUrl.posts.find(({ body }) => JSON.parse(body).silence)?.time ?? 0;
    expect(Math.abs(Date.parse(reports()[0]?.expiresAt ?? '') - arrivedAt)).toBeLessThan(10_000);
  });

  test('is overruled by the replica that runs on the node', async () => {
    await sandbox.applyClaim('egress', { target: { nodes: { matchLabels: egress } }, failover });
    await Promise.all([startOn('spare'), startOn('a')]);
    await expectProbed(['a', 'b', 'c'], ['b', 'c']);
    const overruled = new Set<string>();

    await silence(sandbox, ips.a, port);

    await eventually(
      async () => {
        for (const id of (await entries()).flatMap(({ overrules }) => overrules)) overruled.add(id);
        expect(overruled.size).toBeGreaterThanOrEqual(4);
      },
      { ...patient, intervalMs: 50 },
    );
    expect(reports()).toEqual([]);
  });

  test('names a node that has never answered, and wakes a pass for that and for its first answer', async () => {
    const endSilence = await silence(sandbox, ips.a, port);
    await claimGateways();
    const changed = 'The nodes that answer no probe have changed';

    await expectForwarded(sandbox, changed, () => startOn('spare'));
    expect([unansweredProbes(await readLease()), reports()]).toEqual([{ port, nodes: ['a'] }, []]);

    await expectForwarded(sandbox, changed, endSilence);
    expect(unansweredProbes(await readLease())).toBeUndefined();
  });

  test('wakes a pass when a node that is marked unreachable renews its Lease', async () => {
    const mark = { silentSeconds: 3, renewTime: await renewLease(sandbox, 'a'), at: new Date().toISOString() };
    const annotations = { 'elasticip.eks/unreachable': JSON.stringify(mark) };
    await sandbox.kube.patch('Node', 'a', { metadata: { annotations } });
    await startOn('spare');
    sandbox.clearCalls();
    const reads = () => sandbox.kubeRequests().filter(({ resource, name }) => resource === 'leases' && name === 'a');
    await eventually(() => expect(reads().length).toBeGreaterThan(1));
    expect(sandbox.aws.functionUrl.posts).toEqual([]);

    await expectForwarded(sandbox, 'Node a has renewed its Lease', () => renewLease(sandbox, 'a'));
  });

  test("warns once each time that a node's Lease becomes unreadable", async () => {
    const mark = { silentSeconds: 3, renewTime: await renewLease(sandbox, 'a'), at: new Date().toISOString() };
    const annotations = { 'elasticip.eks/unreachable': JSON.stringify(mark) };
    await sandbox.kube.patch('Node', 'a', { metadata: { annotations } });
    const refusals = [403, 403, undefined, 403];
    const proxied = await throughProxy(sandbox, KUBECONFIG, {
      before: ({ path }) => (path.includes('/kube-node-lease/leases/a') ? refusals.shift() : undefined),
    });
    const forwarder = spawnForwarder(sandbox, { KUBECONFIG: proxied, PROBE_PORT: String(port) });

    await eventually(() => expect(refusals).toEqual([]), patient);
    await eventually(() => expect(forwarder.stderr.match(/Cannot read a node's Lease/g)).toHaveLength(2));
  });
});
