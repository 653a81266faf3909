/** Which tables and routes a claim may change. */

import { describe, expect, test } from 'vitest';
import { NoReply } from '../../../tools/emulator/errors.js';
import { World } from '../../simulation/world.js';
import { egress, givenNodes, killAfter, readyNodes, reasonOf, settle } from '../support.js';
import {
  addSubnet,
  applyGateway,
  everywhere,
  forwards,
  routedGateway,
  routes,
  tagged,
  watchWaysOut,
  wayOut,
} from './support.js';

const byIds = (...ids: string[]) => ({ routes: { ...routes, routeTables: { ids } } });
const routeCalls = (world: World) => world.ec2Writes().filter((call) => call.endsWith('Route'));

test.each([
  ['is untagged', { tableTags: {} }, /eipctl adopt rtb-\w+\.$/],
  ["is another cluster's", { tableTags: { 'elasticip.eks/cluster': 'other' } }, /eipctl adopt rtb-\w+ --takeover/],
  ['leads to an internet gateway', { route: 'internet' }, /route to an internet gateway/],
  ["serves the functions' subnet", { subnetId: 'subnet-0f' }, /subnet-0f, where the reconciler's functions run/],
])('a table that %s is refused, and the others are served', async (_, options, message) => {
  const world = new World({ settings: { functionSubnetIds: ['subnet-0f'] } });
  world.addNode('a', egress);
  const [refused, served] = [addSubnet(world, options), addSubnet(world)];
  const before = world.ec2.routesIn(refused.routeTableId);
  applyGateway(world, byIds(refused.routeTableId, served.routeTableId));
  await world.run();
  expect(world.readyCondition('egress')).toMatchObject({
    reason: 'RouteRefused',
    message: expect.stringMatching(message),
  });
  expect([world.ec2.routesIn(refused.routeTableId), wayOut(world, served)]).toEqual([before, 'a']);
});

test.each([
  ['is missing', () => 'rtb-0dead', /There is no route table rtb-0dead/],
  [
    'is in another VPC',
    (world: World) => world.ec2.addRouteTable({ vpcId: 'vpc-0ff', tags: tagged }).routeTableId,
    /is in vpc-0ff, and the cluster in/,
  ],
  [
    'is at its quota of routes',
    (world: World) => {
      world.ec2.routeQuota = 0;
      return addSubnet(world).routeTableId;
    },
    /RouteLimitExceeded/,
  ],
])('a table that %s is named', async (_, make, message) => {
  const world = givenNodes('a');
  applyGateway(world, byIds(make(world)));
  await world.run();
  expect(world.readyCondition('egress')).toMatchObject({
    reason: 'RouteRefused',
    message: expect.stringMatching(message),
  });
});

test("a NAT gateway's default route is never replaced, and the advice works", async () => {
  const world = givenNodes('a');
  const subnet = addSubnet(world, { route: 'nat' });
  applyGateway(world);
  await world.run();
  expect([routeCalls(world), reasonOf(world, 'egress')]).toEqual([[], 'RouteInUse']);
  const destinations = world.readyCondition('egress').message.match(/[\d.]+\/1\b/g);
  applyGateway(world, { routes: { ...routes, destinations } });
  await world.run();
  expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['a', 'Attached']);
});

test('a claim that is made anew adopts the routes that lead to its nodes', async () => {
  const { world, subnet } = await routedGateway();
  world.forceDeleteClaim('egress');
  applyGateway(world);
  await settle(world);
  expect(world.ec2Writes()).toEqual([]);
  await world.run(world.terminate('a'));
  expect(wayOut(world, subnet)).toBe('b');
});

test('a takeover brings along the routes to the interface that the address is taken from, and leaves its check alone', async () => {
  const world = givenNodes('a');
  const [subnet, { interfaceId }] = [addSubnet(world), world.ec2.launch()];
  world.ec2.setSourceCheck(interfaceId, false);
  world.ec2.changeRoute(subnet.routeTableId, everywhere, interfaceId);
  const { allocationId } = world.addAddress({ 'elasticip.eks/takeover': interfaceId }, { on: { interfaceId } });
  applyGateway(world, { addresses: { existing: [allocationId] } });
  await world.run();
  expect([wayOut(world, subnet), world.ec2.interface(interfaceId).forwards]).toEqual(['a', true]);
});

test('of two claims the older has a route, and hands it on without a gap when it goes', async () => {
  const besideNat = { routes: { ...routes, destinations: ['198.51.100.0/24'] } };
  const { world, subnet } = await routedGateway(besideNat, { route: 'nat' });
  world.addNode('c', { labels: { role: 'other' } });
  applyGateway(world, { ...besideNat, target: { nodes: { matchLabels: { role: 'other' } } } }, 'younger');
  await settle(world);
  expect([wayOut(world, subnet), reasonOf(world, 'younger')]).toEqual(['a', 'RouteInUse']);

  const seen = watchWaysOut(world, subnet);
  world.deleteClaim('egress');
  await settle(world);
  expect([wayOut(world, subnet), world.hasClaim('egress'), seen.has('nat')]).toEqual(['c', false, false]);
});

test('a route that somebody has since pointed elsewhere is not deleted with the claim', async () => {
  const { world, subnet, table } = await routedGateway();
  world.ec2.changeRoute(table, everywhere, 'nat');
  world.deleteClaim('egress');
  await settle(world);
  expect([wayOut(world, subnet), world.hasClaim('egress')]).toEqual(['nat', false]);
});

