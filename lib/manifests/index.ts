import type { KubeObject } from '../model/kube.js';
import { nativeSource } from '../model/rights.js';
import type { Settings } from '../model/settings.js';
import { sourcesFor } from '../sources/index.js';
import type { Source } from '../sources/source.js';
import { neverPrune, onlyIfMissing } from './gitops.js';
import { annotated, kinds, manifest } from './objects.js';
import { reconcilerRbac } from './rbac.js';

function crdsOf({ name, crds }: Source): KubeObject[] {
  const annotations = name === nativeSource ? neverPrune : { ...neverPrune, [onlyIfMissing.key]: onlyIfMissing.value };
  return (crds?.() ?? []).map((crd) => annotated(crd, annotations));
}

/** All that a pass needs in the cluster, in an order in which it can be applied. */
export function baseManifests(settings: Settings): KubeObject[] {
  const sources = sourcesFor(settings);
  return [
    ...sources.flatMap(crdsOf),
    annotated(manifest(kinds.namespace, { name: settings.namespace }), neverPrune),
    ...reconcilerRbac(settings, sources),
  ];
}
