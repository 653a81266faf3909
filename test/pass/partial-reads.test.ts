import { expect, test } from 'vitest';
import { Fault } from '../../lib/model/faults.js';
import type { Trigger } from '../../lib/model/trigger.js';
import { gateway, readyNodes } from '../plan/support.js';

test('a failover among 300 nodes describes a few before it moves, and the others afterwards', async () => {
  const { world } = await gateway(
    {},
    Array.from({ length: 300 }, (_, index) => `n${index}`),
  );
  const before = world.requests.length;
  await world.run(world.terminate('a'));
  const requests = world.requests.slice(before);
  const described = (some: typeof requests) =>
    some.flatMap(({ input }) => (input?.InstanceIds as string[]) ?? []).length;
  const moveAt = requests.findIndex(({ operation }) => operation === 'AssociateAddress');
  expect([described(requests.slice(0, moveAt)), described(requests.slice(moveAt))]).toEqual([4, 301]);
  expect([readyNodes(world), world.readClaim('egress').status?.standbys]).toEqual([['n0'], 299]);
});

test.each(['answers', 'hangs'])(
  'a second failover among 300 nodes does not wait for the others to be described, while a webhook %s',
  async (webhook) => {
    const { world, address } = await gateway(
      {},
      Array.from({ length: 300 }, (_, index) => `n${index}`),
    );
    let second: Trigger | undefined;
    const failure = { error: new Fault('transient', 'failed calling webhook'), acts: false, hangMs: 5_000 };
    world.meddle = ({ operation, input }) => {
      if (webhook === 'hangs' && operation === 'patch Node') return { failure };
      if (operation === 'DescribeInstances' && (input.InstanceIds as string[]).length > 30) return { latencyMs: 1_500 };
      if (operation !== 'AssociateAddress' || second) return undefined;
      second = world.notice('n0', 'spot');
      world.start(second);
      return { latencyMs: 400 };
    };
    const { done } = world.start(world.terminate('a'));
    await world.advance(1_500);
    expect(world.holderOf(address)).toBe('n1');
    world.meddle = () => undefined;
    await world.clock.until(done);
    expect(world.readClaim('egress').status?.standbys).toBe(298);
  },
);
