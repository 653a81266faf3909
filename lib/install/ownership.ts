import { annotated, kinds } from '../manifests/objects.js';
import { InputError } from '../model/input.js';
import { productName } from '../model/keys.js';
import type { KubeObject } from '../model/kube.js';
import type { Cluster } from '../pass/ports.js';

export const fieldManager = `${productName}-installer`;

const ownerKey = 'elasticip.eks/installed-by';

/** The custom resource that an installation belongs to. */
export interface Owner {
  stack: string;
  logicalId: string;
}

export function ownedBy(object: KubeObject, { stack, logicalId }: Owner): KubeObject {
  return annotated(object, { [ownerKey]: `${stack}/${logicalId}` });
}

/** Somebody's copy of an object of ours has its labels and annotations, but not its field manager. */
export function ownerOf({ metadata }: KubeObject): Owner | undefined {
  const [stack, logicalId] = metadata.annotations?.[ownerKey]?.split('/') ?? [];
  const applied = metadata.managedFields?.some(({ manager }) => manager === fieldManager);
  return applied && stack && logicalId ? { stack, logicalId } : undefined;
}

/** Whether the installer made this object and nobody has edited it since. */
export function isOursAlone({ metadata }: KubeObject): boolean {
  const authors = metadata.managedFields?.filter(({ subresource }) => !subresource) ?? [];
  return authors.length > 0 && authors.every(({ manager }) => manager === fieldManager);
}

/** Within one stack the new resource takes over, since renaming a construct replaces it. */
export async function refuseSecondStack(cluster: Cluster, { stack }: Owner): Promise<void> {
  const binding = await cluster.get({ resource: kinds.clusterRoleBinding, name: productName });
  const other = binding && ownerOf(binding)?.stack;
  if (other === undefined || other === stack) return;
  throw new InputError(
    `The stack ${other} has already installed ${productName} in this cluster, and a cluster takes only one. ` +
      `Destroy that stack first or, if it is gone, run: kubectl delete clusterrolebinding ${productName}`,
  );
}
