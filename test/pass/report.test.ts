import { expect, test } from 'vitest';
import { gateway, onSipPods, sip } from '../plan/support.js';
import type { World } from '../simulation/world.js';
import { addTenant, hint } from './support.js';

/** One invocation holds the Lease throughout, since the privileged scope's list of nodes is slow. */
async function longInvocation(world: World) {
  let isSlow = true;
  world.meddle = ({ operation }) => {
    if (operation !== 'list Node' || !isSlow) return undefined;
    isSlow = false;
    return { latencyMs: 9_000 };
  };
  const { done } = world.start(hint('eip-system'));
  await world.advance(500);
  return {
    async leave(trigger) {
      world.start(trigger);
      await world.advance(1_000);
    },
    report: () => world.clock.until(done),
  };
}

test('the count against the quota is from the reconcile that ended last', async () => {
  const { world } = await gateway();
  world.addNode('n');
  await addTenant(world, 'red');
  await addTenant(world, 'blue');
  world.meddle = ({ operation }) => (operation === 'DescribeAddresses' ? { latencyMs: 1_000 } : undefined);
  const { done } = world.start(hint('red', 'blue'));
  await world.advance(500);
  world.addPod('db', { node: 'n', namespace: 'red' });
  world.applyClaim('db', { target: { pod: 'db' } }, 'red');
  world.start(hint('red'));
  expect((await world.clock.until(done))?.addressesInQuota).toBe(4);
});

test("a scope's read that fails does not bring back what it found before a sweep", async () => {
  const { world } = await gateway();
  world.addNode('n');
  await addTenant(world, 'red');
  world.addPod('spare', { node: 'n', ...sip, namespace: 'blue' });
  world.applyClaim('idle', { target: onSipPods, addresses: { matchTags: { pool: 'none' } } }, 'blue');
  await world.run();
  const { leave, report } = await longInvocation(world);
  await leave(hint('blue'));
  world.forceDeleteClaim('idle', 'blue');
  await leave({ kind: 'sweep' });
  world.failCluster({ verb: 'list', kind: 'EipClaim', namespace: 'blue', fault: 'notFound' });
  await leave(hint('blue'));
  expect((await report())?.claims.map(({ name }) => name)).toEqual(['egress', 'sip']);
});

test('a notice is not reported as stored on a node that was deleted before the write', async () => {
  const { world } = await gateway();
  const trigger = world.terminate('a');
  world.meddle = ({ operation }) => {
    if (operation !== 'patch Node') return undefined;
    world.meddle = () => undefined;
    return void world.deleteNode('a');
  };
  const { actions } = await world.run(trigger);
  expect(actions.map(({ type }) => type)).toContain('associate');
  expect(actions.map(({ type }) => type)).not.toContain('notice');
});
