import { describe, expect, test } from 'vitest';
import { dueIn, hint, twoTenants } from './support.js';

describe('work that is due', () => {
  const due = { kind: 'change', due: true, callsBack: true } as const;

  test('is left in the Lease for a forwarder that calls back, and only the first call runs a pass', async () => {
    const { world, red } = await twoTenants();
    world.setPodReady('red-a', false, 'red');
    const startedAt = world.clock.now();
    await world.run({ kind: 'change', scopes: ['red'], callsBack: true });
    expect(world.clock.now() - startedAt).toBeLessThan(500);

    await world.advance(dueIn(world));
    const reports = [await world.run(due), await world.run(due)];

    expect([world.holderOf(red.address), reports.map(({ passes }) => passes)]).toEqual(['red-b', [1, 0]]);
  });

  test('is done by the invocation that takes over from the one that waited for it, whatever its own scope', async () => {
    const { world, red } = await twoTenants();
    world.setPodReady('red-a', false, 'red');
    world.start(hint('red'));
    await world.advance(3_000);
    await world.run(hint('blue'));
    expect(world.holderOf(red.address)).toBe('red-b');
  });
});
