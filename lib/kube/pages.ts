import { setImmediate, setTimeout } from 'node:timers/promises';
import type { KubeObject, Resource } from '../model/kube.js';
import type { ListQuery } from '../model/ports.js';
import { collectionPath, selectorQuery } from './paths.js';
import type { Transport } from './transport.js';

/** Larger pages raise the peak of memory and hold the thread, and smaller ones cost round trips. */
const pageSize = { most: 250, least: 3 } as const;

/** A tenant's objects are as large as it likes, so their pages are smaller, and the first is to find out. */
function pagingOf({ namespaced, apiVersion }: Resource): { firstItems: number; bytes: number } {
  if (!namespaced) return { firstItems: pageSize.most, bytes: 2_000_000 };
  return { firstItems: apiVersion.includes('.') ? 20 : 100, bytes: 600_000 };
}

/** So much is parsed, or handed over, before other work gets the thread: a failover may be waiting for an answer. */
const turn = { bytes: 100_000, objects: 25 } as const;

/** The pods of the largest claim are less. Past it a list rests between pages, or a tenant could keep the API server busy. */
const rest = { afterBytes: 10_000_000, ms: 25 } as const;

export interface Page {
  items: KubeObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

const endTurn = ({ pause }: ListQuery): Promise<void> => setImmediate().then(pause);

async function handOver(
  objects: KubeObject[],
  { apiVersion, kind }: Resource,
  query: ListQuery,
  onObject: (object: KubeObject) => void,
): Promise<void> {
  for (const [index, object] of objects.entries()) {
    if (index > 0 && index % turn.objects === 0) await endTurn(query);
    // The items of a built-in kind come without these.
    Object.assign(object, { apiVersion, kind });
    if (query.keep?.(object) ?? true) onObject(object);
  }
}

async function betweenPages({ namespaced }: Resource, { pause }: ListQuery, bytesSoFar: number): Promise<void> {
  if (pause && namespaced && bytesSoFar > rest.afterBytes) await setTimeout(rest.ms);
  await pause?.();
}

/** Hands over each object of a list as its page arrives, and gives the version that a watch goes on from. */
export async function readPages(
  { request }: Transport,
  resource: Resource,
  { maxPageSize = pageSize.most, ...query }: ListQuery & { maxPageSize?: number },
  onObject: (object: KubeObject) => void,
): Promise<string> {
  const path = collectionPath(resource, query.namespace);
  const filter = selectorQuery(query);
  const start = query.mayBeStale ? { resourceVersion: '0' } : {};
  const paging = pagingOf(resource);
  let limit = Math.min(maxPageSize, paging.firstItems);
  let [bytes, bytesSoFar] = [0, 0];
  async function onAnswer(length: number): Promise<void> {
    bytes = length;
    bytesSoFar += length;
    if (length > turn.bytes) await endTurn(query);
  }

  let page: Page | undefined;
  do {
    if (page) await betweenPages(resource, query, bytesSoFar);
    page = await request<Page>({
      path,
      query: { ...filter, limit: String(limit), ...(page ? { continue: page.metadata.continue } : start) },
      onAnswer,
    });
    const fitting = Math.floor((paging.bytes * (page.items?.length || maxPageSize)) / bytes);
    limit = Math.max(pageSize.least, Math.min(maxPageSize, fitting));
    await handOver(page.items ?? [], resource, query, onObject);
  } while (page.metadata.continue);
  return page.metadata.resourceVersion;
}
