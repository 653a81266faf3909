import type { KubeObject, StringMap } from '../model/kube.js';

/** Remembers enough of one kind of object to say, of each event, whether it could change a plan. */
export interface Tracker {
  update(object: KubeObject): boolean;
  remove(object: KubeObject): boolean;
  /** Forgets the objects of a namespace, or of all, that a fresh list did not bring. */
  retain(uids: ReadonlySet<string>, namespace?: string): void;
}

export function isWithin(scope: string | undefined, namespace: string | undefined): boolean {
  return scope === undefined || scope === namespace;
}

export function pickKeys(map: StringMap | undefined, isWanted: (key: string) => boolean): StringMap {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => isWanted(key)));
}
