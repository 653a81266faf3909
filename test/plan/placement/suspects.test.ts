import { describe, expect, test } from 'vitest';
import { dueAtOf, leaseRef, privilegedScope } from '../../../lib/model/scopes.js';
import type { World } from '../../simulation/world.js';
import { allocated, egress, expectNoWrite, gateway, readyNodes, service, settle, sip } from '../support.js';
import { after, pass } from './support.js';

async function withKubelets(spec: object = {}, standbys = ['b'], skewMs = 0) {
  const given = await gateway(spec, standbys);
  for (const name of ['a', ...standbys]) given.world.kubelets.skewMs.set(name, skewMs);
  given.world.kubelets.connect('a', ...standbys);
  return given;
}

function loseTouch(world: World, name: string) {
  world.kubelets.disconnect(name);
  world.setReady(name, 'Unknown');
}

function comeBack(world: World, name: string) {
  world.kubelets.connect(name);
  world.setReady(name, true);
}

const messageOf = (world: World) => world.readyCondition('egress')?.message;
const clocks = [0, -600_000, 600_000];

describe('a holder whose kubelet says that it is not Ready', () => {
  test.each(clocks)('keeps everything for 30 s, and says so, with clocks %i ms ahead', async (skewMs) => {
    const { world, address } = await withKubelets({}, ['b'], skewMs);
    world.setReady('a', false);
    await pass(world);
    await after(world, 28);
    expect([world.holderOf(address), readyNodes(world)]).toEqual(['a', ['a']]);
    expect(world.readyCondition('egress')).toMatchObject({
      status: 'True',
      message: expect.stringMatching(/keeps its address until 2030/),
    });
    await after(world, 2);
    expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
  });

  test('loses its address on time with no further trigger', async () => {
    const { world, address } = await withKubelets({ failover: { nodeUnreadySeconds: 12 } });
    world.setReady('a', false);
    await world.run();
    expect(world.holderOf(address)).toBe('b');
  });

  test('starts a new wait if it was Ready in between, though no pass saw that', async () => {
    const { world, address } = await withKubelets();
    world.setReady('a', false);
    await pass(world);
    await world.advance(25_000);
    world.setReady('a', true);
    world.setReady('a', false);
    await after(world, 10);
    expect(world.holderOf(address)).toBe('a');
  });

  test('is drained as any other', async () => {
    const { world, address } = await withKubelets();
    world.setReady('a', false);
    world.cordon('a');
    await pass(world);
    expect(world.holderOf(address)).toBe('b');
  });
});

test('a standby that is not Ready is none, and takes nothing from a drained holder', async () => {
  const { world, address } = await withKubelets();
  world.setReady('b', false);
  world.cordon('a');
  await pass(world);
  expect([world.holderOf(address), world.readClaim('egress').status.standbys]).toEqual(['a', 0]);
});

