import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { Counts } from './histories/counts.js';
import { playMany } from './histories/pool.js';
import { explain, playSeed } from './histories/seeds.js';

/** An invariant holds trivially where nothing happens. */
const expected = [
  'moves',
  'detachments',
  'releases: its claim was deleted',
  'releases: its claim had too many',
  'releases: its target stayed away',
  'releases: it was a duplicate',
  'takeovers',
  'routes: CreateRoute',
  'routes: ReplaceRoute',
  'routes: DeleteRoute',
  'nodes in a routed subnet',
  'histories with clocks that differ',
  'kills with reservations held',
  'pod IPs reused by two scopes that run at once',
  'detachments without a claim',
  'addresses recovered',
  'claims refused for their number',
  'moves on request',
  'hints: wrong',
  'calls when work was due',
  'Leases deleted while work was due',
  'grace periods held to the deadline',
  'suspect holders held to the deadline',
  'pauses held to the deadline',
  'blips',
  'partitions',
  'nodes that flap',
  'histories with wrong node clocks',
  'moves from a suspect holder that works',
  'moves from a suspect holder that is dead',
  'moves of an address that is flapping',
  'moves to a target with a hint',
  'in a pause: AssociateAddress',
  'silences stored',
  'moves from a silent node',
  'invocations: expired',
  'passes held to the deadline, with a move',
  'foreign objects created',
  'foreign objects deleted',
  'foreign objects edited',
  'notices stored',
  'writes struck: kill',
  'writes struck: loseReply',
  'writes that landed after their Lease had lapsed',
  'invocations: coalesced',
  'Leases taken over',
  'histories beyond the bounds',
];

const histories = { least: 600, most: 2_400, batch: 200 };

test('histories of changes and faults break no invariant, until each kind of event has been seen', {
  timeout: 600_000,
}, async () => {
  let unseen = expected;
  for (let seed = 0; seed < (unseen.length > 0 ? histories.most : histories.least); seed += histories.batch) {
    const { counts, failures, played } = await playMany({ seed, histories: histories.batch, workers: 1 });
    if (failures[0]) expect.fail(await explain(failures[0]));
    expect(played).toBe(histories.batch);
    unseen = unseen.filter((what) => !counts.byName[what]);
  }
  expect(unseen).toEqual([]);
});

test("the oracle runs none of the product's code but its names for Kubernetes' kinds", async () => {
  const entryPoints = [fileURLToPath(new URL('./oracle/*.ts', import.meta.url))];
  const options = { bundle: true, packages: 'external', write: false, metafile: true, outdir: 'unused' } as const;
  const { metafile } = await build({ entryPoints, ...options });
  expect(Object.keys(metafile.inputs).filter((path) => path.startsWith('lib/'))).toEqual(['lib/model/kube.ts']);
});

test('a seed replays the same history', async () => {
  const [first, second] = [new Counts(), new Counts()];
  for (const counts of [first, second]) for (let seed = 0; seed < 10; seed++) await playSeed(seed, counts);
  expect(second.byName).toEqual(first.byName);
});
