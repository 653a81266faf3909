/** What a release has stored must open whole in every later one. Never edit a sample: add one for a new format. */
import { describe, expect, test } from 'vitest';
import { claimKey } from '../../lib/model/rights.js';
import { nodeView } from '../../lib/model/views.js';
import { memoryChange, recall } from '../../lib/sources/foreign/memory.js';
import { native } from '../../lib/sources/native/index.js';
import v1 from './v1.json' with { type: 'json' };
import v2 from './v2.json' with { type: 'json' };

const objectWith = (metadata: object, rest = {}) => ({
  apiVersion: 'v1',
  kind: 'Eip',
  metadata: { name: 'db', namespace: 'apps', ...metadata },
  ...rest,
});

describe.each(Object.entries({ v1, v2 }))('format %s', (_, { status, nodeAnnotations, claimTags }) => {
  const { addresses, memory, standbys, conditions } = status;
  const state = { addresses, memory, standbys, condition: conditions[0] };

  test('a claim’s status opens whole, and is not rewritten', () => {
    const claim = objectWith({}, { status });
    expect(native.claims.state(claim)).toMatchObject(state);
    expect(native.claims.patches(claim, native.claims.state(claim))).toEqual([]);
  });

  test('a foreign object’s memory opens whole, and is not rewritten', () => {
    const { observedGeneration: _, ...condition } = state.condition;
    const stored = { ...state, condition };
    const annotations = { 'elasticip.eks/memory': JSON.stringify({ of: 'Eip apps/db', ...stored }) };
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

test('a name too long for a tag is shortened the same way every time', () => {
  expect(claimKey('native', 'apps', 'a'.repeat(253))).toBe(`apps/${'a'.repeat(234)}+9a1fb0fdb8f892da`);
});
