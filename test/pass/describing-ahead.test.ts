import { expect, test } from 'vitest';
import { privilegedScope } from '../../lib/model/scopes.js';
import { egress, gateway } from '../plan/support.js';
import type { World } from '../simulation/world.js';
import { hint } from './support.js';

/** Stops the holder, and gives the ids that were described before the pass had listed any node. */
async function describedAhead(world: World): Promise<string[]> {
  const trigger = world.stop('a');
  const before = world.requests.length;
  await world.run(trigger);
  const requests = world.requests.slice(before);
  const claimsListed = requests.findIndex(({ operation }) => operation === 'get Namespace');
  return requests.slice(0, claimsListed).flatMap(({ input }) => (input?.InstanceIds as string[]) ?? []);
}

test('a warm function describes the gateways of last time at once', async () => {
  const { world, address } = await gateway();
  await world.run(hint(privilegedScope));
  expect([(await describedAhead(world)).length, world.holderOf(address)]).toEqual([2, 'b']);
});

test('but not once EC2 may have forgotten one of them', async () => {
  const { world, address } = await gateway();
  await world.run(hint(privilegedScope));
  await world.advance(31 * 60_000);
  expect([await describedAhead(world), world.holderOf(address)]).toEqual([[], 'b']);
});

test('a standby that has joined since then takes over in the same pass', async () => {
  const { world, address } = await gateway();
  await world.run(hint(privilegedScope));
  world.terminate('b');
  world.deleteNode('b');
  world.addNode('c', egress);
  expect([(await describedAhead(world)).length, world.holderOf(address)]).toEqual([2, 'c']);
});
