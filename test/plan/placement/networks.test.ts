import { describe, expect, test } from 'vitest';
import { resources } from '../../../lib/model/kube.js';
import { privilegedScope } from '../../../lib/model/scopes.js';
import { localBorderGroup, localZone, region } from '../../../tools/emulator/ec2/model.js';
import { World } from '../../simulation/world.js';
import {
  allocating,
  associations,
  egress,
  expectNoWrite,
  gateway,
  givenNodes,
  onEgressNodes,
  settle,
} from '../support.js';

const local = { ...egress, zone: localZone };
const behindNat = (world: World) => ({ ...egress, subnetId: world.ec2.addSubnet({ route: 'nat' }).subnetId });
const warnings = (world: World) => world.events().flatMap(({ type, reason }) => (type === 'Warning' ? reason : []));
const networkReads = ['DescribeRouteTables', 'DescribeAvailabilityZones'];

describe('network border groups', () => {
  test('pair each address of a pool with its own group’s node, with no refused call', async () => {
    const world = givenNodes('a');
    world.addNode('b', local);
    const addresses = [
      world.addAddress({ pool: 'x' }, { borderGroup: localBorderGroup }),
      world.addAddress({ pool: 'x' }),
    ];
    world.applyClaim('egress', { target: onEgressNodes, addresses: { matchTags: { pool: 'x' } } });
    await world.run();
    expect([addresses.map((each) => world.holderOf(each)), associations(world).length]).toEqual([['b', 'a'], 2]);
  });

  test('are both named when they differ, with a way out that works', async () => {
    const world = new World();
    world.addNode('a', local);
    world.applyClaim('egress', allocating({}));
    await settle(world);
    world.applyClaim('egress', allocating({ networkBorderGroup: localBorderGroup }));
    await settle(world);
    expect(world.readyCondition('egress')?.message).toMatch(
      new RegExp(`group ${region}, and Node a in ${localBorderGroup},.* raise count by one, and lower it`),
    );
    expect([associations(world).length, world.readClaim('egress').status.standbys]).toEqual([0, 0]);

    for (const count of [2, 1]) {
      world.applyClaim('egress', allocating({ networkBorderGroup: localBorderGroup, count }));
      await settle(world);
    }
    expect(world.readClaim('egress').status).toMatchObject({ attached: '1/1', conditions: [{ status: 'True' }, {}] });
  });

  test('of perTarget addresses are their targets’', async () => {
    const world = givenNodes('a');
    world.addNode('b', local);
    world.applyClaim('egress', allocating({ perTarget: { max: 2 } }));
    await world.run();
    expect([world.holders().sort(), associations(world).length]).toEqual([['a', 'b'], 2]);
  });
});

describe('a node behind NAT', () => {
  test('comes after a public one in a failover, which waits for no read of routes or zones', async () => {
    const { world, address } = await gateway({}, ['c']);
    world.addNode('b', behindNat(world));
    await settle(world);
    world.cordon('c');
    const first = world.requests.length;
    await world.run(world.terminate('a'));
    const calls = world.requests.slice(first).map(({ operation }) => operation);
    expect(world.holderOf(address)).toBe('c');
    expect(calls.slice(0, calls.indexOf('AssociateAddress')).filter((each) => networkReads.includes(each))).toEqual([]);
  });

  test('that no pass has seen yet comes after a node that is known to be public', async () => {
    const { world, address } = await gateway({}, ['c']);
    world.addNode('b', behindNat(world));
    await world.run(world.terminate('a'));
    expect([world.holderOf(address), world.ec2Writes()]).toEqual(['c', ['AssociateAddress']]);
  });

  test('takes nothing from a leaving holder, even in the pass that first sees it', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', behindNat(world));
    world.cordon('a');
    await world.run();
    expect(world.holderOf(address)).toBe('a');
  });

  test('that had to take the address says so, and hands it on when a public node appears', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', behindNat(world));
    await world.run(world.terminate('a'));
    await settle(world);
    expect([world.holderOf(address), warnings(world)]).toEqual(['b', ['NoInternetRoute']]);

    world.addNode('c', egress);
    await world.run();
    expect([world.holderOf(address), world.readyCondition('egress')?.message]).toEqual([
      'c',
      expect.not.stringContaining('internet gateway'),
    ]);
  });

  test.each([
    { route: 'nat', holder: 'c' },
    { route: 'internet', holder: 'b' },
  ] as const)('leaves it with $holder if its route is $route by the time a public node appears', async (then) => {
    const { world, address } = await gateway({}, []);
    const node = behindNat(world);
    world.addNode('b', node);
    await world.run(world.terminate('a'));
    await settle(world);

    world.ec2.setRoute(node.subnetId, then.route);
    world.addNode('c', egress);
    await world.run({ kind: 'change', scopes: [privilegedScope] });
    expect(world.holderOf(address)).toBe(then.holder);
  });

  test('hands the address to no node whose subnet has not been read yet', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', behindNat(world));
    await world.run(world.terminate('a'));
    await settle(world);
    world.addNode('c', behindNat(world));
    world.ec2.faults.refuse({ action: 'DescribeRouteTables', code: 'Unavailable' });
    await world.run();
    expect(world.holderOf(address)).toBe('b');
  });

  test('hands the address on, even if a very late read has made the claim forget why it is there', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', behindNat(world));
    await settle(world);
    world.ec2.faults.readLagMs = 100_000;
    world.setReady('a', 'Unknown');
    await settle(world);
    world.setReady('a', true);
    await world.run();
    await world.advance(100_000);
    await world.run();
    expect(world.holderOf(address)).toBe('a');
  });

  test('keeps an address that somebody puts there, although a failover once did too', async () => {
    const { world, address } = await gateway({}, []);
    const { interfaceId, privateIp } = world.addNode('b', behindNat(world));
    for (const isReady of [false, true]) {
      world.setReady('a', isReady);
      await settle(world);
    }
    const place = { NetworkInterfaceId: interfaceId, PrivateIpAddress: privateIp, AllowReassociation: true };
    world.ec2.call('AssociateAddress', { AllocationId: address.allocationId, ...place }, 'stranger');
    await world.run();
    expect(world.holderOf(address)).toBe('b');
  });

  test('that already had the address keeps it, with a Warning', async () => {
    const world = givenNodes('b');
    const { interfaceId, privateIp } = world.addNode('a', behindNat(world));
    const address = world.addAddress();
    world.ec2.call(
      'AssociateAddress',
      { AllocationId: address.allocationId, NetworkInterfaceId: interfaceId, PrivateIpAddress: privateIp },
      'stranger',
    );
    world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
    await settle(world);
    await expectNoWrite(world);
    expect([world.holderOf(address), warnings(world)]).toEqual(['a', ['NoInternetRoute']]);
  });

  test('is a target like any other for a role that may read no routes or zones', async () => {
    const world = givenNodes('b');
    for (const action of networkReads) world.ec2.faults.refuse({ action, code: 'UnauthorizedOperation' });
    world.addNode('a', behindNat(world));
    world.applyClaim('egress', allocating({}));
    const report = await settle(world);
    await expectNoWrite(world);
    expect([report.outcome, world.holders(), warnings(world)]).toEqual(['completed', ['a'], []]);
  });
});

