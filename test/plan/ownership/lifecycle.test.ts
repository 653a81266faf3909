import { describe, expect, test } from 'vitest';
import { World } from '../../simulation/world.js';
import {
  allocated,
  allocating,
  existingIds,
  expectNoWrite,
  idsOf,
  onEgressNodes,
  onSipPods,
  readyNodes,
  reasonOf,
  settle,
  sip,
} from '../support.js';

describe('a claim that changes', () => {
  test('releases free addresses first when it shrinks', async () => {
    const { world, ids } = await allocated({ count: 3, reclaimPolicy: 'Release' }, ['a', 'b']);
    world.label(world.holderOf(ids[0] ?? '') ?? '', { role: null });
    await settle(world);
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy: 'Release' }));
    await world.run();
    expect(world.ec2Writes()).toEqual(['CreateTags', 'CreateTags', 'ReleaseAddress', 'ReleaseAddress']);
    expect(existingIds(world)).toEqual([ids[1]]);
  });

  test('keeps the address that is in use elsewhere when it shrinks', async () => {
    const { world, ids } = await allocated({ count: 2, reclaimPolicy: 'Release' }, []);
    world.ec2.moveAddress(ids[1] ?? '', { interfaceId: world.ec2.addInterface({ type: 'natGateway' }).interfaceId });
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy: 'Release' }));
    await world.run();
    expect(existingIds(world)).toEqual([ids[1]]);
  });

  test('retains when it shrinks under Retain, and gets the same addresses when it grows', async () => {
    const { world, ids } = await allocated({ count: 2 }, ['a', 'b']);
    world.applyClaim('egress', allocating({ count: 1 }));
    const { unclaimed } = await settle(world);
    expect([idsOf(world, 'egress'), readyNodes(world).length, unclaimed.map(({ state }) => state)]).toEqual([
      [ids[0]],
      1,
      ['retained'],
    ]);
    world.applyClaim('egress', allocating({ count: 2 }));
    await world.run();
    expect([world.ec2Writes(), idsOf(world, 'egress')]).toEqual([['AssociateAddress'], ids]);
  });

  test('only detaches its allocation when its source changes, and lists it until then', async () => {
    const { world, ids } = await allocated({ count: 1, reclaimPolicy: 'Release' });
    const other = world.addAddress();
    world.ec2.faults.refuse({ action: 'DisassociateAddress', code: 'InternalError', status: 500 });
    world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [other.allocationId] } });
    await world.run();
    expect(idsOf(world, 'egress')).toEqual([...ids, other.allocationId]);
    world.ec2.faults.clear();
    await world.run();
    expect([idsOf(world, 'egress'), world.holderOf(other), existingIds(world).length]).toEqual([
      [other.allocationId],
      'a',
      2,
    ]);
  });

  test('keeps its tags in step, and leaves tags that others wrote', async () => {
    const { world, ids } = await allocated({ count: 1, tags: { team: 'a', dropped: 'x' } });
    world.ec2.call('CreateTags', { Resources: ids, Tags: [{ Key: 'audit', Value: 'yes' }] });
    world.applyClaim('egress', allocating({ count: 1, tags: { team: 'b' } }));
    await world.run();
    const tags = Object.entries(world.ec2.addresses()[0]?.tags ?? {}).filter(
      ([key]) => !key.startsWith('elasticip.eks/'),
    );
    expect(Object.fromEntries(tags)).toEqual({ team: 'b', audit: 'yes' });
    await expectNoWrite(world);
  });

  test('to perTarget keeps each address where it is', async () => {
    const { world } = await allocated({ count: 2, reclaimPolicy: 'Release' }, ['a', 'b']);
    world.applyClaim('egress', allocating({ perTarget: { max: 5 }, reclaimPolicy: 'Release' }));
    await world.run();
    expect(world.ec2Writes()).toEqual(['CreateTags', 'CreateTags']);
    for (const address of world.ec2.addresses())
      expect(address.tags['elasticip.eks/target']).toBe(world.holderOf(address));
  });

  test('from perTarget to a smaller count releases nothing', async () => {
    const { world, ids } = await allocated({ perTarget: { max: 5 }, reclaimPolicy: 'Release' }, ['a', 'b']);
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy: 'Release' }));
    await world.run();
    expect([existingIds(world), world.holders().length]).toEqual([ids, 1]);
  });
});

