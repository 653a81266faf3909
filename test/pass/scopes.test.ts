import { describe, expect, test } from 'vitest';
import { privilegedScope } from '../../lib/model/scopes.js';
import {
  annotationsOf,
  egress,
  expectNoWrite,
  gateway,
  killAfter,
  onEgressNodes,
  onSipPods,
  readyNodes,
  reasonOf,
  settle,
  sip,
} from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, hint, slowLists, twoTenants } from './support.js';

describe('a hint', () => {
  test('has only its own namespace read, and no list of nodes', async () => {
    const { world, red } = await twoTenants();
    world.deletePod('red-a', 'red');
    const before = world.requests.length;

    const { claims } = await world.run(hint('red'));

    const lists = world.requests.slice(before).filter(({ kube }) => kube?.verb === 'list');
    expect([world.holderOf(red.address), claims.map(({ claim }) => claim)]).toEqual(['red-b', ['red/sip']]);
    expect(new Set(lists.map(({ kube }) => kube?.ref.namespace))).toEqual(new Set(['red', 'eip-system']));
  });

  test.each([[[]], [['Not A Namespace']], [['*']]])('of %j concerns every scope', async (scopes) => {
    const { world } = await twoTenants();
    for (const name of ['red', 'blue']) world.deletePod(`${name}-a`, name);
    await world.run(hint(...scopes));
    expect(world.holders()).toEqual(['blue-b', 'red-b']);
  });

  test('that is wrong changes nothing, in that scope or another', async () => {
    const { world } = await twoTenants();
    world.deletePod('red-a', 'red');
    await world.run(hint('blue', 'constructor', privilegedScope));
    expect(world.writes()).toEqual([]);
  });

  test('is not lost when its invocation returns at once, and the one that waits dies', async () => {
    const { world, red } = await twoTenants();
    world.latencyMs = 100;
    const holder = world.start(hint('blue'));
    await world.advance(250);
    const waiter = world.start(hint('blue'));
    await world.advance(250);
    waiter.kill();
    world.deletePod('red-a', 'red');
    expect((await world.clock.until(world.start(hint('red')).done))?.outcome).toBe('coalesced');
    await world.clock.until(holder.done);
    expect(world.holderOf(red.address)).toBe('red-b');
  });

  test('is not lost with a holder that is killed', async () => {
    const { world, red } = await twoTenants();
    world.deletePod('red-a', 'red');
    world.meddle = ({ operation }) => (operation === 'DescribeAddresses' ? { kill: true } : undefined);
    await world.clock.until(world.start(hint('red')).done);
    world.meddle = () => undefined;
    await world.run(hint('blue'));
    expect(world.holderOf(red.address)).toBe('red-b');
  });
});

describe('no scope waits for the reads of', () => {
  test.each([
    ['another namespace', hint('blue'), (namespace?: string) => namespace === 'blue'],
    ['a sweep', { kind: 'sweep' } as const, (namespace?: string) => namespace === undefined],
  ])('%s', async (_, trigger, isSlow) => {
    const { world, red, blue } = await twoTenants();
    world.deletePod('blue-a', 'blue');
    slowLists(world, isSlow);
    const slow = world.start(trigger);
    await world.advance(1_000);

    world.deletePod('red-a', 'red');
    world.start(hint('red'));
    await world.advance(400);

    expect(world.holderOf(red.address)).toBe('red-b');
    await world.clock.until(slow.done);
    expect([world.holderOf(blue.address), world.ec2.writes.slice(2).length]).toEqual(['blue-b', 2]);
  });
});

test('a stream of hints does not starve what a sweep has found', async () => {
  const { world } = await twoTenants();
  const labels = { 'elasticip.eks/enrich': 'true' };
  const teams = Array.from({ length: 100 }, (_, index) => `team-${index}`);
  for (const namespace of teams)
    for (const name of ['p', 'q', 'r']) world.addPod(name, { node: 'n', namespace, labels });
  world.latencyMs = 60;
  world.start();
  for (let tick = 0; tick < 150; tick++) {
    await world.advance(200);
    world.start(hint('red'));
  }
  expect(teams.filter((team) => !annotationsOf(world, 'r', team)['elasticip.eks/node-address'])).toEqual([]);
});

