import { describe, expect, test } from 'vitest';
import { World } from '../../simulation/world.js';
import {
  associations,
  egress,
  expectNoWrite,
  gateway,
  onEgressNodes,
  readyNodes,
  reasonOf,
  settle,
} from '../support.js';

describe('a bad target or zone', () => {
  test('that EC2 refuses is passed over, named, and not tried again at once', async () => {
    const { world, address } = await gateway({}, []);
    const { interfaceId } = world.addNode('b', egress);
    const when = ({ NetworkInterfaceId }) => NetworkInterfaceId === interfaceId;
    world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'OperationNotPermitted', when });
    world.addNode('c', egress);
    world.setReady('a', 'Unknown');
    await world.run();
    expect(world.holderOf(address)).toBe('c');
    expect(world.readyCondition('egress')).toMatchObject({
      reason: 'Attached',
      message: expect.stringContaining('Node b'),
    });
    await expectNoWrite(world);
    await world.advance(3_600_000);
    await expectNoWrite(world);
  });

  test('that is the only target is tried twice, and then left for a while', async () => {
    const world = new World();
    world.addNode('a', { ...egress, autoMode: true });
    world.applyClaim('egress', { target: onEgressNodes });
    expect((await world.run()).outcome).toBe('completed');
    await world.run({ kind: 'resync' });
    expect([associations(world).length, reasonOf(world, 'egress')]).toEqual([2, 'TargetUnsupported']);
  });

  test('that never answers is given up for another', async () => {
    const { world, address } = await gateway({}, ['b', 'c']);
    const when = ({ NetworkInterfaceId }: Record<string, unknown>) =>
      NetworkInterfaceId === world.node('b').interfaceId;
    world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'InternalError', status: 500, when });
    world.setReady('a', 'Unknown');
    await world.run();
    expect(world.holderOf(address)).toBe('c');
  });

  test('does not keep a good address from it when EC2 objects to another address', async () => {
    const world = new World();
    world.addNode('a', egress);
    const [bad, good] = [world.addAddress(), world.addAddress()];
    world.ec2.faults.refuse({
      action: 'AssociateAddress',
      code: 'InvalidParameterCombination',
      when: (input) => input.AllocationId === bad.allocationId,
    });
    world.applyClaim('egress', {
      target: onEgressNodes,
      addresses: { existing: [bad.allocationId, good.allocationId] },
    });
    await world.run();
    expect(world.holderOf(good)).toBe('a');
  });

  test.each(['fail', 'hang'] as const)(
    'whose describes %s is failed out of by the Node’s condition, and not otherwise',
    async (fault) => {
      const { world, address } = await gateway({}, []);
      world.addNode('b', { ...egress, zone: 'us-east-1b' });
      await settle(world);
      world.ec2.faults.zones[world.node('a').zone] = fault;
      await expectNoWrite(world);
      world.setReady('a', 'Unknown');
      const startedAt = world.clock.now();
      expect((await world.run({ kind: 'change', scopes: ['(privileged)'] })).outcome).toBe('completed');
      expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
      expect(world.clock.now() - startedAt).toBeLessThan(3_000);
    },
  );

  test("that has a suspect holder's only standby is asked again, and the failover needs no sweep", async () => {
    const { world, address } = await gateway({}, []);
    const { zone } = world.addNode('b', { ...egress, zone: 'us-east-1b' });
    await settle(world);
    world.ec2.faults.zones[zone] = 'fail';
    world.kubelets.connect('b');
    world.kubelets.disconnect('a');
    world.setReady('a', 'Unknown');
    world.start({ kind: 'change', scopes: ['(privileged)'] });
    await world.advance(2_000);
    world.ec2.faults.zones[zone] = undefined;
    await world.advance(20_000);
    expect(world.holderOf(address)).toBe('b');
  });
});

test.each(['UnauthorizedOperation', 'AuthFailure'])('one %s costs a failover seconds', async (code) => {
  const { world, address } = await gateway();
  world.ec2.faults.refuse({ action: 'AssociateAddress', code, times: 1 });
  const startedAt = world.clock.now();
  await world.run(world.terminate('a'));
  expect(world.holderOf(address)).toBe('b');
  expect(world.requests.findLast(({ operation }) => operation === 'AssociateAddress').at - startedAt).toBeLessThan(
    3_000,
  );
  expect(world.readClaim('egress').status.history[0]).toMatchObject({ from: 'a', to: 'b', cause: 'Gone' });
});

test('a holder in a closed subnet gets no ready label while it cannot be described', async () => {
  const world = new World();
  const { zone } = world.addNode('a', { ...egress, subnetId: world.ec2.addSubnet({ route: 'none' }).subnetId });
  world.applyClaim('egress', { target: onEgressNodes });
  await settle(world);
  expect([world.holders(), readyNodes(world)]).toEqual([['a'], []]);
  world.ec2.faults.zones[zone] = 'fail';
  await world.run();
  expect(readyNodes(world)).toEqual([]);
});
