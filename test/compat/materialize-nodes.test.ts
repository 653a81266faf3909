import { describe, expect, it } from 'vitest';
import { useSandbox } from '../sandbox/vitest.js';
import { egressLabels, eipObject, MaterializeOperator, managed, readyStatus } from './materialize-operator.js';
import { allocationIds, apps, expectAtRest, pass, podAnnotations, warnings } from './support.js';

const sandbox = await useSandbox({ settings: { compat: ['materialize'] } });
const operator = new MaterializeOperator(sandbox);
await operator.installCrd();

const statusOf = async (name: string) => (await sandbox.kube.get('Eip', name)).status;

async function readyLabels() {
  const nodes = await sandbox.kube.list('Node');
  return Object.fromEntries(nodes.map(({ metadata }) => [metadata.name, metadata.labels?.[readyStatus]]));
}

describe("a node's Eip, after k8s-eip-operator has been stopped", () => {
  it('is taken over without a write to EC2, and later fails over', async () => {
    const address = await operator.servedNode('egress', 'b');
    await operator.egressNode('a');
    expect(await pass(sandbox)).toEqual([]);
    expect(await readyLabels()).toEqual({ a: 'false', b: 'true' });
    await expectAtRest(sandbox);

    await sandbox.setReady('b', 'Unknown');

    expect(await pass(sandbox)).toEqual(['AssociateAddress']);
    expect(sandbox.holderOf(address)).toBe('a');
    expect(await statusOf('egress')).toEqual(operator.statusOf(address, 'a'));
    expect(await readyLabels()).toEqual({ a: 'true', b: 'false' });
  });

  it('labels the new holder alone when the node has rolled while nothing ran', async () => {
    const address = await operator.servedNode('egress', 'old');
    await sandbox.addNode('new', { labels: egressLabels });
    await sandbox.addNode('not-opted-in', { labels: { workload: 'egress' } });
    sandbox.terminate('old');

    await pass(sandbox);

    expect(await statusOf('egress')).toEqual(operator.statusOf(address, 'new'));
    expect(await readyLabels()).toEqual({ new: 'true', old: 'false', 'not-opted-in': undefined });
  });

  it("lets a node go that is stuck on the operator's finalizer, and leaves other finalizers", async () => {
    const address = await operator.servedNode('egress', 'old');
    await sandbox.addNode('new', {
      labels: egressLabels,
      finalizers: ['karpenter.sh/termination', 'eip.materialize.cloud/disassociate_node'],
    });
    await sandbox.deleteNode('old');
    expect(await readyLabels()).toHaveProperty('old');

    await pass(sandbox);

    expect(sandbox.holderOf(address)).toBe('new');
    expect(await readyLabels()).toEqual({ new: 'true' });
    expect((await sandbox.readNode('new')).metadata.finalizers).toEqual(['karpenter.sh/termination']);
  });

  it('shares a selector with another, and both holders are labelled', async () => {
    await operator.servedNode('first', 'a');
    await operator.egressNode('b');
    await operator.egressNode('c');

    await sandbox.kube.apply(eipObject('second', { node: { selector: { workload: 'egress' } } }, 'eip-system'));
    await pass(sandbox);

    const { allocationId, resourceId } = await statusOf('second');
    expect(sandbox.holderOf(allocationId)).toBe(resourceId);
    expect(await readyLabels()).toEqual({ a: 'true', b: 'false', c: 'false', [resourceId]: 'true' });
    expect(sandbox.ec2.address(allocationId).tags['eip.materialize.cloud/node_selector']).toBe('{"workload":"egress"}');
    await expectAtRest(sandbox);
  });

  it("takes the operator's labels with it when it is deleted, and not a user's", async () => {
    await operator.servedNode('egress', 'a');
    await operator.egressNode('b');
    await sandbox.addNode('by-hand', { labels: { [readyStatus]: 'true' } });

    await sandbox.kube.delete('Eip', 'egress');
    await pass(sandbox);

    expect(allocationIds(sandbox)).toEqual([]);
    expect(await readyLabels()).toEqual({ a: undefined, b: undefined, 'by-hand': 'true' });
  });

  it('reports an orphan, where the operator would release it', async () => {
    const { allocationId } = await operator.servedNode('egress', 'a');
    await sandbox.kube.purge('Eip');

    const { unclaimed } = await sandbox.reconcile.invoke();

    expect(unclaimed).toMatchObject([{ allocationId, state: 'orphaned' }]);
    expect(sandbox.ec2.writes).toEqual([]);
  });
});

