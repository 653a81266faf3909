/** Routes follow their address, and no packet leaves from another. */
import { describe, expect, test } from 'vitest';
import { World } from '../../simulation/world.js';
import { egress, expectNoWrite, gateway, givenNodes, killAfter, reasonOf, settle } from '../support.js';
import {
  addSubnet,
  applyGateway,
  everywhere,
  forwards,
  routedGateway,
  routes,
  watchWaysOut,
  wayOut,
} from './support.js';

const besideNat = [{ routes: { ...routes, destinations: ['0.0.0.0/1', '128.0.0.0/1'] } }, { route: 'nat' }];

test('the status shows each route, the standby is ready to forward, and nothing more is written', async () => {
  const { world, table } = await routedGateway();
  const { publicIp, routes: shown } = world.readClaim('egress').status;
  expect(shown).toMatchObject([{ routeTableId: table, destination: everywhere, publicIp, node: 'a' }]);
  expect([reasonOf(world, 'egress'), forwards(world, 'b')]).toEqual(['Attached', true]);
  await world.advance(600_000);
  await expectNoWrite(world);
});

test('a claim without routes reads no table for a failover', async () => {
  const { world } = await gateway();
  const before = world.requests.length;
  await world.run(world.terminate('a'));
  expect(world.requests.slice(before).filter(({ operation }) => /Route|Subnets/.test(operation))).toEqual([]);
});

describe('a move', () => {
  test.each([
    ['before the associate if it works', (world: World) => world.cordon('a'), 1],
    ['before the associate if it is deselected', (world: World) => world.label('a', { role: null }), 1],
    ['beside the associate if it is dead', (world: World) => world.notice('a', 'stopping'), 0],
  ])("turns the old holder's check on %s, and then replaces the routes side by side", async (_, fail, waits) => {
    const { world, subnet } = await routedGateway(...besideNat);
    const [seen, before] = [watchWaysOut(world, subnet), world.requests.length];
    await world.run(fail(world));
    const calls = world.requests.slice(before).filter(({ isWrite, kube }) => isWrite && !kube);
    expect([wayOut(world, subnet), forwards(world, 'a')]).toEqual(['b', false]);
    expect(
      calls.map(({ operation, sentAt }) => [operation, (sentAt - calls[0].sentAt) / world.latencyMs]).sort(),
    ).toEqual([
      ['AssociateAddress', waits],
      ['ModifyNetworkInterfaceAttribute', 0],
      ['ReplaceRoute', waits + 1],
      ['ReplaceRoute', waits + 1],
    ]);
    expect(seen).not.toContain('nat');
    if (waits) expect(seen).not.toContain('publicIp');
  });

  test('lets the old holder forward again only once traffic has surely followed', async () => {
    const { world } = await routedGateway();
    world.cordon('a');
    await world.run({ kind: 'change', callsBack: true });
    world.cordon('a', false);
    await world.run({ kind: 'change', callsBack: true });
    expect(forwards(world, 'a')).toBe(false);
    await world.advance(61_000);
    await world.run();
    expect(forwards(world, 'a')).toBe(true);
  });

  test('is finished after a kill between the associate and the route', async () => {
    const { world, subnet } = await routedGateway(...besideNat);
    world.cordon('a');
    await killAfter(world, 'AssociateAddress');
    await world.run();
    expect([wayOut(world, subnet), forwards(world, 'a'), reasonOf(world, 'egress')]).toEqual(['b', false, 'Attached']);
  });

  test('that EC2 refuses leaves the holder forwarding', async () => {
    const { world, subnet } = await routedGateway();
    world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'OperationNotPermitted' });
    world.cordon('a');
    await world.run();
    expect(wayOut(world, subnet)).toBe('a');
  });

  test('takes its recorded routes along when the tables cannot be read', async () => {
    const { world, subnet } = await routedGateway();
    world.ec2.faults.refuse({ action: 'DescribeRouteTables', code: 'UnauthorizedOperation' });
    await world.run(world.terminate('a'));
    expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['b', 'AccessDenied']);
  });

  test('leads no route to a taker whose subnet has just been put behind NAT', async () => {
    const { world, subnet } = await routedGateway();
    world.deleteNode('b');
    const { subnetId } = world.ec2.addSubnet();
    world.addNode('c', { ...egress, subnetId });
    await settle(world);
    world.ec2.setRoute(subnetId, 'nat');
    await world.run(world.terminate('a'));
    expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['dropped', 'NoInternetRoute']);
  });

  test('is not undone by reads that lag', async () => {
    const { world, subnet } = await routedGateway();
    world.ec2.faults.readLagMs = 20_000;
    world.cordon('a');
    await world.run();
    expect(world.ec2Writes().filter((call) => call.endsWith('Route'))).toEqual(['ReplaceRoute']);
    expect(wayOut(world, subnet)).toBe('b');
  });
});