describe('a holder that is Unknown', () => {
  test.each(clocks)('loses its address at a second read, 10 s later, with clocks %i ms ahead', async (skewMs) => {
    const { world, address } = await withKubelets({}, ['b'], skewMs);
    loseTouch(world, 'a');
    await pass(world);
    await after(world, 8);
    expect(world.holderOf(address)).toBe('a');
    expect(messageOf(world)).toMatch(/Node b takes over at 2030-\S+, unless/);
    await world.run();
    expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
  });

  test('keeps it if its own Lease is renewed between the reads', async () => {
    const { world, address } = await withKubelets();
    loseTouch(world, 'a');
    await pass(world);
    world.kubelets.connect('a');
    await after(world, 11);
    expect(world.holderOf(address)).toBe('a');
  });

  test.each(clocks)(
    'keeps it and its label while nodes go and come back in turn, with clocks %i ms ahead',
    async (skewMs) => {
      const { world, address } = await withKubelets({}, ['b'], skewMs);
      world.kubelets.disconnect('a', 'b');
      await world.advance(40_000);
      const steps = [
        () => world.setReady('a', 'Unknown'),
        () => undefined,
        () => world.setReady('b', 'Unknown'),
        () => comeBack(world, 'b'),
        () => undefined,
        () => undefined,
        () => comeBack(world, 'a'),
      ];
      for (const step of steps) {
        step();
        await pass(world);
        await after(world, 11);
        expect([world.holderOf(address), readyNodes(world)]).toEqual(['a', ['a']]);
      }
    },
  );

  test('waits for a taker whose recovery no pass saw', async () => {
    const { world, address } = await withKubelets({}, ['b'], -600_000);
    loseTouch(world, 'a');
    loseTouch(world, 'b');
    comeBack(world, 'b');
    await pass(world);
    await after(world, 20);
    expect([world.holderOf(address), messageOf(world)]).toEqual([
      'a',
      expect.stringContaining('only just become Ready'),
    ]);
    await after(world, 11);
    await after(world, 11);
    expect(world.holderOf(address)).toBe('b');
  });

  test('keeps its label beside another holder, until that is known to be better off', async () => {
    const { world } = await allocated({ count: 2 }, ['a', 'b']);
    world.kubelets.connect('a', 'b');
    world.kubelets.disconnect('a', 'b');
    await world.advance(40_000);
    world.setReady('a', 'Unknown');
    await pass(world);
    await after(world, 11);
    expect(readyNodes(world)).toEqual(['a', 'b']);
    world.kubelets.connect('b');
    await world.run();
    expect(readyNodes(world)).toEqual(['b']);
  });

  test('keeps it while the Leases cannot be read, but not for want of the right to read them', async () => {
    const { world, address } = await withKubelets();
    loseTouch(world, 'a');
    const undo = world.failCluster({ namespace: 'kube-node-lease' });
    await pass(world);
    await after(world, 11);
    expect(world.holderOf(address)).toBe('a');
    undo();
    world.failCluster({ namespace: 'kube-node-lease', fault: 'denied' });
    expect([(await world.run()).warnings, world.holderOf(address)]).toEqual([['Could not get Lease'], 'b']);
  });

  test('has the Leases read while EC2 describes the instances', async () => {
    const { world } = await withKubelets();
    loseTouch(world, 'a');
    world.meddle = ({ kube }) => (kube ? undefined : { latencyMs: 500 });
    const first = world.requests.length;
    await pass(world);
    const sentAt = (isIt) => world.requests.slice(first).find(isIt).sentAt;
    const described = sentAt(({ operation }) => operation === 'DescribeInstances');
    expect(sentAt(({ kube }) => kube?.ref.namespace === 'kube-node-lease')).toBeLessThan(described + 500);
  });
});

test('a holder that is known dead gives its address to a suspect node, if there is no other', async () => {
  const { world, address } = await withKubelets({}, ['b', 'c']);
  loseTouch(world, 'b');
  world.cordon('c');
  await world.run(world.stop('a'));
  expect(world.holderOf(address)).toBe('c');
  await world.run(world.terminate('c'));
  expect(world.holderOf(address)).toBe('b');
});

test.each(clocks)('a pod has its 10 s of grace with a clock %i ms ahead', async (skewMs) => {
  const { world, address } = await service();
  world.addPod('b', { node: 'n', ...sip });
  world.kubelets.skewMs.set('n', skewMs);
  world.setPodReady('a', false);
  await pass(world);
  await after(world, 8);
  expect(world.holderOf(address)).toBe('a');
  await after(world, 2);
  expect(world.holderOf(address)).toBe('b');
});

test('a target with no fault in the last 15 minutes comes first', async () => {
  for (const [minutes, taker] of [
    [14, 'c'],
    [16, 'b'],
  ] as const) {
    const { world, address } = await gateway({}, ['b', 'c']);
    for (const ready of [false, true]) {
      world.setReady('b', ready);
      await pass(world);
    }
    await world.advance(minutes * 60_000);
    await expectNoWrite(world);
    await world.run(world.stop('a'));
    expect(world.holderOf(address)).toBe(taker);
  }
});

