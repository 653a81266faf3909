import { expect, test } from 'vitest';
import { mapInParts } from '../../lib/model/parts.js';
import { everyScope } from '../../lib/model/scopes.js';
import { HeadStarts } from '../../lib/pass/controller/head-starts.js';
import { observeAll } from '../../lib/pass/observe/observe.js';
import { planInParts } from '../../lib/plan/plan.js';
import { onSipPods, sip } from '../plan/support.js';
import { VirtualClock } from '../simulation/clock.js';
import { World } from '../simulation/world.js';

/** A sweep whose plan has so many parts, each of which holds the thread for 3 ms. */
function startSweep(parts: number) {
  const [virtual, done] = [new VirtualClock(0), []];
  const clock = { now: () => virtual.now() + 3 * done.length, sleep: virtual.sleep };
  const headStarts = new HeadStarts(clock);
  const planning = mapInParts([...Array(parts).keys()], (part) => done.push(part));
  const ended = headStarts.inTurns(planning, () => headStarts.waitOut(everyScope, new AbortController().signal));
  return { virtual, headStarts, done, ended };
}

test('a short plan is made at once', () => {
  expect(startSweep(2).done).toHaveLength(2);
});

test('a long plan leaves the thread after each turn, and stands still for a head start that is given meanwhile', async () => {
  const { virtual, headStarts, done, ended } = startSweep(100);
  expect(done).toHaveLength(3);

  headStarts.give('red');
  await virtual.advance(500);
  expect(done).toHaveLength(3);

  headStarts.end('red');
  expect(await virtual.until(ended)).toHaveLength(100);
});

test('a plan can stop at each claim and at each pod', async () => {
  const world = new World();
  world.addNode('n');
  for (let index = 0; index < 100; index++) world.addPod(`p${index}`, { node: 'n', ...sip });
  for (let index = 0; index < 20; index++) world.applyClaim(`c${index}`, { target: onSipPods }, `team-${index}`);
  world.applyClaim('sip', { target: onSipPods });
  const { settings, sources, clock } = world;
  const snapshot = await clock.until(observeAll({ ports: world.ports(), settings, sources }));

  const stops = [...planInParts(snapshot, settings, clock.now())];

  expect(stops.length).toBeGreaterThan(100 + 5 * 20);
});
