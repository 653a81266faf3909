import { describe, expect, test } from 'vitest';
import { eipctlHere } from '../../tools/sandbox/eipctl.js';
import { addKubeip, addServedNode, variables } from '../../tools/sandbox/old-tools.js';
import { ips, runImport, takeOver, useImportSandbox } from './support.js';

const sandbox = await useImportSandbox();
const { ec2, kube } = sandbox;

const edge = { pool: 'edge' };
const dev = { env: 'dev' };
const devFilter = 'Name=tag:env,Values=dev';
const kubeip = (settings: Record<string, string> = { FILTER: devFilter }, name = 'kubeip', nodeSelector = edge) =>
  addKubeip(sandbox, name, { nodeSelector }, { env: variables(settings) });
const printed = async () => (await runImport(sandbox, ['kubeip'])).specs['eip-system/kubeip'];

test('the addresses stay on their nodes, and the next failure moves one to a new node and admits it', async () => {
  const [a, b] = [await addServedNode(sandbox, 'a', edge, dev), await addServedNode(sandbox, 'b', edge, dev)];
  const unrelated = ec2.addAddress({ tags: { env: 'prod' } });
  await kubeip({ FILTER: devFilter, TAINT_KEY: 'kubeip.com/not-ready' });

  const { specs, stderr } = await takeOver(sandbox, 'kubeip');

  expect(specs).toEqual({
    'eip-system/kubeip': {
      target: { nodes: { matchLabels: edge } },
      node: { startupTaint: 'kubeip.com/not-ready' },
      addresses: { matchTags: dev },
    },
  });
  expect(stderr).toMatch(/RELEASE_ON_EXIT is on.*deny ec2:DisassociateAddress/);
  expect(ec2.address(unrelated.allocationId).tags).toEqual({ env: 'prod' });
  await sandbox.addNode('c', { labels: edge, taints: ['kubeip.com/not-ready'] });
  await sandbox.reconcile.invoke(sandbox.terminate('a'));
  expect([a, b].map((address) => sandbox.holderOf(address))).toEqual(['c', 'b']);
  expect((await sandbox.readNode('c')).spec.taints ?? []).toEqual([]);
});

test('DaemonSets that share a pool each keep what their nodes hold, and one gets the free address', async () => {
  const [a, b] = [
    await addServedNode(sandbox, 'a', edge, dev),
    await addServedNode(sandbox, 'b', { pool: 'sip' }, dev),
  ];
  const free = ec2.addAddress({ tags: dev });
  await Promise.all([kubeip(), kubeip(undefined, 'sip', { pool: 'sip' })]);

  const { specs, stderr } = await takeOver(sandbox, 'kubeip');

  expect(specs['eip-system/kubeip'].addresses).toEqual({ existing: ips(a, free) });
  expect(specs['eip-system/sip'].addresses).toEqual({ existing: ips(b) });
  expect(stderr).toContain(`${free.publicIp} is free and in a shared pool`);
});

test('what matches the filter but serves something else is left out, and is not tagged', async () => {
  const ours = await addServedNode(sandbox, 'a', edge, dev);
  const others = [
    await addServedNode(sandbox, 'unselected', {}, { ...dev, 'elasticip.eks/cluster': 'sandbox' }),
    ec2.addAddress({ tags: dev, on: { interfaceId: ec2.addInterface({ type: 'natGateway' }).interfaceId } }),
    ec2.addAddress({ tags: { ...dev, 'elasticip.eks/cluster': 'blue' } }),
  ];
  const byHand = await addServedNode(sandbox, 'b', edge, {});
  await kubeip();

  const { specs, stderr } = await takeOver(sandbox, 'kubeip');

  expect(specs['eip-system/kubeip'].addresses).toEqual({ existing: ips(ours) });
  for (const { publicIp } of others) expect(stderr).toContain(`${publicIp} is left out`);
  expect(stderr).toContain(`Node b has ${byHand.publicIp}, which the filter does not match`);
  for (const { allocationId, tags } of [...others, byHand]) expect(ec2.address(allocationId).tags).toEqual(tags);
});

