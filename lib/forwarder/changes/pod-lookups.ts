import pLimit from 'p-limit';
import { backoffMs } from '../../model/backoff.js';
import { isFault } from '../../model/faults.js';
import type { ListQuery } from '../../model/ports.js';
import type { Context } from '../context.js';
import type { PodTracker } from './pods.js';

/** Each holds a page of pods in memory. */
const concurrentLists = 2;
const retry = { firstMs: 500, maxMs: 30_000 };

/** Past these, one list of the whole namespace is cheaper, and fits in a URL. */
const maxQueriesPerTurn = 8;
const maxQueryLength = 4_000;

/** The queries of one namespace that wait for their turn, by their JSON. */
type Turn = Map<string, ListQuery>;

/**
 * Gives a function that has the tracker learn the pods of a query, in the background and for as long as it takes.
 * Namespaces take turns, so that one with many claims holds up no other.
 */
export function podLookups(
  { clock, log, signal }: Context,
  pods: PodTracker,
  catchUp: (namespace: string | undefined, list: () => Promise<void>) => Promise<void>,
): (query: ListQuery) => void {
  const limit = pLimit(concurrentLists);
  const waiting = new Map<string | undefined, Turn>();

  async function read(turn: Turn, namespace: string | undefined): Promise<void> {
    if (waiting.get(namespace) === turn) waiting.delete(namespace);
    const isTooMuch = turn.size > maxQueriesPerTurn || [...turn.keys()].some((key) => key.length > maxQueryLength);
    for (const query of isTooMuch ? [{ namespace }] : turn.values()) {
      await pods.learn(query).catch((error) => {
        if (!isFault(error, 'refused')) throw error;
        log.warn('Cannot list pods', { query, error: error.message });
      });
    }
  }

  async function enqueue(turn: Turn, namespace: string | undefined): Promise<void> {
    waiting.set(namespace, turn);
    for (let attempts = 1; !signal.aborted; attempts++) {
      try {
        return await catchUp(namespace, () => limit(read, turn, namespace));
      } catch (error) {
        if (attempts === 1) log.warn('Cannot list pods', { namespace, error: (error as Error).message });
        if (!waiting.has(namespace)) waiting.set(namespace, turn);
        await clock.sleep(backoffMs(attempts, retry), signal);
      }
    }
  }

  return (query) => {
    const turn = waiting.get(query.namespace) ?? new Map();
    turn.set(JSON.stringify(query), query);
    if (!waiting.has(query.namespace)) void enqueue(turn, query.namespace);
  };
}
