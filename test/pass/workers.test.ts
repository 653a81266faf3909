import { describe, expect, test } from 'vitest';
import { Fault } from '../../lib/model/faults.js';
import { privilegedScope } from '../../lib/model/scopes.js';
import type { Trigger } from '../../lib/model/trigger.js';
import { SharedReads } from '../../lib/pass/observe/shared-reads.js';
import { egress, gateway, onEgressNodes, onSipPods, settle, sip } from '../plan/support.js';
import type { Request } from '../simulation/invocation.js';
import { World } from '../simulation/world.js';
import { addTenant, dueIn, hint } from './support.js';

const hang = { failure: { error: new Fault('transient', 'timed out'), acts: false, hangMs: 5_000 } };
const teams = Array.from({ length: 50 }, (_, index) => `team-${index}`);
const ec2Calls = (world: World, since: number) => world.requests.slice(since).filter(({ kube }) => !kube).length;

function addTeam(world: World, namespace: string, node: string) {
  world.addPod(namespace, { node, ...sip, namespace });
  const existing = [world.addAddress({ 'elasticip.eks/namespace': namespace }).allocationId];
  world.applyClaim('sip', { target: onSipPods, addresses: { existing } }, namespace);
}

describe("a gateway's failover and another namespace's move do not wait", () => {
  test.each([
    [
      "for a tenant's status write that hangs",
      ({ kube }: Request) => kube?.verb === 'patch' && kube.ref.namespace === 'blue' && hang,
    ],
    ["for a tenant's slow associate", ({ subject }: Request, id: string) => subject === id && { latencyMs: 4_500 }],
  ])('%s', async (_, fate) => {
    const { world, address } = await gateway();
    world.addNode('n');
    const [red, blue] = [await addTenant(world, 'red'), await addTenant(world, 'blue')];
    world.meddle = (request) => fate(request, blue.address.allocationId) || undefined;
    world.deletePod('blue-a', 'blue');
    world.start(hint('blue'));
    await world.advance(500);

    world.deletePod('red-a', 'red');
    world.start(hint('red'));
    world.start(world.stop('a'));
    await world.advance(250);

    expect([world.holderOf(address), world.holderOf(red.address)]).toEqual(['b', 'red-b']);
  });
});

/** Blue has so many pods that ask for their node's address. */
function withPodsToMark(count: number) {
  const world = new World();
  world.addNode('n');
  for (let index = 0; index < count; index++)
    world.addPod(`p${index}`, { node: 'n', namespace: 'blue', labels: { 'elasticip.eks/enrich': 'true' } });
  return world;
}

describe("a trigger's head start", () => {
  /** Each of red's reconciles takes 600 ms. */
  async function busyTenant() {
    const world = withPodsToMark(400);
    world.meddle = ({ operation, kube }) => {
      if (operation === 'patch Pod') return { latencyMs: 20 };
      return operation === 'list EipClaim' && kube?.ref.namespace === 'red' ? { latencyMs: 600 } : undefined;
    };
    world.start(hint('blue'));
    await world.advance(1_200);
    const count = (wanted: string) => world.requests.filter(({ operation }) => operation === wanted).length;
    return { world, count };
  }

  test("holds back another tenant's bulk writes and a sweep, and ends with its reconcile", async () => {
    const { world, count } = await busyTenant();
    world.start(hint('red'));
    await world.advance(100);
    const [marked, listed] = [count('patch Pod'), count('list Node')];
    world.start({ kind: 'sweep' });
    await world.advance(500);
    expect([marked < 400, count('patch Pod'), count('list Node')]).toEqual([true, marked, listed]);

    await world.advance(300);
    expect([count('patch Pod') > marked, count('list Node') > listed]).toEqual([true, true]);
  });

  test('starves nobody under a stream of them', async () => {
    const { world, count } = await busyTenant();
    for (let tick = 0; tick < 50; tick++) {
      world.start(hint('red'));
      await world.advance(200);
    }
    expect(count('patch Pod')).toBe(400);
  });
});

