import type { Claim } from '../../model/claim.js';
import { attempt, Fault } from '../../model/faults.js';
import type { KubeObject, Resource } from '../../model/kube.js';
import { groupBy, indexBy } from '../../model/lists.js';
import type { ListQuery } from '../../model/ports.js';
import { claimKey, isPrivileged, nativeSource } from '../../model/rights.js';
import { covers, everyScope, privilegedScope, type Scope, scopeOf } from '../../model/scopes.js';
import type { Settings } from '../../model/settings.js';
import type { Snapshot } from '../../model/snapshot.js';
import { hasCalls } from '../../plan/journal/journal.js';
import { type ClaimKind, listedKindsOf, type Source } from '../../sources/source.js';
import type { Environment } from './environment.js';
import { claimLimiter } from './limits.js';

/** What one or more lists have found. */
export interface ClaimsRead {
  claims: Claim[];
  /** Where objects could not be listed. `undefined` stands for every namespace. */
  unread: (string | undefined)[];
  warnings: string[];
  errors: string[];
}

/** One list of one of a source's kinds. */
export interface SourceRead extends ClaimsRead {
  source: Source;
  /** But for claims that are past a limit. */
  objects: KubeObject[];
}

function claimOf(object: KubeObject, source: string, kind: ClaimKind, settings: Settings): Claim {
  const { name, namespace = '', creationTimestamp = '', deletionTimestamp } = object.metadata;
  return {
    ...kind.parseSpec(object, settings),
    key: claimKey(source, namespace, name),
    source,
    resource: kind.resource,
    object,
    namespace,
    createdAt: Date.parse(creationTimestamp),
    deleting: deletionTimestamp !== undefined,
    deletionProtection: kind.deletionProtection(object),
    forgeable: !kind.protectsState,
    state: kind.state(object),
  };
}

function notInstalled({ plural, apiVersion }: Resource): string {
  return `The CRD for ${plural} (${apiVersion}) is not installed. Deploy again, or apply what eipctl manifests prints`;
}

function noteFailedList(read: ClaimsRead, { plural }: Resource, namespace: string | undefined, fault: Fault): void {
  read.unread.push(namespace);
  read.errors.push(`Could not list ${plural}${namespace ? ` in ${namespace}` : ''}: ${fault.message}`);
}

/** Parses each claim that names another object again, with that object. If that is unknown, so is the claim. */
async function withReferences(read: SourceRead, { ports, settings }: Environment): Promise<SourceRead> {
  const kind = read.source.claims;
  if (!kind?.reference) return read;
  const { resource, nameIn } = kind.reference;
  const referring = read.claims.filter(({ object }) => nameIn(object, settings) !== undefined);
  const claims = new Map<Claim, Claim>(read.claims.map((claim) => [claim, claim]));
  for (const [namespace, group] of groupBy(referring, ({ namespace }) => namespace)) {
    const list = await attempt(ports.cluster.list(resource, { namespace }));
    if (!list.known && list.fault.kind !== 'notFound') {
      noteFailedList(read, resource, namespace, list.fault);
      for (const claim of group) claims.delete(claim);
      continue;
    }
    const byName = indexBy(list.known ? list.value : [], ({ metadata }) => metadata.name);
    for (const claim of group) {
      const { spec: _spec, problem: _problem, ...rest } = claim;
      const referenced = byName.get(nameIn(claim.object, settings) ?? '');
      claims.set(claim, { ...rest, ...kind.parseSpec(claim.object, settings, referenced) });
    }
  }
  return { ...read, claims: [...claims.values()] };
}

