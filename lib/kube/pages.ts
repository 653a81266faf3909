import { setImmediate } from 'node:timers/promises';
import type { KubeObject, Resource } from '../model/kube.js';
import type { ListQuery } from '../model/ports.js';
import { collectionPath, selectorQuery } from './paths.js';
import type { Transport } from './transport.js';

/** Larger pages raise the peak of memory and hold the thread, and smaller ones cost round trips. */
const pageSize = { most: 250, least: 5, bytes: 1_000_000 } as const;
/** A custom resource can be as large as its author likes, so the first page is to find out. */
const firstCustomPage = 20;
const objectsPerTurn = 50;

export interface Page {
  items: KubeObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** Other work gets the thread in between, since a failover may be waiting for an answer. */
async function inTurns(objects: KubeObject[], onObject: (object: KubeObject) => void): Promise<void> {
  for (const [index, object] of objects.entries()) {
    if (index > 0 && index % objectsPerTurn === 0) await setImmediate();
    onObject(object);
  }
}

/** Hands over each object of a list as its page arrives, and gives the version that a watch goes on from. */
export async function readPages(
  { request }: Transport,
  resource: Resource,
  { maxPageSize = pageSize.most, ...query }: ListQuery & { maxPageSize?: number },
  onObject: (object: KubeObject) => void,
): Promise<string> {
  const { apiVersion, kind } = resource;
  const path = collectionPath(resource, query.namespace);
  const filter = selectorQuery(query);
  const start = query.mayBeStale ? { resourceVersion: '0' } : {};
  let limit = apiVersion.includes('.') ? firstCustomPage : maxPageSize;
  let page: Page | undefined;
  do {
    if (page) await query.betweenPages?.();
    let bytes = 0;
    const onAnswer = (length: number): void => {
      bytes = length;
    };
    page = await request<Page>({
      path,
      query: { ...filter, limit: String(limit), ...(page ? { continue: page.metadata.continue } : start) },
      onAnswer,
    });
    const fitting = Math.floor((pageSize.bytes * (page.items?.length || maxPageSize)) / bytes);
    limit = Math.max(pageSize.least, Math.min(maxPageSize, fitting));
    await inTurns(page.items ?? [], (item) => {
      // The items of a built-in kind come without these.
      Object.assign(item, { apiVersion, kind });
      if (query.keep?.(item) ?? true) onObject(item);
    });
  } while (page.metadata.continue);
  return page.metadata.resourceVersion;
}
