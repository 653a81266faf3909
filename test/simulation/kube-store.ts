import { Fault } from '../../lib/model/faults.js';
import { initialStatus } from '../../lib/model/initial-status.js';
import { sameJson } from '../../lib/model/json.js';
import {
  describeRef,
  type KubeObject,
  type ObjectRef,
  type Patch,
  type Resource,
  refOf,
  resources,
} from '../../lib/model/kube.js';
import type { ListQuery } from '../../lib/model/ports.js';
import { matcher } from '../../lib/model/selector.js';
import { timestamp } from '../../tools/support/events.js';
import { logmein } from './foreign.js';
import { mergeByType, mergePatch } from './json.js';

interface Preconditions {
  uid?: unknown;
  resourceVersion?: unknown;
}

export interface Write {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  resource: Resource;
  object: KubeObject;
  /** If the product made it. */
  ownPatch?: Patch;
}

type WithConditions = { conditions?: { type: string }[] } | undefined;

const builtIn = [resources.node, resources.pod, resources.event, resources.configMap, resources.lease];

function idOf({ apiVersion, plural }: Resource): string {
  return `${plural}.${apiVersion}`;
}

function keyOf({ resource, namespace, name }: ObjectRef): string {
  return resource.namespaced ? `${namespace}/${name}` : name;
}

function isCustom({ kind }: Resource): boolean {
  return !builtIn.some((resource) => resource.kind === kind);
}

function hasStatusSubresource({ apiVersion }: KubeObject): boolean {
  return apiVersion !== logmein.eip.apiVersion;
}

/** Only an object that was created under a manager's name has managers, and they own its spec. */
function managedBy(manager: string): object {
  return { manager, fieldsV1: { 'f:spec': {} } };
}

function withoutEmptyMetadata(object: KubeObject): KubeObject {
  const empty = (['labels', 'annotations', 'finalizers'] as const).filter((field) => {
    const value = object.metadata[field];
    return value && Object.keys(value).length === 0;
  });
  if (empty.length === 0) return object;
  return mergePatch(object, { metadata: Object.fromEntries(empty.map((field) => [field, null])) });
}

/** The part of a patch that its endpoint heeds. */
function heeded(object: KubeObject, { body, subresource, strategic }: Patch): object {
  const { status, ...rest } = body;
  if (!subresource) return hasStatusSubresource(object) ? rest : body;
  const changes = (status as WithConditions)?.conditions;
  if (!strategic || !changes) return { status };
  const conditions = mergeByType((object.status as WithConditions)?.conditions, changes);
  return { status: { ...(status as object), conditions } };
}

/** An API server in memory, synchronous. It has no schemas or RBAC, and no default but a claim's status. Objects are frozen. */
export class KubeStore {
  /** Each hears of every write that changes something, as a watch does. */
  readonly listeners = new Set<(write: Write) => void>();
  private readonly kinds = new Map<string, Map<string, KubeObject>>();
  /** Each kind's objects in order, until one changes. */
  private readonly lists = new Map<object, KubeObject[]>();
  /** It counts the writes. */
  version = 0;

  constructor(private readonly now: () => number) {
    for (const resource of builtIn) this.install(resource);
  }

  install(resource: Resource): void {
    if (!this.kinds.has(idOf(resource))) this.kinds.set(idOf(resource), new Map());
  }

  uninstall(resource: Resource): void {
    this.kinds.delete(idOf(resource));
  }

  isInstalled(resource: Resource): boolean {
    return this.kinds.has(idOf(resource));
  }

  get(ref: ObjectRef): KubeObject | undefined {
    return this.kinds.get(idOf(ref.resource))?.get(keyOf(ref));
  }

  list(resource: Resource, { namespace, selector, name, nodeName, keep }: ListQuery = {}): KubeObject[] {
    const selects = selector && matcher(selector);
    return this.inOrder(resource).filter((object) => {
      const { metadata } = object;
      const isNamed =
        (namespace ?? metadata.namespace) === metadata.namespace && (name ?? metadata.name) === metadata.name;
      const isOnNode = nodeName === undefined || (object.spec as { nodeName?: string }).nodeName === nodeName;
      return isNamed && isOnNode && (selects?.(metadata.labels ?? {}) ?? true) && (keep?.(object) ?? true);
    });
  }

  create(resource: Resource, object: KubeObject, manager?: string): KubeObject {
    const ref = refOf(resource, object);
    if (this.objects(resource).has(keyOf(ref))) throw new Fault('conflict', `${describeRef(ref)} already exists`);
    const metadata = {
      ...object.metadata,
      uid: `uid-${this.version + 1}`,
      creationTimestamp: timestamp(this.now()),
      generation: isCustom(resource) ? 1 : undefined,
      managedFields: manager && [managedBy(manager)],
    };
    const byDefault = resource.kind === resources.claim.kind ? initialStatus : undefined;
    const status = resource.kind === 'Node' || !hasStatusSubresource(object) ? object.status : byDefault;
    return this.store(ref, undefined, withoutEmptyMetadata(mergePatch(undefined, { ...object, metadata, status })));
  }

