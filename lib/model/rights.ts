import { createHash } from 'node:crypto';
import type { TagScheme } from './claim.js';
import type { Settings } from './settings.js';
import { type Tags, tagKeys, tagLimits } from './tags.js';

export const nativeSource = 'native';

/** `NAMESPACE/NAME`, with the compat mode in front for a foreign object. It always fits in a tag. */
export function claimKey(source: string, namespace: string, name: string): string {
  const key = `${source === nativeSource ? '' : `${source}/`}${namespace}/${name}`;
  if (key.length <= tagLimits.valueLength) return key;
  const digest = createHash('sha256').update(key).digest('hex').slice(0, 16);
  return `${key.slice(0, tagLimits.valueLength - digest.length - 1)}+${digest}`;
}

/** What an address's tags say about who may use it. */
export interface Rights {
  cluster?: string;
  namespace?: string;
  /** The key of the claim that allocated it. */
  owner?: string;
  target?: string;
  request?: string;
  takeover?: string;
}

/** Our own tags win over another tool's. */
export function rightsOf(tags: Tags, schemes: readonly TagScheme[]): Rights {
  const rights: Rights = {
    cluster: tags[tagKeys.cluster],
    namespace: tags[tagKeys.namespace],
    owner: tags[tagKeys.claim],
    target: tags[tagKeys.target],
    request: tags[tagKeys.request],
    takeover: tags[tagKeys.takeover],
  };
  for (const { source, clusterKey, namespaceKey, nameKey } of schemes) {
    const [namespace, name] = [tags[namespaceKey], tags[nameKey]];
    rights.cluster ??= tags[clusterKey];
    rights.namespace ??= namespace;
    if (namespace && name) rights.owner ??= claimKey(source, namespace, name);
  }
  return rights;
}

export function isPrivileged(namespace: string, settings: Settings): boolean {
  return settings.privilegedNamespaces.includes(namespace);
}

export function mayUse(rights: Rights, namespace: string, settings: Settings): boolean {
  if (rights.cluster !== settings.clusterName) return false;
  return rights.namespace === undefined ? isPrivileged(namespace, settings) : rights.namespace === namespace;
}
