import type { Deployment } from '../model/deployment.js';
import { productName } from '../model/keys.js';
import type { KubeObject } from '../model/kube.js';
import { nativeSource } from '../model/rights.js';
import type { Settings } from '../model/settings.js';
import { sourcesFor } from '../sources/index.js';
import type { Source } from '../sources/source.js';
import { forwarderManifests } from './forwarder.js';
import { neverPrune, onlyIfMissing } from './gitops.js';
import { annotated, kinds, manifest, namespaceManifest } from './objects.js';
import { forwarderRbac, reconcilerRbac } from './rbac.js';

export { forwarderName } from './objects.js';

/** Where the ConfigMap `eip-reconciler` repeats the stack's `Deployment` output. */
export const deploymentKey = 'deployment.json';

function crdsOf({ name, crds }: Source): KubeObject[] {
  const annotations = name === nativeSource ? neverPrune : { ...neverPrune, [onlyIfMissing.key]: onlyIfMissing.value };
  return (crds?.() ?? []).map((crd) => annotated(crd, annotations));
}

/** All that a pass needs in the cluster, in an order in which it can be applied. */
export function baseManifests(settings: Settings): KubeObject[] {
  const sources = sourcesFor(settings);
  return [
    ...sources.flatMap(crdsOf),
    annotated(namespaceManifest(settings.namespace), neverPrune),
    ...reconcilerRbac(settings, sources),
  ];
}

/** All that the installer applies, in its order. */
export function deploymentManifests(deployment: Deployment, forwarderBundle: Buffer): KubeObject[] {
  const { settings } = deployment;
  const data = { [deploymentKey]: JSON.stringify(deployment, null, 2) };
  return [
    ...baseManifests(settings),
    manifest(kinds.configMap, { name: productName, namespace: settings.namespace }, { data }),
    ...forwarderRbac(settings, sourcesFor(settings)),
    ...forwarderManifests(deployment, forwarderBundle),
  ];
}
