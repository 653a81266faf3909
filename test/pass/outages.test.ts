import { describe, expect, test } from 'vitest';
import { Fault } from '../../lib/model/faults.js';
import { leaseKeys, leaseRef, privilegedScope } from '../../lib/model/scopes.js';
import { timestamp } from '../../lib/model/time.js';
import { annotationsOf, gateway, readyNodes } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, dueIn, forward, hint, readLease, slowLists } from './support.js';

test.each([5_000, 40_000, 200_000])('a failover goes on within 3 s of the end of %d ms of throttling', async (ms) => {
  const { world } = await gateway();
  const undo = world.ec2.faults.refuse({ action: 'DescribeAddresses', code: 'RequestLimitExceeded', status: 503 });
  const { done } = world.start(world.terminate('a'));
  await world.advance(ms);
  undo();
  await world.advance(3_000);
  expect([readyNodes(world), (await world.clock.until(done))?.outcome]).toEqual([['b'], 'completed']);
});

test.each([
  ['a sweep', 'DescribeAddresses', { kind: 'sweep' }],
  ['a wait for the Lease', 'get Lease', hint(privilegedScope)],
] as const)('an invocation whose time runs out during %s still names what had failed', async (_, slowed, trigger) => {
  const { world } = await gateway();
  world.setReady('a', 'Unknown');
  world.ec2.faults.refuse({ action: 'DescribeAddresses', code: 'Unavailable', status: 503 });
  const { done } = world.start(trigger);
  await world.advance(5_000);
  // It is answered in the last 10 s, when nothing further may begin.
  world.meddle = ({ operation }) => {
    if (operation !== slowed) return undefined;
    world.meddle = () => undefined;
    return { latencyMs: 287_000 };
  };
  const report = await world.clock.until(done);
  expect(report?.errors).toEqual([
    expect.stringContaining('DescribeAddresses'),
    expect.stringMatching(/ran out of time/i),
  ]);
});

test('a request that cannot be taken out of the Lease is not served over and over', async () => {
  const { world } = await gateway();
  world.meddle = ({ operation }) => (operation === 'DescribeAddresses' ? { latencyMs: 500 } : undefined);
  world.watch = () => () => {
    const isRequested = leaseKeys.requests in readLease(world).metadata.annotations;
    if (isRequested) world.failCluster({ verb: 'patch', kind: 'Lease' });
  };
  const { done, invocation } = world.start(hint(privilegedScope));
  await world.advance(100);
  world.start(hint('red'));
  expect((await world.clock.until(done))?.errors).toEqual([expect.stringContaining('could not be renewed')]);
  expect(world.clock.now() - invocation.startedAt).toBeLessThan(10_000);
});

test('an invocation with no failover to make does not wait for the throttling to end', async () => {
  const { world } = await gateway();
  world.ec2.faults.refuse({ action: 'DescribeAddresses', code: 'RequestLimitExceeded', status: 503 });
  const startedAt = world.clock.now();
  expect([(await world.run()).outcome, world.clock.now() - startedAt < 5_000]).toEqual(['failed', true]);
});

test('a failover does not wait out the pause after allocations that EC2 has throttled', async () => {
  const { world } = await gateway();
  world.addPod('db', { node: 'b' });
  world.applyClaim('db', { target: { pod: 'db' } });
  world.ec2.faults.refuse({ action: 'AllocateAddress', code: 'RequestLimitExceeded', status: 503 });
  world.start();
  // The fifth pause has begun, and lasts 3.2 s.
  await world.advance(3_500);
  world.start(world.stop('a'));
  await world.advance(500);
  expect(readyNodes(world)).toEqual(['b']);
});

test('a failover beside pods that hold addresses waits for one round of describes, and not for two', async () => {
  const { world } = await gateway();
  world.addNode('n');
  await addTenant(world, 'eip-system');
  world.meddle = ({ operation }) => ({ latencyMs: { DescribeInstances: 400, 'list Pod': 100 }[operation] ?? 1 });
  const first = world.requests.length;
  await world.run(world.stop('a'));
  const calls = world.requests.slice(first);
  const move = calls.findIndex(({ operation }) => operation === 'AssociateAddress');
  const describes = calls.slice(0, move).filter(({ operation }) => operation === 'DescribeInstances');
  expect([readyNodes(world), new Set(describes.map(({ sentAt }) => sentAt)).size]).toEqual([['b'], 1]);
});

test('a failover whose list of nodes fails once is made within 2 s', async () => {
  const { world } = await gateway();
  world.failCluster({ verb: 'list', kind: 'Node', times: 1 });
  world.start(world.stop('a'));
  await world.advance(2_000);
  expect(readyNodes(world)).toEqual(['b']);
});

