import { describe, expect, test } from 'vitest';
import { everyScope, leaseKeys, leaseRef, privilegedScope } from '../../lib/model/scopes.js';
import { requestedScopes, requesting } from '../../lib/pass/lease/requests.js';
import { openStored, storing } from '../../lib/pass/lease/stored.js';
import { World } from '../simulation/world.js';
import { addTenant, dueIn, hint, readLease } from './support.js';

const ref = leaseRef('eip-system');
const annotate = (world: World, annotations: object) => world.kube.patch(ref, { body: { metadata: { annotations } } });
const stored = (parts: object) => JSON.stringify({ queue: [], reservations: [], markWrites: [], ...parts });

describe('a failover that was due is made by the next invocation, whatever its scope', () => {
  const earlierRelease = {
    owed: [],
    unfinished: [],
    due: [['red', 1]],
    unsettled: [],
    undone: [],
    sawTrouble: false,
  };

  test.each<[string, (world: World) => unknown]>([
    ['the Lease is deleted', (world) => world.kube.delete(ref, {})],
    ['its queue is removed', (world) => annotate(world, { [leaseKeys.queue]: null })],
    ['its queue is garbled', (world) => annotate(world, { [leaseKeys.queue]: '{"queue":7' })],
    [
      'its queue is that of an earlier release',
      (world) => annotate(world, { [leaseKeys.queue]: JSON.stringify(earlierRelease) }),
    ],
    [
      'a due time is absurd',
      (world) => annotate(world, { [leaseKeys.queue]: stored({ queue: [['red', 1.8e18, 1, 0]] }) }),
    ],
    [
      'a due time is negative',
      (world) => annotate(world, { [leaseKeys.queue]: stored({ queue: [['red', -1.8e18, 1, 0]] }) }),
    ],
    [
      'a call counts for ever',
      (world) =>
        annotate(world, {
          [leaseKeys.queue]: stored({ reservations: [{ claim: 'red/sip', scope: 'red', until: 1.8e18 }] }),
        }),
    ],
    [
      'its requests are garbled',
      (world) => annotate(world, { [leaseKeys.queue]: stored({}), [leaseKeys.requests]: '[' }),
    ],
  ])('if %s', async (_, damage) => {
    const world = new World();
    world.addNode('n');
    const red = await addTenant(world, 'red');
    world.setPodReady('red-a', false, 'red');
    await world.run({ kind: 'change', scopes: ['red'], callsBack: true });
    damage(world);
    await world.advance(11_000);

    expect([(await world.run(hint('blue'))).outcome, world.holderOf(red.address)]).toEqual(['completed', 'red-b']);
  });
});

test('an invocation that waits for a grace period makes the failover though the Lease is deleted meanwhile', async () => {
  const world = new World();
  world.addNode('n');
  const red = await addTenant(world, 'red');
  world.setPodReady('red-a', false, 'red');
  const { done } = world.start(hint('red'));
  await world.advance(2_000);
  world.kube.delete(ref, {});
  await world.clock.until(done);
  expect(world.holderOf(red.address)).toBe('red-b');
});

test('the Lease stays within what annotations may hold, and leaves no scope out', async () => {
  const world = new World();
  await world.run();
  const names = Array.from({ length: 3_000 }, (_, index) => `team-${index}`.padEnd(63, 'x'));
  const last = names.at(-1) as string;
  world.addNode('n');
  world.addPod('p', { node: 'n', namespace: last, labels: { 'elasticip.eks/enrich': 'true' } });
  const recover = world.failCluster({ verb: 'list', kind: 'EipClaim' });
  let mostBytes = 0;
  world.kube.listeners.add(() => {
    mostBytes = Math.max(mostBytes, JSON.stringify(readLease(world).metadata.annotations).length);
  });
  world.latencyMs = 2;

  const reports = [];
  for (let first = 0; first < names.length; first += 200)
    reports.push(world.start({ kind: 'change', scopes: names.slice(first, first + 200), callsBack: true }).done);
  await world.clock.until(Promise.all(reports));
  recover();
  while (dueIn(world) < 60_000) {
    await world.advance(dueIn(world));
    await world.run({ kind: 'change', due: true, callsBack: true });
  }

  expect(mostBytes).toBeGreaterThan(30_000);
  expect(mostBytes).toBeLessThan(128 * 1024);
  expect(world.readPod('p', last).metadata.labels).toHaveProperty(['elasticip.eks/marked']);
});

test('a gateway is named in the Lease however many tenants have been', () => {
  let lease = { metadata: { annotations: {} } };
  const tenants = Array.from({ length: 500 }, (_, index) => `team-${index}`);
  for (const scopes of [tenants, ['red'], ['blue'], [privilegedScope], ['green']])
    lease = { metadata: { annotations: { ...lease.metadata.annotations, ...requesting(lease, scopes) } } };
  const requested = requestedScopes(lease);
  expect([requested.includes(everyScope), requested.includes(privilegedScope)]).toEqual([true, true]);
  expect([requested.length, new Set(requested).size]).toEqual([500, 500]);
});

test("a gateway's due time is stored however many tenants are ready before it", () => {
  const tenants = Array.from({ length: 600 }, (_, index) => ({
    key: `team-${index}`,
    at: 0,
    priority: 0,
    failures: 0,
  }));
  const gateways = { key: privilegedScope, at: 10_000, priority: 1, failures: 0 };
  const annotations = storing({ queue: [...tenants, gateways], reservations: [], markWrites: new Map() }, 0);
  expect(openStored(annotations, 0).queue).toContainEqual(gateways);
});

test('the forwarder is asked to call when the Lease of a holder that has died lapses', async () => {
  const world = new World();
  world.addNode('n');
  const red = await addTenant(world, 'red');
  world.deletePod('red-a', 'red');
  world.meddle = ({ operation }) => (operation === 'DescribeAddresses' ? { kill: true } : undefined);
  await world.clock.until(world.start(hint('red')).done);
  world.meddle = () => undefined;

  expect(dueIn(world)).toBeLessThanOrEqual(12_000);
  await world.advance(dueIn(world));
  await world.run({ kind: 'change', due: true, callsBack: true });
  expect(world.holderOf(red.address)).toBe('red-b');
});
