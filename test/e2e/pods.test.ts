import { describe, expect, onTestFinished, test } from 'vitest';
import { useSandbox } from '../sandbox/vitest.js';
import { egressStories } from './egress.js';

const sandbox = await useSandbox();
const { sweep, ec2Writes, expectNoWrites } = egressStories(sandbox);

const namespace = 'shop';
const gate = 'elasticip.eks/attached';
const [dnsTarget, oldDnsTarget] = ['external-dns.kubernetes.io/target', 'external-dns.alpha.kubernetes.io/target'];
const sipTarget = { pods: { matchLabels: { app: 'sip' } } };

const addPod = (name, options = {}) => sandbox.addPod(name, { node: 'a', namespace, ...options });
const annotationsOf = async (name) => (await sandbox.readPod(name, namespace)).metadata.annotations ?? {};
const addressOn = (name) => sandbox.ec2.addresses().find((address) => sandbox.holderOf(address) === name);

/** The pod `db-0` holds the one address of the claim `db`. Calls so far are forgotten. */
async function database(options = {}) {
  await sandbox.addNode('a');
  const pod = await addPod('db-0', options);
  await sandbox.applyClaim('db', { target: { pod: 'db-0' } }, namespace);
  await sweep();
  const address = addressOn('db-0');
  expect(await annotationsOf('db-0')).toMatchObject({ 'elasticip.eks/public-ip': address.publicIp });
  sandbox.clearCalls();
  return { pod, address };
}

describe('an address', () => {
  test('follows a pod that is recreated on another node, and nothing is allocated', async () => {
    const { address } = await database();
    await sandbox.addNode('b', { zone: 'us-east-1b' });
    const { uid, ip, interfaceId } = await sandbox.recreatePod('db-0', { namespace, node: 'b' });

    await sweep();

    expect(sandbox.ec2.address(address.allocationId).association).toMatchObject({ interfaceId, privateIp: ip });
    expect(ec2Writes()).toEqual(['AssociateAddress']);
    expect(await annotationsOf('db-0')).toMatchObject({
      'elasticip.eks/public-ip': address.publicIp,
      'elasticip.eks/allocation-id': address.allocationId,
    });
    expect(await sandbox.readClaim('db', namespace)).toMatchObject({
      metadata: { generation: 1 },
      status: { addresses: [{ holder: { kind: 'Pod', name: 'db-0', uid } }] },
    });
    sandbox.clearCalls();
    await sweep();
    expectNoWrites();
  });

  test.each([
    ['another pod', 'db-1', 'db-1', 'Attached'],
    ['one that does not exist', 'db-9', undefined, 'NoTarget'],
  ])('and its marks leave a pod whose claim is pointed at %s', async (_, pod, holder, reason) => {
    const { address } = await database();
    await addPod('db-1');

    await sandbox.applyClaim('db', { target: { pod } }, namespace);
    await sweep();

    expect(sandbox.holderOf(address)).toBe(holder);
    const { labels, annotations } = (await sandbox.readPod('db-0', namespace)).metadata;
    expect({ ...labels, ...annotations }).toEqual({});
    expect(await sandbox.readyCondition('db', namespace)).toMatchObject({ reason, observedGeneration: 2 });
  });

  test("leaves a dead pod's IP, which a stranger has been given", async () => {
    const { address, pod } = await database();
    await sandbox.deletePod('db-0', namespace);
    await addPod('stranger', { ip: pod.ip });

    await sweep();

    expect(sandbox.holderOf(address)).toBeUndefined();
    expect(await annotationsOf('stranger')).toEqual({});
  });

  test("goes on a pod's own IP: secondary, inside a prefix, or on a branch interface", async () => {
    await sandbox.addNode('a');
    const pods = [];
    for (const network of ['primary', 'secondary', 'prefix', 'branch']) {
      pods.push(await addPod(network, { network, labels: { app: 'sip' } }));
    }
    await sandbox.applyClaim('sip', { target: sipTarget, addresses: { allocate: { count: 4 } } }, namespace);

    await sweep();

    for (const { name, ip, interfaceId } of pods) {
      expect(addressOn(name).association).toMatchObject({ interfaceId, privateIp: ip });
      expect(await annotationsOf(name)).toMatchObject({ 'elasticip.eks/public-ip': addressOn(name).publicIp });
    }
  });
});

