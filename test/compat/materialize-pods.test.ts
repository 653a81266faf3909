import { beforeEach, describe, expect, it } from 'vitest';
import { useSandbox } from '../sandbox/vitest.js';
import { allocationAnnotation, dnsTarget, eipObject, MaterializeOperator, managed } from './materialize-operator.js';
import { allocationIds, apps, expectAtRest, pass, podAnnotations } from './support.js';

const sandbox = await useSandbox({ settings: { compat: ['materialize'], defaultTags: { team: 'data' } } });
const operator = new MaterializeOperator(sandbox);
await operator.installCrd();

const automatic = { labels: { ...managed, 'eip.materialize.cloud/autocreate_eip': 'True' } };
const onWorker = { node: 'worker', namespace: apps };
const findEip = (name: string) => sandbox.kube.find('Eip', name, apps);
const statusOf = async (name: string) => (await findEip(name))?.status;
const retarget = (name: string, podName: string) =>
  sandbox.kube.patch('Eip', name, { spec: { selector: { pod: { podName } } } }, apps);

beforeEach(() => sandbox.addNode('worker'));

describe("a pod's Eip, after k8s-eip-operator has been stopped", () => {
  it('is taken over without a write to EC2, and is then at rest', async () => {
    const plain = await operator.servedPod('db-0');
    const branch = await operator.servedPod('db-1', { ...automatic, network: 'branch' });

    expect(await pass(sandbox)).toEqual([]);

    expect(await statusOf('db-0')).toEqual(operator.statusOf(plain, 'db-0'));
    expect(await statusOf('db-1')).toEqual(operator.statusOf(branch, 'db-1'));
    expect(await podAnnotations(sandbox, 'db-0')).toMatchObject({
      [allocationAnnotation]: plain.allocationId,
      [dnsTarget]: plain.publicIp,
    });
    await expectAtRest(sandbox);
  });

  it('follows its pod to another node', async () => {
    const address = await operator.servedPod('db-0');
    await sandbox.addNode('other');
    await pass(sandbox);

    const pod = await sandbox.recreatePod('db-0', { namespace: apps, node: 'other', finalizers: [] });

    expect(await pass(sandbox)).toEqual(['AssociateAddress']);
    expect(await statusOf('db-0')).toEqual({ ...operator.statusOf(address, 'db-0'), privateIpAddress: pod.ip });
    expect(await podAnnotations(sandbox, 'db-0')).toMatchObject({
      [allocationAnnotation]: address.allocationId,
      [dnsTarget]: address.publicIp,
    });
  });

  it("goes to the pod that it is pointed at, and the operator's marks leave the first", async () => {
    const address = await operator.servedPod('db-0');
    await sandbox.addPod('db-1', { ...onWorker, labels: managed });

    await retarget('db-0', 'db-1');
    await pass(sandbox);

    expect(sandbox.holderOf(address)).toBe('db-1');
    expect(await statusOf('db-0')).toEqual(operator.statusOf(address, 'db-1'));
    expect(await podAnnotations(sandbox, 'db-0')).toEqual({});
    expect(await podAnnotations(sandbox, 'db-1')).toMatchObject({ [dnsTarget]: address.publicIp });
  });

  it('is detached, and kept, when it is pointed at a pod that has not opted in', async () => {
    const address = await operator.servedPod('db-0');
    await sandbox.addPod('bystander', onWorker);

    await retarget('db-0', 'bystander');

    expect(await pass(sandbox)).toEqual(['DisassociateAddress']);
    expect(await statusOf('db-0')).toEqual({ allocationId: address.allocationId, publicIpAddress: address.publicIp });
    expect(await podAnnotations(sandbox, 'db-0')).toEqual({});
  });

  it("leaves a DNS target that the pod's author took over", async () => {
    await operator.servedPod('db-0');
    await sandbox.kube.patch('Pod', 'db-0', { metadata: { annotations: { [dnsTarget]: 'lb.example.com' } } }, apps);
    await pass(sandbox);

    await retarget('db-0', 'nobody');
    await pass(sandbox);

    expect(await podAnnotations(sandbox, 'db-0')).toEqual({ [dnsTarget]: 'lb.example.com' });
  });

  it("lets a pod go that is stuck on the operator's finalizer, and outlives it", async () => {
    const address = await operator.servedPod('db-0');
    await sandbox.deletePod('db-0', apps);
    expect(await sandbox.kube.find('Pod', 'db-0', apps)).toBeDefined();

    await pass(sandbox);

    expect(await sandbox.kube.find('Pod', 'db-0', apps)).toBeUndefined();
    expect(sandbox.holderOf(address)).toBeUndefined();
    expect(await statusOf('db-0')).toEqual(operator.statusOf(address));
  });

  it('releases its address when it is deleted', async () => {
    await operator.servedPod('db-0');

    await sandbox.kube.delete('Eip', 'db-0', apps);
    await pass(sandbox);

    expect(allocationIds(sandbox)).toEqual([]);
    expect(await findEip('db-0')).toBeUndefined();
    expect(await podAnnotations(sandbox, 'db-0')).toEqual({});
  });

  it.each(['Retain', 'retain'])('keeps its address with "%s", and gets it back under a new uid', async (policy) => {
    const address = await operator.servedPod('db-0');
    await sandbox.kube.patch('Eip', 'db-0', { metadata: { annotations: { 'elasticip.eks/reclaim': policy } } }, apps);
    await sandbox.kube.delete('Eip', 'db-0', apps);
    await pass(sandbox);
    expect(await findEip('db-0')).toBeUndefined();

    const [restored] = await sandbox.kube.apply(eipObject('db-0', { pod: { podName: 'db-0' } }));
    await pass(sandbox);

    expect(allocationIds(sandbox)).toEqual([address.allocationId]);
    expect(sandbox.holderOf(address)).toBe('db-0');
    expect(sandbox.ec2.address(address.allocationId).tags).toEqual({
      ...address.tags,
      'eip.materialize.cloud/eip_uid': restored?.metadata.uid,
    });
  });

  it('makes up for a status that could not be written after its memory was', async () => {
    const address = await operator.servedPod('db-0');
    await pass(sandbox);
    await sandbox.recreatePod('db-0', { namespace: apps, finalizers: [] });
    let refusing = false;
    sandbox.ec2.faults.after = ({ action }) => {
      if (action === 'AssociateAddress') refusing = true;
    };
    await sandbox.interceptKubernetes({
      before: ({ path }) => (refusing && path.includes('/status') ? 403 : undefined),
    });
    await Promise.allSettled([sandbox.reconcile.invoke()]);
    expect(await statusOf('db-0')).not.toEqual(operator.statusOf(address, 'db-0'));

    refusing = false;

    expect(await pass(sandbox)).toEqual([]);
    expect(sandbox.holderOf(address)).toBe('db-0');
    expect(await statusOf('db-0')).toEqual(operator.statusOf(address, 'db-0'));
  });

  it('gives a copy of itself, memory and all, an address of its own', async () => {
    const address = await operator.servedPod('db-0');
    await sandbox.addPod('db-1', { ...onWorker, labels: managed });
    await pass(sandbox);
    const copy = eipObject('db-1', { pod: { podName: 'db-1' } });
    const annotations = (await findEip('db-0'))?.metadata.annotations;

    await sandbox.kube.apply({ ...copy, metadata: { ...copy.metadata, annotations } });
    await pass(sandbox);

    expect(sandbox.holderOf(address)).toBe('db-0');
    expect(sandbox.holderOf(await statusOf('db-1'))).toBe('db-1');
  });
});

