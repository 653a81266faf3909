/** Faults in the compat modes, each as the shortest story that shows it. */
import { expect, test } from 'vitest';
import { expectNoWrite, killAfter, settle } from '../../plan/support.js';
import { logmein, materialize } from '../foreign.js';
import { World } from '../world.js';

test('an EIP becomes assigned although the pass that attached it was killed, and the next came much later', async () => {
  const world = new World({ settings: { compat: ['logmein'] } });
  world.addNode('n');
  world.addPod('db', { node: 'n' });
  const { apiVersion, kind } = logmein.eip;
  const metadata = { name: 'db', namespace: 'eip-system' };
  world.kube.create(logmein.eip, { apiVersion, kind, metadata, spec: { assignment: { podName: 'db' } } });
  await killAfter(world, 'AssociateAddress');
  await world.advance(40_000);
  await world.run();
  expect(world.kube.get({ resource: logmein.eip, ...metadata })?.status).toMatchObject({ state: 'assigned' });
  await expectNoWrite(world);
});

test('an Eip whose status is left as it was tells only once that its address was released', async () => {
  const world = new World({ settings: { compat: ['materialize'] } });
  world.addNode('n');
  const labels = { [materialize.manageLabel]: 'true', [materialize.autoCreateLabel]: 'true' };
  world.addPod('db', { node: 'n', namespace: 'shop', labels });
  await settle(world);
  world.ec2.removeAddress(world.ec2.addresses()[0].allocationId);
  world.recreatePod('db', { namespace: 'shop', network: 'host' });
  await settle(world);
  expect(world.events('db')).toContainEqual(expect.objectContaining({ reason: 'AddressLost' }));
  await expectNoWrite(world);
});