test.each([
  ['several values', () => 'Name=tag:env,Values=dev,test', [0, 1]],
  ['a wildcard', () => 'Name=tag:env,Values=*e*; Name=tag:team,Values=a', [0]],
  ['a name that is no tag', (ip: string) => `Name=public-ip,Values=${ip}`, [0]],
  ['a key alone', () => 'Name=tag-key,Values=env', [0, 1, 2]],
  ['no filter, which takes only what the nodes hold', () => '', [0]],
])('a filter with %s becomes a list', async (_, filter, expected) => {
  const held = await addServedNode(sandbox, 'a', edge, { env: 'dev', team: 'a' });
  const all = [held, ...['test', 'prod'].map((env) => ec2.addAddress({ tags: { env } })), ec2.addAddress()];
  await kubeip({ FILTER: filter(held.publicIp) });

  expect((await printed()).addresses).toEqual({ existing: ips(...all.filter((_, index) => expected.includes(index))) });
});

describe('settings', () => {
  const wrong = { FILTER: 'Name=tag:env,Values=wrong', TAINT_KEY: 'wrong' };
  const right = { FILTER: `${devFilter};Name=tag:team,Values=a`, TAINT_KEY: 'right' };
  const key = (name: string) => ({ name: 'kubeip', key: name });

  test.each([
    [
      'flags, which win over variables',
      {
        args: ['run', '--filter', devFilter, '-filter=Name=tag:team,Values=a', '--taint-key=right'],
        env: variables(wrong),
      },
    ],
    [
      'flags that name variables',
      {
        args: ['--filter', 'Name=tag:env,Values=$(STAGE);Name=tag:team,Values=a', '--taint-key', '$(KEY)'],
        env: variables({ STAGE: 'dev', KEY: 'right' }),
      },
    ],
    [
      'a whole ConfigMap',
      { envFrom: [{ configMapRef: { name: 'gone', optional: true } }, { configMapRef: { name: 'kubeip' } }] },
    ],
    [
      'keys of a ConfigMap and a Secret',
      {
        env: [
          { name: 'FILTER', valueFrom: { configMapKeyRef: key('FILTER') } },
          { name: 'TAINT_KEY', valueFrom: { secretKeyRef: key('TAINT_KEY') } },
        ],
      },
    ],
  ])('are read from %s', async (_, container) => {
    const metadata = { name: 'kubeip', namespace: 'kube-system' };
    await kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: right });
    await kube.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: right });
    await addKubeip(sandbox, 'kubeip', {}, container);

    expect(await printed()).toMatchObject({
      node: { startupTaint: 'right' },
      addresses: { matchTags: { env: 'dev', team: 'a' } },
    });
  });

  test('that have no equivalent are listed, and kubeip is safe to stop once RELEASE_ON_EXIT is off', async () => {
    await kubeip({ FILTER: devFilter, ORDER_BY: 'PublicIp', IPV6: 'false', RELEASE_ON_EXIT: 'false' });

    const { stderr } = await runImport(sandbox, ['kubeip']);

    expect(stderr).toContain('ORDER_BY has no equivalent');
    expect(stderr).not.toMatch(/IPV6|RELEASE_ON_EXIT/);
  });

  test.each([
    [['--release-on-exit=false'], false],
    [['--json', '--release-on-exit=0', '--ipv6=false'], false],
    [['--release-on-exit', 'false'], true],
    [['--json', 'true', '--release-on-exit=false'], true],
    [['--order-by', '--release-on-exit=false'], true],
    [['--json', '--', '--release-on-exit=false'], true],
  ])('%j is read as Go reads it: kubeip detaches on exit is %s', async (flags, detaches) => {
    await addKubeip(sandbox, 'kubeip', {}, { args: ['run', '--filter', devFilter, ...flags] });
    expect((await runImport(sandbox, ['kubeip'])).stderr.includes('RELEASE_ON_EXIT is on')).toBe(detaches);
  });

  test('flags after a stray word do not count, and the import says so', async () => {
    const args = ['run', '--release-on-exit', 'false', '--taint-key=unread'];
    await addKubeip(sandbox, 'kubeip', {}, { args, env: variables(right) });

    const { specs, stderr } = await runImport(sandbox, ['kubeip']);

    expect(specs['eip-system/kubeip'].node).toEqual({ startupTaint: 'right' });
    expect(stderr).toContain('It ignores the arguments "false --taint-key=unread"');
  });

  test.each([
    [2, /takes a flag from \$\(MORE\)/, { args: ['run', '$(MORE)'], env: variables({ MORE: '--ipv6' }) }],
    [2, /the filter "labels.env=dev", which is not/, { env: variables({ FILTER: 'labels.env=dev' }) }],
    [2, /ConfigMap kube-system\/gone, which does not exist/, { envFrom: [{ configMapRef: { name: 'gone' } }] }],
    [2, /starts through a shell/, { command: ['/bin/sh', '-c', 'kubeip-agent run'] }],
    [2, /No DaemonSet runs an image named kubeip/, { image: 'fluentd' }],
    [1, /DescribeAddresses.*colour/, { env: variables({ FILTER: 'Name=colour,Values=red' }) }],
    [4, /startupTaint/, { env: variables({ FILTER: devFilter, TAINT_KEY: 'node.kubernetes.io/not-ready' }) }],
  ])('that are wrong end with code %i and %s', async (code, message, container) => {
    await addServedNode(sandbox, 'a', edge, dev);
    await addKubeip(sandbox, 'kubeip', {}, container);

    const result = await runImport(sandbox, ['kubeip', '--adopt', '--yes']);

    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
    expect(ec2.writes).toEqual([]);
  });
});

