/** Faults in labels, annotations and gates, each as the shortest story that shows it. */
import { expect, test } from 'vitest';
import { privilegedScope } from '../../../lib/model/scopes.js';
import {
  allocated,
  annotationsOf,
  egress,
  gateway,
  idsOf,
  killAfter,
  onEgressNodes,
  onSipPods,
  publicIpKey,
  readyLabel,
  readyNodes,
  service,
  settle,
  sip,
} from '../../plan/support.js';
import type { World } from '../world.js';

function disown(world: World) {
  for (const { allocationId, tags } of world.ec2.addresses()) {
    world.ec2.changeAddress(allocationId, { tags: { ...tags, 'elasticip.eks/cluster': 'another' } });
  }
}

test('a pod whose unmarking got no answer is not left with a DNS target that nothing withdraws', async () => {
  const { world } = await service();
  world.applyClaim('sip', { target: onSipPods, addresses: { existing: [world.addAddress().allocationId] } });
  world.failCluster({ verb: 'patch', kind: 'Pod', after: true, times: 1 });
  await world.run();
  world.finishPod('a');
  await world.run();
  expect(annotationsOf(world, 'a')).toEqual({});
});

test('a holder stays labelled while its address passes to a claim whose status write gets no answer', async () => {
  const { world, address } = await gateway();
  world.applyClaim('heir', { target: onEgressNodes, addresses: { existing: [address.allocationId] } });
  await settle(world);

  world.applyClaim('egress', { target: onEgressNodes, addresses: { matchTags: { pool: 'none' } } });
  world.failCluster({ name: 'heir', subresource: 'status', after: true, times: 1 });
  await world.run();
  expect(idsOf(world, 'heir')).toEqual([address.allocationId]);
  expect(world.requests.filter(({ kube }) => kube?.patch?.body.metadata?.labels?.[readyLabel] === null)).toEqual([]);
});

test('a node that is no longer selected loses its marks, although its address was retagged away and stays', async () => {
  const { world, ids } = await allocated({ count: 1 });
  disown(world);
  await world.run();
  expect(readyNodes(world)).toEqual(['a']);

  world.label('a', { role: null });
  await world.run();
  expect([readyNodes(world), world.holders(), idsOf(world, 'egress')]).toEqual([[], ['a'], ids]);
});

/** The address leaves node `a` and is detached, and a pass that puts it back there is killed after this call. */
async function killedOnTheWayBack(operation: string) {
  const { world } = await gateway({}, []);
  world.label('a', { role: null });
  await world.run();
  world.label('a', egress.labels);
  await killAfter(world, operation);
  return world;
}

test('a node that got its address back keeps the label of a pass that was then killed', async () => {
  const world = await killedOnTheWayBack('patch Node');
  await world.run();
  expect(world.writes().map(({ operation }) => operation)).not.toContain('patch Node');
  expect(readyNodes(world)).toEqual(['a']);
});

test('a node that got its address back from a killed pass is labelled once reads cannot be older than its loss', async () => {
  const world = await killedOnTheWayBack('AssociateAddress');
  const { done } = world.start();
  await world.advance(34_000);
  expect(readyNodes(world)).toEqual(['a']);
  await world.clock.until(done);
});

test('a node that changes before every attempt to label it fails the invocation', async () => {
  const { world } = await gateway();
  world.setReady('a', 'Unknown');
  world.meddle = ({ operation, subject }) => {
    if (operation === 'patch Node' && subject === 'b') world.label('b', { beat: String(world.clock.now()) });
    return undefined;
  };
  expect((await world.run()).errors).toEqual([expect.stringContaining('before each of 5 attempts')]);
});

test('the status names the marked holder of an address that was retagged away just after an unrecorded move', async () => {
  const { world } = await allocated({ count: 1 }, ['a', 'b']);
  world.setReady('a', 'Unknown');
  world.meddle = ({ operation, subject }) => ({ kill: operation === 'patch Node' && subject === 'b' });
  await world.clock.until(world.start().done);
  world.meddle = () => undefined;
  disown(world);
  await world.run();
  expect(readyNodes(world)).toEqual(['b']);
  expect(world.readClaim('egress').status?.addresses).toMatchObject([{ holder: { name: 'b' } }]);
});

