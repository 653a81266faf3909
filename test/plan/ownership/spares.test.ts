/** A claim's retained addresses, which it does not show, and which no partner need allow. */
import { expect, test } from 'vitest';
import {
  allocated,
  allocating,
  existingIds,
  expectNoWrite,
  idsOf,
  onEgressNodes,
  reasonOf,
  settle,
} from '../support.js';

async function shrunkToOne(count: number) {
  const { world, ids } = await allocated({ count });
  world.applyClaim('egress', allocating({ count: 1 }));
  await settle(world);
  const [shown] = idsOf(world, 'egress');
  return { world, shown, spares: ids.filter((id) => id !== shown) };
}

test("a namesake's spare does not take the place of a lost address", async () => {
  const { world } = await allocated({ count: 2 });
  world.forceDeleteClaim('egress');
  world.applyClaim('egress', allocating({ count: 1 }));
  await settle(world);
  const [{ allocationId, publicIp }] = world.readClaim('egress').status.addresses;
  world.ec2.removeAddress(allocationId);
  await settle(world);
  await settle(world);
  expect([world.readClaim('egress').status.publicIp, existingIds(world).length]).toEqual([publicIp, 2]);
});

test('a spare does not take the place of an address that was retagged', async () => {
  const { world, shown } = await shrunkToOne(2);
  const { 'elasticip.eks/claim': _, ...tags } = world.ec2.address(shown).tags;
  world.ec2.changeAddress(shown, { tags });
  await world.run();
  expect([world.ec2Writes(), reasonOf(world, 'egress')]).toEqual([[], 'AddressNotTagged']);
});

test.each([0, 1])('a claim that grows again takes a free spare, and not one that another claim uses', async (index) => {
  const { world, spares } = await shrunkToOne(3);
  world.addNode('other', { labels: { role: 'other' } });
  const target = { nodes: { matchLabels: { role: 'other' } } };
  world.applyClaim('other', { target, addresses: { existing: [spares[index]] } });
  await settle(world);
  world.applyClaim('egress', allocating({ count: 2 }));
  await settle(world);
  expect(idsOf(world, 'egress')).toContain(spares[1 - index]);
  expect(world.holderOf(world.ec2.address(spares[index]))).toBe('other');
});

test('a claim that is made anew takes back one of two addresses that another claim uses, and comes to rest', async () => {
  const { world, ids } = await allocated({ count: 2 }, ['a', 'b']);
  world.forceDeleteClaim('egress');
  world.applyClaim('other', { target: onEgressNodes, addresses: { existing: ids } });
  await settle(world);
  world.applyClaim('egress', { addresses: { allocate: { count: 1 } } });
  await settle(world);
  await settle(world);
  expect([idsOf(world, 'egress').length, world.holders().length]).toEqual([1, 1]);
  await expectNoWrite(world);
});
