import { expect, test } from 'vitest';
import { resources } from '../../lib/model/kube.js';
import { privilegedScope } from '../../lib/model/scopes.js';
import { existingIds, gateway, killAfter, onSipPods, settle, sip } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, hint, slowLists } from './support.js';

/** So many pods hold addresses that those with a mark are listed first, and left out of the claim's own list. */
async function manyHolders() {
  const world = new World();
  world.ec2.quota = 100;
  for (let index = 0; index < 23; index++) {
    world.addNode(`n${index}`);
    world.addPod(`p${index}`, { node: `n${index}`, ...sip });
  }
  world.applyClaim('sip', { target: onSipPods, addresses: { allocate: { count: 21 } } });
  await settle(world);
  return world;
}

function markBetweenLists(world: World, pods: string[]) {
  for (const pod of pods) world.labelPod(pod, { 'elasticip.eks/marked': null });
  world.watch = ({ kube }) => {
    if (kube?.verb !== 'list' || kube.ref.resource !== resources.pod) return undefined;
    return () => pods.map((pod) => world.labelPod(pod, { 'elasticip.eks/marked': 'true' }));
  };
}

test.each([1, 21])('%d holders whose marks land between two lists of pods keep their addresses', async (count) => {
  const world = await manyHolders();
  markBetweenLists(world, world.holders().slice(0, count));
  await world.run(hint(privilegedScope));
  expect(world.ec2Writes()).toEqual([]);
});

test('so does one whose move is not on record yet', async () => {
  const world = await manyHolders();
  const before = world.holders();
  world.deletePod(before[0]);
  await killAfter(world, 'AssociateAddress');
  const after = world.holders();
  await world.advance(13_000);
  markBetweenLists(
    world,
    after.filter((pod) => !before.includes(pod)),
  );
  await world.run(hint(privilegedScope));
  expect([after.length, world.holders()]).toEqual([21, after]);
});

/** The tenant `red` has deleted a claim, whose address is released only after a list of every claim. */
async function dueForRelease(listMs: number, before?: (world: World) => Promise<unknown>) {
  const world = new World();
  world.addNode('n');
  world.applyClaim('old', { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } }, 'red');
  await addTenant(world, 'red');
  await before?.(world);
  world.deleteClaim('old', 'red');
  slowLists(world, (namespace) => namespace === undefined, listMs);
  return world;
}

test('a look-up that takes longer than a small scope is read for still leads to the release', async () => {
  const world = await dueForRelease(7_000);
  expect([(await world.run(hint('red'))).errors, existingIds(world).length]).toEqual([[], 1]);
});

test('a grace period that ends during a look-up is judged by a fresh read', async () => {
  const world = await dueForRelease(9_000, (world) => {
    world.setPodReady('red-a', false, 'red');
    return world.run({ ...hint('red'), callsBack: true });
  });
  await world.advance(3_000);
  const { done } = world.start(hint('red'));
  await world.advance(1_000);
  world.setPodReady('red-a', true, 'red');
  await world.clock.until(done);
  expect(world.holders()).toEqual(['red-a']);
});

test('a look-up that takes too long is an error, and holds up no other work of its scope', async () => {
  const world = await dueForRelease(18_000);
  world.addPod('db', { node: 'n', namespace: 'red' });
  world.applyClaim('db', { target: { pod: 'db' } }, 'red');
  const { errors } = await world.run({ ...hint('red'), callsBack: true });
  expect(errors).toEqual([expect.stringContaining('took more than 10000 ms')]);
  expect([world.readyCondition('db', 'red')?.status, existingIds(world).length]).toEqual(['True', 3]);
});

test('a stream of triggers does not starve a look-up', async () => {
  const world = await dueForRelease(1_000);
  for (let triggers = 0; triggers < 20; triggers++) {
    world.start(hint('red'));
    await world.advance(500);
  }
  expect(existingIds(world)).toHaveLength(1);
});

test('a list that its reconcile has given up reads no further page', async () => {
  const { world } = await gateway();
  world.cordon('b');
  const pauses: Promise<unknown>[] = [];
  const ports = world.ports.bind(world);
  world.ports = (invocation) => {
    const real = ports(invocation);
    const listAs = async (resource, query, reduce) => {
      const isOfAllClaims = resource === resources.claim && !query.namespace;
      if (isOfAllClaims)
        pauses.push(
          world.clock
            .sleep(2_000)
            .then(query.pause)
            .then(
              () => 'goes on',
              () => 'ends',
            ),
        );
      if (isOfAllClaims && (await pauses.at(-1)) === 'ends') return [];
      return real.cluster.listAs(resource, query, reduce);
    };
    return { ...real, cluster: { ...real.cluster, listAs } };
  };
  const { done } = world.start();
  await world.advance(3_000);
  world.start(hint(privilegedScope));
  await world.clock.until(done);
  // The sweep's, the thorough read that the trigger interrupts, and that read again.
  expect(await Promise.all(pauses)).toEqual(['goes on', 'ends', 'goes on']);
});
