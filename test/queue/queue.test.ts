import { beforeEach, expect, test } from 'vitest';
import { backoffMs } from '../../lib/model/backoff.js';
import { WorkQueue } from '../../lib/queue/queue.js';
import { VirtualClock } from '../simulation/clock.js';

const backoff = { firstMs: 100, maxMs: 500 };
let clock: VirtualClock;
let queue: WorkQueue;

beforeEach(() => {
  clock = new VirtualClock(0);
  queue = new WorkQueue(clock);
});

function takeAll() {
  const keys = [];
  for (let entry = queue.take(); entry; entry = queue.take()) keys.push(entry.key);
  return keys;
}

test('a key that is added many times is taken once', () => {
  for (const key of ['a', 'b', 'a']) queue.add(key);
  expect(takeAll()).toEqual(['a', 'b']);
});

test('a key that is added while it runs is taken again, but only when it is done', () => {
  queue.add('a');
  queue.take();
  queue.add('a');
  expect(takeAll()).toEqual([]);
  queue.done('a');
  expect(takeAll()).toEqual(['a']);
});

test('the highest priority goes first, and then the key that has been ready longest', async () => {
  queue.add('later', { at: 10 });
  queue.add('low', { priority: -1 });
  queue.add('sooner', { at: 5 });
  await clock.advance(20);
  queue.add('high', { priority: 1 });
  expect(takeAll()).toEqual(['high', 'sooner', 'later', 'low']);
});

test('a key that is added again keeps its earlier time and its higher priority', () => {
  queue.add('a', { at: 50, priority: 2 });
  queue.add('a', { at: 20 });
  queue.add('a', { at: 90, priority: 1 });
  expect(queue.queued()).toMatchObject([{ key: 'a', at: 20, priority: 2, failures: 0 }]);
});

test('a taker can pass over keys, which stay queued', () => {
  for (const key of ['a', 'b']) queue.add(key);
  expect(queue.take(({ key }) => key === 'b')?.key).toBe('b');
  expect(takeAll()).toEqual(['a']);
});

test('a key that keeps failing backs off alone, and starts afresh once it is forgotten', async () => {
  const takenAt = [];
  queue.add('a');
  while (takenAt.length < 7) {
    if (queue.take()) {
      takenAt.push(clock.now());
      if (takenAt.length === 6) queue.forget('a');
      queue.retry('a', backoff);
      queue.done('a');
    }
    await clock.until(queue.changed(60_000));
  }
  expect(takenAt).toEqual([0, 100, 300, 700, 1_200, 1_700, 1_800]);
  queue.add('b');
  queue.retry('b', backoff);
  expect(queue.queued().find(({ key }) => key === 'b')?.failures).toBe(1);
});

test('a back-off goes on in a queue that is restored from the entries of another', () => {
  for (const _ of [1, 2]) queue.retry('a', backoff);
  const next = new WorkQueue(clock);
  for (const entry of queue.queued()) next.add(entry.key, { ...entry, at: 0 });
  next.take();
  next.retry('a', backoff);
  expect(next.queued()).toMatchObject([{ key: 'a', at: 400, priority: 0, failures: 3 }]);
});

test('a key that is removed is not taken', () => {
  queue.add('a');
  queue.remove('a');
  expect(takeAll()).toEqual([]);
});

test('a wait ends when a key is added or done, and not for a ready key that nobody takes', async () => {
  queue.add('a');
  clock.after(30, () => queue.add('b'));
  clock.after(70, () => queue.done('a'));
  const wokenAt = [];
  for (const _ of [1, 2, 3]) {
    queue.take(() => false);
    wokenAt.push(await clock.until(queue.changed(1_000).then(clock.now)));
  }
  expect(wokenAt).toEqual([30, 70, 1_070]);
});

test('a wait ends at once for a key that has become ready since the caller looked', async () => {
  queue.add('a', { at: 10 });
  expect(queue.take()).toBeUndefined();
  await clock.advance(10);
  expect(await clock.until(queue.changed(1_000).then(clock.now))).toBe(10);
});

test('the back-off doubles up to its limit, however many failures there are', () => {
  expect([0, 1, 2, 3, 4, 5_000].map((failures) => backoffMs(failures, backoff))).toEqual([0, 100, 200, 400, 500, 500]);
});

test('a key that is added as of an earlier time keeps the latest of such times', () => {
  queue.add('a', { addedAt: -30 });
  queue.add('b');
  for (const key of ['a', 'b']) queue.add(key, { addedAt: -20 });
  expect(queue.queued().map(({ addedAt }) => addedAt)).toEqual([-20, 0]);
});
