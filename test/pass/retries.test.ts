import { expect, test } from 'vitest';
import { Fault } from '../../lib/model/faults.js';
import { privilegedScope } from '../../lib/model/scopes.js';
import { gateway } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, dueIn, hint } from './support.js';

/** The holder of the tenant `red` has gone, and EC2 cannot be read. */
async function blockedFailover() {
  const world = new World();
  world.addNode('n');
  await addTenant(world, 'red');
  world.deletePod('red-a', 'red');
  world.ec2.faults.refuse({ action: 'DescribeAddresses', code: 'Unavailable', status: 503 });
  return world;
}

test("a tenant's failover is tried again at once, however often its other work has failed", async () => {
  const world = new World();
  world.addNode('n');
  const red = await addTenant(world, 'red');
  const due = { kind: 'change', due: true, callsBack: true } as const;
  const recover = world.failCluster({ verb: 'list', kind: 'EipClaim', namespace: 'red' });
  await world.run({ ...due, scopes: ['red'] });
  for (let failures = 0; failures < 20; failures++) {
    await world.advance(dueIn(world));
    await world.run(due);
  }
  recover();
  world.deletePod('red-a', 'red');
  world.ec2.faults.refuse({ action: 'DescribeAddresses', code: 'Unavailable', status: 503, times: 1 });
  world.start({ ...due, scopes: ['red'] });
  await world.advance(1_000);
  expect(world.holderOf(red.address)).toBe('red-b');
});

test("a tenant's move goes on within 3 s of the end of a time in which its claim could not be stored", async () => {
  const world = new World();
  world.addNode('n');
  const red = await addTenant(world, 'red');
  world.deletePod('red-a', 'red');
  const recover = world.failCluster({ verb: 'patch', kind: 'EipClaim' });
  world.start(hint('red'));
  await world.advance(16_000);
  recover();
  await world.advance(3_000);
  expect(world.holderOf(red.address)).toBe('red-b');
});

test("a tenant's failover that has backed off is not hurried again by a failure of another kind", async () => {
  const world = await blockedFailover();
  const due = { kind: 'change', due: true, callsBack: true } as const;
  await world.run({ ...due, scopes: ['red'] });
  world.failCluster({ verb: 'list', kind: 'EipClaim', namespace: 'red', times: 1 });
  const before = world.requests.length;
  for (let calls = 0; calls < 2; calls++) {
    await world.advance(dueIn(world));
    await world.run(due);
  }
  expect(world.requests.slice(before).filter(({ operation }) => operation === 'DescribeAddresses')).toHaveLength(2);
});

test("a tenant's failover backs off though failures of another kind come in between", async () => {
  const world = await blockedFailover();
  let lists = 0;
  const failure = { error: new Fault('transient', 'unavailable'), acts: false };
  world.meddle = ({ operation, subject }) =>
    operation === 'list EipClaim' && subject === 'red' && ++lists % 3 === 0 ? { failure } : undefined;
  await world.run({ ...hint('red'), callsBack: true });
  expect([lists, dueIn(world) > 25_000]).toEqual([16, true]);
});

test('after a defect the forwarder is asked to call no sooner than after a crash', async () => {
  const { world } = await gateway();
  const failure = { error: new TypeError('a defect'), acts: false };
  world.meddle = ({ operation }) => (operation === 'list Node' ? { failure } : undefined);
  await expect(world.run(hint(privilegedScope))).rejects.toThrow('a defect');
  expect(Math.round(dueIn(world) / 1_000)).toBe(12);
});
