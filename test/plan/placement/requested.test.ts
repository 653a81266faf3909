import { expect, test } from 'vitest';
import { resources } from '../../../lib/model/kube.js';
import type { World } from '../../simulation/world.js';
import { allocated, egress, expectNoWrite, gateway, settle } from '../support.js';

function request(world: World, to?: string, lifeMs = 60_000, index = 0) {
  const { allocationId, associationId } = world.readClaim('egress').status.addresses[index];
  const expiresAt = new Date(world.clock.now() + lifeMs).toISOString();
  const annotations = {
    'elasticip.eks/move': JSON.stringify({ id: 'drill', allocationId, associationId, to, expiresAt }),
  };
  world.kube.patch(
    { resource: resources.claim, name: 'egress', namespace: 'eip-system' },
    { body: { metadata: { annotations } } },
  );
}

test.each([
  [undefined, 'b'],
  ['c', 'c'],
])('a request for %s moves the address once, also off a leaving holder under Keep', async (to, taker) => {
  const { world, address } = await gateway({ failover: { onLeaving: 'Keep' } }, ['b', 'c']);
  world.cordon('a');
  request(world, to);
  await world.run();
  expect([world.holderOf(address), world.readClaim('egress').status.history[0].cause]).toEqual([taker, 'Requested']);
  await expectNoWrite(world);
});

test.each<[string | undefined, string]>([
  ['b', 'Node b is cordoned.'],
  [undefined, 'Node b is cordoned.'],
  ['a', 'Node a already holds'],
  ['x', 'The claim does not select x.'],
])('a request for %s that cannot be met says why, and does not fire later', async (to, why) => {
  const { world, address } = await gateway();
  world.cordon('b');
  request(world, to);
  await world.run();
  expect(world.readClaim('egress').status.memory.refusedMoves).toEqual([
    { id: 'drill', message: expect.stringContaining(why) },
  ]);
  world.cordon('b', false);
  world.addNode('x', egress);
  await world.run();
  expect(world.holderOf(address)).toBe('a');
});

test('a request that no pass saw in time, or that expires too late, never fires', async () => {
  const { world, address } = await gateway();
  request(world);
  await world.advance(60_000);
  await settle(world);
  request(world, undefined, 600_000);
  await world.run();
  await world.advance(570_000);
  await world.run();
  expect(world.holderOf(address)).toBe('a');
});

test('in a pause, a failover that is held back does not keep its target from a request', async () => {
  const { world } = await allocated({ count: 2 }, ['a', 'b']);
  world.pause('egress', 3_600_000);
  world.addNode('c', egress);
  await settle(world);
  const [dead, asked] = world.readClaim('egress').status.addresses;
  world.stop(dead.holder.name);
  request(world, 'c', 60_000, 1);
  await world.run();
  expect(world.holderOf(asked)).toBe('c');
});
