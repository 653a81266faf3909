/** What a release has stored must open whole in every later one. Never edit a sample: add one for a new format. */
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { auditRecordSchema } from '../../lib/model/audit.js';
import { givenUpIds } from '../../lib/model/lost-address.js';
import { moveRequestOf } from '../../lib/model/move-request.js';
import { parseNotice } from '../../lib/model/notice.js';
import { pauseOf } from '../../lib/model/pause.js';
import { replicaEntries } from '../../lib/model/probes.js';
import { claimKey } from '../../lib/model/rights.js';
import { dueAtOf } from '../../lib/model/scopes.js';
import { parseState } from '../../lib/model/state.js';
import { nodeView } from '../../lib/model/views.js';
import { requestedScopes } from '../../lib/pass/lease/requests.js';
import { openStored } from '../../lib/pass/lease/stored.js';
import { memoryChange, recall } from '../../lib/sources/foreign/memory.js';
import { native } from '../../lib/sources/native/index.js';
import v1 from './v1.json' with { type: 'json' };
import v2 from './v2.json' with { type: 'json' };
import v3 from './v3.json' with { type: 'json' };
import v4 from './v4.json' with { type: 'json' };
import v5 from './v5.json' with { type: 'json' };

const objectWith = (metadata: object, rest = {}) => ({
  apiVersion: 'v1',
  kind: 'Eip',
  metadata: { name: 'db', namespace: 'apps', ...metadata },
  ...rest,
});

/** Formats 3 and 4 say only whether a subnet is behind NAT. */
function withSubnetKinds(memory) {
  const subnets = memory.subnets?.map(({ behindNat, ...subnet }) =>
    behindNat === undefined ? subnet : { ...subnet, kind: behindNat ? 'closed' : 'public' },
  );
  return { ...memory, ...(subnets && { subnets }) };
}

describe.each(Object.entries({ v1, v2, v3, v4, v5 }))('format %s', (_, { status, nodeAnnotations, claimTags }) => {
  const { addresses, memory, standbys, conditions, history = [] } = status;
  const state = { addresses, memory: withSubnetKinds(memory), standbys, history, condition: conditions[0] };

  test('a claim’s status opens whole, and only what is migrated is rewritten', () => {
    const claim = objectWith({}, { status });
    expect(native.claims.state(claim)).toMatchObject(state);
    const migrated = isDeepStrictEqual(memory, state.memory) ? [] : [{ memory: { subnets: state.memory.subnets } }];
    expect(native.claims.patches(claim, native.claims.state(claim)).map(({ body }) => body.status)).toEqual(migrated);
  });

  test('a foreign object’s memory opens whole, and is not rewritten', () => {
    const { observedGeneration: _, ...condition } = state.condition;
    const stored = { ...state, condition };
    const annotations = { 'elasticip.eks/memory': JSON.stringify({ of: 'Eip apps/db', ...stored, memory }) };
    const object = objectWith({ annotations });
    expect(recall(object, undefined)).toMatchObject(stored);
    expect(memoryChange(object, recall(object, undefined))).toBeUndefined();
  });

  test('a node’s list of marks and its notice are understood', () => {
    expect(nodeView(objectWith({ annotations: nodeAnnotations }))).toMatchObject({
      written: { labels: ['example.com/gateway'], annotations: ['elasticip.eks/public-ip'] },
      notice: { kind: 'spot', instanceId: 'i-0a' },
    });
  });

  test.each(claimTags)('an address tagged $tag still belongs to its claim', ({ source, name, tag }) => {
    expect(claimKey(source, 'apps', name)).toBe(tag);
  });
});

describe('format 3', () => {
  test('a node’s reported silence and a request for a move are understood', () => {
    const [silence, request] = [
      v3.nodeAnnotations['elasticip.eks/unreachable'],
      v3.claimAnnotations['elasticip.eks/move'],
    ];
    expect(nodeView(objectWith({ annotations: v3.nodeAnnotations })).silence).toEqual(JSON.parse(silence));
    expect(moveRequestOf(objectWith({ annotations: v3.claimAnnotations }))).toEqual(JSON.parse(request));
  });

  test('a forwarder replica’s entry opens whole', () => {
    const annotations = { 'elasticip.eks/replica-0a1b2c3d': JSON.stringify(v3.replicaEntry) };
    expect([...replicaEntries(objectWith({ annotations })).values()]).toEqual([v3.replicaEntry]);
  });

  test('the work that its Lease held is not lost: every scope is due at once', () => {
    const [lease, now] = [objectWith({ annotations: v3.leaseAnnotations }), Date.parse('2026-12-01T10:00:00Z')];
    expect(openStored(v3.leaseAnnotations, now).queue).toContainEqual(expect.objectContaining({ key: '*', at: now }));
    expect([requestedScopes(lease), dueAtOf(lease)]).toEqual([['team'], Date.parse('2026-12-01T10:00:10Z')]);
  });
});

describe('format 5', () => {
  test('its routes and further conditions open whole', () => {
    const { routes, conditions } = v5.status;
    const state = native.claims.state(objectWith({}, { status: v5.status }));
    expect(state).toMatchObject({ routes, otherConditions: conditions.slice(1) });
  });

  test('a pause, a request with its author, addresses given up and a closed notice are understood', () => {
    const claim = objectWith({ annotations: v5.claimAnnotations });
    expect(pauseOf(claim, 0)).toEqual({ until: Date.parse('2026-12-01T12:00:00Z'), reason: 'settlement' });
    expect(moveRequestOf(claim)).toEqual(JSON.parse(v5.claimAnnotations['elasticip.eks/move']));
    expect(givenUpIds(claim)).toEqual(['eipalloc-0e', 'eipalloc-0f']);
    expect(parseNotice(v5.maintenanceNotice)).toEqual(JSON.parse(v5.maintenanceNotice));
  });

  test.each(v5.auditRecords)('an audit record of the event $event opens whole', (record) => {
    expect(auditRecordSchema.parse(record)).toEqual(record);
  });
});

test('the newest sample has every list of the memory', () => {
  expect(Object.keys(v5.status.memory)).toEqual(expect.arrayContaining(Object.keys(parseState({}).memory)));
});

test('a name too long for a tag is shortened the same way every time', () => {
  expect(claimKey('native', 'apps', 'a'.repeat(253))).toBe(`apps/${'a'.repeat(234)}+9a1fb0fdb8f892da`);
});
