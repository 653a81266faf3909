import { describe, expect, test } from 'vitest';
import { resources } from '../../lib/model/kube.js';
import { privilegedScope } from '../../lib/model/scopes.js';
import { annotationsOf, gateway, publicIpKey, readyLabel, readyNodes, service, settle } from '../plan/support.js';
import type { World } from '../simulation/world.js';
import { forward, hint } from './support.js';

describe('a mark that is reverted each time', () => {
  const patches = (world: World, since: number, operation: string) =>
    world.requests.slice(since).filter((request) => request.operation === operation).length;
  const warnings = (world: World) => world.events().filter(({ reason }) => reason === 'MarkUndone');

  test('by a controller is set less and less often, with one Warning, and stays once that stops', async () => {
    const { world } = await gateway();
    const before = world.requests.length;
    await forward(world, 900, privilegedScope, () => {
      const isSet = readyNodes(world).length > 0;
      if (isSet) world.label('a', { [readyLabel]: null });
      return isSet;
    });
    expect(patches(world, before, 'patch Node')).toBeLessThanOrEqual(12);
    expect(warnings(world)).toMatchObject([
      { type: 'Warning', message: expect.stringContaining(`${readyLabel} on Node a`) },
    ]);

    await forward(world, 301, privilegedScope, () => false);
    expect(readyNodes(world)).toEqual(['a']);
  });

  test('by an admission webhook is too', async () => {
    const { world } = await service();
    const ref = { resource: resources.pod, namespace: 'eip-system', name: 'a' };
    const strip = () => void world.kube.patch(ref, { body: { metadata: { annotations: { [publicIpKey]: null } } } });
    const patch = world.kube.patch.bind(world.kube);
    strip();
    world.kube.patch = (target, change) => {
      const { [publicIpKey]: _, ...annotations } = (change.body.metadata?.annotations ?? {}) as object;
      return patch(
        target,
        target.name === 'a' ? { ...change, body: { metadata: { ...change.body.metadata, annotations } } } : change,
      );
    };
    const before = world.requests.length;
    await forward(world, 900, privilegedScope, (second) => second % 30 === 0);
    expect(patches(world, before, 'patch Pod')).toBeLessThanOrEqual(12);
    expect([annotationsOf(world, 'a')[publicIpKey], warnings(world).length]).toEqual([undefined, 1]);
  });

  test('by us, because the address goes to and fro, is never held back', async () => {
    const { world } = await gateway();
    for (const [from, to] of Array.from({ length: 10 }, (_, round) => (round % 2 ? ['b', 'a'] : ['a', 'b']))) {
      world.cordon(to, false);
      world.cordon(from);
      await world.run(hint(privilegedScope));
      expect(readyNodes(world)).toEqual([to]);
    }
    await settle(world);
    expect(warnings(world)).toEqual([]);
  });
});
