import { describe, expect, test } from 'vitest';
import { Sender } from '../../lib/forwarder/send/send.js';
import { maxHintedScopes, privilegedScope } from '../../lib/model/scopes.js';
import type { RequestDetails } from '../../lib/model/webhook.js';
import { VirtualClock } from '../simulation/clock.js';

interface Request extends RequestDetails {
  reason: string;
  at: number;
  succeed(): void;
  fail(): void;
}

const succeeding = ({ succeed }: Request) => succeed();

/** A sender whose requests are open until the test answers them, unless `answer` does. */
function setUp(answer?: (request: Request) => void, skewMs = 0) {
  const clock = new VirtualClock(0);
  const requests: Request[] = [];
  const post = (reason: string, details?: RequestDetails) =>
    new Promise<void>((succeed, reject) => {
      const request = { reason, at: clock.now(), ...details, succeed, fail: () => reject(new Error('It is down')) };
      requests.push(request);
      answer?.(request);
    });
  const sender = new Sender(post, { now: () => clock.now() + skewMs, sleep: clock.sleep }, { info() {}, warn() {} });
  void sender.run();

  async function keepChanging(count: number, everyMs: number, scopes?: string[], between = () => {}) {
    for (let index = 0; index < count; index++) {
      sender.send(`change ${index}`, scopes);
      await clock.advance(everyMs);
      between();
    }
  }

  function writeLease({ dueAt, writtenAt = clock.now() }: { dueAt?: number; writtenAt?: number } = {}) {
    const annotations = dueAt ? { 'elasticip.eks/due': new Date(dueAt).toISOString() } : undefined;
    const spec = { renewTime: new Date(writtenAt).toISOString() };
    sender.onLease({ apiVersion: '', kind: 'Lease', metadata: { name: 'eip-reconciler', annotations }, spec });
  }

  return { clock, requests, sender, keepChanging, writeLease, times: () => requests.map(({ at }) => at) };
}

test('the first change goes at once, a burst shares a few POSTs, and the last change is followed by one', async () => {
  const { clock, requests, keepChanging } = setUp(succeeding);

  await keepChanging(500, 10);
  await clock.advance(60_000);

  expect(requests[0]).toMatchObject({ reason: 'change 0', at: 0 });
  expect(requests.length).toBeLessThan(20);
  expect(requests.at(-1)?.at).toBeGreaterThanOrEqual(4990);
  expect(requests.at(-1)?.at).toBeLessThanOrEqual(5500);
});

test('delayed changes share one POST, or none if one that covers their scope goes before', async () => {
  const { clock, sender, requests } = setUp(succeeding);

  sender.send('first', ['a'], 5000);
  await clock.advance(1000);
  sender.send('second', ['a'], 5000);
  await clock.advance(5000);
  sender.send('third', ['a'], 5000);
  sender.send('fourth', ['b'], 5000);
  sender.send('urgent', ['a']);
  await clock.advance(6000);
  sender.send('fifth', ['a'], 5000);
  sender.send('listed');
  await clock.advance(60_000);

  expect(requests).toMatchObject([
    { reason: 'first; second', at: 5000 },
    { reason: 'third; urgent', at: 6000, scopes: ['a'] },
    { reason: 'fourth', at: 11_000, scopes: ['b'] },
    { reason: 'listed; fifth', at: 12_000, scopes: undefined },
  ]);
});

test('a request for too many scopes names none, and one for due work names only those that changed', async () => {
  const { clock, sender, requests, writeLease } = setUp(succeeding);
  const many = Array.from({ length: maxHintedScopes + 1 }, (_, index) => `n${index}`);

  for (const [index, scopes] of [[], ['a'], ['*']].entries()) {
    await clock.advance(1000);
    writeLease({ dueAt: 1 + index });
    sender.send('change', scopes);
  }
  await clock.advance(1000);
  sender.send('many', many);
  await clock.advance(1000);

  expect(requests.map(({ due, scopes }) => ({ due, scopes }))).toEqual([
    { due: true },
    { due: true, scopes: ['a'] },
    { due: true, scopes: ['*'] },
    {},
  ]);
});

