import type { Claim } from '../../model/claim.js';
import { attempt, type Fault, isTransient } from '../../model/faults.js';
import { keys } from '../../model/keys.js';
import { resources } from '../../model/kube.js';
import { withPods } from '../../model/pods.js';
import type { ListQuery } from '../../model/ports.js';
import { everyScope, type Scope, scopeOf } from '../../model/scopes.js';
import { selectionOf } from '../../model/selection.js';
import { hasLabel, withoutLabel } from '../../model/selector.js';
import type { Settings } from '../../model/settings.js';
import type { Snapshot } from '../../model/snapshot.js';
import { podSelectorsOf } from '../../sources/source.js';
import { namespacesOf } from './claims.js';
import type { Environment } from './environment.js';
import { type PodWant, podQueries } from './pod-queries.js';
import { viewOfPod } from './views.js';

export interface PodRead {
  pods: Snapshot['pods'];
  /** By claim key. */
  unread: Map<string, Fault>;
  /** Of failed lists that belong to no claim. */
  warnings: string[];
  errors: string[];
  /** Where any list failed. `undefined` stands for every namespace. */
  gaps: Set<string | undefined>;
}

/** To fetch so few twice is quicker than to wait for the list of marked pods first. */
const fewHolders = 20;

function wantsOf(claims: Claim[], settings: Settings): PodWant[] {
  return claims.flatMap((claim) => {
    const selection = selectionOf(claim, settings);
    return selection?.kind === 'Pod' ? [{ ...selection, claimKey: claim.key }] : [];
  });
}

/** The holders on record that are not among these pods, as far as their claims still select them. */
function holdersMissing(claims: Claim[], pods: Snapshot['pods'], settings: Settings): PodWant[] {
  return claims.flatMap((claim) => {
    const names = claim.state.addresses.flatMap(({ holder }) => (holder?.kind === 'Pod' ? holder.name : []));
    const missing = names.filter((name) => !pods.get(claim.namespace)?.has(name));
    return wantsOf([claim], settings).flatMap((want) =>
      missing.filter((name) => (want.name ?? name) === name).map((name) => ({ ...want, name })),
    );
  });
}

/** Reads the pods that are marked, that a source asks for, or that a claim selects. */
export async function readPods(
  scope: Scope,
  claims: Claim[],
  { ports, settings, sources }: Environment,
): Promise<PodRead> {
  const read: PodRead = { pods: new Map(), unread: new Map(), warnings: [], errors: [], gaps: new Set() };
  const list = async (query: ListQuery, claimKeys?: string[]): Promise<void> => {
    const result = await attempt(ports.cluster.listAs(resources.pod, query, (object) => viewOfPod(object, sources)));
    if (!result.known) read.gaps.add(query.namespace);
    if (result.known) read.pods = withPods(read.pods, result.value);
    else if (claimKeys) for (const key of claimKeys) read.unread.set(key, result.fault);
    else read[isTransient(result.fault) ? 'errors' : 'warnings'].push(`Could not list pods: ${result.fault.message}`);
  };
  const namespaces = namespacesOf(scope, settings);
  const hasFewHolders = claims.flatMap(({ state }) => state.addresses).length <= fewHolders;
  const marked = Promise.all(namespaces.map((namespace) => list({ namespace, selector: hasLabel(keys.marked) })));
  if (!hasFewHolders) await marked;

  // Many holders are not fetched twice. But a mark that lands between the two lists keeps its pod out of both, so a
  // holder without one is asked for by name. One whose move got no answer is not on record, and could be any pod.
  const missing = holdersMissing(claims, read.pods, settings);
  const isAnyUnanswered = claims.some(({ state }) => state.memory.moves.some(({ done }) => !done));
  const omitsMarked = !hasFewHolders && !isAnyUnanswered && missing.length <= fewHolders;
  const unmarkedOnly = (query: ListQuery): ListQuery =>
    !omitsMarked || read.gaps.has(undefined) || read.gaps.has(query.namespace)
      ? query
      : { ...query, selector: withoutLabel(query.selector, keys.marked) };
  const wants = wantsOf(claims, settings).filter(
    ({ namespace, name }) => name === undefined || !read.pods.get(namespace)?.has(name),
  );
  const ofSources = namespaces.flatMap((namespace) =>
    sources.flatMap(podSelectorsOf).map((selector) => ({ query: { namespace, selector }, claimKeys: undefined })),
  );
  const queries = [...podQueries(wants, namespaces.includes(undefined)), ...ofSources];
  await Promise.all([
    marked,
    ...queries.map(({ query, claimKeys }) => list(unmarkedOnly(query), claimKeys)),
    ...(omitsMarked ? missing : []).map(({ namespace, selector, name, claimKey }) =>
      list({ namespace, selector, name }, [claimKey]),
    ),
  ]);
  return read;
}

/** Past this many lists, every scope is read instead. */
const maxLookUps = 40;

/** The scopes that have such a pod on one of these nodes. Throws a `Fault` if that cannot be read. */
export async function scopesWithPodsOn(
  nodeNames: string[],
  which: 'marked' | 'enriched',
  { ports, settings, sources }: Environment,
): Promise<Scope[]> {
  const enriched = sources.flatMap(({ enrichment }) =>
    enrichment ? { matchLabels: { [enrichment.label]: 'true' } } : [],
  );
  const selectors = which === 'marked' ? [hasLabel(keys.marked)] : enriched;
  const queries = namespacesOf(everyScope, settings).flatMap((namespace) =>
    nodeNames.flatMap((nodeName) => selectors.map((selector) => ({ namespace, selector, nodeName }))),
  );
  if (queries.length > maxLookUps) return [everyScope];
  const listing = queries.map((query) =>
    // They are short, and may outlast the reconcile that asks, so they do not pause for it.
    ports.cluster.listAs(resources.pod, { ...query, pause: undefined }, ({ metadata }) =>
      scopeOf(metadata.namespace, settings),
    ),
  );
  return [...new Set((await Promise.all(listing)).flat())];
}
