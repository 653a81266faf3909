/**
 * Tags divide the addresses by namespace, and a claim's pods are in its own. So an ordinary namespace is a scope that
 * can be read and planned alone. The privileged namespaces together are one more, which has the nodes.
 */
import { keyPrefix, productName } from './keys.js';
import { type KubeObject, type ObjectRef, resources } from './kube.js';
import { renewTimeOf } from './probes.js';
import { isPrivileged } from './rights.js';
import { namespaceName, type Settings } from './settings.js';

/** An ordinary namespace's name, or one of the two below, which no namespace can have. */
export type Scope = string;
export const privilegedScope: Scope = '(privileged)';
export const everyScope: Scope = '*';

/** For scopes that were lost or are too many to name. With both, a gateway's failover does not wait for the sweep. */
export const everything = [privilegedScope, everyScope];

/** A request that would name more names none, and so concerns all. */
export const maxHintedScopes = 200;

/** Without a namespace, as for a node, it is the privileged one. */
export function scopeOf(namespace: string | undefined, settings: Settings): Scope {
  return namespace === undefined || isPrivileged(namespace, settings) ? privilegedScope : namespace;
}

export function covers(wider: Scope, scope: Scope): boolean {
  return wider === everyScope || wider === scope;
}

/** Whether anything in it is ours to read. */
export function isWatched(scope: Scope, { watchNamespaces }: Settings): boolean {
  return scope === privilegedScope || (watchNamespaces?.includes(scope) ?? namespaceName.safeParse(scope).success);
}

/** The Lease that every writer holds. It also keeps the queue of scopes from one invocation to the next. */
export function leaseRef(namespace: string): ObjectRef {
  return { resource: resources.lease, name: productName, namespace };
}

/** `requests` keeps the name that earlier releases wrote, so an upgrade finds the scopes that those left. */
export const leaseKeys = {
  requests: `${keyPrefix}owed`,
  news: `${keyPrefix}news`,
  queue: `${keyPrefix}backlog`,
  due: `${keyPrefix}due`,
} as const;

/** What is due later than this is not stored in the Lease, since each sweep finds it again. */
export const dueHorizonMs = 3_600_000;

/** When the Lease asks to be called next, unless that is absurd. */
export function dueAtOf(lease: KubeObject | undefined): number | undefined {
  const at = Date.parse(lease?.metadata.annotations?.[leaseKeys.due] ?? '');
  return at > Date.parse(renewTimeOf(lease) ?? '') + 2 * dueHorizonMs ? undefined : at || undefined;
}