test("a pod's failover does not queue behind 200 allocations in its own namespace", async () => {
  const { world, red } = await twoTenants();
  world.settings.maxAddressesPerNamespace = world.ec2.quota = 1_000;
  world.ec2.faults.throttle = true;
  world.applyClaim('many', { addresses: { allocate: { count: 200 } } }, 'red');
  world.start(hint('red'));
  await world.advance(10_000);
  world.deletePod('red-a', 'red');
  world.start(hint('red'));
  await world.advance(600);
  expect(world.holderOf(red.address)).toBe('red-b');
  await world.advance(40_000);
  expect(reasonOf(world, 'many', 'red')).toBe('Reserved');
});

test("a failover does not wait for the end of a step of another namespace's slow writes", async () => {
  const { world, red } = await twoTenants();
  const labels = { 'elasticip.eks/marked': 'true' };
  const annotations = { 'elasticip.eks/public-ip': '192.0.2.1' };
  for (let index = 0; index < 200; index++)
    world.addPod(`p${index}`, { node: 'n', namespace: 'blue', labels, annotations });
  world.meddle = ({ kube }) =>
    kube?.verb === 'patch' && kube.ref.namespace === 'blue' ? { latencyMs: 200 } : undefined;
  const { done } = world.start(hint('blue'));
  await world.advance(300);
  world.deletePod('red-a', 'red');
  world.start(hint('red'));
  await world.advance(600);
  expect(world.holderOf(red.address)).toBe('red-b');
  await world.clock.until(done);
  await world.advance(30_000);
  expect(annotationsOf(world, 'p99', 'blue')).toEqual({});
});