describe('an address that has failed over three times in 15 minutes', () => {
  async function flapping() {
    const { world, address } = await gateway();
    for (const holder of ['a', 'b', 'a']) {
      world.setReady(holder, 'Unknown');
      await settle(world);
      expect(world.conditionOf('egress', 'Flapping')?.status).toBe(
        world.readClaim('egress').status.history.length > 3 ? 'True' : undefined,
      );
      world.setReady(holder, true);
    }
    world.setReady('b', 'Unknown');
    await pass(world);
    return { world, address };
  }

  test('stays on a suspect holder for five minutes, and the claim says Flapping while that is so', async () => {
    const { world, address } = await flapping();
    await after(world, 290);
    expect([world.holderOf(address), messageOf(world)]).toEqual(['b', expect.stringMatching(/until 2030.*flapping/)]);
    await after(world, 10);
    expect([world.holderOf(address), world.conditionOf('egress', 'Flapping')?.status]).toEqual(['a', 'True']);
    await after(world, 700);
    expect(world.conditionOf('egress', 'Flapping')).toBeUndefined();
  });

  test('goes to a standby that had only just come back, and not to a cordoned node', async () => {
    const { world, address } = await flapping();
    world.addNode('c', egress);
    world.cordon('c');
    world.kubelets.connect('a', 'c');
    const endsAt = world.clock.now() + 330_000;
    for (const isReady of [true, true, true, false, true]) {
      world.setReady('a', isReady);
      await after(world, 50);
    }
    while (world.holderOf(address) === 'b' && world.clock.now() < endsAt)
      await after(world, (dueAtOf(world.kube.get(leaseRef('eip-system'))) - world.clock.now()) / 1000);
    expect(world.readClaim('egress').status.history[0]).toMatchObject({ from: 'b', to: 'a' });
  });

  test('leaves one that is known dead at once', async () => {
    const { world, address } = await flapping();
    await world.run(world.stop('b'));
    expect(world.holderOf(address)).toBe('a');
  });
});

test('an address that went to a pod on a node that is not Ready goes on to one that a lagging read hid', async () => {
  const { world, address } = await service({ failover: { nodeUnreadySeconds: 0 } });
  world.addNode('joining', { ready: false });
  world.addPod('b', { node: 'joining', ...sip });
  world.kubelets.connect('n', 'joining');
  world.ec2.faults.readLagMs = 2_000;
  await settle(world);
  world.recreatePod('a', { network: 'branch' });
  await world.run({ kind: 'change', scopes: [privilegedScope], callsBack: true });
  expect(world.holderOf(address)).toBe('b');
  expect(dueAtOf(world.kube.get(leaseRef('eip-system')))).toBeLessThanOrEqual(world.clock.now() + 2_000);
  await after(world, 2);
  expect(world.holderOf(address)).toBe('a');
});

test('a last resort gets no ready label while another holder serves', async () => {
  const { world } = await allocated({ count: 2 }, ['a', 'b']);
  world.addNode('c', egress);
  await settle(world);
  world.kubelets.connect('b', 'c');
  world.setReady('c', 'Unknown');
  world.stop('a');
  await world.run({ kind: 'change', callsBack: true });
  expect([world.holders().toSorted(), readyNodes(world)]).toEqual([['b', 'c'], ['b']]);
});

test('an address does not go round among more unready pods than a claim has room to remember', async () => {
  const { world } = await service();
  const names = Array.from({ length: 220 }, (_, index) => `p${index}`);
  for (const name of names) {
    world.addNode(name);
    world.addPod(name, { node: name, ...sip });
  }
  await settle(world);
  for (const name of ['a', ...names]) world.setPodReady(name, false);
  for (let passes = 0; passes < 4; passes++) {
    await pass(world);
    expect(world.holders()).toEqual(['a']);
    await world.advance(11_000);
  }
});
