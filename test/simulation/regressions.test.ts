/** Faults that histories have found, each as the shortest story that shows it. */
import { expect, test } from 'vitest';
import {
  allocated,
  annotationsOf,
  egress,
  existingIds,
  gateway,
  idsOf,
  killAfter,
  onEgressNodes,
  onSipPods,
  readyNodes,
  service,
  settle,
} from '../plan/support.js';
import { World } from './world.js';

function givenNodes(...names: string[]): World {
  const world = new World();
  for (const name of names) world.addNode(name, egress);
  return world;
}

test('a move whose record was stored without an answer does not displace the one that took its place', async () => {
  const world = givenNodes('a');
  const [first, second] = [world.addAddress(), world.addAddress()];
  world.applyClaim('first', { target: onEgressNodes, addresses: { existing: [first.allocationId] } });
  world.applyClaim('second', { target: onEgressNodes, addresses: { existing: [second.allocationId] } });
  world.ec2.faults.readLagMs = 25_000;
  world.failCluster({ name: 'first', subresource: 'status', after: true, times: 1 });
  await killAfter(world, 'AssociateAddress');
  expect(world.holderOf(second)).toBe('a');
  await world.run();
  expect([world.holderOf(first), world.holderOf(second)]).toEqual([undefined, 'a']);
});

test('a deleted claim waits for a claim that wants its address and cannot be read', async () => {
  const world = givenNodes('a');
  const addresses = { existing: [world.addAddress().allocationId] };
  world.applyClaim('old', { target: { networkInterface: { id: world.ec2.addInterface().interfaceId } }, addresses });
  await world.run();

  world.addPod('db-0', { node: 'a' });
  world.applyClaim('new', { target: { pod: 'db-0' }, addresses });
  world.deleteClaim('old');
  const mend = world.failCluster({ verb: 'list', kind: 'Pod' });
  await world.run();
  expect(world.ec2Writes()).toEqual([]);

  mend();
  await world.run();
  expect(world.holders()).toEqual(['db-0']);
  expect(world.hasClaim('old')).toBe(false);
});

test('a released address that a very late read still shows does not make the real one a surplus', async () => {
  const world = new World();
  const resize = (count: number) =>
    world.applyClaim('spare', { addresses: { allocate: { count, reclaimPolicy: 'Release' } } });
  resize(2);
  await world.run();
  world.ec2.faults.readLagMs = 100_000;
  resize(1);
  await world.run();

  await world.advance(40_000);
  await world.run();
  expect(world.ec2Writes()).toEqual([]);
  resize(2);
  await world.run();
  expect(idsOf(world, 'spare')).toEqual(existingIds(world));
});

test('an address that was published, and then missing from reads for minutes, is not taken for a duplicate', async () => {
  const world = new World();
  world.ec2.faults.readLagMs = 200_000;
  world.ec2.faults.loseReply({ action: 'AllocateAddress', times: 1 });
  world.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  await world.run();
  const [, published] = existingIds(world);
  expect(idsOf(world, 'spare')).toEqual([published]);

  for (const waitMs of [40_000, 135_000, 600_000]) {
    await world.advance(waitMs);
    await world.run();
  }
  expect(existingIds(world)).toContain(published);
});

test('an address whose release was blocked, and which is then retained, is not reported as released', async () => {
  const world = new World();
  const apply = (count: number, reclaimPolicy: string) =>
    world.applyClaim('spare', { addresses: { allocate: { count, reclaimPolicy } } });
  apply(2, 'Release');
  await world.run();
  for (const id of existingIds(world)) world.ec2.changeAddress(id, { lock: 'PtrSet' });
  apply(1, 'Release');
  await world.run();
  apply(1, 'Retain');
  await world.run();
  expect(existingIds(world)).toHaveLength(2);
  expect(world.events('spare').map(({ reason }) => reason)).not.toContain('AddressReleased');
});

test('an address that changes hands in one pass is not believed back where it was, once its old claim has gone', async () => {
  const world = givenNodes('a');
  const addresses = { existing: [world.addAddress().allocationId] };
  world.applyClaim('old', { target: { networkInterface: { id: world.ec2.addInterface().interfaceId } }, addresses });
  await settle(world);

  world.ec2.faults.readLagMs = 20_000;
  world.deleteClaim('old');
  world.applyClaim('new', { target: onEgressNodes, addresses });
  await world.run();
  expect(world.ec2Writes()).toEqual(['DisassociateAddress', 'AssociateAddress']);
  expect(world.events('new').map(({ reason }) => reason)).not.toContain('AddressInUse');
  expect(world.hasClaim('old')).toBe(false);
});

test('an address is still ours to move from where we put it, although reads showed it free for minutes', async () => {
  const world = new World();
  const [from, to] = [world.ec2.addInterface(), world.ec2.addInterface()];
  const addresses = { existing: [world.addAddress().allocationId] };
  world.ec2.faults.readLagMs = 200_000;
  for (const { interfaceId: id } of [from, to]) {
    world.applyClaim('legacy', { target: { networkInterface: { id } }, addresses });
    await world.run();
    await world.advance(40_000);
  }
  await world.advance(200_000);
  await world.run();
  expect(world.holders()).toEqual([to.privateIp]);
});

