/** What one ordinary namespace may make a pass read. A claim that has addresses is never refused, and uses no room. */
import type { Claim } from '../../model/claim.js';
import type { Pod } from '../../model/cluster.js';
import { keys, productName } from '../../model/keys.js';
import type { KubeObject } from '../../model/kube.js';
import { groupBy, sortBy } from '../../model/lists.js';
import { type Pods, withPods } from '../../model/pods.js';
import { isPrivileged } from '../../model/rights.js';
import { selectedPods, selectionOf } from '../../model/selection.js';
import type { Settings } from '../../model/settings.js';
import { hasCalls } from '../../plan/journal/journal.js';

const units = {
  maxClaimsPerNamespace: 'claims',
  maxClaimBytesPerNamespace: 'bytes of claims',
  maxPodsPerNamespace: 'pods that are selected, marked or enriched',
};
type Limit = keyof typeof units;

function pastLimit(namespace: string, limit: Limit, settings: Settings): string {
  return `Namespace ${namespace} has more than ${settings[limit]} ${units[limit]}. Remove some, or raise ${limit}.`;
}

function hasAddresses({ state }: Claim): boolean {
  return state.addresses.length > 0 || hasCalls(state.memory);
}

/** A claim that gets an address stops counting against the limits, so one that was refused may fit now. */
export function hasMadeRoom(before: readonly Claim[], after: readonly Claim[]): boolean {
  const isAnyRefused = before.some(({ problem }) => problem?.reason === 'QuotaExceeded');
  return isAnyRefused && after.filter(hasAddresses).length > before.filter(hasAddresses).length;
}

/** As much of an object as it takes to write its status. */
export function withoutSpec({ apiVersion, kind, metadata, status }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, generation, finalizers, deletionTimestamp } = metadata;
  const memory = metadata.annotations?.[keys.memory];
  const identity = { name, namespace, uid, resourceVersion, generation, finalizers, deletionTimestamp };
  return { apiVersion, kind, metadata: { ...identity, annotations: memory ? { [keys.memory]: memory } : {} }, status };
}

function refused(claim: Claim, limit: Limit, settings: Settings): Claim {
  const problem = { reason: 'QuotaExceeded', message: pastLimit(claim.namespace, limit, settings) } as const;
  return { ...claim, spec: undefined, problem, object: withoutSpec(claim.object) };
}

/** Without what we write, or being served or refused could move a claim across the limit. */
function authoredBytes({ spec, metadata: { labels, annotations = {}, managedFields = [] } }: KubeObject): number {
  const others = managedFields.filter(({ manager }) => manager !== productName);
  // Annotations can be most of a claim, and to serialise them again would take longer than it did to parse them.
  const texts = Object.entries(annotations).flatMap((entry) => (entry[0] === keys.memory ? [] : entry));
  return texts.reduce((sum, { length }) => sum + length, JSON.stringify([spec, labels, others]).length);
}

/** Judges claims one by one as their pages arrive, so that those past a limit are never all in memory. */
export function claimLimiter(settings: Settings): (claim: Claim) => Claim {
  const used = new Map<string, { claims: number; bytes: number }>();
  return (claim) => {
    if (isPrivileged(claim.namespace, settings) || hasAddresses(claim)) return claim;
    const { claims, bytes } = used.get(claim.namespace) ?? { claims: 0, bytes: 0 };
    if (claims >= settings.maxClaimsPerNamespace) return refused(claim, 'maxClaimsPerNamespace', settings);
    const total = bytes + authoredBytes(claim.object);
    if (total > settings.maxClaimBytesPerNamespace) return refused(claim, 'maxClaimBytesPerNamespace', settings);
    used.set(claim.namespace, { claims: claims + 1, bytes: total });
    return claim;
  };
}

interface Admitted {
  claims: Claim[];
  pods: Pods;
  /** Those that a claim selects. */
  selected: Pod[];
  /** Where pods were left out. */
  overfull: Map<string, string>;
}

/** A pod counts once for each claim that selects it, since that is how often it is planned for. */
export function withinPodLimit(all: Claim[], pods: Pods, settings: Settings): Admitted {
  const room = new Map<string, number>();
  const roomIn = (namespace: string): number =>
    room.get(namespace) ??
    (isPrivileged(namespace, settings) ? Number.POSITIVE_INFINITY : settings.maxPodsPerNamespace);
  const selected = new Set<Pod>();
  const claims = sortBy(all, (claim) => [!hasAddresses(claim), claim.createdAt]).map((claim) => {
    const selection = selectionOf(claim, settings);
    if (selection?.kind !== 'Pod') return claim;
    const own = selectedPods(pods, selection);
    const left = roomIn(claim.namespace) - own.length;
    if (left < 0 && !hasAddresses(claim)) return refused(claim, 'maxPodsPerNamespace', settings);
    room.set(claim.namespace, Math.max(0, left));
    for (const pod of own) selected.add(pod);
    return claim;
  });
  const overfull = new Map<string, string>();
  const others = [...pods].flatMap(([namespace, byName]) => {
    const unselected = groupBy(byName.values(), (pod) => selected.has(pod)).get(false) ?? [];
    if (unselected.length > roomIn(namespace))
      overfull.set(namespace, pastLimit(namespace, 'maxPodsPerNamespace', settings));
    return unselected.slice(0, roomIn(namespace));
  });
  const kept = overfull.size > 0 ? withPods(new Map(), [...selected, ...others]) : pods;
  return { claims, pods: kept, selected: [...selected], overfull };
}
