/** The steps by which one object is made anew. Each looks at the cluster first, and so can be repeated. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, isFault } from '../../model/faults.js';
import { hasWrittenStatus } from '../../model/initial-status.js';
import { keyPrefix } from '../../model/keys.js';
import { type KubeObject, refOf } from '../../model/kube.js';
import type { Cluster } from '../../model/ports.js';
import { timestamp } from '../../model/time.js';
import { Exit } from '../output/exit.js';
import { describe, type Entry, isContainer, isDeleting } from './deleted.js';

/** It creates an object, and the last step takes it out of `managedFields`. So it marks one that is unfinished. */
const fieldManager = 'eipctl-undelete';

const nudgeKey = `${keyPrefix}undelete-nudge`;

/** Short, since nothing fails over while we hold the Lease. */
const goneWithinMs = 120_000;
const pollMs = 250;

/** The API server adds these to an object that it deletes, and would act on them again. */
const deletionFinalizers = ['foregroundDeletion', 'orphan', 'customresourcecleanup.apiextensions.k8s.io'];

/** Owner references are left out: if the owner has gone, the garbage collector would delete the copy too. */
export function copyOf(entry: Entry): KubeObject {
  const { apiVersion, kind, metadata, spec, status } = entry.object;
  const { name, namespace, labels, annotations: { [nudgeKey]: _, ...annotations } = {} } = metadata;
  const finalizers = metadata.finalizers?.filter((finalizer) => !deletionFinalizers.includes(finalizer));
  const copy = { apiVersion, kind, metadata: { name, namespace, labels, annotations, finalizers }, spec };
  return isContainer(entry) ? copy : { ...copy, status };
}

async function readOld({ resource, object }: Entry, cluster: Cluster): Promise<KubeObject | undefined> {
  const live = await cluster.get(refOf(resource, object));
  return live?.metadata.uid === object.metadata.uid ? live : undefined;
}

const isUnfinishedCopy = ({ metadata }: KubeObject): boolean =>
  metadata.managedFields?.some(({ manager }) => manager === fieldManager) ?? false;

/**
 * What is to be removed in place of a saved object, if anything: that object as it is now, since it may have been served
 * and edited meanwhile, or a copy that was deleted before it had its status.
 */
export async function stillToRemove({ resource, object: saved }: Entry, cluster: Cluster): Promise<Entry | undefined> {
  const live = await cluster.get(refOf(resource, saved));
  if (live?.metadata.uid === saved.metadata.uid) return live && { resource, object: live };
  if (!live || !isDeleting(live) || !isUnfinishedCopy(live)) return undefined;
  const metadata = { ...live.metadata, managedFields: saved.metadata.managedFields };
  return { resource, object: { ...live, metadata, status: saved.status } };
}

/** Lets a claim's deletion finish, with no pass acting on it. */
export async function remove(entry: Entry, cluster: Cluster): Promise<void> {
  const old = await readOld(entry, cluster);
  if (!old) return;
  const [ref, { uid }] = [refOf(entry.resource, old), old.metadata];
  try {
    // The deletion of its namespace or CRD may not have reached it yet.
    if (!isDeleting(old)) await cluster.delete(ref, { uid });
    await cluster.patch(ref, { body: { metadata: { uid, finalizers: null } } });
  } catch (error) {
    if (!isFault(error, 'notFound')) throw error;
  }
}

export async function waitUntilGone(container: Entry, cluster: Cluster): Promise<void> {
  const { resource, object } = container;
  // A controller that has long been stuck on the claims backs off for minutes. A change makes it look again.
  const metadata = { uid: object.metadata.uid, annotations: { [nudgeKey]: timestamp(Date.now()) } };
  await cluster.patch(refOf(resource, object), { body: { metadata } }).catch((error) => {
    if (!isFault(error, 'notFound', 'conflict')) throw error;
  });
  const deadline = Date.now() + goneWithinMs;
  while (await readOld(container, cluster)) {
    if (Date.now() > deadline)
      throw new Exit('failed', `${describe(container)} has not gone. kubectl describe says why.`);
    await sleep(pollMs);
  }
}

/** If somebody else has made it anew, as a GitOps tool does, their spec counts, and so does a status that it has. */
export async function recreate(entry: Entry, cluster: Cluster): Promise<void> {
  const { resource, object: saved } = entry;
  const [ref, copy] = [refOf(resource, saved), copyOf(entry)];
  const live = (await cluster.get(ref)) ?? (await cluster.create(resource, copy, fieldManager));
  if (isDeleting(live)) throw new Fault('conflict', `${describe(entry)} is being deleted again`);
  const [{ uid, resourceVersion }, isOurs] = [live.metadata, isUnfinishedCopy(live)];
  // Where the status is no subresource it came with the object. Elsewhere a pass may have written one since a kill.
  const isSubresource = saved.metadata.managedFields?.some(({ subresource }) => subresource === 'status');
  if (isSubresource && copy.status && (isOurs || !hasWrittenStatus(live))) {
    const dropped = Object.fromEntries(Object.keys(live.status ?? {}).map((key) => [key, null]));
    const body = { metadata: { resourceVersion }, status: { ...dropped, ...copy.status } };
    await cluster.patch(ref, { body, subresource: 'status' });
  }
  // Whoever applied the old object must be able to change its fields with no conflict. One empty entry clears the list.
  const managers = saved.metadata.managedFields ?? [{}];
  if (isOurs) await cluster.patch(ref, { body: { metadata: { uid, managedFields: managers } } });
}
