import { expect, test } from 'vitest';
import type { SettingsInput } from '../../lib/model/settings.js';
import { annotationsOf, expectNoWrite, onSipPods, reasonOf, sip } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, hint } from './support.js';

const noAddresses = { addresses: { allocate: { count: 0 } } };

async function tenants(settings: Partial<SettingsInput>) {
  const world = new World({ settings });
  world.addNode('n');
  await addTenant(world, 'blue');
  return { world, ...(await addTenant(world, 'red')) };
}

test.each([
  ['maxClaimsPerNamespace', 2],
  ['maxClaimBytesPerNamespace', 120],
])(
  'claims past %s are refused in that namespace alone, and one that has an address is served',
  async (limit, value) => {
    const { world, address } = await tenants({ [limit]: value });
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    for (const namespace of ['red', 'eip-system'])
      for (const name of names) world.applyClaim(name, noAddresses, namespace);
    world.applyClaim('a', noAddresses, 'blue');
    world.deletePod('red-a', 'red');

    await world.run();

    expect(world.readyCondition('f', 'red')).toMatchObject({
      reason: 'QuotaExceeded',
      message: expect.stringContaining(limit),
    });
    expect([reasonOf(world, 'a', 'red'), reasonOf(world, 'a', 'blue'), reasonOf(world, 'f')]).not.toContain(
      'QuotaExceeded',
    );
    expect(world.holderOf(address)).toBe('red-b');
    await expectNoWrite(world);

    for (const name of names.slice(0, -1)) world.deleteClaim(name, 'red');
    await world.run();
    await world.run();
    expect([world.hasClaim('e', 'red'), reasonOf(world, 'f', 'red')]).toEqual([false, reasonOf(world, 'f')]);
  },
);

test('a claim that gets an address makes room for one that was refused, without a sweep', async () => {
  const world = new World({ settings: { maxClaimsPerNamespace: 1 } });
  for (const name of ['a', 'b', 'c']) world.applyClaim(name, { addresses: { allocate: { count: 1 } } }, 'red');

  await world.run(hint('red'));

  expect(world.ec2.addresses()).toHaveLength(3);
});

test('past maxPodsPerNamespace, a new claim is refused and enrichment is left out, but no holder is', async () => {
  const { world, address } = await tenants({ maxPodsPerNamespace: 3 });
  const labels = { 'elasticip.eks/enrich': 'true' };
  for (const name of ['e0', 'e1', 'e2']) world.addPod(name, { node: 'n', namespace: 'red', labels });
  world.applyClaim('also', { target: onSipPods }, 'red');

  const { warnings } = await world.run();

  const enriched = ['e0', 'e1', 'e2'].filter((name) => annotationsOf(world, name, 'red')['elasticip.eks/node-address']);
  expect([enriched, reasonOf(world, 'also', 'red'), world.holderOf(address)]).toEqual([
    ['e0'],
    'QuotaExceeded',
    'red-a',
  ]);
  expect(warnings).toEqual([expect.stringMatching(/Namespace red .* maxPodsPerNamespace/)]);
});

test('claims that each select by another key cost one list of pods', async () => {
  const { world } = await tenants({});
  for (let index = 0; index < 50; index++)
    world.applyClaim(`c${index}`, { ...noAddresses, target: { pods: { matchLabels: { [`k${index}`]: 'x' } } } }, 'red');
  world.addPod('p', { node: 'n', namespace: 'red', labels: { k7: 'x' } });
  world.addPod('q', { node: 'n', namespace: 'red', ...sip });
  const before = world.requests.length;
  await world.run({ kind: 'change', scopes: ['red'] });
  // Beside those of the marked and the enriched pods.
  expect(world.requests.slice(before).filter(({ operation }) => operation === 'list Pod')).toHaveLength(3);
  expect(['c7', 'c8', 'sip'].map((name) => world.readClaim(name, 'red').status?.standbys)).toEqual([1, 0, 2]);
});
