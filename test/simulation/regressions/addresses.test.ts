/** Faults in what is allocated and released, each as the shortest story that shows it. */
import { expect, test } from 'vitest';
import { NoReply } from '../../../tools/emulator/errors.js';
import {
  allocating,
  existingIds,
  givenNodes,
  idsOf,
  killAfter,
  onEgressNodes,
  onSipPods,
  readyNodes,
  settle,
  sip,
} from '../../plan/support.js';
import { World } from '../world.js';

/** A release waits until reads show its tag, so a lag that is to hide the release must begin with it. */
function lagFromRelease(world: World, faults: object) {
  world.watch = ({ operation }) => void (operation === 'ReleaseAddress' && Object.assign(world.ec2.faults, faults));
}

test('a released address that a very late read still shows does not make the real one a surplus', async () => {
  const world = new World();
  const resize = (count: number) =>
    world.applyClaim('spare', { addresses: { allocate: { count, reclaimPolicy: 'Release' } } });
  resize(2);
  await world.run();
  await world.advance(100_000);
  lagFromRelease(world, { readLagMs: 100_000 });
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

test('a new address that has the IP of one just released to its pool is allocated once', async () => {
  const world = givenNodes('n');
  const perTarget = { max: 1, releaseAfterSeconds: 0 };
  const allocate = { perTarget, reclaimPolicy: 'Release', publicIpv4Pool: world.ec2.addPool().poolId };
  world.applyClaim('sip', { target: onSipPods, addresses: { allocate } });
  for (const name of ['a', 'b']) world.addPod(name, { node: 'n', ...sip });
  await settle(world);

  lagFromRelease(world, { readLagMs: 20_000, allocationLagMs: 1_000 });
  world.deletePod('a');
  await world.run();
  expect(world.ec2Writes().filter((write) => write === 'AllocateAddress')).toHaveLength(1);
  expect(world.holders()).toEqual(['b']);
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

test('an address that reads hid until it was replaced is retained when it turns up', async () => {
  const world = givenNodes('a');
  world.ec2.faults.readLagMs = 45_000;
  world.applyClaim('egress', allocating({ count: 1, reclaimPolicy: 'Release' }));
  const calls: string[] = [];
  for (let sweeps = 0; sweeps < 20; sweeps++) {
    await world.run();
    calls.push(...world.ec2Writes().filter((call) => call !== 'AssociateAddress'));
    await world.advance(10_000);
  }
  expect(calls).not.toContain('ReleaseAddress');
  expect(existingIds(world)).toHaveLength(2);
  expect((await world.run()).unclaimed).toMatchObject([{ state: 'retained' }]);
});

test('an address that reads hid while its deleted claim came to be protected is retained when it turns up', async () => {
  const world = givenNodes('a');
  const run = () => world.run({ kind: 'change', callsBack: true });
  world.ec2.faults.readLagMs = 45_000;
  world.applyClaim('egress', allocating({ count: 1 }));
  await run();
  const [published] = existingIds(world);
  await world.advance(2_000);
  await run();
  world.deleteClaim('egress');
  await run();

  await world.advance(35_000);
  world.applyClaim('egress', { ...allocating({ count: 1, reclaimPolicy: 'Release' }), deletionProtection: true });
  for (const waitMs of [2_000, 120_000, 120_000, 120_000]) {
    await run();
    await world.advance(waitMs);
  }
  expect(existingIds(world)).toEqual([published, ...idsOf(world, 'egress')]);
});

test.each(['Retain', 'Release'])(
  'a claim that is made anew, with %s, keeps both addresses of one request, since either may have been published',
  async (reclaimPolicy) => {
    const world = givenNodes('a');
    const tags = { 'elasticip.eks/claim': 'eip-system/egress', 'elasticip.eks/request': 'one' };
    const twins = [world.addAddress(tags).allocationId, world.addAddress(tags).allocationId];
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy }));
    await settle(world);
    const { unclaimed } = await world.run();
    expect([existingIds(world), world.holders()]).toEqual([twins, ['a']]);
    expect(unclaimed).toMatchObject([{ allocationId: twins[1], state: 'retained' }]);
  },
);

test.each(['Retain', 'Release'])(
  'a claim that is made anew, with %s, does not take the twin of what it inherits for a duplicate',
  async (reclaimPolicy) => {
    const world = givenNodes('a');
    const tags = { 'elasticip.eks/claim': 'eip-system/egress', 'elasticip.eks/request': 'one' };
    const first = world.addAddress(tags).allocationId;
    world.applyClaim('egress', allocating({ count: 1, reclaimPolicy }));
    await settle(world);

    // The one that its namesake published, and that reads show only now.
    const published = world.addAddress(tags).allocationId;
    await settle(world);
    expect([existingIds(world), idsOf(world, 'egress')]).toEqual([[first, published], [first]]);
  },
);

test('a claim that has just shrunk keeps its first address when another claim attaches the second', async () => {
  const world = givenNodes('a');
  world.applyClaim('spare', { addresses: { allocate: { count: 2 } } });
  await world.run();
  const [first, second] = idsOf(world, 'spare');
  world.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [second] } });
  await world.run();
  expect([idsOf(world, 'spare'), idsOf(world, 'egress'), readyNodes(world)]).toEqual([[first], [second], ['a']]);
});