test('a new address that has the IP of one just released to its pool is allocated once', async () => {
  const world = givenNodes('a');
  const perTarget = { max: 1, releaseAfterSeconds: 0 };
  const allocate = { perTarget, reclaimPolicy: 'Release', publicIpv4Pool: world.ec2.addPool().poolId };
  world.applyClaim('egress', { target: onEgressNodes, addresses: { allocate } });
  world.addNode('b', egress);
  await settle(world);

  Object.assign(world.ec2.faults, { readLagMs: 20_000, allocationLagMs: 1_000 });
  world.deleteNode('a');
  await world.run();
  expect(world.ec2Writes().filter((write) => write === 'AllocateAddress')).toHaveLength(1);
  expect(world.holders()).toEqual(['b']);
});

test('a claim that cannot be read keeps an address that it must detach before another claim gets it', async () => {
  const world = givenNodes('a');
  const [first, second] = [world.addAddress(), world.addAddress()];
  const target = { networkInterface: { id: world.ec2.addInterface().interfaceId } };
  world.applyClaim('old', { target, addresses: { existing: [first.allocationId] } });
  await settle(world);

  world.applyClaim('old', { target, addresses: { existing: [second.allocationId] } });
  world.applyClaim('new', { target: onEgressNodes, addresses: { existing: [first.allocationId] } });
  const mend = world.ec2.faults.refuse({ action: 'DescribeNetworkInterfaces', code: 'Unavailable' });
  await world.run();
  mend();
  await world.run();
  expect(world.holderOf(first)).toBe('a');
});

test('a read that is older than the one before it does not get an address displaced', async () => {
  const world = givenNodes('a');
  const [first, second] = [world.addAddress().allocationId, world.addAddress().allocationId];
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [first] } });
  world.addNode('b', egress);
  await settle(world);

  world.ec2.faults.readLagMs = 1;
  world.terminate('a');
  await world.advance(1_000);
  await world.run();
  world.ec2.faults.readLagMs = 20_000;
  world.applyClaim('other', { target: onEgressNodes, addresses: { existing: [second] } });
  world.deleteNode('a');
  world.applyClaim('egress', {
    target: { nodes: { matchLabels: { role: 'none' } } },
    addresses: { existing: [first] },
  });
  const occupied: unknown[] = [];
  world.watch = ({ operation, subject }) => {
    if (operation === 'AssociateAddress' && subject === second) occupied.push(world.holderOf(first));
  };
  await world.run();
  expect(occupied).not.toContain('b');
});

test('an address is detached from where we put it, although reads showed it on its former holder for minutes', async () => {
  const world = givenNodes('a', 'b');
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [world.addAddress().allocationId] } });
  await settle(world);

  world.ec2.faults.readLagMs = 200_000;
  world.cordon('a');
  await world.run();
  world.cordon('a', false);
  world.label('b', { role: null });
  for (const waitMs of [40_000, 200_000]) {
    await world.advance(waitMs);
    await world.run();
  }
  expect(world.holders()).not.toContain('b');
});

test('a pod whose unmarking got no answer is not left with a DNS target that nothing withdraws', async () => {
  const { world } = await service();
  world.applyClaim('sip', { target: onSipPods, addresses: { existing: [world.addAddress().allocationId] } });
  world.failCluster({ verb: 'patch', kind: 'Pod', after: true, times: 1 });
  await world.run();
  world.finishPod('a');
  await world.run();
  expect(annotationsOf(world, 'a')).toEqual({});
});

test('a holder stays labelled while its address passes to a claim whose status write gets no answer', async () => {
  const { world, address } = await gateway();
  world.applyClaim('heir', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await settle(world);

  world.applyClaim('egress', { target: onEgressNodes, addresses: { matchTags: { pool: 'none' } } });
  world.failCluster({ name: 'heir', subresource: 'status', after: true, times: 1 });
  await world.run();
  expect(idsOf(world, 'heir')).toEqual([address.allocationId]);
  expect(world.writes().map(({ operation }) => operation)).not.toContain('patch Node');
});

test('a node that is no longer selected loses its marks, although its address was retagged away and stays', async () => {
  const { world, ids } = await allocated({ count: 1 });
  for (const { allocationId, tags } of world.ec2.addresses()) {
    world.ec2.changeAddress(allocationId, { tags: { ...tags, 'elasticip.eks/cluster': 'another' } });
  }
  await world.run();
  expect(readyNodes(world)).toEqual(['a']);

  world.label('a', { role: null });
  await world.run();
  expect([readyNodes(world), world.holders(), idsOf(world, 'egress')]).toEqual([[], ['a'], ids]);
});

test('an address that EC2 does not know yet is not taken for released', async () => {
  const world = new World();
  const spec = { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } };
  Object.assign(world.ec2.faults, { allocationLagMs: 5_000, readLagMs: 1 });
  world.applyClaim('spare', spec);
  await world.run();

  // One read is ahead of the rest of EC2, and those after it lag.
  world.watch = ({ operation }) => {
    if (operation === 'ReleaseAddress') world.ec2.faults.readLagMs = 5_000;
  };
  world.deleteClaim('spare');
  await world.run();
  expect([world.hasClaim('spare'), existingIds(world)]).toEqual([false, []]);
});
