import { Fault, isFault } from '../../model/faults.js';
import { describeRef, type KubeObject, type ObjectRef, type Patch } from '../../model/kube.js';
import type { Cluster } from '../../model/ports.js';

const maxAttempts = 5;

/** The same patch, for that version of that object only. */
export function atVersion(patch: Patch, { metadata: { uid, resourceVersion } }: KubeObject): Patch {
  return { ...patch, body: { ...patch.body, metadata: { ...patch.body.metadata, uid, resourceVersion } } };
}

/**
 * Changes an object that others write too, by reading it afresh until no one comes between.
 * Gives the object as it then is, or `undefined` if it has gone or been replaced.
 */
export async function edit(
  cluster: Cluster,
  ref: ObjectRef,
  uid: string | undefined,
  patchFor: (object: KubeObject) => Patch | undefined,
  known?: KubeObject,
): Promise<KubeObject | undefined> {
  for (let attempts = 1; attempts <= maxAttempts; attempts++) {
    const object = (attempts === 1 && known) || (await cluster.get(ref));
    if (!object || object.metadata.uid !== uid) return undefined;
    const patch = patchFor(object);
    try {
      return patch ? await cluster.patch(ref, atVersion(patch, object)) : object;
    } catch (error) {
      if (!isFault(error, 'conflict', 'notFound')) throw error;
    }
  }
  throw new Fault('transient', `Somebody else changed ${describeRef(ref)} before each of ${maxAttempts} attempts`);
}
