import { deploymentKey } from '../manifests/index.js';
import { type Deployment, parseDeployment } from '../model/deployment.js';
import { isFault } from '../model/faults.js';
import { InputError, parseJson } from '../model/input.js';
import { productName } from '../model/keys.js';
import { type KubeObject, resources, type StringMap } from '../model/kube.js';
import { settingsSchema } from '../model/settings.js';
import type { Cluster } from '../pass/ports.js';

export const usualNamespace = settingsSchema.shape.namespace.parse(undefined);

function deploymentIn({ metadata, data }: KubeObject): Deployment {
  const subject = `The ConfigMap ${metadata.namespace}/${metadata.name}`;
  const deployment = parseDeployment(parseJson(recordOf(data) ?? '', subject));
  // Anybody can make a ConfigMap of this name in a namespace of their own, and it must not speak for another.
  if (deployment.settings.namespace === metadata.namespace) return deployment;
  throw new InputError(`${subject} is about the namespace ${deployment.settings.namespace}. Give --system-namespace.`);
}

function recordOf(data: unknown): string | undefined {
  return (data as StringMap | undefined)?.[deploymentKey];
}

async function search(cluster: Cluster): Promise<KubeObject | undefined> {
  const query = { name: productName, keep: ({ data }: KubeObject) => recordOf(data) !== undefined };
  const found = await cluster.list(resources.configMap, query).catch((error) => {
    if (isFault(error, 'denied')) return [];
    throw error;
  });
  if (found.length <= 1) return found[0];
  const namespaces = found.map(({ metadata }) => metadata.namespace).join(', ');
  throw new InputError(`There is a ConfigMap ${productName} in ${namespaces}. Choose one with --system-namespace.`);
}

/** What the installer recorded in the cluster, if it has run. */
export async function findDeployment(cluster: Cluster, namespace?: string): Promise<Deployment | undefined> {
  const ref = { resource: resources.configMap, name: productName, namespace: namespace ?? usualNamespace };
  const configMap = (await cluster.get(ref)) ?? (namespace === undefined ? await search(cluster) : undefined);
  return configMap && deploymentIn(configMap);
}
