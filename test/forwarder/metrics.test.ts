import { expect, test } from 'vitest';
import { type ClaimFigures, figuresOf, maxListedClaims } from '../../lib/forwarder/metrics/claims.js';
import { measured, scrape } from '../../lib/forwarder/metrics/metrics.js';
import { parseState } from '../../lib/model/state.js';

function given() {
  const claims = new Map<string, ClaimFigures>();
  let created = 0;
  function see(namespace: string, name: string, state: object = {}) {
    const metadata = { namespace, name, creationTimestamp: new Date(created++).toISOString() };
    const [key, object] = [`${namespace}/${name}`, { apiVersion: 'elasticip.eks/v1', kind: 'EipClaim', metadata }];
    claims.set(key, figuresOf(object, parseState(state), namespace === 'eip-system', claims.get(key)));
  }
  const series = async (pattern = /^eip/) =>
    (await scrape(true, [...claims.values()])).text.split('\n').filter((line) => pattern.test(line));
  return { claims, see, series };
}

const move = (second: number, cause: string) => ({
  at: new Date(second * 1000).toISOString(),
  publicIp: '203.0.113.7',
  cause,
});

test('tenants cannot add series past the bound, nor crowd out a gateway or each other', async () => {
  const { see, series } = given();
  for (let index = 0; index < maxListedClaims; index++) see('greedy', `claim-${index}`);
  see('eip-system', 'egress');
  const atBound = (await series()).length;

  for (let index = 0; index < 2000; index++) see('greedy', `more-${index}`);
  see('modest', 'db');
  expect(await series(/^eip_claim_ready.*"(db|egress|claim-0|more-0)"/)).toEqual(
    ['egress', 'claim-0', 'db'].map((name) => expect.stringContaining(name)),
  );

  for (let index = 0; index < 1000; index++) see(`tenant-${index}`, 'db', { history: [move(1, `made-up-${index}`)] });
  expect(await series()).toHaveLength(atBound);
  expect(await series(/^eip_claims_unlisted/)).toEqual([
    'eip_claims_unlisted{privileged="true"} 0',
    'eip_claims_unlisted{privileged="false"} 3001',
  ]);
});

test('a move counts once, if it is new to this replica and has a known cause', async () => {
  const { see, series } = given();
  const earlier = [move(1, 'Assigned')];
  const history = [move(3, 'made up'), move(2, 'NotReady'), move(2, 'NotReady'), ...earlier];

  for (const each of [earlier, history, [], history]) see('eip-system', 'egress', { history: each });

  expect(await series(/^eip_claim_moves.* [^0]$/)).toEqual([expect.stringMatching(/cause="NotReady"} 2$/)]);
  expect(await series(/made up/)).toEqual([]);
});

test("a claim's series end with it", async () => {
  const { claims, see, series } = given();
  see('shop', 'db');
  expect(await series(/claim="db"/)).not.toEqual([]);

  claims.delete('shop/db');

  expect(await series(/claim="db"/)).toEqual([]);
});

test('a call is counted by its purpose and result, and its failure is passed on', async () => {
  const { series } = given();

  await measured(() => Promise.resolve())('Node a fell silent', { silence: { nodes: [] } });
  await expect(measured(() => Promise.reject(new Error('refused')))('ping')).rejects.toThrow('refused');

  expect(await series(/^eip_forwarder_requests_total.* 1$/)).toEqual([
    'eip_forwarder_requests_total{purpose="silence",result="ok"} 1',
    'eip_forwarder_requests_total{purpose="ping",result="error"} 1',
  ]);
});
