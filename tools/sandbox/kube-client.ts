import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { parseAllDocuments } from 'yaml';
import type { ObjectMeta } from '../../lib/model/kube.js';
import { eventually } from '../support/eventually.js';

export interface Connection {
  server: string;
  ca: string;
  token: string;
}

/** Tests read whatever field they like. */
type Json = ReturnType<typeof JSON.parse>;

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { uid: string; deletionGracePeriodSeconds?: number };
  [field: string]: Json;
}

interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

class KubeError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

function ignoreMissing(error: unknown): undefined {
  if (error instanceof KubeError && error.code === 404) return undefined;
  throw error;
}

function resourcesOf({ metadata, versions }: Json): Resource[] {
  return versions.flatMap(({ version, resources = [] }: Json) =>
    resources.map(({ resource, responseKind, scope }: Json) => ({
      apiVersion: metadata.name ? `${metadata.name}/${version}` : version,
      kind: responseKind?.kind,
      plural: resource,
      namespaced: scope === 'Namespaced',
    })),
  );
}

/** A client for tests, which shares no code with the product's. Objects are named by kind, name and namespace. */
export class KubeClient {
  private readonly agent: Agent;
  private resources: Resource[] = [];

  constructor(
    readonly connection: Connection,
    private readonly defaultNamespace = 'default',
  ) {
    this.agent = new Agent({ keepAlive: true, maxSockets: 32, ca: connection.ca });
  }

  async request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Json> {
    const response = await this.send(method, path, body, headers);
    const raw = await text(response);
    const reply = response.headers['content-type']?.includes('json') ? JSON.parse(raw) : raw;
    const code = response.statusCode ?? 500;
    if (code >= 300) throw new KubeError(code, `${method} ${path}: ${reply.message ?? raw}`);
    return reply;
  }

  /** Server-side apply, in order, as strict as kubectl's. Returns the objects as stored. */
  async apply(input: string | object | object[], fieldManager = 'tester'): Promise<KubeObject[]> {
    const objects = typeof input === 'string' ? parseAllDocuments(input).map((each) => each.toJS()) : [input].flat();
    const applied: KubeObject[] = [];
    for (const object of objects.filter(Boolean)) applied.push(await this.applyOne(object, fieldManager));
    return applied;
  }

  async create(object: Json): Promise<KubeObject> {
    const { kind, apiVersion, metadata } = object;
    return this.request(
      'POST',
      await this.path(kind, '', metadata.namespace ?? this.defaultNamespace, apiVersion),
      object,
    );
  }

  async get(kind: string, name: string, namespace = this.defaultNamespace): Promise<KubeObject> {
    return this.request('GET', await this.path(kind, name, namespace));
  }

  find(kind: string, name: string, namespace?: string): Promise<KubeObject | undefined> {
    return this.get(kind, name, namespace).catch(ignoreMissing);
  }

  /** In every namespace, unless one is given. */
  async list(kind: string, namespace?: string): Promise<KubeObject[]> {
    return (await this.request('GET', await this.path(kind, '', namespace))).items;
  }

  /** Tells of each object that has those labels, whenever it changes from now on. Gives what ends the watch. */
  async watch(kind: string, labelSelector: string, onObject: (object: KubeObject) => void): Promise<() => void> {
    const path = await this.path(kind, '', undefined);
    // What is being timed must not wait for thousands of objects, nor for the 100 ms that follow a consistent list.
    const { resourceVersion } = (await this.request('GET', `${path}?resourceVersion=0&labelSelector=nothing`)).metadata;
    const query = new URLSearchParams({ watch: 'true', resourceVersion, labelSelector });
    const response = await this.send('GET', `${path}?${query}`);
    if (response.statusCode !== 200) throw new KubeError(response.statusCode ?? 500, await text(response));
    const lines = createInterface({ input: response }).on('line', (line) => {
      const { type, object } = JSON.parse(line);
      if (type === 'ADDED' || type === 'MODIFIED') onObject(object);
    });
    // Stopping the API server breaks a watch, which is no failure of the caller's.
    lines.on('error', () => {});
    return () => void response.destroy();
  }

