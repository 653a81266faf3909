import { describe, expect, test } from 'vitest';
import { resources } from '../../../lib/model/kube.js';
import type { World } from '../../simulation/world.js';
import {
  allocated,
  allocating,
  annotationsOf,
  existingIds,
  expectNoWrite,
  gateway,
  onEgressNodes,
  publicIpKey,
  readyNodes,
  reasonOf,
  service,
  settle,
  sip,
} from '../support.js';

const hour = 3_600_000;
const pausedMessage = (world: World) => world.conditionOf('egress', 'Paused')?.message;

function annotate(world: World, key: string, value: string) {
  const ref = { resource: resources.claim, name: 'egress', namespace: world.settings.namespace };
  world.kube.patch(ref, { body: { metadata: { annotations: { [`elasticip.eks/${key}`]: value } } } });
}

describe('a paused claim', () => {
  test('keeps no target from another claim for the move that it holds back', async () => {
    const { world } = await gateway();
    const other = world.addAddress();
    world.pause('egress', hour);
    world.cordon('a');
    world.applyClaim('other', { target: onEgressNodes, addresses: { existing: [other.allocationId] } });
    await world.run();
    expect(world.holderOf(other)).toBe('b');
  });

  test('withdraws the label of a holder whose instance has ended, while reads still show the address there', async () => {
    const { world } = await gateway();
    world.pause('egress', hour);
    await world.run(world.notice('a', 'shutting-down'));
    expect([world.ec2Writes(), readyNodes(world)]).toEqual([[], []]);
  });

  test('holds back a failover, says so, keeps its marks true, and goes on by itself on time', async () => {
    const { world, address } = await gateway();
    world.pause('egress', 60_000);
    annotate(world, 'paused-reason', 'settlement');
    await world.run(world.stop('a'));
    expect([world.ec2Writes(), readyNodes(world), reasonOf(world, 'egress')]).toEqual([[], [], 'HolderUnhealthy']);
    expect(pausedMessage(world)).toMatch(/until 2030\S+: settlement. It holds back the move of \S+ to Node b/);
    await expectNoWrite(world);
    await world.advance(40_000);
    await world.run();
    expect([world.holderOf(address), pausedMessage(world)]).toEqual(['b', undefined]);
  });

  test.each([
    [1, 'a detachment', 'Attached'],
    [3, 'an allocation', 'Pending'],
  ])('whose count becomes %i holds back %s', async (count, what, reason) => {
    const { world } = await allocated({ count: 2, reclaimPolicy: 'Release' }, ['a', 'b']);
    world.pause('egress', hour);
    world.applyClaim('egress', allocating({ count, reclaimPolicy: 'Release', tags: { team: 'x' } }));
    await world.run();
    expect([world.ec2Writes(), readyNodes(world), reasonOf(world, 'egress')]).toEqual([[], ['a', 'b'], reason]);
    expect(pausedMessage(world)).toContain(what);
    await expectNoWrite(world);
  });

  test('that is deleted still keeps a claim of another scope from releasing what it names', async () => {
    const { world, ids } = await allocated({ count: 1, reclaimPolicy: 'Release' });
    world.applyClaim('heir', { addresses: { existing: ids } }, 'team');
    await settle(world);
    world.pause('heir', hour, 'team');
    world.deleteClaim('heir', 'team');
    world.deleteClaim('egress');
    await world.run({ kind: 'change', scopes: ['eip-system'] });
    await settle(world);
    expect([world.hasClaim('egress'), existingIds(world)]).toEqual([false, ids]);
  });

  test('that is deleted waits with its finalizer, even if it is invalid', async () => {
    const { world, ids } = await allocated({ count: 1, reclaimPolicy: 'Release' });
    world.pause('egress', hour);
    world.deleteClaim('egress');
    await settle(world);
    expect([readyNodes(world), pausedMessage(world)]).toEqual([['a'], expect.stringContaining('its deletion')]);
    world.applyClaim('egress', { unknown: true });
    await settle(world);
    expect([reasonOf(world, 'egress'), existingIds(world)]).toEqual(['Invalid', ids]);
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy: 'Release' }));
    await world.advance(hour);
    await settle(world);
    await settle(world);
    expect([world.hasClaim('egress'), existingIds(world)]).toEqual([false, []]);
  });

  test("leaves an address on a node's own IP after the hostNetwork pod that had it", async () => {
    const { world, address } = await service();
    world.recreatePod('a', { network: 'host' });
    await settle(world);
    world.pause('sip', hour);
    world.deletePod('a');
    await world.run({ kind: 'change', scopes: ['eip-system'] });
    expect(world.ec2.address(address.allocationId).association?.privateIp).toBe(world.node('n').privateIp);
  });

  test('leaves an address on the instance of a deleted Node, though it now targets pods', async () => {
    const { world, address } = await gateway({}, []);
    world.applyClaim('egress', { target: { pod: 'a' }, addresses: { existing: [address.allocationId] } });
    world.pause('egress', hour);
    world.deleteNode('a');
    await settle(world);
    expect(world.ec2.address(address.allocationId).association).toBeDefined();
  });

  test('leaves an address with a pod that it no longer selects, and never on that IP after the pod', async () => {
    const { world, address } = await service();
    world.addPod('b', { node: 'n', ...sip });
    world.pause('sip', hour);
    world.labelPod('a', { app: 'other' });
    await settle(world);
    await settle(world);
    expect([world.holderOf(address), annotationsOf(world, 'a')[publicIpKey]]).toEqual(['a', address.publicIp]);
    world.deletePod('a');
    await world.run();
    expect(world.ec2Writes()).toEqual(['DisassociateAddress']);
  });

  test('asks again for an address that somebody released', async () => {
    const { world, ids } = await allocated({ count: 1 });
    const { publicIp } = world.ec2.address(ids[0]);
    world.pause('egress', hour);
    world.ec2.removeAddress(ids[0]);
    for (let sweeps = 0; sweeps < 3; sweeps++) await settle(world);
    expect(world.ec2.addresses().map((each) => each.publicIp)).toEqual([publicIp]);
  });

  test('moves a failed holder’s address to the target that somebody asks for', async () => {
    const { world, address } = await gateway({}, ['b', 'c']);
    world.pause('egress', hour);
    await world.run(world.stop('a'));
    const { allocationId, association } = world.ec2.address(address.allocationId);
    const expiresAt = new Date(world.clock.now() + 30_000).toISOString();
    annotate(
      world,
      'move',
      JSON.stringify({ id: '1', allocationId, associationId: association.id, to: 'c', expiresAt }),
    );
    await world.run();
    expect([world.holderOf(address), readyNodes(world)]).toEqual(['c', ['c']]);
  });

  test('finishes a move that is on record', async () => {
    const { world, address } = await gateway();
    world.setReady('a', 'Unknown');
    world.meddle = ({ kube }) => (kube?.patch?.subresource === 'status' ? { kill: true } : undefined);
    await world.clock.until(world.start().done);
    world.meddle = () => undefined;
    expect(world.holderOf(address)).toBe('a');
    world.pause('egress', hour);
    await world.run();
    expect(world.holderOf(address)).toBe('b');
  });
});

test.each(['tomorrow', '', '2031', '2031-01-01T00:00:00', '2031-02-31T00:00:00Z'])(
  'the time "%s" is no pause, and a Warning',
  async (text) => {
    const { world, address } = await gateway();
    annotate(world, 'paused-until', text);
    await world.run(world.stop('a'));
    expect(world.holderOf(address)).toBe('b');
    expect(world.events('egress').filter(({ type }) => type === 'Warning')).toMatchObject([
      { reason: 'PauseUnreadable' },
    ]);
  },
);
