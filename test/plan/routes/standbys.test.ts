/** A standby is ready to forward before it is needed, and its source check is left as it was found. */
import { expect, test } from 'vitest';
import { World } from '../../simulation/world.js';
import { egress, settle } from '../support.js';
import { addSubnet, applyGateway, forwards, routedGateway, routes, tagged } from './support.js';

test('a check that somebody else turned off stays off', async () => {
  const world = new World();
  world.addNode('a', egress);
  world.ec2.setSourceCheck(world.addNode('b', egress).interfaceId, false);
  addSubnet(world);
  applyGateway(world);
  await settle(world);
  world.deleteClaim('egress');
  await settle(world);
  expect([world.hasClaim('egress'), forwards(world, 'a'), forwards(world, 'b')]).toEqual([false, false, true]);
});

test('a new standby stops forwarding in the end, though one read did not know its instance', async () => {
  const { world } = await routedGateway();
  // Only what is written during a lag can be hidden by one.
  world.ec2.faults.readLagMs = 1;
  world.addNode('c', { ...egress, zone: 'us-east-1c' });
  const sweep = { kind: 'change', callsBack: true } as const;
  await world.run(sweep);
  expect(forwards(world, 'c')).toBe(true);
  world.ec2.faults.readLagMs = 20_000;
  await world.run(sweep);
  world.ec2.faults.readLagMs = 0;
  applyGateway(world, { routes: undefined });
  await world.advance(61_000);
  await settle(world);
  expect(forwards(world, 'c')).toBe(false);
});

test('a standby whose zone cannot be described for a while goes on forwarding', async () => {
  const { world } = await routedGateway();
  const { zone } = world.addNode('c', { ...egress, zone: 'us-east-1c' });
  await settle(world);
  world.ec2.faults.zones[zone] = 'fail';
  await world.run();
  expect(forwards(world, 'c')).toBe(true);
});

test('a standby that could not be described when it joined is prepared without a sweep', async () => {
  const { world } = await routedGateway();
  await world.advance(600_000);
  const { zone } = world.addNode('c', { ...egress, zone: 'us-east-1c' });
  world.ec2.faults.zones[zone] = 'fail';
  const { outcome } = await world.run({ kind: 'change', callsBack: true });
  expect([outcome, forwards(world, 'c')]).toEqual(['completed', false]);

  world.ec2.faults.clear();
  await world.advance(31_000);
  await world.run({ kind: 'change', due: true, callsBack: true });
  expect(forwards(world, 'c')).toBe(true);
});

test("a standby that another claim's route has just left is prepared without a sweep", async () => {
  const world = new World();
  const other = { labels: { role: 'other' } };
  world.addNode('a', egress);
  world.addNode('b', other);
  addSubnet(world);
  addSubnet(world, { tableTags: { ...tagged, egress: 'other' } });
  applyGateway(world);
  const otherRoutes = { ...routes, routeTables: { matchTags: { egress: 'other' } } };
  applyGateway(world, { target: { nodes: { matchLabels: other.labels } }, routes: otherRoutes }, 'other');
  await settle(world);
  world.label('b', egress.labels);
  await world.run();
  await world.advance(600_000);
  await world.run();
  expect(forwards(world, 'b')).toBe(false);

  world.addNode('c', other);
  await world.run({ kind: 'change', callsBack: true });
  await world.advance(61_000);
  await world.run({ kind: 'change', due: true, callsBack: true });
  expect(forwards(world, 'b')).toBe(true);
});