test.each([0, 20_000])(
  'nor is one that somebody made just before our own call, which got no answer, with reads %i ms behind',
  async (readLagMs) => {
    const world = givenNodes('a');
    const subnet = addSubnet(world);
    applyGateway(world);
    world.meddle = ({ operation }) => {
      if (operation !== 'CreateRoute') return undefined;
      world.ec2.faults.readLagMs = readLagMs;
      world.ec2.changeRoute(subnet.routeTableId, everywhere, 'nat');
      world.deleteClaim('egress');
    };
    await settle(world);
    await settle(world);
    expect([wayOut(world, subnet), world.hasClaim('egress')]).toEqual(['nat', false]);
  },
);

test('a route of our own that got no answer goes with the claim, once a read shows it', async () => {
  const world = givenNodes('a');
  const { routeTableId } = addSubnet(world);
  applyGateway(world);
  await world.advance(30_000);
  world.ec2.faults.readLagMs = 20_000;
  await killAfter(world, 'CreateRoute');
  expect(world.ec2.routesIn(routeTableId)).toHaveProperty([everywhere]);
  world.deleteClaim('egress');
  await settle(world);
  await settle(world);
  expect([world.ec2.routesIn(routeTableId), world.hasClaim('egress')]).toEqual([{}, false]);
});

test('a table that is no longer selected loses its route', async () => {
  const { world, table } = await routedGateway();
  world.ec2.changeRouteTable(table, { tags: { ...tagged, egress: 'other' } });
  await world.run();
  expect([world.ec2.routesIn(table), reasonOf(world, 'egress')]).toEqual([{}, 'RouteRefused']);
});

test('a selected node in a routed subnet takes no address, and its table is served', async () => {
  const { world, subnet } = await routedGateway();
  world.deleteNode('b');
  world.addNode('inside', { ...egress, subnetId: subnet.subnetId });
  await settle(world);
  expect([wayOut(world, subnet), world.readClaim('egress').status.standbys]).toEqual(['a', 0]);
  await world.run(world.terminate('a'));
  expect(world.holders()).toEqual([]);
});

test('a holder in a routed subnet gets no pods, and hands its address to a public node', async () => {
  const startupTaint = 'example.com/no-eip';
  const { world, subnet } = await routedGateway({ node: { startupTaint } });
  world.deleteNode('b');
  world.addNode('inside', { ...egress, subnetId: subnet.subnetId });
  await settle(world);
  world.meddle = ({ operation }) =>
    operation === 'DescribeRouteTables' ? { failure: { error: new NoReply(), acts: false } } : undefined;
  await world.run(world.terminate('a'));
  expect(world.holders()).toEqual(['inside']);
  world.meddle = () => undefined;
  await settle(world);
  expect([readyNodes(world), reasonOf(world, 'egress')]).toEqual([[], 'NoInternetRoute']);
  expect(world.readNode('inside').spec.taints).toMatchObject([{ key: startupTaint }]);
  world.addNode('c', egress);
  await settle(world);
  expect(wayOut(world, subnet)).toBe('c');
});

test('a holder in a routed subnet gets no pods while the tables cannot be read either', async () => {
  const startupTaint = 'example.com/no-eip';
  const { world, subnet } = await routedGateway({ node: { startupTaint } });
  world.deleteNode('b');
  world.addNode('inside', { ...egress, subnetId: subnet.subnetId });
  await settle(world);
  world.ec2.faults.refuse({ action: 'DescribeRouteTables', code: 'Unavailable' });
  await world.run(world.terminate('a'));
  await world.run({ kind: 'change' });
  expect([world.holders(), readyNodes(world)]).toEqual([['inside'], []]);
  expect(world.readNode('inside').spec.taints).toMatchObject([{ key: startupTaint }]);
});

test('a holder in a public subnet gets its label while the tables cannot be read', async () => {
  const { world } = await routedGateway();
  world.ec2.faults.refuse({ action: 'DescribeRouteTables', code: 'Unavailable' });
  await world.run(world.terminate('a'));
  expect(readyNodes(world)).toEqual(['b']);
});

test('a holder whose address was retagged for another cluster goes on forwarding', async () => {
  const { world, subnet, table } = await routedGateway();
  const [{ allocationId, tags }] = world.ec2.addresses();
  world.ec2.changeAddress(allocationId, { tags: { ...tags, 'elasticip.eks/cluster': 'green' } });
  world.ec2.changeRouteTable(table, { tags: { ...tagged, 'elasticip.eks/cluster': 'green' } });
  await settle(world);
  await settle(world);
  expect(wayOut(world, subnet)).toBe('a');
});

describe('a table that has lost all its tags', () => {
  async function withoutTags() {
    const gateway = await routedGateway();
    await gateway.world.advance(600_000);
    gateway.world.ec2.changeRouteTable(gateway.table, { tags: {} });
    await settle(gateway.world);
    return gateway;
  }

  test('keeps its route on record, which follows the address once the tags are back', async () => {
    const { world, subnet, table } = await withoutTags();
    await world.run(world.terminate('a'));
    world.ec2.changeRouteTable(table, { tags: tagged });
    await world.run();
    expect([wayOut(world, subnet), reasonOf(world, 'egress')]).toEqual(['b', 'Attached']);
  });

  test('sends nothing from a wrong address when the claim is deleted, and does not hold that up', async () => {
    const { world, subnet } = await withoutTags();
    const seen = watchWaysOut(world, subnet);
    world.deleteClaim('egress');
    await settle(world);
    expect([[...seen], world.hasClaim('egress')]).toEqual([['a', 'dropped'], false]);
  });
});

test('a node stops forwarding at once when its routes go, although a claim with no node asks for them', async () => {
  const { world } = await routedGateway();
  applyGateway(world, { target: { nodes: { matchLabels: { role: 'none' } } } }, 'younger');
  await settle(world);
  applyGateway(world, { routes: undefined });
  await world.run({ kind: 'change', callsBack: true });
  expect(forwards(world, 'a')).toBe(false);
});
