import { expect, test } from 'vitest';
import { run } from '../../../lib/pass/trigger/trigger.js';
import { eipResource, labels } from '../../../lib/sources/materialize/names.js';
import { World } from '../../simulation/world.js';
import { allocated, allocating, egress, gateway, givenNodes, idsOf, killAfter, service, settle } from '../support.js';

const historyOf = (world: World, claim = 'egress') =>
  (world.readClaim(claim).status.history ?? []).map(({ from, to, cause }) => [from, to, cause]);
const first = [undefined, 'a', 'Assigned'];

test.each<[string, (world: World) => unknown]>([
  ['NotReady', (world) => world.setReady('a', 'Unknown')],
  ['Stopped', (world) => world.stop('a')],
  ['Leaving', (world) => world.cordon('a')],
  ['Gone', (world) => world.terminate('a')],
  ['Gone', (world) => world.label('a', { role: null })],
])('a move has the cause %s in the status, the Event and the report', async (cause, fail) => {
  const { world } = await gateway();
  fail(world);
  const { actions } = await world.run();
  expect(historyOf(world)).toEqual([['a', 'b', cause], first]);
  expect(actions.find(({ type }) => type === 'associate')?.cause).toBe(cause);
  expect(world.events().find(({ reason }) => reason === 'AddressMoved')?.message).toContain(`Cause: ${cause}.`);
});

test.each([1_000, 300_000])('a kill between a move and its record leaves one entry, %i ms later', async (ms) => {
  const { world } = await gateway();
  world.cordon('a');
  await killAfter(world, 'AssociateAddress');
  world.cordon('a', false);
  await world.advance(ms);
  await settle(world);
  await world.run();
  expect(historyOf(world)).toEqual([['a', 'b', 'Leaving'], first]);
});

test('a time without a holder has an entry at each end', async () => {
  const { world } = await service();
  const { options } = world.pods.get('eip-system/a');
  world.deletePod('a');
  await settle(world);
  world.addPod('a', options);
  await world.run();
  expect(historyOf(world, 'sip')).toEqual([[undefined, 'a', 'Gone'], ['a', undefined, 'Gone'], first]);
});

test('an address that somebody detaches comes back, and the entry says that it was not our doing', async () => {
  const { world, address } = await gateway();
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  await world.run();
  expect(historyOf(world)).toEqual([['a', 'a', 'External'], first]);
});

test('it has the last 20 entries', async () => {
  const { world } = await gateway();
  for (let moves = 0; moves < 22; moves++) {
    for (const name of ['a', 'b']) world.cordon(name, (name === 'a') === (moves % 2 === 0));
    await settle(world);
  }
  expect([historyOf(world).length, historyOf(world)[0]]).toEqual([20, ['b', 'a', 'Leaving']]);
});

test('another tool’s object has it too', async () => {
  const world = new World({ settings: { compat: ['materialize'] } });
  for (const name of ['a', 'b']) world.addNode(name, { labels: { [labels.manage]: 'true' } });
  const [{ apiVersion, kind }, metadata] = [eipResource, { name: 'gateway', namespace: 'eip-system' }];
  world.kube.create(eipResource, { apiVersion, kind, metadata, spec: { selector: { node: { selector: {} } } } });
  await settle(world);
  await world.run(world.terminate('a'));
  const { annotations } = world.kube.get({ resource: eipResource, ...metadata }).metadata;
  expect(JSON.parse(annotations['elasticip.eks/memory']).history).toMatchObject([
    { from: 'a', to: 'b', cause: 'Gone' },
    { to: 'a' },
  ]);
});

test('a move, the loss of the last standby and a release are each notified once', async () => {
  const { world } = await allocated({ reclaimPolicy: 'Release' }, ['a', 'b']);
  const sent = [];
  const sweep = () => {
    const { settings, sources } = world;
    const notify = (notifications) => void sent.push(...notifications);
    return world.clock.until(
      run(
        { kind: 'sweep' },
        { ports: world.ports(), settings, sources, notify, deadline: world.clock.now() + 300_000 },
      ),
    );
  };
  world.cordon('a');
  await sweep();
  await sweep();
  world.deleteClaim('egress');
  await sweep();
  const about = { cluster: 'sim', claim: 'eip-system/egress' };
  expect(sent).toMatchObject([
    { detailType: 'Address Moved', detail: { ...about, from: 'a', to: 'b', cause: 'Leaving' } },
    { detailType: 'Claim State Change', detail: { ...about, ready: true, reason: 'Attached', standbys: 0 } },
    { detailType: 'Address Moved', detail: { from: 'b', cause: 'Unclaimed' } },
    { detailType: 'Address Released', detail: { summary: expect.stringContaining('eipctl recover') } },
  ]);
});

test('an address that reads show free and then where it was, during an unanswered move, has not moved', async () => {
  const { world, address } = await gateway();
  const { association } = world.ec2.address(address.allocationId);
  world.setReady('a', 'Unknown');
  world.meddle = ({ operation }) => (operation === 'patch EipClaim/status' ? { kill: true } : undefined);
  await world.clock.until(world.start().done);
  world.deleteNode('b');
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  world.meddle = ({ operation }) => {
    if (operation === 'patch EipClaim/status') world.ec2.changeAddress(address.allocationId, { association });
  };
  await world.run();
  expect(historyOf(world)).toEqual([first]);
});

test('a released IP that its pool hands out again is not told as leaving its new holder', async () => {
  const world = givenNodes('a');
  const publicIpv4Pool = world.ec2.addPool().poolId;
  world.applyClaim('egress', allocating({ perTarget: { max: 2 }, publicIpv4Pool }));
  await world.run();
  world.ec2.removeAddress(idsOf(world, 'egress')[0]);
  world.addNode('b', egress);
  world.ec2.faults.loseReply({ action: 'AllocateAddress', times: 1 });
  await world.run();
  await settle(world);
  const { addresses, history } = world.readClaim('egress').status;
  const told = addresses.map(({ publicIp }) => history.find((entry) => entry.publicIp === publicIp).to);
  expect(told).toEqual(addresses.map(({ holder }) => holder.name));
});

test('a failover whose taker is deselected before it is recorded keeps its cause', async () => {
  const { world, address } = await gateway({}, ['b', 'c']);
  world.watch = ({ operation }) =>
    operation === 'AssociateAddress' ? () => world.label('b', { role: null }) : undefined;
  world.cordon('a');
  await killAfter(world, 'AssociateAddress');
  await settle(world);
  expect([world.holderOf(address), world.readClaim('egress').status.history[0]]).toMatchObject([
    'c',
    { cause: 'Leaving' },
  ]);
});