describe('automatic Eips', () => {
  it('are made again in the same invocation when one is deleted under a live pod', async () => {
    await sandbox.addPod('sip-0', { ...onWorker, ...automatic });
    await pass(sandbox);
    await sandbox.kube.delete('Eip', 'sip-0', apps);

    await pass(sandbox);

    expect(sandbox.holderOf(await statusOf('sip-0'))).toBe('sip-0');
  });

  it('are created with the tags by which the operator would know the address, and go with their pod', async () => {
    await sandbox.addPod('sip-0', { ...onWorker, ...automatic });
    await sandbox.addPod('not-managed', { ...onWorker, labels: { 'eip.materialize.cloud/autocreate_eip': 'true' } });

    await pass(sandbox);

    const [eip, ...others] = await sandbox.kube.list('Eip');
    expect(others).toEqual([]);
    expect(eip?.metadata.finalizers).toEqual(['eip.materialize.cloud/destroy']);
    expect(sandbox.holderOf(eip?.status)).toBe('sip-0');
    expect(sandbox.ec2.address(eip?.status.allocationId).tags).toMatchObject({
      'eip.materialize.cloud/eip_uid': eip?.metadata.uid,
      'eip.materialize.cloud/eip_name': 'sip-0',
      'eip.materialize.cloud/namespace': apps,
      'eip.materialize.cloud/cluster_name': 'sandbox',
      'eip.materialize.cloud/pod_name': 'sip-0',
      Name: 'eip-operator:sandbox:apps:sip-0',
      team: 'data',
    });

    await sandbox.deletePod('sip-0', apps);
    await pass(sandbox);

    expect(await findEip('sip-0')).toBeUndefined();
    expect(allocationIds(sandbox)).toEqual([]);
  });

  it("of the operator's making go with their pod too, unless somebody has edited them", async () => {
    await operator.servedPod('untouched', automatic);
    const edited = await operator.servedPod('edited', automatic);
    await retarget('edited', 'elsewhere');
    await retarget('edited', 'edited');

    await sandbox.deletePod('untouched', apps);
    await sandbox.deletePod('edited', apps);
    await pass(sandbox);

    expect(await findEip('untouched')).toBeUndefined();
    expect(allocationIds(sandbox)).toEqual([edited.allocationId]);
  });

  it('keep their address while a pod that has lost its labels lives', async () => {
    const address = await operator.servedPod('sip-0', automatic);
    await pass(sandbox);

    await sandbox.kube.patch('Pod', 'sip-0', { metadata: { labels: null } }, apps);
    await pass(sandbox);

    await expectAtRest(sandbox);
    expect(await statusOf('sip-0')).toEqual({ allocationId: address.allocationId, publicIpAddress: address.publicIp });
  });
});
