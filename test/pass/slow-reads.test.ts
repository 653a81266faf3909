import { expect, test } from 'vitest';
import { resources } from '../../lib/model/kube.js';
import { privilegedScope } from '../../lib/model/scopes.js';
import { existingIds, gateway, onSipPods, settle, sip } from '../plan/support.js';
import { World } from '../simulation/world.js';
import { addTenant, hint, slowLists } from './support.js';

test('a holder of a large scope keeps its address when its mark lands between two lists of pods', async () => {
  const world = new World();
  world.ec2.quota = 100;
  for (let index = 0; index < 22; index++) {
    world.addNode(`n${index}`);
    world.addPod(`p${index}`, { node: `n${index}`, ...sip });
  }
  world.applyClaim('sip', { target: onSipPods, addresses: { allocate: { count: 21 } } });
  await settle(world);
  const holders = world.holders();
  world.labelPod('p0', { 'elasticip.eks/marked': null });
  world.watch = ({ kube }) => {
    if (kube?.verb !== 'list' || kube.ref.resource !== resources.pod) return undefined;
    return () => world.labelPod('p0', { 'elasticip.eks/marked': 'true' });
  };
  await world.run(hint(privilegedScope));
  expect([holders.includes('p0'), world.ec2Writes()]).toEqual([true, []]);
});

/** The tenant `red` has deleted a claim, whose address is released only after a list of every claim. */
async function dueForRelease(listMs: number) {
  const world = new World();
  world.addNode('n');
  world.applyClaim('old', { addresses: { allocate: { count: 1, reclaimPolicy: 'Release' } } }, 'red');
  await addTenant(world, 'red');
  world.deleteClaim('old', 'red');
  slowLists(world, (namespace) => namespace === undefined, listMs);
  return world;
}

test('a look-up that takes longer than a small scope is read for still leads to the release', async () => {
  const world = await dueForRelease(7_000);
  expect([(await world.run(hint('red'))).errors, existingIds(world).length]).toEqual([[], 1]);
});

test('one that takes too long is an error, and holds up no other work of its scope', async () => {
  const world = await dueForRelease(18_000);
  world.addPod('db', { node: 'n', namespace: 'red' });
  world.applyClaim('db', { target: { pod: 'db' } }, 'red');
  const { errors } = await world.run({ ...hint('red'), callsBack: true });
  expect(errors).toEqual([expect.stringContaining('took more than 10 s')]);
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