describe('an Eip that cannot be served', () => {
  it('keeps address, status and label in a namespace that may not select nodes', async () => {
    const address = await operator.servedNode('egress', 'a', apps);

    expect(await pass(sandbox)).toEqual([]);

    expect(await warnings(sandbox, 'Eip', 'egress')).toEqual([
      expect.stringMatching(/^Forbidden.*privilegedNamespaces/),
    ]);
    expect((await sandbox.kube.get('Eip', 'egress', apps)).status).toEqual(operator.statusOf(address, 'a'));
    expect(await readyLabels()).toEqual({ a: 'true' });
    await expectAtRest(sandbox);
  });

  it.each([
    ['spec.selector.node.selector', { node: { selector: { workload: 'egress,tier!=x' } } }],
    ['spec.selector.pod.podName', { node: null, pod: { podName: '' } }],
  ])('is told that %s is wrong, and keeps its address even when it is deleted', async (field, selector) => {
    const address = await operator.servedNode('egress', 'a');
    await sandbox.kube.patch('Eip', 'egress', { spec: { selector } });

    expect(await pass(sandbox)).toEqual([]);
    expect(await warnings(sandbox, 'Eip', 'egress')).toEqual([expect.stringContaining(field)]);
    expect(await statusOf('egress')).toEqual(operator.statusOf(address, 'a'));
    await expectAtRest(sandbox);

    await sandbox.kube.delete('Eip', 'egress');
    expect(await pass(sandbox)).toEqual([]);
    expect(await sandbox.kube.find('Eip', 'egress')).toBeUndefined();
  });
});

describe('an Eip whose address is tagged with another CLUSTER_NAME', () => {
  it('keeps the label of the node that has the address, even if its status shows another place', async () => {
    const { allocationId, tags } = await operator.servedNode('egress', 'a');
    sandbox.ec2.changeAddress(allocationId, { tags: { ...tags, 'eip.materialize.cloud/cluster_name': 'nickname' } });
    await sandbox.kube.patchStatus('Eip', 'egress', { eni: 'eni-0old', privateIpAddress: '10.9.9.9' });

    expect(await pass(sandbox)).toEqual([]);
    expect(await readyLabels()).toEqual({ a: 'true' });
  });

  it('gets no second address, keeps its label, and is served once the tag is corrected', async () => {
    const { allocationId, tags } = await operator.servedNode('egress', 'a');
    sandbox.ec2.changeAddress(allocationId, { tags: { ...tags, 'eip.materialize.cloud/cluster_name': 'nickname' } });

    expect(await pass(sandbox)).toEqual([]);
    expect(await warnings(sandbox, 'Eip', 'egress')).toEqual([expect.stringMatching(/^AddressNotTagged/)]);
    expect(await readyLabels()).toEqual({ a: 'true' });

    sandbox.ec2.changeAddress(allocationId, { tags });

    expect(await pass(sandbox)).toEqual([]);
    expect((await sandbox.readNode('a')).metadata.annotations).toHaveProperty(
      ['elasticip.eks/allocation-id'],
      allocationId,
    );
  });
});

describe("what the operator's earlier releases left", () => {
  it('is not written to if it is stored as v1, and is served once it has a selector', async () => {
    await sandbox.addNode('worker');
    const { interfaceId = '', ip = '' } = await sandbox.addPod('db-0', {
      node: 'worker',
      namespace: apps,
      labels: managed,
    });
    const asV1 = '/apis/materialize.cloud/v1/namespaces/apps/eips';
    await operator.installCrd(([v2, v1]) => {
      [v2.storage, v1.storage] = [false, true];
    });
    const leftover = {
      apiVersion: 'materialize.cloud/v1',
      kind: 'Eip',
      metadata: { name: 'db' },
      spec: { podName: 'db-0' },
    };
    await sandbox.kube.request('POST', asV1, leftover);
    const address = await operator.serve('db', apps, { name: 'db-0', interfaceId, privateIp: ip }, {}, 'v1');
    await operator.installCrd();

    expect(await pass(sandbox)).toEqual([]);
    await expectAtRest(sandbox);
    expect(await warnings(sandbox, 'Eip', 'db')).toEqual([expect.stringContaining('spec.selector')]);
    expect((await sandbox.kube.request('GET', `${asV1}/db`)).spec).toEqual({ podName: 'db-0' });

    await sandbox.kube.patch('Eip', 'db', { spec: { selector: { pod: { podName: 'db-0' } } } }, apps);

    expect(await pass(sandbox)).toEqual([]);
    expect(await podAnnotations(sandbox, 'db-0')).toMatchObject({ 'elasticip.eks/public-ip': address.publicIp });
  });

  it('comes to rest under a CRD that prunes resourceId and associationId', async ({ onTestFinished }) => {
    onTestFinished(() => operator.installCrd());
    await operator.installCrd(([v2]) => {
      const { properties } = v2.schema.openAPIV3Schema.properties.status;
      Object.assign(properties, { resourceId: undefined, associationId: undefined });
    });
    await operator.servedNode('egress', 'a');

    expect(await pass(sandbox)).toEqual([]);

    expect(await statusOf('egress')).not.toHaveProperty('resourceId');
    await expectAtRest(sandbox);
  });
});
