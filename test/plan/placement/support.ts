import type { World } from '../../simulation/world.js';

/** One pass, as for the forwarder, which calls again when work is due. */
export const pass = (world: World) => world.run({ kind: 'change', callsBack: true });

export async function after(world: World, seconds: number) {
  await world.advance(seconds * 1000);
  await pass(world);
}