test('with no holder left the routes stay, and nothing passes', async () => {
  const { world, subnet } = await routedGateway(...besideNat);
  world.deleteNode('b');
  const seen = watchWaysOut(world, subnet);
  world.label('a', { role: null });
  await settle(world);
  await settle(world);
  expect([[...seen], world.holders(), reasonOf(world, 'egress')]).toEqual([['a', 'dropped'], [], 'NoTarget']);
  expect(world.readClaim('egress').status.routes[0]).not.toHaveProperty('publicIp');
});

test.each([
  ['is deleted', (world: World) => world.deleteClaim('egress')],
  ['no longer has routes', (world: World) => applyGateway(world, { routes: undefined })],
])('a claim that %s deletes its routes, and turns on the checks that it turned off', async (_, change) => {
  const { world, subnet, table } = await routedGateway(...besideNat);
  const seen = watchWaysOut(world, subnet);
  change(world);
  await settle(world);
  expect(Object.keys(world.ec2.routesIn(table))).toEqual([everywhere]);
  expect([forwards(world, 'a'), forwards(world, 'b'), seen.has('publicIp')]).toEqual([false, false, false]);
});

test.each([
  ['deleted', (world: World, table: string) => world.ec2.changeRoute(table, everywhere)],
  ['pointed at NAT', (world: World, table: string) => world.ec2.changeRoute(table, everywhere, 'nat')],
  ['blocked by the source check', (world: World) => world.ec2.setSourceCheck(world.node('a').interfaceId, true)],
])('a route that somebody has %s is repaired', async (_, drift) => {
  const { world, subnet, table } = await routedGateway();
  drift(world, table);
  await world.run();
  expect(wayOut(world, subnet)).toBe('a');
});

describe('with two addresses in two zones', () => {
  async function twoZones(failover = {}) {
    const world = new World();
    const zones = { a: 'us-east-1b', b: 'us-east-1a' };
    const subnets = Object.entries(zones).map(([name, zone]) => {
      world.addNode(name, { ...egress, zone });
      return addSubnet(world, { zone });
    });
    applyGateway(world, { addresses: { allocate: { count: 2 } }, failover });
    await settle(world);
    const waysOut = () => subnets.map((subnet) => wayOut(world, subnet));
    expect(waysOut()).toEqual(['a', 'b']);
    await world.run(world.stop('a'));
    expect(waysOut()).toEqual(['b', 'b']);
    world.ec2.start(world.node('a').instanceId);
    await world.advance(150_000);
    await settle(world);
    return { world, waysOut };
  }

  test('a table whose holder dies with no standby goes to the other, and stays there', async () => {
    const { world, waysOut } = await twoZones();
    await world.advance(600_000);
    await world.run();
    expect(waysOut()).toEqual(['b', 'b']);
  });

  test('it comes back after failBackAfterSeconds', async () => {
    const { world, waysOut } = await twoZones({ failBackAfterSeconds: 120 });
    expect(waysOut()).toEqual(['b', 'b']);
    await world.advance(120_000);
    await world.run();
    expect(waysOut()).toEqual(['a', 'b']);
  });
});

test('a table does not follow its address to a node that is starting, while another holder serves', async () => {
  const world = givenNodes('a', 'b');
  const subnets = [addSubnet(world), addSubnet(world)];
  applyGateway(world, { addresses: { allocate: { count: 2 } } });
  await settle(world);
  world.addNode('new', { ...egress, ready: false });
  await world.run(world.terminate('a'));
  expect([world.holders().toSorted(), subnets.map((subnet) => wayOut(world, subnet))]).toEqual([
    ['b', 'new'],
    ['b', 'b'],
  ]);
});

test('a table does not follow its address to a node that is not Ready, while another holder serves', async () => {
  const world = givenNodes('a', 'b');
  const subnets = [addSubnet(world), addSubnet(world)];
  applyGateway(world, { addresses: { allocate: { count: 2 } } });
  await settle(world);
  world.addNode('c', egress);
  await settle(world);
  world.setReady('c', false);
  world.stop('a');
  await world.run({ kind: 'change', callsBack: true });
  expect(world.holders().toSorted()).toEqual(['b', 'c']);
  expect(subnets.map((subnet) => wayOut(world, subnet))).toEqual(['b', 'b']);
});