describe('node affinity', () => {
  const among = (key: string, ...values: string[]) => ({ key, operator: 'In', values });
  const withTerms = (...nodeSelectorTerms: object[]) => {
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    return addKubeip(sandbox, 'kubeip', { nodeSelector: edge, affinity }, { env: variables({ FILTER: devFilter }) });
  };

  test.each([
    [[{ matchExpressions: [among('size', '2')] }, { matchExpressions: [among('size', '8')] }], among('size', '2', '8')],
    [[{ matchExpressions: [{ key: 'size', operator: 'Gt', values: ['4'] }] }], among('size', '8')],
    [[{ matchFields: [among('metadata.name', 'n8')] }], among('kubernetes.io/hostname', 'n8')],
  ])('%j becomes one selector', async (terms, requirement) => {
    for (const size of ['2', '8']) await sandbox.addNode(`n${size}`, { labels: { ...edge, size } });
    await withTerms(...terms);

    expect((await printed()).target.nodes).toEqual({ matchLabels: edge, matchExpressions: [requirement] });
  });

  test('that no one selector can say becomes a claim for each term', async () => {
    const both = await addServedNode(sandbox, 'both', { ...edge, sip: 'yes', rtp: 'yes' }, dev);
    const rtp = await addServedNode(sandbox, 'rtp', { ...edge, rtp: 'yes' }, dev);
    await withTerms({ matchExpressions: [among('sip', 'yes')] }, { matchExpressions: [among('rtp', 'yes')] });

    const { specs } = await takeOver(sandbox, 'kubeip');

    expect(specs['eip-system/kubeip'].addresses).toEqual({ existing: ips(both) });
    expect(specs['eip-system/kubeip-2'].addresses).toEqual({ existing: ips(rtp) });
  });
});