  patch(ref: ObjectRef, patch: Patch, isOwn = false): KubeObject {
    const { uid, resourceVersion } = patch.body.metadata ?? {};
    const ignoresUid = patch.subresource && isCustom(ref.resource);
    const before = this.checked(ref, { uid: ignoresUid ? undefined : uid, resourceVersion });
    if (patch.strategic && isCustom(ref.resource)) throw new Fault('refused', 'A custom resource takes no such patch');
    const after = withoutEmptyMetadata(mergePatch(before, heeded(before, patch)));
    if (sameJson(after, before)) return before;
    const { deletionTimestamp, finalizers = [], generation, managedFields } = after.metadata;
    if (deletionTimestamp && finalizers.some((each) => !before.metadata.finalizers?.includes(each))) {
      throw new Fault('refused', `${describeRef(ref)} is being deleted, and takes no new finalizer`);
    }
    if (patch.dryRun) return after;
    if (deletionTimestamp && finalizers.length === 0 && !hasGrace(after)) return this.remove(ref, before, after);
    const ownPatch = isOwn ? patch : undefined;
    if (generation === undefined || after.spec === before.spec) return this.store(ref, before, after, ownPatch);
    const metadata = { generation: generation + 1, managedFields: managedFields && [managedBy('an editor')] };
    return this.store(ref, before, mergePatch(after, { metadata }), ownPatch);
  }

  /** With a grace period the object stays, as a running pod does, until it is deleted again with none. */
  delete(ref: ObjectRef, preconditions: Preconditions = {}, graceSeconds = 0): void {
    const before = this.checked(ref, preconditions);
    const { finalizers, generation, deletionTimestamp } = before.metadata;
    if (!finalizers && graceSeconds === 0) {
      this.remove(ref, before, before);
      return;
    }
    const begun = !deletionTimestamp && {
      deletionTimestamp: timestamp(this.now() + graceSeconds * 1000),
      generation: generation && generation + 1,
    };
    const after = mergePatch<KubeObject>(before, { metadata: { ...begun, deletionGracePeriodSeconds: graceSeconds } });
    if (after !== before) this.store(ref, before, after);
  }

  private objects(resource: Resource): Map<string, KubeObject> {
    const objects = this.kinds.get(idOf(resource));
    if (!objects) throw new Fault('notFound', `The cluster has no kind ${resource.kind}`);
    return objects;
  }

  private inOrder(resource: Resource): KubeObject[] {
    const objects = this.objects(resource);
    const list = this.lists.get(objects) ?? [...objects.keys()].sort().map((key) => objects.get(key) as KubeObject);
    this.lists.set(objects, list);
    return list;
  }

  private checked(ref: ObjectRef, { uid, resourceVersion }: Preconditions): KubeObject {
    const object = this.get(ref);
    if (!object) throw new Fault('notFound', `${describeRef(ref)} does not exist`);
    const { metadata } = object;
    if (uid && uid !== metadata.uid) throw new Fault('conflict', `${describeRef(ref)} has been replaced`);
    if (resourceVersion && resourceVersion !== metadata.resourceVersion) {
      throw new Fault('conflict', `${describeRef(ref)} has changed`);
    }
    return object;
  }

  private store(ref: ObjectRef, before: KubeObject | undefined, object: KubeObject, ownPatch?: Patch): KubeObject {
    const after = mergePatch<KubeObject>(object, { metadata: { resourceVersion: String(++this.version) } });
    this.objects(ref.resource).set(keyOf(ref), after);
    this.lists.delete(this.objects(ref.resource));
    this.announce({ type: before ? 'MODIFIED' : 'ADDED', resource: ref.resource, object: after, ownPatch });
    return after;
  }

  private remove(ref: ObjectRef, before: KubeObject, last: KubeObject): KubeObject {
    this.objects(ref.resource).delete(keyOf(ref));
    this.lists.delete(this.objects(ref.resource));
    // The event shows the object as it was last stored.
    this.announce({ type: 'DELETED', resource: ref.resource, object: before });
    return last;
  }

  private announce(write: Write): void {
    for (const listener of this.listeners) listener(write);
  }
}

function hasGrace({ metadata }: KubeObject): boolean {
  return Boolean((metadata as { deletionGracePeriodSeconds?: number }).deletionGracePeriodSeconds);
}