describe('perTarget', () => {
  async function statefulSet(allocate: object) {
    const world = new World();
    world.addNode('n');
    for (const name of ['db-0', 'db-1']) world.addPod(name, { node: 'n', ...sip });
    world.applyClaim('db', { target: onSipPods, addresses: { allocate } });
    await settle(world);
    return world;
  }

  test('releases a name’s address once the name has been absent for the whole wait', async () => {
    const world = await statefulSet({ perTarget: { max: 5 }, reclaimPolicy: 'Release' });
    for (const isBack of [true, false]) {
      world.deletePod('db-1');
      await world.run();
      await world.advance(500_000);
      if (isBack) world.addPod('db-1', { ...sip });
      await world.run();
      expect(existingIds(world)).toHaveLength(2);
    }
    await world.advance(101_000);
    await world.run();
    expect([existingIds(world).length, world.holders()]).toEqual([1, ['db-0']]);
  });

  test('starts the wait again for an address that is tagged for another name', async () => {
    const world = await statefulSet({ perTarget: { max: 5, releaseAfterSeconds: 100 }, reclaimPolicy: 'Release' });
    world.deletePod('db-1');
    await settle(world);
    await world.advance(60_000);
    const { allocationId, tags } = world.ec2.addresses().find(({ association }) => !association);
    world.ec2.changeAddress(allocationId, { tags: { ...tags, 'elasticip.eks/target': 'db-5' } });
    await world.run({ kind: 'change', callsBack: true });
    await world.advance(50_000);
    await world.run();
    expect(existingIds(world)).toHaveLength(2);
  });

  test('starts the wait again after a time in which its pods could not be read', async () => {
    const world = await statefulSet({ perTarget: { max: 5 }, reclaimPolicy: 'Release' });
    world.deletePod('db-1');
    await world.run();
    const undo = world.failCluster({ verb: 'list', kind: 'Pod' });
    await world.run();
    await world.advance(700_000);
    undo();
    await world.run();
    expect(existingIds(world)).toHaveLength(2);
  });

  test('keeps an absent name’s address, and comes to rest, while another claim names it', async () => {
    const world = await statefulSet({ perTarget: { max: 5, releaseAfterSeconds: 10 }, reclaimPolicy: 'Release' });
    const ids = idsOf(world, 'db');
    world.applyClaim('other', { addresses: { existing: ids } });
    world.deletePod('db-1');
    await settle(world);
    await expectNoWrite(world);
    expect([existingIds(world), idsOf(world, 'db')]).toEqual([ids, ids]);
  });

  test('names a pod that cannot hold an address', async () => {
    const world = await statefulSet({ perTarget: { max: 5 } });
    world.addPod('db-2', { node: 'n', ...sip, annotations: { 'vpc.amazonaws.com/pod-eni': '{' } });
    await world.run();
    expect(world.readyCondition('db')).toMatchObject({
      reason: 'TargetUnsupported',
      message: expect.stringContaining('db-2'),
    });
  });

  test('counts retained addresses against its maximum, and gives none to another name', async () => {
    const world = await statefulSet({ perTarget: { max: 2 } });
    world.deletePod('db-1');
    await settle(world);
    await world.advance(3_600_000);
    world.addPod('db-2', { node: 'n', ...sip });
    await world.run();
    expect([world.ec2Writes(), existingIds(world).length, reasonOf(world, 'db')]).toEqual([[], 2, 'NoAddress']);
  });
});

test("an allocation that has lost all its tags is its claim's again once the claim's advice is followed", async () => {
  const { world, ids } = await allocated({ count: 1 });
  world.ec2.changeAddress(ids[0], { tags: {} });
  await world.run();
  const { message } = world.readyCondition('egress');
  const tags = Object.fromEntries(
    [...message.matchAll(/Key=(\S+),Value=(\S+)/g)].map(([, key, value]) => [key, value]),
  );
  world.ec2.changeAddress(/--resources (\S+)/.exec(message)[1], { tags });
  await world.run();
  expect([reasonOf(world, 'egress'), existingIds(world)]).toEqual(['Attached', ids]);
});