test('what the first pass would change is said beforehand, as are the nodes that only a taint kept kubeip off', async () => {
  const address = await addServedNode(sandbox, 'a', edge, dev);
  await sandbox.cordon('a');
  await sandbox.addNode('gpu', { labels: edge, taints: ['gpu'] });
  await kubeip();

  const { stderr } = await runImport(sandbox, ['kubeip']);

  expect(stderr).toContain(`The first pass would move ${address.publicIp} to Node gpu`);
  expect(stderr).toContain('Taints keep kubeip off gpu');
  expect(stderr).not.toContain('release nothing');
});

describe('tags', () => {
  test.each([
    ['without --adopt', [], undefined, 0, /No address has been tagged/],
    ['with nobody to ask', ['--adopt'], undefined, 4, /Pass --yes/],
    ['after a no', ['--adopt'], async () => 'n', 4, /Nothing was changed/],
    [
      'if a node came during the question',
      ['--adopt'],
      () => addServedNode(sandbox, 'b', edge, dev).then(() => 'y'),
      4,
      /out of date/,
    ],
  ])('are not written %s', async (_, args, ask, code, message) => {
    await addServedNode(sandbox, 'a', edge, dev);
    await kubeip();

    const result = await runImport(sandbox, ['kubeip', ...args], ask);

    expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(result.stdout === '').toBe(code !== 0);
    expect(ec2.writes).toEqual([]);
  });

  test('are written after a yes, and once only, and no claim of somebody else is overwritten', async () => {
    const address = await addServedNode(sandbox, 'a', edge, dev);
    await kubeip();
    await sandbox.applyClaim('kubeip', { addresses: { allocate: { count: 0 } } });

    const first = await runImport(sandbox, ['kubeip', '--adopt'], async () => 'y');
    await kube.apply(first.stdout);
    sandbox.clearCalls();
    const second = await runImport(sandbox, ['kubeip', '--adopt']);

    expect(Object.keys(first.specs)).toEqual(['eip-system/kubeip-2']);
    expect(ec2.address(address.allocationId).tags).toMatchObject({ 'elasticip.eks/cluster': 'sandbox' });
    expect(second).toMatchObject({ code: 0, stdout: first.stdout });
    expect(ec2.writes).toEqual([]);
  });

  test('that give a held address to another cluster stop the import', async () => {
    await addServedNode(sandbox, 'a', edge, { ...dev, 'elasticip.eks/cluster': 'blue' });
    await kubeip();

    const result = await runImport(sandbox, ['kubeip', '--adopt', '--yes']);

    expect(result).toMatchObject({ code: 4, stdout: '', stderr: expect.stringContaining('the cluster blue') });
    expect(ec2.writes).toEqual([]);
  });

  test.each([
    { cluster: 'blue', namespace: 'voice' },
    { cluster: 'sandbox', namespace: 'voice' },
    { cluster: 'sandbox', namespace: 'eip-system', claim: 'eip-system/old' },
  ])('that give a held address to %j no longer do once the advice is followed', async (owner) => {
    const tags = Object.fromEntries(Object.entries(owner).map(([key, value]) => [`elasticip.eks/${key}`, value]));
    await addServedNode(sandbox, 'a', edge, { ...dev, ...tags });
    await kubeip();
    const { stderr } = await runImport(sandbox, ['kubeip', '--adopt', '--yes']);

    const [, adoption, id, Key] = /eipctl (adopt .*--force)|delete-tags --resources (\S+) --tags Key=(\S+)/.exec(
      stderr,
    );
    if (adoption) await eipctlHere(sandbox, adoption.split(' '));
    else await ec2.call('DeleteTags', { Resources: [id], Tags: [{ Key }] });

    expect((await runImport(sandbox, ['kubeip', '--adopt', '--yes'])).code).toBe(0);
  });
});

test('doctor points to import', async () => {
  await kubeip();

  const { stdout } = await eipctlHere(sandbox, ['doctor', '--cluster-name', 'sandbox', '-o', 'json']);

  expect(stdout).toMatch(/DaemonSet kube-system\/kubeip[^}]*eipctl import kubeip/);
});
