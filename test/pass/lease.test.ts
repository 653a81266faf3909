import { expect, test } from 'vitest';
import { leaseKeys, privilegedScope } from '../../lib/model/scopes.js';
import { existingIds, gateway, killAfter, onSipPods, readyNodes, sip } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { dueIn, hint, readLease } from './support.js';

const allDone = (world: World, started: ReturnType<World['start']>[]) =>
  world.clock.until(Promise.all(started.map(({ done }) => done)));

test('of many invocations, one works, one waits and the rest return at once', async () => {
  const { world } = await gateway();
  world.meddle = ({ kube }) => (kube ? undefined : { latencyMs: 1_000 });
  const started = Array.from({ length: 20 }, () => world.start());
  await world.advance(750);
  expect(started.filter(({ invocation }) => invocation.alive)).toHaveLength(2);
  const reports = await allDone(world, started);
  expect(reports.filter((report) => report?.outcome === 'coalesced')).toHaveLength(19);
});

test('each invocation by hand gets a pass of its own', async () => {
  const { world } = await gateway();
  const reports = await allDone(world, [
    world.start(),
    world.start(),
    ...[1, 2, 3].map(() => world.start({ kind: 'resync' })),
  ]);
  expect(reports.slice(2).map((report) => report?.claims.length)).toEqual([1, 1, 1]);
});

test('a dead holder is replaced within 15 s', async () => {
  const { world } = await gateway();
  world.setReady('a', 'Unknown');
  await killAfter(world, 'DescribeAddresses');
  world.start();
  await world.advance(15_000);
  expect(readyNodes(world)).toEqual(['b']);
});

test('a change that was left to a waiter is not lost when that one dies', async () => {
  const { world } = await gateway();
  world.meddle = ({ operation }) => (operation === 'DescribeInstances' ? { latencyMs: 1_000 } : undefined);
  const holder = world.start();
  await world.advance(100);
  const waiter = world.start();
  await world.advance(100);
  waiter.kill();
  world.setReady('a', 'Unknown');
  expect((await world.clock.until(world.start().done))?.outcome).toBe('coalesced');
  await world.clock.until(holder.done);
  expect(readyNodes(world)).toEqual(['b']);
});

test('a change that is left as the Lease is given back does not have the forwarder call again', async () => {
  const { world } = await gateway();
  const dueAtRelease: number[] = [];
  world.watch = (request) => () => {
    const { spec, metadata } = readLease(world) ?? {};
    if (request.isWrite && metadata?.annotations?.[leaseKeys.requests] && !spec.holderIdentity)
      dueAtRelease.push(dueIn(world));
  };
  for (let afterMs = 0; afterMs < 200; afterMs += 5) {
    const holder = world.start(hint(privilegedScope));
    await world.advance(afterMs);
    await allDone(world, [holder, world.start(hint('red'))]);
    expect(readLease(world)?.metadata.annotations?.[leaseKeys.requests]).toBeUndefined();
  }
  expect(dueAtRelease).not.toEqual([]);
  // But it does call soon, should both invocations die.
  expect(dueAtRelease.filter((ms) => ms < 500 || ms > 1_000)).toEqual([]);
});

test('a holder that cannot renew stops writing before the Lease can lapse', async () => {
  const world = new World();
  world.ec2.quota = 1_000;
  world.ec2.faults.throttle = true;
  world.applyClaim('many', { addresses: { allocate: { count: 200 } } });
  const { done } = world.start();
  await world.advance(1_000);
  const failedAt = world.clock.now();
  world.failCluster({ verb: 'patch', kind: 'Lease' });
  expect((await world.clock.until(done))?.outcome).toBe('failed');
  expect(Math.max(...world.ec2.writes.map(({ time }) => time)) - failedAt).toBeLessThan(7_000);
});

test('a failover does not queue behind 200 allocations, and they still finish', async () => {
  const { world } = await gateway();
  world.ec2.quota = 1_000;
  world.ec2.faults.throttle = true;
  world.applyClaim('many', { addresses: { allocate: { count: 200 } } });
  const bulk = world.start();
  await world.advance(10_000);
  const failover = world.start(world.terminate('a'));
  await world.advance(1_500);
  expect(readyNodes(world)).toEqual(['b']);
  const reports = await allDone(world, [bulk, failover]);
  expect([reports.map((report) => report?.outcome), existingIds(world).length]).toEqual([
    ['completed', 'coalesced'],
    201,
  ]);
});

test('allocations that EC2 has throttled go on after a second', async () => {
  const { world } = await gateway();
  world.applyClaim('more', { addresses: { allocate: { count: 1 } } });
  world.ec2.faults.refuse({ action: 'AllocateAddress', code: 'RequestLimitExceeded', status: 503, times: 1 });
  world.ec2.clearCalls();
  await world.run();
  const [first, second] = world.ec2.calls.filter(({ action }) => action === 'AllocateAddress');
  expect(second.time - first.time).toSatisfy((ms: number) => ms >= 1_000 && ms < 1_500);
});

test('an invocation that EC2 throttles without end fails, and one that it throttles for a while does not', async () => {
  const { world } = await gateway();
  world.setReady('a', 'Unknown');
  const undo = world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'RequestLimitExceeded', status: 503 });
  expect((await world.run()).outcome).toBe('failed');
  undo();
  world.ec2.faults.refuse({ action: 'AssociateAddress', code: 'RequestLimitExceeded', status: 503, times: 3 });
  expect([(await world.run()).outcome, readyNodes(world)]).toEqual(['completed', ['b']]);
});

test('claims in many namespaces are read in a few calls', async () => {
  const world = new World();
  world.addNode('n');
  for (let index = 0; index < 60; index++) {
    world.addPod('a', { node: 'n', ...sip, namespace: `team-${index}` });
    world.applyClaim('sip', { target: index % 2 ? onSipPods : { pod: 'a' } }, `team-${index}`);
  }
  await world.run();
  const before = world.requests.length;
  await world.run();
  expect([world.holders().length, world.writes()]).toEqual([60, []]);
  expect(world.requests.length - before).toBeLessThan(20);
});

test('an invocation by hand sees a deletion to its end, though another is waiting', async () => {
  const { world } = await gateway();
  world.deleteClaim('egress');
  const byHand = world.start({ kind: 'resync' });
  await world.advance(20);
  world.start();
  expect((await world.clock.until(byHand.done))?.claims).toEqual([]);
});
