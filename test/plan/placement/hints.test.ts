import { describe, expect, test } from 'vitest';
import { World } from '../../simulation/world.js';
import { egress, gateway, onSipPods, sip } from '../support.js';
import { after, pass } from './support.js';

describe('a hint', () => {
  const hints = {
    rebalance: (world: World, name: string) => world.run(world.notice(name, 'rebalance')),
    maintenance: (world: World, name: string) => world.run(world.notice(name, 'maintenance')),
    taint: async (world: World, name: string) =>
      world.taint(name, 'aws-node-termination-handler/scheduled-maintenance'),
  };

  test.each(Object.entries(hints))('by %s is better than a deadline, and no better than a hint', async (_, hint) => {
    const { world, address } = await gateway();
    await hint(world, 'b');
    await hint(world, 'a');
    await world.run();
    expect(world.holderOf(address)).toBe('a');
    await world.run(world.notice('a', 'spot'));
    expect(world.holderOf(address)).toBe('b');
  });

  test.each(Object.entries(hints))(
    'by %s does not end the grace period of a holder that is not Ready',
    async (_, hint) => {
      const { world, address } = await gateway();
      await hint(world, 'b');
      await hint(world, 'a');
      world.setReady('a', false);
      await pass(world);
      expect(world.holderOf(address)).toBe('a');
      await world.advance(31_000);
      await pass(world);
      expect(world.holderOf(address)).toBe('b');
    },
  );

  test('does not keep a free address from a pod that is unready', async () => {
    const world = new World();
    world.addNode('n');
    world.addPod('a', { node: 'n', ...sip, ready: false });
    await hints.maintenance(world, 'n');
    await world.advance(600_000);
    world.applyClaim('sip', { target: onSipPods });
    await world.run();
    expect(world.holders()).toEqual(['a']);
  });

  test('does not hide that a node is cordoned, or has no network', async () => {
    const { world, address } = await gateway();
    world.addNode('c', { ...egress, taints: ['node.cilium.io/agent-not-ready'] });
    world.cordon('b');
    for (const name of ['b', 'c']) await hints.rebalance(world, name);
    await world.run(world.notice('a', 'spot'));
    expect(world.holderOf(address)).toBe('a');
  });

  test.each(['closes', 'is followed by a start'])('of maintenance is void once it %s', async (how) => {
    const { world } = await gateway();
    const standbys = () => world.readClaim('egress').status.standbys;
    await hints.maintenance(world, 'b');
    await world.advance(600_000);
    await hints.rebalance(world, 'b');
    await after(world, 7_200);
    expect(standbys()).toBe(0);
    const event = world.notice('b', 'maintenance');
    if (how === 'closes') await world.run({ ...event, notice: { ...event.notice, closed: true } });
    else world.ec2.start(world.ec2.stop(world.node('b').instanceId).instanceId);
    await world.run();
    expect([standbys(), world.readNode('b').metadata.annotations]).toEqual([1, undefined]);
  });
});
