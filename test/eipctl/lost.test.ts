/** Somebody has released an address that a `Retain` claim allocated. */
import { beforeEach, expect, test } from 'vitest';
import { egress, egressNode, eipctlHere, recordDeployment } from '../../tools/sandbox/eipctl.js';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox();
const { ec2 } = sandbox;

const run = (...args: string[]) => eipctlHere(sandbox, args);
const pass = () => sandbox.reconcile.invoke({});
const recoverByHand = () => ec2.call('AllocateAddress', { Address: publicIp });
let publicIp: string;
let tags: Record<string, string>;

beforeEach(async () => {
  await recordDeployment(sandbox);
  // The passes are the test's own.
  sandbox.aws.refusals['lambda:InvokeFunction'] = 'AccessDeniedException';
  const address = sandbox.addAddress({
    'elasticip.eks/namespace': 'eip-system',
    'elasticip.eks/claim': 'eip-system/egress',
  });
  await sandbox.addNode('a', egressNode);
  await sandbox.applyClaim('egress', { ...egress, addresses: { allocate: { count: 1, tags: { team: 'pay' } } } });
  await pass();
  // Time passes, and the claim stops allowing for reads that lag behind its own calls.
  await sandbox.kube.patchStatus('EipClaim', 'egress', { memory: { moves: null } });
  ({ publicIp, tags } = ec2.address(address.allocationId));
  ec2.removeAddress(address.allocationId);
});

/** The claim asks for it, and is refused this once. */
async function failToGetItBack() {
  ec2.faults.refuse({ action: 'AllocateAddress', code: 'AddressLimitExceeded', times: 1 });
  await pass();
  expect(await sandbox.readyCondition('egress')).toMatchObject({ reason: 'AddressLost' });
}

async function expectBack() {
  await pass();
  expect(ec2.addresses()).toMatchObject([{ publicIp, tags: { ...tags, team: 'pay' } }]);
  expect(sandbox.holderOf(ec2.address(publicIp))).toBe('a');
  expect(await sandbox.readyCondition('egress')).toMatchObject({ status: 'True' });
}

test('status lists it, and recover gives it back to the claim', async () => {
  await failToGetItBack();
  expect((await run('status')).stdout).toMatch(new RegExp(`0/1.*${publicIp} +\\S+ +lost +eip-system/egress`, 's'));

  expect(await run('recover', publicIp)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('eip-system/egress again'),
  });

  await expectBack();
});

test('recover gives it back before any pass has noticed', async () => {
  expect((await run('recover', publicIp)).code).toBe(0);
  await expectBack();
});

test('recover succeeds if the claim has got it back itself, with the last of the quota', async () => {
  ec2.quota = 1;
  await expectBack();
  const { code, stdout } = await run('recover', publicIp, '-o', 'json');
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, addresses: [{ outcome: 'unchanged' }] });
});

test('recover tags it for the claim if somebody has recovered it by hand, unless it is for another cluster', async () => {
  await failToGetItBack();
  await recoverByHand();
  const { allocationId } = ec2.address(publicIp);
  ec2.changeAddress(allocationId, { tags: { 'elasticip.eks/cluster': 'blue' } });
  expect(await run('recover', publicIp)).toMatchObject({ code: 4, stderr: expect.stringContaining('cluster blue') });
  ec2.changeAddress(allocationId, { tags: {} });

  expect((await run('recover', publicIp)).code).toBe(0);

  await expectBack();
});

test.each([
  ['another account has it', () => ec2.recoverable.delete(publicIp), 0],
  ['it is in the account again, which it stays', recoverByHand, 1],
])('release has the claim give it up and get another when %s', async (_, arrange, left) => {
  await failToGetItBack();
  await arrange();
  expect(await run('release', publicIp)).toMatchObject({ code: 4, stderr: expect.stringMatching(/lost +eip-system/) });

  expect((await run('release', publicIp, '--yes')).code).toBe(0);

  await pass();
  const { status } = await sandbox.readClaim('egress');
  expect(status.addresses).toMatchObject([{ publicIp: expect.not.stringContaining(publicIp), holder: { name: 'a' } }]);
  expect(ec2.addresses().filter((address) => address.publicIp === publicIp)).toHaveLength(left);
  expect((await run('status')).stdout).not.toContain('lost');
});

test('it is not released under a new id until the claim has given it up', async () => {
  await failToGetItBack();
  await recoverByHand();
  const { allocationId } = ec2.address(publicIp);
  ec2.changeAddress(allocationId, { tags: { 'elasticip.eks/cluster': tags['elasticip.eks/cluster'] } });

  expect(await run('release', allocationId, '--yes')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('wanted back'),
  });

  expect((await run('release', publicIp, '--yes')).code).toBe(0);
  expect((await run('release', allocationId, '--yes')).code).toBe(0);
});
