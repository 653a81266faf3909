import { expect, test } from 'vitest';
import type { NodeOptions } from '../../../tools/sandbox/objects.js';
import { World } from '../../simulation/world.js';
import { egress, expectNoWrite, killAfter, onEgressNodes, settle } from '../support.js';

const requests = ({ ec2 }: World) => ec2.calls.filter(({ action }) => action === 'ModifyNetworkInterfaceAttribute');
const publicIpOfA = (world: World) => world.ec2.publicIpOf(world.node('a').instanceId);
const warnings = (world: World) => world.events().filter(({ reason }) => reason === 'NoPublicIp');

/** Node `a` holds the address, and has a second interface, as the VPC CNI gives it. */
async function gatewayWithCni(options: NodeOptions = {}, interfaces = 2) {
  const world = new World();
  const { instanceId } = world.addNode('a', { ...egress, ...options });
  if (interfaces > 1) world.ec2.addInterface({ instanceId });
  world.applyClaim('egress', { target: onEgressNodes });
  await settle(world);
  world.addNode('b', egress);
  await settle(world);
  return world;
}

test.each<[string, (world: World) => void]>([
  ['is drained', (world) => world.cordon('a')],
  ['is no longer selected', (world) => world.label('a', { role: null })],
])('a holder that %s gets one, even if the pass is killed after the move', async (_, change) => {
  const world = await gatewayWithCni();
  change(world);
  await killAfter(world, 'AssociateAddress');
  expect(publicIpOfA(world)).toBeUndefined();
  await settle(world);
  await settle(world);
  expect([world.holders(), publicIpOfA(world), requests(world).length]).toEqual([['b'], expect.any(String), 1]);
  await world.advance(3_600_000);
  await expectNoWrite(world);
});

test('a deleted claim gives it back before it goes', async () => {
  const world = await gatewayWithCni();
  world.deleteClaim('egress');
  await settle(world);
  expect([world.hasClaim('egress'), world.holders(), publicIpOfA(world)]).toEqual([false, [], expect.any(String)]);
});

test('a deleted claim waits for a new node that a lagging read does not show', async () => {
  const world = new World();
  const { instanceId } = world.addNode('a', egress);
  world.ec2.addInterface({ instanceId });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [world.addAddress().allocationId] } });
  await world.run({ kind: 'change', callsBack: true });
  world.deleteClaim('egress');
  const end = world.ec2.faults.refuse({ action: 'DescribeInstances', code: 'InvalidInstanceID.NotFound' });
  await world.run({ kind: 'change', callsBack: true });
  end();
  await settle(world);
  expect([world.hasClaim('egress'), publicIpOfA(world)]).toEqual([false, expect.any(String)]);
});

test('a claim that takes the address over where it is gives it back too', async () => {
  const world = await gatewayWithCni();
  world.applyClaim('heir', { target: onEgressNodes, addresses: { existing: [publicIpOfA(world)] } });
  world.deleteClaim('egress');
  await settle(world);
  world.cordon('a');
  await settle(world);
  expect([world.holders(), publicIpOfA(world)]).toEqual([['b'], expect.any(String)]);
});

test('so does one that is allocating for the node as the deleted claim would go', async () => {
  const world = await gatewayWithCni();
  world.cordon('b');
  world.deleteClaim('egress');
  await killAfter(world, 'DisassociateAddress');
  world.applyClaim('heir', { target: onEgressNodes });
  await world.advance(31_000);
  await settle(world);
  expect([world.hasClaim('egress'), world.holders()]).toEqual([false, ['a']]);
  world.cordon('b', false);
  world.cordon('a');
  await settle(world);
  await settle(world);
  expect([world.holders(), publicIpOfA(world)]).toEqual([['b'], expect.any(String)]);
});

test.each<[string, NodeOptions, number]>([
  ['never had one', { autoAssignsPublicIp: false }, 2],
  ['gets one by itself', {}, 1],
])('none is asked for a node that %s', async (_, options, interfaces) => {
  const world = await gatewayWithCni(options, interfaces);
  world.cordon('a');
  await settle(world);
  await settle(world);
  expect([world.holders(), requests(world)]).toEqual([['b'], []]);
});

test('a stopped node gets one when it has started', async () => {
  const world = await gatewayWithCni();
  await world.run(world.stop('a'));
  await settle(world);
  expect(requests(world)).toEqual([]);
  world.ec2.start(world.node('a').instanceId);
  await settle(world);
  expect(publicIpOfA(world)).toBeDefined();
});

test.each(['refuse', 'ignore'] as const)(
  'if EC2 chooses to %s the request, the claim warns until it has one',
  async (answer) => {
    const world = await gatewayWithCni();
    world.ec2.switches.publicIpWithSeveralInterfaces = answer;
    world.cordon('a');
    for (let passes = 0; passes < 3; passes++) await settle(world);
    expect(warnings(world)).toMatchObject([
      { type: 'Warning', message: expect.stringMatching(/Node a .*no way to the internet/) },
    ]);

    world.ec2.switches.publicIpWithSeveralInterfaces = 'succeed';
    await world.advance(240_000);
    for (let passes = 0; passes < 2; passes++) await settle(world);
    expect(world.readyCondition('egress')).toMatchObject({
      status: 'True',
      message: expect.stringMatching(/Node b\.$/),
    });
  },
);

test('the warning about a node that is no longer selected is the same after a sweep and after a change', async () => {
  const world = await gatewayWithCni();
  world.ec2.faults.refuse({ action: 'ModifyNetworkInterfaceAttribute', code: 'UnauthorizedOperation' });
  world.label('a', { role: null });
  await settle(world);
  await settle(world);
  const message = world.readyCondition('egress')?.message;
  await world.run({ kind: 'change', scopes: ['eip-system'] });
  expect(message).toContain(`${world.node('a').instanceId} gave up its public IP`);
  expect(world.readyCondition('egress')?.message).toBe(message);
});
