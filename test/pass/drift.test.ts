import { expect, test } from 'vitest';
import { Fault } from '../../lib/model/faults.js';
import { gateway, readyNodes } from '../plan/support.js';

test('an address that another displaces is attached again at the event', async () => {
  const { world, address } = await gateway();
  const { association } = world.ec2.address(address.allocationId);
  const theirs = world.ec2.addAddress({ tags: {} });
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  world.ec2.changeAddress(theirs.allocationId, { association });
  await world.run({ kind: 'drift', call: 'AssociateAddress', caller: 'somebody', names: [theirs.allocationId] });
  expect([world.holderOf(address), readyNodes(world)]).toEqual(['b', ['b']]);
});

test("a gateway that somebody detaches does not wait for a sweep while tenants' claims cannot be listed", async () => {
  const { world, address } = await gateway();
  world.ec2.changeAddress(address.allocationId, { association: undefined });
  const failure = { error: new Fault('transient', 'timed out'), acts: false, hangMs: 5_000 };
  world.meddle = ({ operation, kube }) =>
    operation === 'list EipClaim' && !kube.ref.namespace ? { failure } : undefined;
  world.start({ kind: 'drift', call: 'DisassociateAddress', caller: 'somebody', names: [address.allocationId] });
  await world.advance(6_000);
  expect(world.holderOf(address)).toBe('a');
});
