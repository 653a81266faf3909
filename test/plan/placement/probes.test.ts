import { describe, expect, test } from 'vitest';
import { resources } from '../../../lib/model/kube.js';
import { nodeLeaseRef, probeLeaseRef, renewTimeOf, replicaKey } from '../../../lib/model/probes.js';
import { World } from '../../simulation/world.js';
import {
  allocated,
  egress,
  expectNoWrite,
  gateway,
  killAfter,
  onEgressNodes,
  readyNodes,
  service,
  settle,
  sip,
} from '../support.js';

const probed = { failover: { unreachableSeconds: 3 } };
const { apiVersion, kind } = resources.lease;

function renewLease(world: World, name: string) {
  const ref = nodeLeaseRef(name);
  const spec = { renewTime: new Date(world.clock.now()).toISOString() };
  if (world.kube.get(ref)) world.kube.patch(ref, { body: { spec } });
  else world.kube.create(resources.lease, { apiVersion, kind, metadata: { name, namespace: ref.namespace }, spec });
}

/** What the forwarder sends, with the seconds of silence by node. */
function silence(world: World, seconds: Record<string, number>) {
  const nodes = Object.entries(seconds).map(([name, silentSeconds]) => {
    if (!world.kube.get(nodeLeaseRef(name))) renewLease(world, name);
    const renewTime = renewTimeOf(world.kube.get(nodeLeaseRef(name)));
    return { name, uid: world.readNode(name).metadata.uid, silentSeconds, renewTime };
  });
  return { kind: 'silence', report: { expiresAt: new Date(world.clock.now() + 2_000).toISOString(), nodes } };
}

const reportOn = (world: World, name: string) =>
  world.readNode(name).metadata.annotations?.['elasticip.eks/unreachable'];

describe('a holder that is reported silent', () => {
  test('loses its address and label, and is a standby again once it renews its Lease', async () => {
    const { world, address } = await gateway(probed);
    const { actions } = await world.run(silence(world, { a: 3 }));
    expect(actions.find(({ type }) => type === 'associate')?.cause).toBe('Unreachable');
    expect([world.holderOf(address), readyNodes(world), world.readClaim('egress').status.standbys]).toEqual([
      'b',
      ['b'],
      0,
    ]);

    renewLease(world, 'a');
    await world.run();
    expect([world.holderOf(address), reportOn(world, 'a'), world.readClaim('egress').status.standbys]).toEqual([
      'b',
      undefined,
      1,
    ]);
  });

  test('gives it to no standby that is silent too, however briefly', async () => {
    const { world, address } = await gateway(probed, ['b', 'c']);
    await world.run(silence(world, { a: 3, b: 2.8 }));
    expect([world.holderOf(address), world.ec2Writes()]).toEqual(['c', ['AssociateAddress']]);
  });

  test('gives it to the next standby if EC2 refuses the first', async () => {
    const { world, address } = await gateway(probed, ['b', 'c']);
    world.ec2.tables.instances.update(world.node('b').instanceId, { autoMode: true });
    await world.run(silence(world, { a: 3 }));
    expect(world.holderOf(address)).toBe('c');
  });

  test('takes its pod down with it, by default after 5 s', async () => {
    const { world, address } = await service();
    world.addPod('b', { node: world.addNode('m').name, ...sip });
    await world.run(silence(world, { n: 4.9 }));
    expect(world.holderOf(address)).toBe('a');
    await world.run(silence(world, { n: 5 }));
    expect(world.holderOf(address)).toBe('b');
  });

  test.each([
    ['has turned probes off', { failover: { unreachableSeconds: 0 } }],
    ['has a longer one', { failover: { unreachableSeconds: 10 } }],
  ])('keeps it if the claim %s', async (_, spec) => {
    const { world, address } = await gateway(spec);
    await world.run(silence(world, { a: 9.9 }));
    expect([world.holderOf(address), readyNodes(world), reportOn(world, 'a')]).toEqual([
      'a',
      ['a'],
      expect.any(String),
    ]);
  });

  test.each<[string, (world: World) => unknown]>([
    ['the report has expired', (world) => world.advance(2_001)],
    ['it has renewed its Lease since', (world) => world.advance(1).then(() => renewLease(world, 'a'))],
    ['its Lease cannot be read', (world) => world.failCluster({ verb: 'get', namespace: 'kube-node-lease' })],
  ])('keeps it if %s', async (_, meanwhile) => {
    const { world, address } = await gateway(probed);
    const trigger = silence(world, { a: 3 });
    await meanwhile(world);
    await world.run(trigger);
    expect([world.holderOf(address), reportOn(world, 'a')]).toEqual(['a', undefined]);
  });

  test('loses it for that cause only once in a minute', async () => {
    const { world, address } = await gateway(probed);
    await world.run(silence(world, { a: 3 }));
    renewLease(world, 'a');
    await world.run(silence(world, { b: 3 }));
    renewLease(world, 'b');
    await world.run(silence(world, { a: 3 }));
    expect(world.holderOf(address)).toBe('a');
    expect(world.readyCondition('egress')?.message).toContain('only when a minute has passed');
    await world.advance(60_000);
    await world.run();
    expect(world.holderOf(address)).toBe('b');
  });

  test('is still leaving when it answers again, if it had a spot warning', async () => {
    const { world, address } = await gateway(probed, []);
    await world.run(world.notice('a', 'spot'));
    await world.run(silence(world, { a: 3 }));
    renewLease(world, 'a');
    await world.run();
    world.addNode('b', egress);
    await world.run();
    expect([world.holderOf(address), reportOn(world, 'a')]).toEqual(['b', undefined]);
  });
});

