import pRetry from 'p-retry';
import { isFault } from '../model/faults.js';
import { productName } from '../model/keys.js';
import { type KubeObject, type ObjectRef, type Resource, refOf } from '../model/kube.js';
import type { Cluster, ListQuery } from '../model/ports.js';
import type { ClusterAccess } from './credentials.js';
import { hasStatus } from './faults.js';
import { readPages } from './pages.js';
import { collectionPath, objectPath } from './paths.js';
import { createTransport, serverOf, type Transport, type TransportOptions } from './transport.js';

export interface KubeClient extends Cluster, Transport {
  server: URL;
  /** Server-side apply, which takes the object's fields from any other manager. */
  apply(resource: Resource, object: KubeObject, fieldManager?: string): Promise<KubeObject>;
}

export function createKubeClient(kubeConfig: ClusterAccess, options?: TransportOptions): KubeClient {
  const transport = createTransport(kubeConfig, options);
  const { request } = transport;

  async function get(ref: ObjectRef): Promise<KubeObject | undefined> {
    try {
      return await request({ path: objectPath(ref) });
    } catch (error) {
      if (isFault(error, 'notFound')) return undefined;
      throw error;
    }
  }

  function listAs<Item>(resource: Resource, query: ListQuery, reduce: (object: KubeObject) => Item): Promise<Item[]> {
    async function readAll(): Promise<Item[]> {
      const items: Item[] = [];
      await readPages(transport, resource, query, (object) => items.push(reduce(object)));
      return items;
    }
    // Pages of two snapshots do not make a whole, so a list whose snapshot has expired starts again.
    return pRetry(readAll, { retries: 2, minTimeout: 0, shouldRetry: ({ error }) => hasStatus(error, 410) });
  }

  return {
    ...transport,
    server: serverOf(kubeConfig),
    get,
    listAs,
    list: (resource, query = {}) => listAs(resource, query, (object) => object),
    create: async (resource, object, fieldManager = productName) =>
      request({
        method: 'POST',
        path: collectionPath(resource, object.metadata.namespace),
        query: { fieldManager },
        body: object,
      }),
    patch: async (ref, { body, subresource, strategic, dryRun }) =>
      request({
        method: 'PATCH',
        path: objectPath(ref, subresource),
        query: { fieldManager: productName, dryRun: dryRun ? 'All' : undefined },
        headers: { 'content-type': `application/${strategic ? 'strategic-' : ''}merge-patch+json` },
        body,
      }),
    apply: async (resource, object, fieldManager = productName) =>
      request({
        method: 'PATCH',
        path: objectPath(refOf(resource, object)),
        query: { fieldManager, force: 'true' },
        headers: { 'content-type': 'application/apply-patch+yaml' },
        body: object,
      }),
    delete: async (ref, preconditions) => {
      const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions, propagationPolicy: 'Background' };
      await request({ method: 'DELETE', path: objectPath(ref), body });
    },
  };
}
