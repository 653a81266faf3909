import { describe, expect, test } from 'vitest';
import { resources } from '../../../lib/model/kube.js';
import { World } from '../../simulation/world.js';
import { egress, expectNoWrite, gateway, onEgressNodes, readyNodes, service, settle } from '../support.js';

const agentNotReady = 'node.cilium.io/agent-not-ready';
const noNetwork = { ...egress, taints: [agentNotReady] };
const neverReady = { ...egress, ready: false };

describe('a standby that is Ready while its network is not', () => {
  test('takes nothing from a drained holder until its taint goes', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', noNetwork);
    world.cordon('a');
    await settle(world);
    expect([world.holderOf(address), readyNodes(world), world.readClaim('egress').status.standbys]).toEqual([
      'a',
      ['a'],
      0,
    ]);

    world.kube.patch({ resource: resources.node, name: 'b' }, { body: { spec: { taints: [] } } });
    await world.run();
    expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
  });

  test.each([
    ['a sound one', false],
    ['a leaving one', true],
  ])('comes after %s when the holder dies', async (_, isCordoned) => {
    const { world, address } = await gateway({}, ['c']);
    world.addNode('b', noNetwork);
    world.cordon('c', isCordoned);
    await world.run(world.terminate('a'));
    expect(world.holderOf(address)).toBe('c');
  });

  test('gets a long suspect holder’s address without the label, gives it back, and does not get it twice', async () => {
    const { world, address } = await gateway({}, []);
    world.addNode('b', noNetwork);
    const holders = [];
    for (const ready of ['Unknown', true, 'Unknown']) {
      world.setReady('a', ready);
      await world.advance(ready === true ? 0 : 300_000);
      await settle(world);
      holders.push([world.holderOf(address), readyNodes(world)]);
    }
    expect(holders).toEqual([
      ['b', []],
      ['a', ['a']],
      ['a', ['a']],
    ]);

    await world.run(world.stop('a'));
    expect(world.holderOf(address)).toBe('b');
  });
});

test('a holder whose network agent restarts keeps its address and label, and so does a pod on it', async () => {
  const [nodes, pods] = [await gateway(), await service()];
  nodes.world.taint('a', agentNotReady);
  pods.world.taint('n', agentNotReady);
  await expectNoWrite(pods.world);
  await expectNoWrite(nodes.world);
});

describe('a new node that is not Ready', () => {
  test('gets a free address and loses its startup taint, and the label follows once it is Ready', async () => {
    const world = new World();
    world.addNode('a', { ...neverReady, taints: ['example.com/wait'] });
    world.applyClaim('egress', { target: onEgressNodes, node: { startupTaint: 'example.com/wait' } });
    await settle(world);
    expect([world.holders(), world.readNode('a').spec.taints, readyNodes(world)]).toEqual([['a'], [], []]);

    world.setReady('a', true);
    await world.run();
    expect(readyNodes(world)).toEqual(['a']);
  });

  test('gets none after ten minutes', async () => {
    const world = new World();
    world.addNode('a', neverReady);
    await world.advance(600_000);
    const address = world.addAddress();
    world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
    await world.run();
    expect(world.holderOf(address)).toBeUndefined();
  });
});

test('a holder that has never been healthy has ten minutes if the claim has a healthy one', async () => {
  const world = new World();
  world.addNode('a', egress);
  world.addNode('b', noNetwork);
  world.applyClaim('egress', { target: onEgressNodes, addresses: { allocate: { count: 2 } } });
  await settle(world);
  world.addNode('c', egress);
  await world.advance(500_000);
  await world.run();
  expect(world.holders().sort()).toEqual(['a', 'b']);

  await world.advance(100_000);
  await world.run();
  expect(readyNodes(world)).toEqual(['a', 'c']);
});

describe('a network sign that has lasted ten minutes', () => {
  test('no longer keeps the label from a holder, or the claim from being ready', async () => {
    const { world } = await gateway({}, []);
    world.addNode('b', noNetwork);
    await world.run(world.terminate('a'));
    await world.advance(540_000);
    await world.run();
    expect([readyNodes(world), world.readyCondition('egress')?.status]).toEqual([[], 'False']);

    await world.advance(60_000);
    await world.run();
    expect([readyNodes(world), world.readyCondition('egress')?.status]).toEqual([['b'], 'True']);
  });

  test('lets a holder that is cordoned meanwhile have the label on time, with no further trigger', async () => {
    const world = new World();
    world.addNode('a', egress);
    world.setNetworkUnavailable('a', 590);
    world.applyClaim('egress', { target: { nodes: { matchLabels: egress.labels } } });
    await world.run({ kind: 'change', callsBack: true });
    world.cordon('a');
    await world.run();
    expect(readyNodes(world)).toEqual(['a']);
  });

  test('may be true, so its node takes only a dead holder’s address, and yields it to a healthy one', async () => {
    const { world, address } = await gateway();
    world.setNetworkUnavailable('b', 600);
    const holders = [];
    for (const change of [
      () => world.setReady('a', 'Unknown'),
      () => world.stop('a'),
      () => world.addNode('c', egress),
    ]) {
      change();
      await settle(world);
      holders.push([world.holderOf(address), readyNodes(world)]);
    }
    expect(holders).toEqual([
      ['a', ['a']],
      ['b', ['b']],
      ['c', ['c']],
    ]);
  });
});

test('an old node whose kubelet returns as not Ready is not taken for one that never started', async () => {
  const { world, address } = await gateway();
  await world.advance(3_600_000);
  const lastTransitionTime = new Date(world.clock.now()).toISOString();
  const conditions = ['Ready', 'MemoryPressure'].map((type) => ({ type, status: 'False', lastTransitionTime }));
  world.kube.patch(
    { resource: resources.node, name: 'b' },
    { body: { status: { conditions } }, subresource: 'status' },
  );
  await world.run(world.stop('a'));
  expect(world.holderOf(address)).toBe('b');
});

test('a claim whose only holder has no network does not turn ready when that holder is not Ready too', async () => {
  const world = new World();
  world.addNode('a', noNetwork);
  world.applyClaim('egress', { target: onEgressNodes });
  await settle(world);
  world.setReady('a', false);
  await world.run({ kind: 'change', callsBack: true });
  expect([readyNodes(world), world.readyCondition('egress').status]).toEqual([[], 'False']);
});

test('a holder that is Ready again while reads still show its instance as stopped needs no sweep for its label', async () => {
  const { world } = await gateway({}, []);
  await world.run(world.stop('a'));
  world.setReady('a', 'Unknown');
  await settle(world);
  expect(readyNodes(world)).toEqual([]);

  world.ec2.faults.readLagMs = 20_000;
  world.ec2.start(world.node('a').instanceId);
  await world.advance(15_000);
  world.setReady('a', true);
  await world.run({ kind: 'change' });
  expect(readyNodes(world)).toEqual(['a']);
});

test('a former holder that is Ready again while it reads as stopped needs no sweep to be a standby', async () => {
  const { world } = await gateway({}, ['b']);
  await world.run(world.stop('a'));
  world.setReady('a', 'Unknown');
  await settle(world);
  expect([world.holders(), world.readClaim('egress').status.standbys]).toEqual([['b'], 0]);

  world.ec2.faults.readLagMs = 20_000;
  world.ec2.start(world.node('a').instanceId);
  await world.advance(15_000);
  world.setReady('a', true);
  await world.run({ kind: 'change' });
  expect(world.readClaim('egress').status.standbys).toBe(1);
});