test('a request for all scopes still names the privileged one, whose failover must not wait for the sweep', async () => {
  const { clock, sender, requests } = setUp(succeeding);
  const many = Array.from({ length: maxHintedScopes }, (_, index) => `n${index}`);

  for (const others of [['*'], many]) {
    sender.send('a zone failed', [...others, privilegedScope]);
    await clock.advance(1000);
  }

  expect(requests.map(({ scopes }) => scopes)).toEqual(Array(2).fill([privilegedScope, '*']));
});

describe('open requests', () => {
  test('while the functions hang there is one, and the next stands for all that changed meanwhile', async () => {
    const { clock, requests, keepChanging } = setUp();
    for (const scope of ['a', 'b', 'c', 'b']) await keepChanging(1, 10_000, [scope]);
    expect(requests).toHaveLength(1);

    requests[0]?.succeed();
    await clock.advance(0);

    expect(requests[1]).toMatchObject({ at: 40_000, scopes: ['b', 'c'] });
  });

  test.each(['shop', privilegedScope])('while the Lease shows work there are up to three for %s', async (scope) => {
    const { keepChanging, writeLease, times } = setUp();

    await keepChanging(10, 1000, [scope], writeLease);

    expect(times()).toEqual([0, 1000, 2000]);
  });

  test('a privileged request that shows no sign of arriving is overtaken by one more, and no further', async () => {
    const { keepChanging, times } = setUp();

    await keepChanging(40, 1000, [privilegedScope]);

    expect(times()).toEqual([0, 2000]);
  });
});

describe("a gateway's failover goes at once", () => {
  async function expectSentAtOnce({ clock, sender, requests }: ReturnType<typeof setUp>) {
    const at = clock.now();
    sender.send('failover', [privilegedScope]);
    await clock.advance(0);
    expect(requests.at(-1)).toMatchObject({ at, scopes: expect.arrayContaining([privilegedScope]) });
  }

  test("in a tenant's storm", async () => {
    const story = setUp(succeeding);
    await story.keepChanging(300, 10, ['shop']);

    await expectSentAtOnce(story);
  });

  test("beside a tenant's request that hangs", async () => {
    const story = setUp();
    await story.keepChanging(2, 100, ['shop']);

    await expectSentAtOnce(story);
  });

  test('beside all the requests that tenants may have, and a call for due work that hangs', async () => {
    const story = setUp();
    await story.keepChanging(5, 1000, ['shop'], story.writeLease);
    story.writeLease({ dueAt: 5000 });
    await story.clock.advance(10);
    expect(story.requests.map(({ due }) => due)).toEqual([undefined, undefined, undefined, true]);

    await expectSentAtOnce(story);
  });
});

