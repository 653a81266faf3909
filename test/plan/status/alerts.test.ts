/** What the check of each minute makes of the status that passes have written. */
import { describe, expect, test } from 'vitest';
import { checkAlerts } from '../../../lib/lambda/alerts.js';
import { alertNames, alertsOf } from '../../../lib/model/alerts.js';
import { everyScope } from '../../../lib/model/scopes.js';
import { readClaims } from '../../../lib/pass/observe/claims.js';
import { sourcesFor } from '../../../lib/sources/index.js';
import { World } from '../../simulation/world.js';
import { allocated, egress, gateway, onSipPods, settle, sip } from '../support.js';

const minute = 60_000;

async function alertsAfter(world: World, ms: number) {
  for (let left = ms; left > 0; left -= 10 * minute) await world.advance(Math.min(left, 10 * minute));
  const { settings } = world;
  const environment = { settings, sources: sourcesFor(settings), ports: world.ports() };
  const { claims } = await world.clock.until(readClaims(everyScope, environment));
  return alertNames.flatMap((name) =>
    alertsOf(name, claims, settings, world.clock.now()).map(({ isNews }) => (isNews ? `new ${name}` : name)),
  );
}

describe('an address with no working holder', () => {
  test('is told once, within two minutes, and stays an alert', async () => {
    const { world } = await gateway({}, []);
    await world.run({ kind: 'change', callsBack: true });
    expect(await alertsAfter(world, 0)).toEqual([]);
    await world.run(world.stop('a'));
    const checks = [await alertsAfter(world, minute), await alertsAfter(world, minute)];
    expect(checks).toEqual([['new addressDown'], ['addressDown']]);
  });

  test('stays an alert when the other holder goes too, and is told again', async () => {
    const { world } = await allocated({ count: 2 }, ['a', 'b']);
    await world.run(world.terminate('a'));
    expect(await alertsAfter(world, 5 * minute)).toEqual(['addressDown']);
    world.terminate('b');
    await world.run({ kind: 'change', callsBack: true });
    const checks = [
      await alertsAfter(world, 20_000),
      await alertsAfter(world, minute),
      await alertsAfter(world, minute),
    ];
    expect(checks).toEqual([['addressDown'], ['new addressDown'], ['addressDown']]);
  });

  test('is told though its claim has long been not ready for another reason', async () => {
    const { world } = await gateway({}, []);
    world.label('a', { 'elasticip.eks/egress-ready': null });
    world.failCluster({ verb: 'patch', kind: 'Node', fault: 'denied' });
    await world.run();
    expect([world.readyCondition('egress').status, await alertsAfter(world, 20 * minute)]).toEqual(['False', []]);
    world.deleteNode('a');
    await world.run({ kind: 'change', callsBack: true });
    expect(await alertsAfter(world, minute)).toEqual(['new addressDown']);
  });

  test('of a claim that has scaled down before still gets time for its holder to be replaced', async () => {
    const { world } = await allocated({ perTarget: { max: 2 } }, ['a', 'b']);
    await world.run(world.terminate('a'));
    expect(await alertsAfter(world, 180 * minute)).toEqual([]);
    world.stop('b');
    await world.run({ kind: 'change', callsBack: true });
    expect([await alertsAfter(world, 10_000), await alertsAfter(world, minute)]).toEqual([[], ['new addressDown']]);
  });

  test("is no urgent alert if it is a tenant's", async () => {
    const world = new World();
    world.addNode('n');
    world.addPod('a', { node: 'n', namespace: 'voice', ...sip });
    world.applyClaim('sip', { target: onSipPods }, 'voice');
    await settle(world);
    world.deletePod('a', 'voice');
    await world.run();
    expect(await alertsAfter(world, minute)).toEqual(['new tenantAddressDown']);
  });

  test.each([
    [true, 1],
    [false, 0],
  ])('of a deleted claim with deletionProtection %s counts %i', async (deletionProtection, addressDown) => {
    const { world } = await gateway({ deletionProtection }, []);
    await world.run(world.stop('a'));
    world.deleteClaim('egress');
    // By then it is no news, so no event is sent.
    await world.advance(2 * minute);
    const { settings, sources } = world;
    const checking = checkAlerts(world.clock.now(), { settings, sources, ports: world.ports() });
    expect(await world.clock.until(checking)).toMatchObject({ addressDown });
  });

  test('is none if it has never had one', async () => {
    const world = new World();
    world.applyClaim('sip', { target: onSipPods });
    await settle(world);
    expect(await alertsAfter(world, 5 * minute)).toEqual([]);
  });
});

describe('the loss of the last standby', () => {
  async function afterLosingStandby(hadItMs: number) {
    const { world } = await gateway();
    await world.advance(hadItMs);
    world.cordon('b');
    await world.run();
    return world;
  }

  test('is told after ten minutes, until there is another', async () => {
    const world = await afterLosingStandby(10 * minute);
    expect([await alertsAfter(world, 9 * minute), await alertsAfter(world, minute)]).toEqual([[], ['new standbyLost']]);
    world.addNode('c', egress);
    await world.run();
    expect(await alertsAfter(world, 0)).toEqual([]);
  });

  test('is not told of one that was there for a moment', async () => {
    expect(await alertsAfter(await afterLosingStandby(0), 10 * minute)).toEqual([]);
  });
});

test('a pause is told once it has lasted a day', async () => {
  const { world } = await gateway();
  world.pause('egress', 48 * 60 * minute);
  await world.run();
  const checks = [await alertsAfter(world, 23 * 60 * minute), await alertsAfter(world, 60 * minute)];
  expect(checks).toEqual([[], ['new longPause']]);
});
