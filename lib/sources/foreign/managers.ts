import type { MarkKeys } from '../../model/cluster.js';
import type { KubeObject } from '../../model/kube.js';

function child(fields: unknown, name: string): unknown {
  return (fields as Record<string, unknown> | undefined)?.[`f:${name}`];
}

/** The field managers that own the field at this path, or anything below it. */
export function managersOf({ metadata }: KubeObject, ...path: string[]): string[] {
  return (metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => path.reduce<unknown>(child, fieldsV1) !== undefined)
    .map(({ manager = '' }) => manager);
}

/** Those of a tool's marks that the tool itself wrote on this object. The same key from a user's hand is the user's. */
export function marksWrittenBy(isTool: (manager: string) => boolean, marks: MarkKeys, object: KubeObject): MarkKeys {
  const written = (field: keyof MarkKeys): string[] =>
    marks[field].filter((key) => managersOf(object, 'metadata', field, key).some(isTool));
  return { labels: written('labels'), annotations: written('annotations') };
}