test.each([
  [400, 3],
  [1_000, 1],
])('a tenant with %i pods to mark has %i of those writes under way', async (pods, atOnce) => {
  const world = withPodsToMark(pods);
  let sent = 0;
  world.meddle = ({ operation }) => (operation === 'patch Pod' && ++sent ? hang : undefined);
  world.start(hint('blue'));
  await world.advance(3_000);
  expect(sent).toBe(atOnce);
});

test('a large step whose writes hang ends when its snapshot is old', async () => {
  const world = withPodsToMark(400);
  world.meddle = ({ operation }) => (operation === 'patch Pod' ? hang : undefined);
  const startedAt = world.clock.now();

  const { outcome } = await world.run({ kind: 'change', scopes: ['blue'], callsBack: true });

  expect([outcome, world.clock.now() - startedAt < 45_000]).toEqual(['failed', true]);
});

test('a scope that a sweep finds work in does not describe again what the sweep has', async () => {
  const world = new World();
  world.addNode('n');
  await addTenant(world, 'red');
  await world.advance(60_000);
  world.deletePod('red-a', 'red');
  const before = world.requests.length;

  await world.run();

  const calls = world.requests.slice(before).flatMap(({ kube, operation }) => (kube ? [] : operation));
  const untilMove = calls.slice(0, calls.indexOf('AssociateAddress'));
  expect(untilMove.sort()).toEqual(['DescribeAddresses', 'DescribeInstances', 'DescribeRouteTables']);
});

test('a gateway fails over while slow tenants occupy every other worker', async () => {
  const { world, address } = await gateway();
  world.meddle = ({ kube }) => (kube?.ref.namespace?.startsWith('team-') ? { latencyMs: 4_000 } : undefined);
  world.start(hint(...teams));
  await world.advance(500);
  world.start(world.stop('a'));
  await world.advance(250);
  expect(world.holderOf(address)).toBe('b');
});

test('gateways that get a warning one after another, while a webhook on nodes hangs, each fail over within a second', async () => {
  const world = new World();
  const addresses = ['a', 'b', 'c'].map((name) => {
    world.addNode(name, egress);
    return world.addAddress({ pool: 'x' });
  });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { matchTags: { pool: 'x' } } });
  await settle(world);
  for (const name of ['x', 'y', 'z']) world.addNode(name, egress);
  await settle(world);
  world.meddle = ({ operation }) => (operation === 'patch Node' ? hang : undefined);

  for (const address of addresses) {
    world.start(world.notice(world.holderOf(address) as string, 'spot'));
    await world.advance(1_000);
    expect(['x', 'y', 'z']).toContain(world.holderOf(address));
  }
});

test('one change of a node with the pods of 50 tenants costs a few calls to EC2', async () => {
  const world = new World();
  world.addNode('n');
  for (const team of teams) addTeam(world, team, 'n');
  await settle(world);
  const before = world.requests.length;

  const { claims } = await world.run(hint(privilegedScope, ...teams));

  expect(claims).toHaveLength(50);
  expect(ec2Calls(world, before)).toBeLessThanOrEqual(3);
});

test.each(['fail', 'hang'] as const)(
  '50 namespaces that wait for a zone whose describes %s back off, and are served when it is back',
  async (fault) => {
    const world = new World();
    for (const team of teams) addTeam(world, team, world.addNode(`node-of-${team}`).name);
    await settle(world);
    for (const team of teams) {
      world.deletePod(team, team);
      world.addPod(`new-${team}`, {
        node: world.addNode(`new-of-${team}`, { zone: 'us-east-1b' }).name,
        ...sip,
        namespace: team,
      });
    }
    world.ec2.faults.zones['us-east-1b'] = fault;
    /** As the forwarder calls. */
    async function forward(seconds: number) {
      const due: Trigger = { kind: 'change', due: true, callsBack: true };
      for (const until = world.clock.now() + seconds * 1_000; world.clock.now() < until; await world.advance(1_000))
        if (dueIn(world) <= 0) world.start(due);
    }
    const first = world.start({ kind: 'change', scopes: teams, callsBack: true });
    await forward(60);
    const before = world.requests.length;
    await forward(90);

    // The SDK makes up to three attempts at each, and the simulation one.
    expect(ec2Calls(world, before) / 90).toBeLessThanOrEqual(1);
    expect(await first.done).toMatchObject({ outcome: 'failed', willRetry: true });
    delete world.ec2.faults.zones['us-east-1b'];
    await forward(45);
    expect(world.holders().filter((name) => name?.startsWith('new-'))).toHaveLength(50);
  },
);