describe('across scopes', () => {
  test("a node's failure moves every namespace's address off it, in one pass", async () => {
    const { world } = await twoTenants(['n', 'm']);
    await world.run(world.terminate('n'));
    const times = world.ec2.writes.slice(-2).map(({ time }) => time);
    expect([world.holders(), new Set(times).size]).toEqual([['blue-b', 'red-b'], 1]);
  });

  test("a node's failure reaches its namespaces while another's slow read keeps the Lease", async () => {
    const { world, red } = await twoTenants(['n', 'm']);
    slowLists(world, (namespace) => namespace === 'green');
    world.start(hint('green'));
    await world.advance(500);
    world.start(world.terminate('n'));
    await world.advance(700);
    expect(world.holderOf(red.address)).toBe('red-b');
  });

  test("pods in other namespaces learn their node's new address", async () => {
    const { world, address } = await gateway();
    world.addPod('p', { node: 'b', namespace: 'red', labels: { 'elasticip.eks/enrich': 'true' } });
    await settle(world);
    world.cordon('a');
    await world.run(hint(privilegedScope));
    expect(annotationsOf(world, 'p', 'red')['elasticip.eks/node-address']).toBe(address.publicIp);
    await expectNoWrite(world);
  });

  test("they learn it when it is on the node's second interface", async () => {
    const world = new World();
    const { instanceId, zone } = world.addNode('a', egress);
    world.ec2.addInterface({ instanceId, subnetId: world.ec2.publicSubnet(zone).subnetId });
    world.addPod('p', { node: 'a', namespace: 'red', labels: { 'elasticip.eks/enrich': 'true' } });
    const { publicIp } = world.addAddress();
    world.applyClaim('egress', {
      target: onEgressNodes,
      addresses: { existing: [publicIp] },
      node: { deviceIndex: 1 },
    });
    await world.run();
    expect(annotationsOf(world, 'p', 'red')['elasticip.eks/node-address']).toBe(publicIp);
  });

  /** Blue's new holder has the IP that red's had. */
  function reuseIp(world: World, { ip }: { ip?: string }) {
    for (const name of ['blue-a', 'blue-b']) world.deletePod(name, 'blue');
    world.addPod('blue-c', { node: 'n', ...sip, namespace: 'blue', ip });
  }

  test('an address that is left on a reused IP is moved off it first', async () => {
    const { world, red } = await twoTenants();
    world.deletePod('red-a', 'red');
    reuseIp(world, red.pod);
    await world.run(hint('blue'));
    expect(world.holders()).toEqual(['blue-c', 'red-b']);
  });

  test.each(['reads do not show yet', 'was killed'])(
    'a move that %s keeps another namespace off its place',
    async (what) => {
      const { world, red, blue } = await twoTenants();
      world.deletePod('red-b', 'red');
      const next = world.addPod('red-c', { node: 'n', ...sip, namespace: 'red' });
      world.deletePod('red-a', 'red');
      world.ec2.faults.readLagMs = 25_000;
      if (what === 'was killed') await killAfter(world, 'AssociateAddress');
      else await world.run({ kind: 'change', scopes: ['red'], callsBack: true });
      world.deletePod('red-c', 'red');
      reuseIp(world, next);
      const displaced: boolean[] = [];
      world.watch = ({ operation, subject }) => {
        if (operation === 'AssociateAddress' && subject === blue.address.allocationId)
          displaced.push(world.ec2.address(red.address.allocationId).association?.privateIp === next.ip);
        return undefined;
      };
      await world.run(hint('blue'));
      await world.advance(31_000);
      await world.run();
      expect([displaced, world.holderOf(blue.address)]).toEqual([[false], 'blue-c']);
    },
  );

  test('nothing is attached to a place that another namespace has reserved, while its journal cannot be read', async () => {
    const { world } = await twoTenants();
    const { ip } = world.pods.get('red/red-b');
    world.ec2.faults.readLagMs = 25_000;
    world.deletePod('red-a', 'red');
    await world.run({ kind: 'change', scopes: ['red'], callsBack: true });
    world.deletePod('red-b', 'red');
    reuseIp(world, { ip });
    world.failCluster({ verb: 'list', kind: 'EipClaim', namespace: 'red' });
    const { errors } = await world.run({ kind: 'change', scopes: ['blue'], callsBack: true });
    expect(errors).toContainEqual(expect.stringContaining('Could not list eipclaims in red'));
    expect(world.ec2Writes()).not.toContain('AssociateAddress');
  });

  test('a move does not wait for the journal of another namespace that it has nothing to do with', async () => {
    const { world, blue } = await twoTenants();
    world.deletePod('red-a', 'red');
    await world.run({ kind: 'change', scopes: ['red'], callsBack: true });
    world.deletePod('blue-a', 'blue');
    world.failCluster({ verb: 'list', kind: 'EipClaim', namespace: 'red' });
    world.start(hint('blue'));
    await world.advance(300);
    expect(world.holderOf(blue.address)).toBe('blue-b');
  });

  test('an address that is retagged to another namespace leaves no mark behind', async () => {
    const { world, red } = await twoTenants();
    world.addPod('green-a', { node: world.addNode('m').name, ...sip, namespace: 'green' });
    const { allocationId, tags } = red.address;
    world.ec2.changeAddress(allocationId, { tags: { ...tags, 'elasticip.eks/namespace': 'green' } });
    world.applyClaim('sip', { target: onSipPods, addresses: { existing: [red.address.allocationId] } }, 'green');
    await world.run(hint('green'));
    expect([world.holderOf(red.address), annotationsOf(world, 'red-a', 'red')]).toEqual(['green-a', {}]);
  });

  test('a claim that has lost its privilege keeps its label, and one that has vanished does not', async () => {
    const world = new World({ settings: { privilegedNamespaces: ['eip-system', 'red'] } });
    world.addNode('a', egress);
    world.applyClaim(
      'egress',
      { target: onEgressNodes, addresses: { existing: [world.addAddress().publicIp] } },
      'red',
    );
    await settle(world);
    world.settings.privilegedNamespaces = ['eip-system'];
    await world.run(hint(privilegedScope));
    expect(readyNodes(world)).toEqual(['a']);
    world.forceDeleteClaim('egress', 'red');
    await world.run(hint(privilegedScope));
    expect(readyNodes(world)).toEqual([]);
  });
});

test("only a sweep speaks for every claim, since another scope's may not be ready", async () => {
  const { world } = await twoTenants();
  expect([(await world.run(hint('red'))).coversAll, (await world.run()).coversAll]).toEqual([undefined, true]);
});

test("a tenant's pod loses its marks when its address is retagged and goes to the node that it runs on", async () => {
  const world = new World();
  world.addNode('n', egress);
  const { address } = await addTenant(world, 'red');
  world.ec2.changeAddress(address.allocationId, { tags: { 'elasticip.eks/cluster': 'sim' } });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await settle(world);
  await settle(world);
  expect([world.holderOf(address), world.readPod('red-a', 'red').metadata.annotations ?? {}]).toEqual(['n', {}]);
});
