/** Faults in placement, each as the shortest story that shows it. */

import { expect, test } from 'vitest';
import { localBorderGroup, localZone } from '../../../tools/emulator/ec2/model.js';
import { dueIn } from '../../pass/support.js';
import {
  allocating,
  egress,
  gateway,
  givenNodes,
  idsOf,
  onEgressNodes,
  readyNodes,
  reasonOf,
  service,
  settle,
} from '../../plan/support.js';

test('an address of another border group is reported, also beside one that would fail back', async () => {
  const world = givenNodes('a', 'b');
  const addresses = [world.addAddress(), world.addAddress({}, { borderGroup: localBorderGroup })];
  world.applyClaim('egress', {
    target: onEgressNodes,
    addresses: { existing: addresses.map(({ allocationId }) => allocationId) },
    failover: { preferNodes: { matchLabels: { primary: 'true' } }, failBackAfterSeconds: 30 },
  });
  await settle(world);
  expect(reasonOf(world, 'egress')).toBe('NoAddress');
});

const noNetwork = { ...egress, taints: ['node.cilium.io/agent-not-ready'] };

test('a perTarget claim allocates for its healthiest targets first', async () => {
  const world = givenNodes('b');
  world.addNode('a', noNetwork);
  world.applyClaim('egress', allocating({ perTarget: { max: 1 } }));
  await world.run();
  expect(world.holders()).toEqual(['b']);
});

test('a perTarget claim reserves only the targets that its new addresses are for', async () => {
  const world = givenNodes('a', 'b');
  world.addNode('c', noNetwork);
  for (const name of ['a', 'b'])
    world.addAddress(
      { 'elasticip.eks/claim': 'eip-system/each', 'elasticip.eks/target': name },
      { borderGroup: localBorderGroup },
    );
  world.applyClaim('each', allocating({ perTarget: { max: 3 } }));
  const address = world.addAddress();
  world.applyClaim('shared', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await world.run();
  expect([world.holderOf(address), world.holders()]).toEqual(['a', ['a', 'c']]);
});

test('a holder that has never been healthy still yields when its address has passed to another claim', async () => {
  const world = givenNodes();
  world.addNode('a', noNetwork);
  const address = world.addAddress();
  const spec = { target: onEgressNodes, addresses: { existing: [address.allocationId] } };
  world.applyClaim('first', spec);
  await settle(world);
  world.applyClaim('second', spec);
  world.deleteClaim('first');
  await settle(world);

  world.addNode('b', egress);
  await world.run();
  expect(world.holderOf(address)).toBe('b');
});

test('a holder that has never been healthy still yields after a very late read has hidden its address', async () => {
  const { world, address } = await gateway({}, []);
  world.addNode('b', noNetwork);
  await settle(world);
  world.ec2.faults.readLagMs = 100_000;
  world.setReady('a', 'Unknown');
  await world.advance(300_000);
  await settle(world);
  await world.run();
  await world.advance(100_000);
  await world.run();

  world.setReady('a', true);
  await world.run();
  expect(world.holderOf(address)).toBe('a');
});

test('an address on a stranger’s interface is not taken for that of a node whose instance cannot be read', async () => {
  const world = givenNodes('a');
  const { interfaceId, primaryIp: privateIp } = world.ec2.addInterface({});
  const address = world.addAddress({}, { on: { interfaceId, privateIp } });
  const addresses = { existing: [address.allocationId] };
  world.applyClaim('egress', { target: onEgressNodes, addresses, node: { deviceIndex: 1 } });
  world.ec2.faults.refuse({ action: 'DescribeInstances', code: 'Unavailable' });
  await world.run();
  expect(readyNodes(world)).toEqual([]);

  world.ec2.faults.clear();
  await world.run();
  expect(world.ec2.address(address.allocationId).association?.interfaceId).toBe(interfaceId);
});

test('a late read does not put an address back on the instance that freed it, after a refused return there', async () => {
  const { world, address } = await gateway();
  const { interfaceId, privateIp } = world.node('a');
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'InvalidNetworkInterfaceID.NotFound', times: 1 });
  await world.run({ kind: 'change', callsBack: true });
  expect(world.holderOf(address)).toBe('b');
  expect(world.readClaim('egress').status.memory.moves[0].before).toEqual([`${interfaceId}/${privateIp}`]);
});

test('a claim that allocates in the region reserves no target in a Local Zone', async () => {
  const world = givenNodes('b');
  world.addNode('a', { ...egress, zone: localZone });
  world.applyClaim('first', allocating({ count: 1 }));
  world.applyClaim('second', { target: onEgressNodes, addresses: { existing: [world.addAddress().allocationId] } });
  await world.run();
  expect(world.holderOf(idsOf(world, 'first')[0])).toBe('b');
});

test('a last resort that cannot be described is looked at again, without another trigger', async () => {
  const { world, address } = await service();
  world.addNode('late', { ready: false, zone: 'us-east-1b' });
  world.recreatePod('a', { node: 'late' });
  world.ec2.faults.zones['us-east-1b'] = 'fail';
  world.start({ kind: 'change', scopes: ['eip-system'] });
  await world.advance(400);
  delete world.ec2.faults.zones['us-east-1b'];
  await world.advance(5_000);
  expect(world.holderOf(address)).toBe('a');
});

test("a standby's network sign that grows stale is due while the holder is dead", async () => {
  const { world, address } = await gateway({}, []);
  world.addNode('b', noNetwork);
  await settle(world);
  world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'OperationNotPermitted' });
  await world.run(world.stop('a'));
  await world.advance(60_000);
  await world.run();
  expect([world.holderOf(address), dueIn(world) < 600_000]).toEqual(['a', true]);
});