test.each([
  ['is slow', { latencyMs: 3_000 }],
  ['loses its reply', { failure: { error: new Fault('transient', 'reset'), acts: true } }],
])("two scopes that run at once do not both attach to one pod IP, though the first one's call %s", async (_, fate) => {
  const world = new World();
  world.addNode('n');
  const [red, blue] = [await addTenant(world, 'red'), await addTenant(world, 'blue')];
  for (const name of ['red-a', 'red-b', 'blue-a', 'blue-b']) world.deletePod(name, name.slice(0, -2));
  const { ip } = world.addPod('red-c', { node: 'n', ...sip, namespace: 'red' });
  world.ec2.faults.readLagMs = 20_000;
  const displaced: boolean[] = [];
  world.watch = ({ operation, subject }) => {
    if (operation === 'AssociateAddress' && subject === blue.address.allocationId)
      displaced.push(world.ec2.address(red.address.allocationId).association?.privateIp === ip);
    return undefined;
  };
  world.meddle = ({ operation, subject }) => {
    if (operation !== 'AssociateAddress' || subject !== red.address.allocationId) return undefined;
    world.meddle = () => undefined;
    world.deletePod('red-c', 'red');
    world.addPod('blue-c', { node: 'n', ...sip, namespace: 'blue', ip });
    world.start(hint('blue'));
    return fate;
  };

  world.start(hint('red'));
  await world.advance(90_000);
  await world.run();

  expect([displaced, world.holderOf(blue.address)]).toEqual([[false], 'blue-c']);
});

describe("an event about somebody else's instance", () => {
  async function largeCluster() {
    const { world } = await gateway();
    for (let index = 0; index < 200; index++) world.addNode(`worker-${index}`);
    const foreign = (index: number): Trigger => ({
      kind: 'instance',
      instanceId: `i-${String(index).padStart(17, 'f')}`,
    });
    return { world, foreign };
  }

  test('lists the nodes of a large cluster once for a storm of them, and touches neither the Lease nor EC2', async () => {
    const { world, foreign } = await largeCluster();
    const before = world.requests.length;
    for (let index = 0; index < 50; index++) expect((await world.run(foreign(index))).outcome).toBe('ignored');
    const others = world.requests.slice(before).filter(({ operation }) => operation !== 'list EipClaim');
    expect(others.map(({ operation }) => operation)).toEqual(['list Node']);
  });

  test('does not hide one about a node, nor one about a node that has joined since', async () => {
    const { world, foreign } = await largeCluster();
    await world.run(foreign(1));
    const first = await world.run(world.notice('worker-7', 'spot'));
    world.addNode('late');
    await world.advance(10_000);
    const second = await world.run(world.notice('late', 'spot'));
    expect([first, second].map(({ actions }) => actions[0]?.subject)).toEqual(['Node worker-7', 'Node late']);
  });
});

test('a clock that is set back while a scope waits for its worker fails no read', async () => {
  const { world } = await gateway();
  const reads = new SharedReads(world.ports()).since(world.clock.now() + 1_000);
  const instanceId = world.node('a').instanceId;
  const [addresses, instances] = await world.clock.until(
    Promise.all([reads.addresses(), reads.describe([{ instanceId, zone: 'a' }])]),
  );
  expect([addresses?.length, instances.get(instanceId)?.known]).toEqual([1, true]);
});

test('a tenant with pods on many nodes has only a few reads of them open at once', async () => {
  const world = new World();
  world.applyClaim('sip', { target: onSipPods, addresses: { matchTags: { pool: 'none' } } }, 'red');
  for (let index = 0; index < 40; index++) {
    world.addNode(`n${index}`);
    world.addPod(`p${index}`, { node: `n${index}`, ...sip, namespace: 'red' });
  }
  await settle(world);
  const before = world.requests.length;
  await world.run(hint('red'));
  const gets = world.requests.slice(before).filter(({ operation }) => operation === 'get Node');
  expect([gets.length, gets.filter(({ sentAt }) => sentAt === gets[0].sentAt).length]).toEqual([40, 8]);
});