test('a node that has never answered gives its claim one Warning, which names the port', async () => {
  const { world } = await gateway(probed);
  world.applyClaim('unprobed', { target: onEgressNodes, addresses: { allocate: { count: 0 } } });
  const { name, namespace } = probeLeaseRef('eip-system');
  const coverage = { port: 10248, answering: ['b'], unanswered: ['a'], hasWitness: true, overLimit: 0 };
  const annotations = {
    [replicaKey('1')]: JSON.stringify({ ...coverage, generation: 1, suspicions: [], overrules: [] }),
  };
  world.kube.create(resources.lease, { apiVersion, kind, metadata: { name, namespace, annotations } });

  await settle(world);
  await expectNoWrite(world);

  expect(world.events().filter(({ reason }) => reason === 'ProbeUnanswered')).toMatchObject([
    { type: 'Warning', involvedObject: { name: 'egress' }, message: expect.stringMatching(/from a,.* port 10248/) },
  ]);
  expect(world.readyCondition('egress')).toMatchObject({ status: 'True', message: expect.stringContaining('10248') });
});

test('a node without a network that falls silent just as it gets the address is not labelled', async () => {
  const { world, address } = await gateway(probed, []);
  world.addNode('b', { ...egress, taints: ['node.cilium.io/agent-not-ready'] });
  world.ec2.stop(world.node('a').instanceId);
  await killAfter(world, 'AssociateAddress');
  await world.advance(40_000);
  await world.run(silence(world, { b: 3 }));
  expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', []]);
});

test('a standby that is reported silent gets no address while its Lease cannot be read', async () => {
  const { world, address } = await gateway(probed);
  await world.run(silence(world, { b: 3 }));
  world.failCluster({ verb: 'get', namespace: 'kube-node-lease', times: 1 });
  world.setReady('a', 'Unknown');
  await world.run();
  expect(world.holderOf(address)).toBe('a');
});

test('a standby that has been heard of again gets the address as soon as its Lease can be read', async () => {
  const { world, address } = await gateway(probed);
  await world.run(silence(world, { b: 3 }));
  await world.advance(1_000);
  renewLease(world, 'b');
  world.failCluster({ verb: 'get', namespace: 'kube-node-lease', times: 1 });
  world.ec2.stop(world.node('a').instanceId);
  await world.run();
  expect(world.holderOf(address)).toBe('b');
});

test('an old report that could not be stored does not hide a newer one', async () => {
  const { world, address } = await gateway(probed);
  const old = silence(world, { b: 3 });
  await world.advance(100);
  renewLease(world, 'b');
  await world.run(silence(world, { b: 3 }));
  world.failCluster({ verb: 'get', namespace: 'kube-node-lease', times: 1 });
  world.setReady('a', 'Unknown');
  expect((await world.run(old)).outcome).not.toBe('expired');
  expect(world.holderOf(address)).toBe('a');
});

test('a silent node that has not started is not labelled for an address that it takes over from its own pod', async () => {
  const world = new World();
  world.addNode('n', egress);
  world.taint('n', 'node.cilium.io/agent-not-ready');
  world.addPod('proxy', { node: 'n', network: 'host' });
  const addresses = { existing: [world.addAddress().allocationId] };
  world.applyClaim('egress', { target: { pod: 'proxy' }, addresses, ...probed });
  await settle(world);
  await world.run(silence(world, { n: 3 }));
  world.applyClaim('egress', { target: onEgressNodes, addresses, ...probed });
  await settle(world);
  expect([world.readClaim('egress').status?.addresses?.[0].holder?.name, readyNodes(world)]).toEqual(['n', []]);
  renewLease(world, 'n');
  world.untaint('n', 'node.cilium.io/agent-not-ready');
  await world.run();
  expect(readyNodes(world)).toEqual(['n']);
});

test('after a report of silence, a target that answers comes before one that is not probed', async () => {
  const { world, address } = await gateway({}, ['b', 'c']);
  const entry = { port: 10248, answering: ['c'], unanswered: ['a'], hasWitness: true, overLimit: 0 };
  const annotations = {
    [replicaKey('one')]: JSON.stringify({ ...entry, generation: 1, suspicions: [], overrules: [] }),
  };
  const { name, namespace } = probeLeaseRef(world.settings.namespace);
  world.kube.create(resources.lease, { apiVersion, kind, metadata: { name, namespace, annotations } });
  await world.run(silence(world, { a: 5 }));
  expect(world.holderOf(address)).toBe('c');
  // The claim has not asked for probes.
  expect(world.events().filter(({ reason }) => reason === 'ProbeUnanswered')).toEqual([]);
});

test('a report whose write is slow does not replace one about a later renewal', async () => {
  const { world } = await gateway(probed, []);
  world.meddle = ({ operation, by }) =>
    operation === 'patch Node' && by === slow.invocation ? { latencyMs: 400 } : undefined;
  const slow = world.start(silence(world, { a: 30 }));
  await world.advance(50);
  renewLease(world, 'a');
  world.start(silence(world, { a: 5 }));
  await world.advance(3_000);
  expect(JSON.parse(reportOn(world, 'a') ?? '{}')).toMatchObject({ silentSeconds: 5 });
});

test('a silent holder does not get its ready label back when the other holder is drained', async () => {
  const { world } = await allocated({ count: 2 }, ['a', 'b']);
  await world.run(silence(world, { a: 5 }));
  expect(readyNodes(world)).toEqual(['b']);
  world.cordon('b');
  await world.run();
  expect(readyNodes(world)).toEqual(['b']);
});
