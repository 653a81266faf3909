import type { KubeObject, Resource } from '../../model/kube.js';
import { crdOf } from '../crd.js';

type Schema = Record<string, unknown>;

export const text: Schema = { type: 'string' };
export const textMap: Schema = { type: 'object', additionalProperties: text };

export function fields(properties: Record<string, Schema>, required?: string[]): Schema {
  return { type: 'object', properties, ...(required && { required }) };
}

export interface Version {
  name: string;
  schema: Schema;
  /** JSON paths by heading. */
  columns: Record<string, string>;
  statusSubresource?: boolean;
  deprecationWarning?: string;
}

export function foreignCrd(resource: Resource, versions: Version[]): KubeObject {
  return crdOf(
    resource,
    versions.map(({ name, schema, columns, statusSubresource, deprecationWarning }) => ({
      name,
      ...(deprecationWarning && { deprecated: true, deprecationWarning }),
      ...(statusSubresource && { subresources: { status: {} } }),
      additionalPrinterColumns: Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, ...text })),
      schema: { openAPIV3Schema: schema },
    })),
  );
}
