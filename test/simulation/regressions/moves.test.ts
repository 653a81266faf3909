/** Faults in where an address goes, each as the shortest story that shows it. */
import { expect, test } from 'vitest';
import {
  egress,
  existingIds,
  gateway,
  givenNodes,
  idsOf,
  killAfter,
  onEgressNodes,
  onSipPods,
  readyNodes,
  reasonOf,
  settle,
  sip,
} from '../../plan/support.js';
import { World } from '../world.js';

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
  const undo = world.failCluster({ verb: 'list', kind: 'Pod' });
  await world.run();
  expect(world.ec2Writes()).toEqual([]);

  undo();
  await world.run();
  expect(world.holders()).toEqual(['db-0']);
  expect(world.hasClaim('old')).toBe(false);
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

test('a claim that takes over an address knows where the claim before it had put it, once that one has gone', async () => {
  const world = givenNodes('a');
  world.addPod('db-0', { node: 'a' });
  const addresses = { existing: [world.addAddress().allocationId] };
  world.ec2.faults.readLagMs = 28_000;
  await world.advance(30_000);
  const run = () => world.run({ kind: 'change', callsBack: true });
  world.applyClaim('old', { target: onEgressNodes, addresses });
  await run();
  world.applyClaim('new', { target: { pod: 'db-0' }, addresses });
  await run();

  await world.advance(20_000);
  world.deleteClaim('old');
  await run();
  expect([world.hasClaim('old'), world.holders()]).toEqual([false, ['db-0']]);
  await world.advance(15_000);
  await run();
  expect([world.ec2Writes(), reasonOf(world, 'new')]).toEqual([[], 'Attached']);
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

test('a claim that cannot be read keeps an address that it must detach before another claim gets it', async () => {
  const world = givenNodes('a');
  const [first, second] = [world.addAddress(), world.addAddress()];
  const target = { networkInterface: { id: world.ec2.addInterface().interfaceId } };
  world.applyClaim('old', { target, addresses: { existing: [first.allocationId] } });
  await settle(world);

  world.applyClaim('old', { target, addresses: { existing: [second.allocationId] } });
  world.applyClaim('new', { target: onEgressNodes, addresses: { existing: [first.allocationId] } });
  const undo = world.ec2.faults.refuse({ action: 'DescribeNetworkInterfaces', code: 'Unavailable' });
  await world.run();
  undo();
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

test('a claim detaches a borrowed address that its owner wants back, and the owner allocates no other', async () => {
  const world = new World();
  const reserve = (count: number) => world.applyClaim('spare', { addresses: { allocate: { count } } });
  reserve(1);
  await settle(world);
  const ids = idsOf(world, 'spare');
  reserve(0);
  const target = { networkInterface: { id: world.ec2.addInterface().interfaceId } };
  world.applyClaim('borrower', { target, addresses: { existing: ids } });
  await settle(world);

  reserve(1);
  await world.run();
  expect([world.ec2Writes(), idsOf(world, 'spare')]).toEqual([['DisassociateAddress'], ids]);
  expect([reasonOf(world, 'spare'), reasonOf(world, 'borrower')]).toEqual(['Reserved', 'AddressInUse']);
});

test('a read from before the address was free does not move it off its new holder', async () => {
  const world = givenNodes('a', 'b');
  const { interfaceId } = world.ec2.addInterface();
  const address = world.addAddress({ 'elasticip.eks/takeover': interfaceId }, { on: { interfaceId } });
  world.ec2.faults.readLagMs = 1;
  await world.advance(1_000);
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await world.run();

  world.ec2.faults.readLagMs = 20_000;
  await world.run();
  expect(world.ec2Writes()).not.toContain('AssociateAddress');
  expect([world.holders(), readyNodes(world)]).toEqual([['a'], ['a']]);
});

test('an address that is kept for one of two pods on the host network stays on that one', async () => {
  const world = givenNodes('n');
  for (const name of ['a', 'b']) world.addPod(name, { node: 'n', network: 'host', ...sip });
  const { allocationId } = world.addAddress({ 'elasticip.eks/target': 'b' });
  world.applyClaim('sip', { target: onSipPods, addresses: { existing: [allocationId] } });
  await world.run();
  expect(world.ec2Writes()).toEqual(['AssociateAddress']);
  expect(world.readClaim('sip').status?.addresses).toMatchObject([{ holder: { name: 'b' } }]);
});

test('a deleted claim detaches its address if the claim that was to take it over goes before storing that', async () => {
  const { world, address } = await gateway();
  world.applyClaim('heir', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await settle(world);

  world.deleteClaim('egress');
  world.meddle = ({ operation, subject }) => {
    if (operation === 'patch EipClaim/status' && subject === 'eip-system/heir') world.deleteClaim('heir');
    return undefined;
  };
  await world.run();
  expect([world.hasClaim('egress'), world.hasClaim('heir'), world.holders()]).toEqual([false, false, []]);
});

test('a deleted claim sees its unanswered move through before it hands the address on', async () => {
  const world = givenNodes('a');
  const addresses = { existing: [world.addAddress().allocationId] };
  world.ec2.faults.readLagMs = 25_000;
  world.applyClaim('egress', { target: onEgressNodes, addresses });
  await killAfter(world, 'AssociateAddress');

  world.applyClaim('heir', { target: onSipPods, addresses });
  world.deleteClaim('egress');
  await settle(world);
  await world.advance(60_000);
  await settle(world);
  expect([world.hasClaim('egress'), idsOf(world, 'heir'), world.holders()]).toEqual([false, addresses.existing, []]);
});

test('a borrower detaches an address for an owner that could not be read, and so never took it off its record', async () => {
  const world = givenNodes('a');
  const owning = { target: onSipPods, addresses: { allocate: { count: 1 } } };
  world.applyClaim('owner', owning);
  await settle(world);
  const existing = idsOf(world, 'owner');

  const undo = world.failCluster({ verb: 'list', kind: 'Pod' });
  world.applyClaim('owner', { target: onSipPods, addresses: { matchTags: { pool: 'none' } } });
  world.applyClaim('borrower', { target: onEgressNodes, addresses: { existing } });
  await world.run();
  expect([idsOf(world, 'owner'), world.holders()]).toEqual([existing, ['a']]);

  undo();
  world.applyClaim('owner', owning);
  await settle(world);
  expect([idsOf(world, 'owner'), existingIds(world), world.holders()]).toEqual([existing, existing, []]);
});

test('an address is not detached for an owner that comes back invalid', async () => {
  const { world, address } = await gateway();
  const tags = { ...address.tags, 'elasticip.eks/claim': 'eip-system/owner' };
  world.ec2.changeAddress(address.allocationId, { tags });
  world.applyClaim('owner', { target: { pod: 'a', nodes: {} } });
  await world.run();
  expect([reasonOf(world, 'owner'), world.ec2Writes(), readyNodes(world)]).toEqual(['Invalid', [], ['a']]);
});

test('a read from before an instance ended does not undo the failover that followed', async () => {
  const { world } = await gateway();
  const call = world.ec2.call.bind(world.ec2);
  const before = structuredClone(call('DescribeAddresses', {}));
  await world.run(world.terminate('a'));
  world.ec2.call = (action, ...rest) => (action === 'DescribeAddresses' ? before : call(action, ...rest));
  await world.run({ kind: 'change', callsBack: true });
  expect([readyNodes(world), world.readClaim('egress').status.history.map(({ to }) => to)]).toEqual([
    ['b'],
    ['b', 'a'],
  ]);
});

test('an address that was put back on its holder is detached by its new association, although a read shows the old', async () => {
  const { world, address } = await gateway({}, []);
  world.ec2.faults.readLagMs = 1;
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  await world.run();
  expect(world.holderOf(address)).toBe('a');

  world.ec2.faults.readLagMs = 10_000;
  world.deleteClaim('egress');
  await world.run();
  const detachments = world.ec2.calls.filter(({ action }) => action === 'DisassociateAddress');
  expect([world.holderOf(address), detachments.map(({ outcome }) => outcome)]).toEqual([undefined, ['ok']]);
});