test('a replacement whose answer was lost is retained when it turns up together with the address it was for', async () => {
  const world = new World();
  world.ec2.faults.readLagMs = 200_000;
  world.applyClaim('spare', { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } });
  await world.run();
  const ids = idsOf(world, 'spare');
  await world.advance(40_000);
  await killAfter(world, 'AllocateAddress');

  await world.advance(200_000);
  await settle(world);
  await world.run();
  expect(idsOf(world, 'spare')).toEqual(ids);
  expect(existingIds(world)).toHaveLength(2);
});

test('a claim that shrinks does not release its last address in favour of one that no read shows', async () => {
  const world = givenNodes('a', 'b');
  const resize = (count: number) => world.applyClaim('egress', allocating({ count, reclaimPolicy: 'Release' }));
  resize(2);
  await world.run();
  const [first = '', second] = idsOf(world, 'egress');
  world.ec2.removeAddress(first);
  resize(1);
  await world.run();
  expect([world.ec2Writes(), idsOf(world, 'egress')]).toEqual([[], [second]]);
});

test('a request keeps its id when its repeat is throttled, so that the first address is known for a duplicate', async () => {
  const world = new World();
  world.ec2.faults.readLagMs = 100_000;
  world.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  await killAfter(world, 'AllocateAddress');
  world.ec2.faults.refuse({ action: 'AllocateAddress', code: 'RequestLimitExceeded', times: 1 });
  await world.run();
  expect(existingIds(world)).toHaveLength(2);

  await world.advance(100_000);
  await world.run();
  expect(existingIds(world)).toEqual(idsOf(world, 'spare'));
});

test('a claim whose repeated request is refused says so steadily', async () => {
  const world = new World();
  world.ec2.faults.refuse({ action: 'AllocateAddress', code: 'InternalError', times: 1 });
  world.ec2.quota = 0;
  world.applyClaim('spare', { addresses: { allocate: { count: 1 } } });
  for (let sweeps = 0; sweeps < 4; sweeps++) {
    await world.run();
    await world.advance(300_000);
  }
  expect(
    world
      .events('spare')
      .map(({ reason }) => reason)
      .sort(),
  ).toEqual(['Pending', 'QuotaExceeded']);
});

test('a duplicate whose release has begun is not published while reads hide its twin', async () => {
  const world = new World();
  world.ec2.faults.readLagMs = 45_000;
  world.applyClaim('spare', { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } });
  world.ec2.faults.loseReply({ action: 'AllocateAddress', times: 1 });
  world.ec2.faults.refuse({ action: 'ReleaseAddress', code: 'AuthFailure' });
  const [published, releasing] = [new Set<unknown>(), new Set<unknown>()];
  world.watch = ({ operation, subject }) => {
    for (const id of idsOf(world, 'spare')) published.add(id);
    if (operation === 'ReleaseAddress') releasing.add(subject);
  };
  for (let sweeps = 0; sweeps < 20; sweeps++) {
    await world.run();
    await world.advance(5_000);
  }
  expect([...releasing].map((id) => published.has(id))).toEqual([false]);
});

test('a count that is raised again while two releases are in doubt keeps the address that is still there', async () => {
  const world = new World();
  const resize = (count: number) =>
    world.applyClaim('spare', { addresses: { allocate: { count, reclaimPolicy: 'Release' } } });
  resize(3);
  await settle(world);
  const [kept, released, spared] = idsOf(world, 'spare');
  lagFromRelease(world, { readLagMs: 10_000 });
  world.meddle = ({ operation, subject }) =>
    operation === 'ReleaseAddress'
      ? { failure: { error: new NoReply('reset'), acts: subject === released } }
      : undefined;
  resize(1);
  world.start();
  while (existingIds(world).includes(released)) await world.advance(10);
  world.meddle = () => undefined;
  resize(2);
  await settle(world);
  await settle(world);
  expect(existingIds(world)).toEqual([kept, spared]);
});

test("an address that is retagged for a tenant leaves a privileged pod, once that pod's claim has no target", async () => {
  const world = new World();
  world.addNode('n');
  world.addPod('a', { node: 'n', ...sip });
  world.applyClaim('sip', { target: onSipPods });
  await settle(world);
  await world.advance(60_000);
  const [id] = idsOf(world, 'sip');
  world.ec2.changeAddress(id, { tags: { ...world.ec2.address(id).tags, 'elasticip.eks/namespace': 'red' } });
  await settle(world);
  expect(world.holderOf({ allocationId: id })).toBe('a');

  world.applyClaim('sip', {});
  await settle(world);
  await settle(world);

  expect(world.ec2.address(id).association).toBeUndefined();
});