describe('retries', () => {
  test('a scope that keeps failing is retried by itself every 4 s, and delays no other', async () => {
    const { requests, keepChanging } = setUp(({ scopes, succeed, fail }) =>
      (scopes?.includes('bad') ? fail : succeed)(),
    );
    await keepChanging(1, 20_000, ['bad']);
    requests.length = 0;

    await keepChanging(1, 8000, ['good']);

    expect(requests.map(({ at, scopes }) => `${at} ${scopes}`)).toEqual(['20000 good', '22200 bad', '26200 bad']);
  });

  test('through a long outage one stands for all scopes, backs off, and ends with the first success', async () => {
    const outageMs = 3_600_000;
    const { clock, requests, keepChanging } = setUp(({ at, succeed, fail }) => (at < outageMs ? fail() : succeed()));

    for (const scope of ['a', 'b', 'c']) await keepChanging(2, 1300, [scope]);
    await clock.advance(outageMs + 60_000);

    expect(requests.filter(({ at }) => at > outageMs - 60_000 && at < outageMs)).toHaveLength(2);
    expect(requests.filter(({ at }) => at >= outageMs).map(({ scopes }) => scopes?.sort())).toEqual([['a', 'b', 'c']]);
  });

  test('after a long outage, the success of another scope brings the retry forward', async () => {
    let isDown = true;
    const { clock, requests, keepChanging } = setUp(({ succeed, fail }) => (isDown ? fail() : succeed()));
    await keepChanging(1, 3_600_000, ['a']);
    const failedAt = requests.at(-1)?.at ?? 0;
    await clock.advance(failedAt + 31_000 - clock.now());
    isDown = false;

    await keepChanging(1, 4001, ['b']);

    expect(requests.slice(-2).map(({ scopes }) => scopes)).toEqual([['b'], ['a']]);
  });

  test('requests that have been hanging for an hour are still retried within seconds', async () => {
    const { clock, keepChanging, times } = setUp(({ fail }) => void clock.after(15_000, fail));

    await keepChanging(1, 3_600_000);

    const [before, last] = times().slice(-2);
    expect(last - before).toBe(15_000 + 4_000);
  });

  test('a pass that fails is asked for again, although a later POST has left its work to it', async () => {
    const { clock, sender, requests, keepChanging, writeLease } = setUp();
    await keepChanging(1, 1000, undefined, writeLease);
    sender.send('change 1');
    await clock.advance(0);

    requests[1]?.succeed();
    requests[0]?.fail();
    await clock.advance(1000);

    expect(requests.map(({ reason }) => reason)).toEqual(['change 0', 'change 1', 'change 0']);
  });
});

describe('work that is due', () => {
  const withDue = (due: string) => ({
    metadata: { annotations: { 'elasticip.eks/due': due } },
    spec: { renewTime: new Date(0).toISOString() },
  });

  test('is called for at its time, less and less often while that stands, and not once it is served', async () => {
    const { clock, writeLease, times } = setUp(succeeding);

    writeLease({ dueAt: 10_000 });
    await clock.advance(50_000);
    writeLease();
    await clock.advance(600_000);

    expect(times()).toEqual([10_000, 15_000, 25_000, 45_000]);
  });

  test('is not called for anew when a renewal of the Lease gives a better measure of the clocks', async () => {
    const { clock, writeLease, times } = setUp(succeeding);

    for (const lateMs of [30, 20, 10]) {
      writeLease({ dueAt: 1, writtenAt: clock.now() - lateMs });
      await clock.advance(1000);
    }

    expect(times()).toEqual([31]);
  });

  test.each([
    ['deleted', undefined],
    ['emptied', { metadata: {} }],
    ['garbled', withDue('1.8e18')],
    ['given an absurd time', withDue('9999-01-01T00:00:00Z')],
  ])('is not lost if the Lease is %s', async (_, lease) => {
    const { clock, sender, requests, writeLease } = setUp(succeeding);
    writeLease({ dueAt: 10_000 });
    await clock.advance(1000);

    sender.onLease(lease);
    await clock.advance(60_000);

    expect(requests).toMatchObject([{ at: 1000, scopes: [privilegedScope, '*'] }]);
  });

  test('is not retried once it has been served', async () => {
    const { clock, requests, writeLease } = setUp();
    writeLease({ dueAt: 1 });
    await clock.advance(1000);

    writeLease();
    requests[0]?.fail();
    await clock.advance(60_000);

    expect(requests).toHaveLength(1);
  });

  test.each([-240_000, -3_000, 3_000, 17_000, 240_000])(
    'is called for on time by a clock %d ms off',
    async (skewMs) => {
      const { clock, writeLease, times } = setUp(succeeding, skewMs);

      writeLease({ dueAt: 30_000 });
      await clock.advance(30_001);

      expect(times()).toEqual([30_000]);
    },
  );

  test('is called for on time when the watch brings the Lease late', async () => {
    const { clock, writeLease, times } = setUp(succeeding);
    writeLease({ writtenAt: 1 });
    await clock.advance(20_000);

    writeLease({ dueAt: 30_001, writtenAt: 1000 });
    await clock.advance(10_001);

    expect(times()).toEqual([30_000]);
  });
});
