import { describe, expect, test } from 'vitest';
import { chooseTargets } from '../../../lib/forwarder/probes/targets.js';
import { addressFilter } from '../../../lib/forwarder/probes/tcp.js';
import { thresholdsOf } from '../../../lib/forwarder/probes/thresholds.js';
import { maxProbedNodes } from '../../../lib/model/probes.js';
import { selects } from '../../../lib/model/selection.js';
import { parseSettingsVariable } from '../../../lib/model/settings.js';
import { nodeView } from '../../../lib/model/views.js';

function node(name: string, { zone = 'a', ip = '10.0.0.1', ready = 'True' } = {}) {
  return nodeView({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, uid: name, labels: { name, 'topology.kubernetes.io/zone': zone } },
    status: { addresses: [{ type: 'InternalIP', address: ip }], conditions: [{ type: 'Ready', status: ready }] },
  });
}

const settings = parseSettingsVariable('{"clusterName": "test"}');

/** A claim that selects its holders and takers, by name. */
function claim(holders: string[], { takers = [] as string[], isPrivileged = false, preferNodes = {}, ...rest } = {}) {
  const matchExpressions = [{ key: 'name', operator: 'In', values: [...holders, ...takers] }];
  const selection = { kind: 'Node', selector: { matchExpressions } };
  return {
    namespace: isPrivileged ? settings.namespace : 'shop',
    filter: { selection, selects: selects(selection), preferNodes },
    holders: holders.map((uid) => ({ uid })),
    unreachableSeconds: 3,
    asksForProbes: true,
    ...rest,
  };
}

const inCluster = new URL('https://10.96.0.1');

function choose({ claims = [], nodes = [], ...rest }) {
  return chooseTargets({
    thresholds: thresholdsOf(claims, nodes, [], settings),
    nodes: new Map(nodes.map((each) => [each.name, each])),
    mayProbe: addressFilter(inCluster),
    failedSpares: new Set(),
    ...rest,
  });
}
const names = (inputs) => choose(inputs).nodes.map(({ name }) => name);

test('with no claim there is nothing to probe', () => {
  expect(names({ nodes: [node('a'), node('b')] })).toEqual([]);
});

test('a node has the threshold of each claim with a holder or standby on it', () => {
  const claims = [claim(['a']), claim(['b'], { unreachableSeconds: 10, takers: ['a'] })];

  expect(choose({ claims, nodes: [node('a'), node('b'), node('c')] }).nodes).toMatchObject([
    { name: 'a', thresholdsMs: [3000, 10_000] },
    { name: 'b', thresholdsMs: [10_000] },
    { name: 'c', thresholdsMs: [] },
  ]);
});

test("spares are Ready nodes of different zones, not the replica's own, and those that failed come last", () => {
  const others = [node('down', { zone: 'c', ready: 'False' }), node('own', { zone: 'd' }), node('far', { zone: 'b' })];
  const nodes = [...['holder', 'a1', 'a2', 'a3'].map((name) => node(name)), ...others];
  const inputs = { claims: [claim(['holder'])], nodes, ownNode: 'own' };

  expect(names(inputs)).toEqual(['holder', 'a3', 'far', 'a1']);
  expect(names({ ...inputs, failedSpares: new Set(['far']) })).toEqual(['holder', 'a3', 'a1', 'a2']);
  // As after a time in which the port was closed on every node.
  expect(names({ ...inputs, failedSpares: new Set(['a1', 'a2', 'a3', 'far']) })).toEqual(names(inputs));
});

test("past the limit a tenant's nodes are left out, and never a gateway's holder or taker", () => {
  const many = Array.from({ length: maxProbedNodes }, (_, index) => `n${index}`);
  const claims = [claim(many, { takers: ['extra'] }), claim(['z'], { isPrivileged: true, takers: ['standby'] })];
  const inputs = { claims, nodes: [...many, 'extra', 'z', 'standby'].map((name) => node(name)) };

  expect(choose(inputs).overLimit).toBe(3);
  expect(names(inputs)).toEqual(['z', 'standby', ...many.slice(0, -2)]);
});

describe("of a claim's targets", () => {
  const inZone = (zone: string, count: number) =>
    Array.from({ length: count }, (_, index) => node(`${zone}${index}`, { zone }));

  function probedOf(nodes: ReturnType<typeof node>[], holders: string[], rest = {}) {
    const takers = nodes.map(({ name }) => name);
    return [...thresholdsOf([claim(holders, { takers, asksForProbes: false, ...rest })], nodes, [], settings).keys()];
  }

  test('each holder is probed, with three takers of its own, one of them in another zone', () => {
    const takers = ['a2', 'b0', 'a3', 'a4', 'b1', 'a5'];

    expect(probedOf([...inZone('a', 9), ...inZone('b', 9)], ['a0', 'a1'])).toEqual(['a0', 'a1', ...takers]);
  });

  test('a preferred standby is probed, and one that is not Ready comes last', () => {
    const nodes = [node('a', { ready: 'False' }), ...inZone('a', 9)];

    const probed = probedOf(nodes, ['a0'], { preferNodes: { matchLabels: { name: 'a8' } } });

    expect(probed).toEqual(['a0', 'a8', 'a1', 'a2']);
  });

  test('none is probed if probes are off, or if there is only one and the claim does not ask', () => {
    expect(probedOf(inZone('a', 3), ['a0'], { unreachableSeconds: undefined })).toEqual([]);
    expect(probedOf(inZone('a', 1), ['a0'])).toEqual([]);
    expect(probedOf(inZone('a', 1), ['a0'], { asksForProbes: true })).toEqual(['a0']);
  });
});

test('only IPs are probed, and only those of loopback if the API server is there', () => {
  const ips = ['127.0.0.2', '::1', '10.0.0.10', '2001:db8::1', '127.example.com'];
  const inputs = { claims: [claim(ips.slice(0, 3))], nodes: ips.map((ip) => node(ip, { ip })) };

  expect(names(inputs).sort()).toEqual(ips.slice(0, 4).sort());
  for (const host of ['127.0.0.1', '[::1]', 'localhost']) {
    const mayProbe = addressFilter(new URL(`https://${host}:6443`));
    expect(names({ ...inputs, mayProbe }).sort()).toEqual(['127.0.0.2', '::1']);
  }
});