async function readKind(
  source: Source,
  resource: Resource,
  query: ListQuery,
  environment: Environment,
): Promise<SourceRead> {
  const { ports, settings } = environment;
  const kind = source.claims?.resource === resource ? source.claims : undefined;
  const withinLimits = claimLimiter(settings);
  const list = await attempt(
    ports.cluster.listAs(resource, query, (object) => {
      const claim = kind && withinLimits(claimOf(object, source.name, kind, settings));
      return { claim, object: !claim || claim.object === object ? object : undefined };
    }),
  );
  const read: SourceRead = { source, objects: [], claims: [], unread: [], warnings: [], errors: [] };
  if (list.known) {
    const objects = list.value.flatMap(({ object }) => object ?? []);
    return withReferences({ ...read, objects, claims: list.value.flatMap(({ claim }) => claim ?? []) }, environment);
  }
  if (list.fault.kind !== 'notFound') noteFailedList(read, resource, query.namespace, list.fault);
  else if (source.name === nativeSource) throw new Fault('notFound', notInstalled(resource));
  else read.warnings.push(`Compat mode ${source.name}: ${notInstalled(resource)}.`);
  return read;
}

async function readSources(
  queries: ListQuery[],
  environment: Environment,
): Promise<ClaimsRead & { lists: SourceRead[] }> {
  const reading = environment.sources.flatMap((source) =>
    listedKindsOf(source).flatMap((resource) => queries.map((query) => readKind(source, resource, query, environment))),
  );
  const lists = await Promise.all(reading);
  return {
    lists,
    claims: lists.flatMap(({ claims }) => claims),
    unread: lists.flatMap(({ unread }) => unread),
    warnings: lists.flatMap(({ warnings }) => warnings),
    errors: lists.flatMap(({ errors }) => errors),
  };
}

/** Where to list. `undefined` stands for one list of every namespace. */
export function namespacesOf(scope: Scope, settings: Settings): (string | undefined)[] {
  if (scope === everyScope) return settings.watchNamespaces ?? [undefined];
  if (scope !== privilegedScope) return [scope];
  const watched = settings.watchNamespaces ?? settings.privilegedNamespaces;
  return watched.filter((namespace) => isPrivileged(namespace, settings));
}

/** The privileged namespaces are always listed on their own, so that a failed list of all does not hide them. */
export function readClaims(
  scope: Scope,
  environment: Environment,
  how: Pick<ListQuery, 'mayBeStale'> = {},
): ReturnType<typeof readSources> {
  const { settings } = environment;
  const listsOf = (each: Scope): ListQuery[] =>
    namespacesOf(each, settings).map((namespace) => ({ ...how, namespace }));
  const keep: ListQuery['keep'] = ({ metadata }) => !isPrivileged(metadata.namespace ?? '', settings);
  const queries = listsOf(scope).flatMap((query) =>
    query.namespace ? query : [...listsOf(privilegedScope), { keep }],
  );
  return readSources(queries, environment);
}

/**
 * The claims outside a scope that it must know of. The privileged ones say what a node's address is, and may want any
 * place. A mark on a node may be that of a claim that has lost its privilege, which only a thorough read looks for.
 */
export async function readOtherClaims(
  scope: Scope,
  isThorough: boolean,
  environment: Environment,
): Promise<ClaimsRead> {
  const isPrivilegedScope = scope === privilegedScope;
  if (scope === everyScope || (isPrivilegedScope && !isThorough)) return readSources([], environment);
  const read = await readClaims(isPrivilegedScope ? everyScope : privilegedScope, environment);
  return { ...read, claims: read.claims.filter(({ namespace }) => scopeOf(namespace, environment.settings) !== scope) };
}

/**
 * The same snapshot with the journals of these claims of other scopes, as they are now. A name is `NAMESPACE/NAME`, or
 * `everyScope` for any. Throws a `Fault` if one cannot be read.
 */
export async function withJournalsOf(names: string[], snapshot: Snapshot, environment: Environment): Promise<Snapshot> {
  const queries = names.map((each) => each.split('/')).map(([namespace, name]) => ({ namespace, name }));
  const { claims, errors } = await (names.includes(everyScope)
    ? readClaims(everyScope, environment)
    : readSources(queries, environment));
  if (errors[0]) throw new Fault('transient', errors[0]);
  const others = claims.filter(
    ({ namespace, state }) =>
      hasCalls(state.memory) && !covers(snapshot.scope, scopeOf(namespace, environment.settings)),
  );
  return { ...snapshot, otherClaims: [...indexBy([...snapshot.otherClaims, ...others], ({ key }) => key).values()] };
}