test('a table leaves a dead holder for one that is only not Ready', async () => {
  const world = givenNodes('a', 'b');
  const subnets = [addSubnet(world), addSubnet(world)];
  applyGateway(world, { addresses: { allocate: { count: 2 } } });
  await settle(world);
  world.setReady('b', false);
  await world.run(world.stop('a'));
  expect(subnets.map((subnet) => wayOut(world, subnet))).toEqual(['b', 'b']);
});

describe('with a holder that is only suspect, and no standby', () => {
  test('its table stays while the other holder is as badly off, and goes once that one is heard from', async () => {
    const world = new World();
    const subnets = Object.entries({ a: 'us-east-1b', b: 'us-east-1a' }).map(([name, zone]) => {
      world.addNode(name, { ...egress, zone });
      return addSubnet(world, { zone });
    });
    applyGateway(world, { addresses: { allocate: { count: 2 } } });
    await settle(world);
    world.kubelets.connect('a', 'b');
    world.kubelets.disconnect('a', 'b');
    await world.advance(45_000);
    world.setReady('a', 'Unknown');
    const waysOutAfter = async (ms: number) => {
      await world.advance(ms);
      await world.run({ kind: 'change', callsBack: true });
      return subnets.map((subnet) => wayOut(world, subnet));
    };
    expect([await waysOutAfter(0), await waysOutAfter(20_000)].flat()).toEqual(['a', 'b', 'a', 'b']);
    world.kubelets.connect('b');
    expect([await waysOutAfter(1000), await waysOutAfter(11_000)].flat()).toEqual(['a', 'b', 'b', 'b']);
  });
});

describe('a paused claim', () => {
  test.each([
    ['is deselected', (world: World) => world.label('a', { role: null })],
    ['is no longer wanted', (world: World) => applyGateway(world, { addresses: { allocate: { count: 0 } } })],
  ])('keeps traffic flowing through a holder that %s', async (_, change) => {
    const { world, subnet } = await routedGateway();
    world.pause('egress', 3_600_000);
    const seen = watchWaysOut(world, subnet);
    change(world);
    await world.run();
    expect([[...seen], world.ec2Writes()]).toEqual([['a'], []]);
  });

  test('stops a node from forwarding when somebody takes its address away', async () => {
    const { world, subnet } = await routedGateway();
    world.pause('egress', 3_600_000);
    world.ec2.changeAddress(world.ec2.addresses()[0].allocationId, { association: undefined });
    await world.run();
    expect([forwards(world, 'a'), wayOut(world, subnet)]).toEqual([false, 'dropped']);
  });

  test('lets that node forward again when the address is put back', async () => {
    const { world, subnet } = await routedGateway();
    const [{ allocationId, association }] = world.ec2.addresses();
    world.pause('egress', 3_600_000);
    world.ec2.changeAddress(allocationId, { association: undefined });
    await settle(world);
    await world.advance(600_000);
    world.ec2.changeAddress(allocationId, { association });
    await world.run();
    expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['a', 'Attached']);
  });

  test('finishes a recorded move to a node that does not forward yet', async () => {
    const { world, subnet } = await routedGateway();
    world.ec2.setSourceCheck(world.node('b').interfaceId, true);
    world.stop('a');
    await killAfter(world, 'AssociateAddress');
    world.pause('egress', 3_600_000);
    await world.run();
    expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['b', 'Attached']);
  });

  test('leaves on a check that somebody else turned on, and is not ready', async () => {
    const { world } = await routedGateway();
    await world.advance(600_000);
    world.pause('egress', 3_600_000);
    world.ec2.setSourceCheck(world.node('a').interfaceId, true);
    await world.run();
    expect([world.ec2Writes(), reasonOf(world, 'egress')]).toEqual([[], 'Pending']);
  });
});

test("a deleted claim's address stays until its holder has stopped forwarding, though another claim has taken its routes", async () => {
  const { world, subnet } = await routedGateway();
  applyGateway(world, {}, 'next');
  await settle(world);
  const mend = ['ModifyNetworkInterfaceAttribute', 'ReplaceRoute'].map((action) =>
    world.ec2.faults.refuse({ action, code: 'InternalError', status: 500 }),
  );
  world.deleteClaim('egress');
  await world.run();
  expect([forwards(world, 'a'), world.holders()]).toEqual([true, ['a', 'b']]);

  for (const end of mend) end();
  await world.advance(60_000);
  await settle(world);
  expect([wayOut(world, subnet), world.holders()]).toEqual(['b', ['b']]);
});
