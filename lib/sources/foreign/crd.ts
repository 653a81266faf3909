import type { KubeObject, Resource } from '../../model/kube.js';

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

export function groupOf({ apiVersion }: Resource): string {
  return apiVersion.slice(0, apiVersion.indexOf('/'));
}

/** The resource's own version is the stored one. */
export function foreignCrd(resource: Resource, versions: Version[]): KubeObject {
  const { apiVersion, kind, plural } = resource;
  const group = groupOf(resource);
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural, singular: kind.toLowerCase() },
      versions: versions.map(({ name, schema, columns, statusSubresource, deprecationWarning }) => ({
        name,
        served: true,
        storage: apiVersion === `${group}/${name}`,
        ...(deprecationWarning && { deprecated: true, deprecationWarning }),
        ...(statusSubresource && { subresources: { status: {} } }),
        additionalPrinterColumns: Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, ...text })),
        schema: { openAPIV3Schema: schema },
      })),
    },
  };
}