test('after a killed invocation, a gateway fails over without a list of every claim', async () => {
  const { world } = await gateway();
  const killed = world.start();
  await world.advance(45);
  killed.kill();
  await world.advance(13_000);
  slowLists(world, (namespace) => namespace === undefined, 8_000);
  world.start(world.stop('a'));
  await world.advance(2_000);
  expect(readyNodes(world)).toEqual(['b']);
});

test('a dead holder is replaced within 15 s, though its Lease says a day', async () => {
  const { world } = await gateway();
  const spec = { holderIdentity: 'dead', renewTime: timestamp(world.clock.now()), leaseDurationSeconds: 86_400 };
  world.kube.patch(leaseRef('eip-system'), { body: { spec } });
  world.start(world.terminate('a'));
  await world.advance(15_000);
  expect(readyNodes(world)).toEqual(['b']);
});

test.each([
  ['refuses', 0],
  ['hangs', 5_000],
])('while a webhook on nodes %s, a warning moves the address, and the marks follow later', async (_, hangMs) => {
  const { world, address } = await gateway();
  const failure = { error: new Fault('transient', 'failed calling webhook'), acts: false, hangMs };
  world.meddle = ({ operation }) => (operation === 'patch Node' ? { failure } : undefined);
  const { done } = world.start(world.notice('a', 'spot'));
  await world.advance(1_000);
  expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['a']]);
  expect((await world.clock.until(done))?.outcome).toBe('failed');

  world.meddle = () => undefined;
  await world.advance(dueIn(world));
  await world.run({ kind: 'change', due: true });
  expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
});

describe('a write of marks that hangs', () => {
  async function gatewayAndTenant() {
    const { world, address } = await gateway();
    return { world, address, red: await addTenant(world, 'red', ['a', 'b']) };
  }

  test("on a gateway's node does not hold up the failover of a pod on it", async () => {
    const { world, address, red } = await gatewayAndTenant();
    const failure = { error: new Fault('transient', 'timed out'), acts: false, hangMs: 5_000 };
    world.meddle = ({ operation, kube }) => {
      if (operation === 'patch Node') return { failure };
      return kube?.ref.namespace === 'red' ? { latencyMs: 40 } : undefined;
    };
    const { done } = world.start(world.stop('a'));
    await world.advance(1_500);
    expect([world.holderOf(address), world.holderOf(red.address)]).toEqual(['b', 'red-b']);
    world.meddle = () => undefined;
    await world.clock.until(done);
    expect(readyNodes(world)).toEqual(['b']);
  });

  test("on a tenant's pod does not hold up a gateway's, and ends before the Lease is given back", async () => {
    const { world, address } = await gatewayAndTenant();
    world.addPod('slow', { node: 'b', namespace: 'blue', labels: { 'elasticip.eks/enrich': 'true' } });
    world.meddle = ({ operation, subject }) =>
      operation === 'patch Pod' && subject === 'blue/slow' ? { latencyMs: 4_900 } : undefined;
    const turnBefore = readLease(world).spec.leaseTransitions;
    const { done } = world.start(hint('blue'));
    await world.advance(500);
    world.cordon('a');
    world.start(hint(privilegedScope));
    await world.advance(600);
    expect([readyNodes(world), readLease(world).spec.leaseTransitions]).toEqual([['b'], turnBefore + 1]);
    await world.clock.until(done);
    await world.advance(30_000);
    expect(annotationsOf(world, 'slow', 'blue')['elasticip.eks/node-address']).toBe(address.publicIp);
  });
});

test('a pod that is unready for 12 s in every 15 keeps a function awake for at most 15% of the time', async () => {
  const world = new World();
  world.addNode('n');
  await addTenant(world, 'red');
  world.deletePod('red-b', 'red');
  world.meddle = ({ kube }) => (kube ? undefined : { latencyMs: 200 });
  const awakeMs = await forward(world, 150, 'red', (second) => {
    const changes = second % 15 === 0 || second % 15 === 12;
    if (changes) world.setPodReady('red-a', second % 15 === 12, 'red');
    return changes;
  });
  expect(awakeMs / 150_000).toBeLessThanOrEqual(0.15);
});

test('two scopes whose marks are refused slowly do not take turns until the invocation runs out of time', async () => {
  const world = new World();
  world.addNode('n');
  const labels = { 'elasticip.eks/enrich': 'true' };
  for (const namespace of ['blue', 'red']) world.addPod('web', { node: 'n', namespace, labels });
  const failure = { error: new Fault('denied', 'A webhook denied the request'), acts: false, hangMs: 800 };
  world.meddle = ({ operation }) => (operation === 'patch Pod' ? { latencyMs: 800, failure } : undefined);

  const first = world.start(hint('blue'));
  await world.advance(150);
  const reports = await world.clock.until(Promise.all([first.done, world.start(hint('red')).done]));

  expect(reports.flatMap(({ errors }) => errors)).toEqual([]);
  expect(reports.flatMap(({ warnings }) => warnings)).toContainEqual(expect.stringContaining('A webhook denied'));
});