test('a node whose end could not be stored as a notice is not labelled again once its marks are withdrawn', async () => {
  const { world } = await gateway({}, []);
  world.ec2.faults.readLagMs = 20_000;
  world.ec2.faults.refuse({ action: 'DisassociateAddress', code: 'UnauthorizedOperation' });
  world.failCluster({ verb: 'patch', kind: 'Node', times: 1 });
  await world.run(world.terminate('a'));
  expect(readyNodes(world)).toEqual([]);
  expect(world.readClaim('egress').status.history.map(({ to }) => to)).toEqual([undefined, 'a']);
});

test('a new holder keeps its marks when claims cannot be listed before reads show its address', async () => {
  const { world } = await gateway();
  world.ec2.faults.readLagMs = 20_000;
  world.cordon('a');
  await world.run();
  world.failCluster({ verb: 'list', kind: 'EipClaim' });
  await world.run({ kind: 'change', scopes: [privilegedScope] });
  expect(readyNodes(world)).toEqual(['b']);
});

test('a holder keeps a ready label that a claim for another interface sets too, while its own cannot be stored', async () => {
  const { world } = await gateway();
  world.ec2.addInterface({ instanceId: world.node('a').instanceId });
  world.applyClaim('second', {
    target: onEgressNodes,
    addresses: { existing: ['192.0.2.1'] },
    node: { deviceIndex: 1 },
  });
  await settle(world);
  world.failCluster({ verb: 'patch', name: 'egress' });
  world.addNode('c', egress);
  await world.run();
  expect(readyNodes(world)).toEqual(['a']);
});

test('a marked taker keeps its marks while a read shows the old holder and the repeated move gets no answer', async () => {
  const { world } = await gateway();
  world.ec2.faults.readLagMs = 25_000;
  world.cordon('a');
  world.meddle = ({ operation, subject }) =>
    operation === 'patch Node' && subject === 'b' ? { kill: true } : undefined;
  await world.clock.until(world.start().done);
  world.meddle = () => undefined;
  expect(readyNodes(world)).toEqual(['b']);

  world.ec2.faults.loseReply({ action: 'AssociateAddress' });
  const { kill } = world.start();
  await world.advance(14_000);
  kill();
  expect(readyNodes(world)).toEqual(['b']);
});

test('a holder is not tainted by a claim that shares its startup taint, while its own cannot be stored', async () => {
  const { world, address } = await gateway();
  const node = { startupTaint: 'example.com/no-eip' };
  world.ec2.addInterface({ instanceId: world.node('a').instanceId });
  world.applyClaim('egress', { target: onEgressNodes, addresses: { existing: [address.publicIp] }, node });
  world.applyClaim('second', {
    target: onEgressNodes,
    addresses: { existing: ['192.0.2.1'] },
    node: { ...node, deviceIndex: 1, withoutAddress: 'Taint' },
  });
  await settle(world);
  world.failCluster({ verb: 'patch', name: 'egress' });
  world.addNode('c', egress);
  await world.run();
  expect(['a', 'c'].map((name) => world.readNode(name).spec?.taints?.length ?? 0)).toEqual([0, 1]);
});

test("a node loses its marks when its address is retagged, and goes to a tenant's pod on the same node", async () => {
  const { world, address } = await gateway({}, []);
  await world.advance(60_000);
  world.addPod('p', { node: 'a', namespace: 'red', ...sip });
  const tags = { 'elasticip.eks/cluster': 'sim', 'elasticip.eks/namespace': 'red' };
  world.ec2.changeAddress(address.allocationId, { tags });
  world.applyClaim('sip', { target: onSipPods, addresses: { existing: [address.allocationId] } }, 'red');
  for (let sweeps = 0; sweeps < 2; sweeps++) await settle(world);
  expect([world.holderOf(address), world.readNode('a').metadata.annotations?.[publicIpKey]]).toEqual(['p', undefined]);
});

test('a pod is told the same address of its node after every kind of read, though that was retagged for a tenant', async () => {
  const { world, address } = await service();
  world.applyClaim('sip', { target: onSipPods, attachTo: 'Node', addresses: { existing: [address.allocationId] } });
  await settle(world);
  await world.advance(60_000);
  world.addPod('e', { node: 'n', labels: { 'elasticip.eks/enrich': 'true' } });
  world.deletePod('a');
  const tags = { 'elasticip.eks/cluster': 'sim', 'elasticip.eks/namespace': 'red' };
  world.ec2.changeAddress(address.allocationId, { tags });
  const told = new Set();
  for (const trigger of [undefined, { kind: 'change', scopes: [privilegedScope] }, undefined]) {
    await world.run(trigger);
    told.add(annotationsOf(world, 'e')['elasticip.eks/node-address']);
  }
  expect([...told]).toEqual([address.publicIp]);
});