test('a subnet that an earlier release stored as behind NAT is closed, with no read', async () => {
  const { world } = await gateway({}, []);
  const subnets = [
    { id: world.ec2.instance(world.node('a').instanceId).subnetId, behindNat: true, borderGroup: region },
  ];
  const claim = { resource: resources.claim, name: 'egress', namespace: 'eip-system' };
  world.kube.patch(claim, { subresource: 'status', body: { status: { memory: { subnets } } } });
  world.ec2.faults.refuse({ action: 'DescribeRouteTables', code: 'UnauthorizedOperation' });
  await world.run();
  expect(world.readyCondition('egress')?.reason).toBe('NoInternetRoute');
});

test('a failover into a closed subnet that no pass has seen neither labels nor admits the node', async () => {
  const { world, address } = await gateway({ node: { startupTaint: 'example.com/wait' } }, []);
  world.addNode('b', { ...behindNat(world), taints: ['example.com/wait'] });
  await world.run(world.terminate('a'));
  const patches = world.requests.filter(({ operation, subject }) => operation === 'patch Node' && subject === 'b');
  expect(world.holderOf(address)).toBe('b');
  expect(JSON.stringify(patches.map(({ kube }) => kube?.patch))).not.toMatch(/egress-ready|taints/);
});

test('an interface in another VPC is not judged by the cluster’s main route table', async () => {
  const world = new World();
  const { subnetId } = world.ec2.addSubnet({ vpcId: world.ec2.addVpc().vpcId });
  world.ec2.changeVpc({ mainRoute: 'nat' });
  world.applyClaim('edge', { target: { networkInterface: { id: world.ec2.addInterface({ subnetId }).interfaceId } } });
  await world.run();
  expect(world.readyCondition('edge')?.reason).toBe('Attached');
});

test('each address goes back to its zone when all nodes are replaced', async () => {
  const [world, zones] = [new World(), ['a', 'b', 'c'].map((letter) => region + letter)];
  const zoneOfEach = () => world.ec2.addresses().map((address) => world.node(world.holderOf(address)).zone);
  for (const zone of zones) world.addNode(`old-${zone}`, { ...egress, zone });
  world.applyClaim('egress', allocating({ count: 3 }));
  await settle(world);
  const before = zoneOfEach();
  for (const zone of zones) world.terminate(`old-${zone}`);
  await settle(world);

  for (const zone of zones.toReversed()) {
    world.addNode(`new-${zone}`, { ...egress, zone });
    await settle(world);
  }
  expect(zoneOfEach()).toEqual(before);
});

test('a failover does not wait for a sweep whose read of the routes hangs', async () => {
  const { world, address } = await gateway();
  world.meddle = ({ operation }) => (operation === 'DescribeRouteTables' ? { latencyMs: 60_000 } : undefined);
  world.start();
  await world.advance(100);
  world.start(world.terminate('a'));
  await world.advance(600);
  expect(world.holderOf(address)).toBe('b');
});

test('a holder behind NAT needs no sweep to yield to a public node that could not be described at first', async () => {
  const world = new World();
  world.addNode('a', behindNat(world));
  world.applyClaim('egress', { target: onEgressNodes });
  await settle(world);
  await world.advance(600_000);
  const { zone } = world.addNode('b', { ...egress, zone: 'us-east-1c' });
  world.ec2.faults.zones[zone] = 'fail';
  await world.run({ kind: 'change', callsBack: true });
  expect(world.holders()).toEqual(['a']);

  world.ec2.faults.clear();
  await world.advance(31_000);
  await world.run({ kind: 'change', due: true, callsBack: true });
  expect(world.holders()).toEqual(['b']);
});