  /** A JSON merge patch. */
  async patch(kind: string, name: string, patch: object, namespace = this.defaultNamespace): Promise<KubeObject> {
    const headers = { 'content-type': 'application/merge-patch+json' };
    return this.request('PATCH', await this.path(kind, name, namespace), patch, headers);
  }

  /** Takes the fields of the status. A pod's or node's conditions merge by type, as when a kubelet writes them. */
  async patchStatus(kind: string, name: string, status: object, namespace = this.defaultNamespace) {
    const strategy = 'conditions' in status && ['Pod', 'Node'].includes(kind) ? 'strategic-merge' : 'merge';
    const path = `${await this.path(kind, name, namespace)}/status`;
    const headers = { 'content-type': `application/${strategy}-patch+json` };
    return (await this.request('PATCH', path, { status }, headers)) as KubeObject;
  }

  /** With a grace period a pod stays, being deleted, since no kubelet confirms its end. */
  async delete(kind: string, name: string, namespace = this.defaultNamespace, gracePeriodSeconds = 0): Promise<void> {
    await this.request('DELETE', await this.path(kind, name, namespace), { gracePeriodSeconds }).catch(ignoreMissing);
  }

  /** Removes every object of a kind, whatever its finalizers: in every namespace, unless one is given. */
  async purge(kind: string, only?: string): Promise<void> {
    const namespaces = new Set((await this.list(kind, only)).map(({ metadata }) => metadata.namespace));
    if (namespaces.size === 0) return;
    for (const namespace of namespaces) {
      await this.request('DELETE', await this.path(kind, '', namespace), { gracePeriodSeconds: 0 });
    }
    const release = ({ metadata: { name, namespace } }: KubeObject) =>
      this.patch(kind, name, { metadata: { finalizers: null } }, namespace).catch(ignoreMissing);
    await Promise.all((await this.list(kind, only)).map(release));
  }

  /** Also drops connections that an API server's end has broken. */
  close(): void {
    this.agent.destroy();
  }

  private send(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const { server, token } = this.connection;
    const payload = body === undefined ? '' : JSON.stringify(body);
    const standard = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload) };
    const options = {
      method,
      agent: this.agent,
      headers: { authorization: `Bearer ${token}`, ...standard, ...headers },
    };
    return new Promise<IncomingMessage>((resolve, reject) => {
      request(server + path, options, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  private async applyOne(object: KubeObject, fieldManager: string): Promise<KubeObject> {
    const { kind, apiVersion, metadata, spec } = object;
    const path = await this.path(kind, metadata.name, metadata.namespace ?? this.defaultNamespace, apiVersion);
    const query = new URLSearchParams({ fieldManager, force: 'true', fieldValidation: 'Strict' });
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    const applied = await this.request('PATCH', `${path}?${query}`, object, headers);
    if (kind === 'CustomResourceDefinition') await eventually(() => this.list(spec.names.kind));
    return applied;
  }

  private async path(kind: string, name: string, namespace: string | undefined, version?: string): Promise<string> {
    const { apiVersion, plural, namespaced } = await this.resource(kind, version);
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    return [root, namespaced && namespace && `namespaces/${namespace}`, plural, name].filter(Boolean).join('/');
  }

  private async resource(kind: string, apiVersion?: string): Promise<Resource> {
    const matches = (each: Resource) => each.kind === kind && each.apiVersion === (apiVersion ?? each.apiVersion);
    const discover = async () => {
      const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
      const lists = await Promise.all(
        ['/api', '/apis'].map((path) => this.request('GET', path, undefined, { accept })),
      );
      this.resources = lists.flatMap(({ items }) => items).flatMap(resourcesOf);
      const found = this.resources.find(matches);
      if (!found) throw new KubeError(404, `The cluster has no kind ${kind}`);
      return found;
    };
    // A new CRD takes a moment to be listed.
    return this.resources.find(matches) ?? eventually(discover, { timeoutMs: 5000 });
  }
}