test('a pod that never had an IP goes at once when it is deleted', async () => {
  await sandbox.addNode('a');
  await addPod('db-0', { network: 'none', gates: [gate] });
  await sandbox.applyClaim('db', { target: { pod: 'db-0' } }, namespace);
  await sweep();

  await sandbox.deletePod('db-0', namespace);

  expect(await sandbox.kube.list('Pod')).toEqual([]);
});

describe("a pod's marks", () => {
  test('open its readiness gate while it holds an address, and a pod that has to wait is told', async () => {
    const gateOf = async (name) =>
      (await sandbox.readPod(name, namespace)).status.conditions.find(({ type }) => type === gate)?.status;
    await sandbox.addNode('a');
    await addPod('old', { labels: { app: 'sip' }, gates: [gate] });
    await sandbox.applyClaim('sip', { target: sipTarget }, namespace);
    await sweep();
    await addPod('new', { labels: { app: 'sip' }, gates: [gate] });

    await sweep();
    expect(await gateOf('old')).toBe('True');
    expect(await gateOf('new')).not.toBe('True');
    expect(await sandbox.events('new')).toMatchObject([{ reason: 'WaitingForAddress', type: 'Warning' }]);

    await sandbox.evictPod('old', namespace);
    await sweep();
    expect([await gateOf('old'), await gateOf('new')]).toEqual(['False', 'True']);
    const { conditions } = (await sandbox.readPod('new', namespace)).status;
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'ContainersReady', status: 'True' }));
  });

  test("tell external-dns the address, and leave alone a target that the pod's author set", async () => {
    const authors = { [oldDnsTarget]: 'proxy.example.com' };
    const { address } = await database({ annotations: authors });
    expect(await annotationsOf('db-0')).toMatchObject({ [dnsTarget]: address.publicIp, ...authors });

    await sandbox.deleteClaim('db', namespace);
    await sweep();

    expect(await annotationsOf('db-0')).toEqual(authors);
  });

  test("give an enriched pod its node's ExternalIP as that changes, and a claimed address before the node shows it", async () => {
    const nodeAddress = async () => (await annotationsOf('game'))['elasticip.eks/node-address'];
    await sandbox.addNode('a', { labels: { role: 'game' } });
    await addPod('game', { labels: { 'elasticip.eks/enrich': 'true' } });

    for (const address of ['198.51.100.1', '198.51.100.2']) {
      await sandbox.kube.patchStatus('Node', 'a', { addresses: [{ type: 'ExternalIP', address }] });
      await sweep();
      expect(await nodeAddress()).toBe(address);
    }

    await sandbox.applyClaim('games', { target: { nodes: { matchLabels: { role: 'game' } } } });
    await sweep();
    expect(await nodeAddress()).toBe(addressOn('a').publicIp);
  });

  test('that one namespace refuses are reported once a pass, and all else proceeds', async () => {
    await letPodsBePatchedOnlyIn(namespace);
    await sandbox.addNode('a');
    const labels = { 'elasticip.eks/enrich': 'true' };
    for (const name of ['one', 'two', 'three']) await addPod(name, { namespace: 'locked', labels });
    await addPod('db-0');
    await sandbox.applyClaim('db', { target: { pod: 'db-0' } }, namespace);

    const report = await sweep();

    expect(report).toMatchObject({ outcome: 'completed', warnings: [expect.stringMatching(/locked.*forbidden/)] });
    expect(await annotationsOf('db-0')).toMatchObject({ 'elasticip.eks/public-ip': addressOn('db-0').publicIp });
  });
});

/** Moves the right to patch pods from the shipped ClusterRoles to a Role, for one test. */
async function letPodsBePatchedOnlyIn(allowed: string) {
  const { kube } = sandbox;
  const patchesPods = ({ resources, verbs }) => resources?.includes('pods') && verbs.includes('patch');
  const { metadata, rules } = (await kube.list('ClusterRole')).find(
    (role) => role.metadata.name.startsWith('eip-reconciler') && role.rules.some(patchesPods),
  );
  const readOnly = rules.map((rule) => (patchesPods(rule) ? { ...rule, verbs: ['get', 'list'] } : rule));
  await kube.patch('ClusterRole', metadata.name, { rules: readOnly });
  onTestFinished(async () => void (await kube.patch('ClusterRole', metadata.name, { rules })));

  await sandbox.addNamespace(allowed);
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'patch-pods', namespace: allowed } };
  await kube.apply([
    { ...role, kind: 'Role', rules: rules.filter(patchesPods) },
    {
      ...role,
      kind: 'RoleBinding',
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'patch-pods' },
      subjects: [{ kind: 'Group', name: 'eip-reconciler' }],
    },
  ]);
}
