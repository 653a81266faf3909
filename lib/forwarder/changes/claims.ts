import { isDeepStrictEqual } from 'node:util';
import type { ClaimSpec } from '../../model/claim.js';
import { keyPrefix, keys } from '../../model/keys.js';
import type { KubeObject, Resource } from '../../model/kube.js';
import { groupBy } from '../../model/lists.js';
import { isPrivileged } from '../../model/rights.js';
import { type Selection, selectionOf, selects } from '../../model/selection.js';
import type { ClaimState } from '../../model/state.js';
import type { ClaimKind } from '../../sources/source.js';
import type { Context } from '../context.js';
import { type ClaimFigures, figuresOf } from '../metrics/claims.js';
import { authorOf, digestOf, outline } from './authorship.js';
import { NamespaceBudget } from './budget.js';
import { isWithin, nowIf, type Tracker, type Urgency } from './tracker.js';
import { type ClaimFilter, pickKeys, type View } from './views.js';

/** A thousand claims with ordinary selectors take less than half of this. */
const selectorBytesPerNamespace = 512_000;

/** A claim can be 200 kB, so only what is looked up between its events is kept, and what shows a change. */
export interface TrackedClaim extends Pick<ClaimSpec, 'unreachableSeconds' | 'asksForProbes'> {
  resource: Resource;
  namespace: string;
  /** Absent if it selects nothing, or is over its namespace's budget. */
  filter?: ClaimFilter;
  isOverBudget: boolean;
  /** `isMoving`: the address is on its way to another place. */
  holders: { uid?: string; instanceId?: string; isMoving: boolean }[];
  /** No pass has answered its latest spec, or its deletion, yet. */
  isOutdated: boolean;
  figures?: ClaimFigures;
  /** Of what a pass writes. */
  stateOutline: Record<string, unknown>;
  /** Of what its author asks for: the spec, and our annotations but for the memory. */
  requestDigest: string;
  deleting: boolean;
  hasFinalizer: boolean;
  hasCondition: boolean;
}

function holdersOf({ addresses, memory }: ClaimState): TrackedClaim['holders'] {
  return addresses.map(({ holder, instanceId, allocationId, privateIp }) => ({
    uid: holder?.uid,
    instanceId,
    isMoving: memory.moves.some((move) => move.allocationId === allocationId && move.to?.privateIp !== privateIp),
  }));
}

function needsPass(before: TrackedClaim, after: TrackedClaim, object: KubeObject, kind?: ClaimKind): boolean {
  // A pass never takes the finalizer or the condition off a claim that is not being deleted.
  const isStripped = (before.hasFinalizer && !after.hasFinalizer) || (before.hasCondition && !after.hasCondition);
  if (before.deleting !== after.deleting || (isStripped && !after.deleting)) return true;
  // A person asks through eipctl too, which writes under the same name as a pass.
  if (before.requestDigest !== after.requestDigest) return true;
  const author = authorOf(before.stateOutline, after.stateOutline, object);
  if (author !== 'untraced' || !kind) return author === 'other';
  // A pass removes fields too, but what it leaves is a whole state.
  return after.holders.length < before.holders.length || kind.patches(object, kind.state(object)).length > 0;
}

/** Tracks the objects of every source: its claims, and those without a `ClaimKind`, which only its chores read. */
export class ClaimTracker implements Tracker {
  private readonly known = new Map<string, TrackedClaim>();
  /** Kept until a claim changes, since each pod event of the cluster asks. */
  private byNamespace?: Map<string, TrackedClaim[]>;
  private readonly budget: NamespaceBudget;

  constructor(
    private readonly context: Context,
    private readonly onSelectionChanged: (before?: Selection, after?: Selection) => void,
  ) {
    this.budget = new NamespaceBudget(selectorBytesPerNamespace, context.settings);
  }

  update(object: KubeObject, resource: Resource): Urgency {
    const { settings } = this.context;
    const {
      uid = '',
      namespace = '',
      annotations,
      finalizers = [],
      generation = 0,
      deletionTimestamp,
    } = object.metadata;
    const kind = this.kindOf(resource);
    const [parsed, state] = [kind?.parseSpec(object, settings), kind?.state(object)];
    const memory = pickKeys(annotations, (key) => key === keys.memory);
    const requests = pickKeys(annotations, (key) => key.startsWith(keyPrefix) && key !== keys.memory);
    const before = this.release(uid);
    const after: TrackedClaim = {
      resource,
      namespace,
      ...this.select(namespace, parsed?.spec),
      holders: state ? holdersOf(state) : [],
      isOutdated: (state?.condition?.observedGeneration ?? generation) < generation,
      figures: state && figuresOf(object, state, isPrivileged(namespace, settings), before?.figures),
      stateOutline: { status: outline(object.status), metadata: outline({ annotations: memory }) },
      requestDigest: digestOf([parsed, object.spec, requests]),
      deleting: deletionTimestamp !== undefined,
      hasFinalizer: finalizers.some((name) => name === kind?.finalizer),
      hasCondition: state?.condition !== undefined,
    };
    this.known.set(uid, after);
    const [former, current] = [before?.filter?.selection, after.filter?.selection];
    if (!isDeepStrictEqual(former, current)) this.onSelectionChanged(former, current);
    return nowIf(!before || needsPass(before, after, object, kind));
  }

  remove(object: KubeObject, resource: Resource): Urgency {
    const before = this.forget(object.metadata.uid ?? '');
    // That is how a claim ends when a pass takes its finalizer off. One that goes with its addresses was forced out.
    const isFinalized = before?.deleting && this.kindOf(resource)?.state(object).addresses.length === 0;
    return nowIf(!isFinalized);
  }

  retain(uids: ReadonlySet<string>, namespace: string | undefined, resource: Resource): void {
    for (const [uid, claim] of this.known) {
      if (claim.resource === resource && isWithin(namespace, claim.namespace) && !uids.has(uid)) this.forget(uid);
    }
  }

  all(): TrackedClaim[] {
    return [...this.known.values()];
  }

  in(namespace: string): TrackedClaim[] {
    this.byNamespace ??= groupBy(this.known.values(), (claim) => claim.namespace);
    return this.byNamespace.get(namespace) ?? [];
  }

  selecting(view: View): ClaimFilter[] {
    return this.candidatesFor(view).flatMap(({ filter }) => (filter?.selects(view) ? filter : []));
  }

  holding(view: View): TrackedClaim[] {
    return this.candidatesFor(view).filter(({ holders }) =>
      holders.some(({ uid, isMoving }) => uid === view.uid && !isMoving),
    );
  }

  /** An outdated claim may have let go of it already: its status and the marks come by watches that keep no order. */
  keepsMarked(view: View): boolean {
    return this.holding(view).some(({ isOutdated }) => !isOutdated);
  }

  private candidatesFor(view: View): TrackedClaim[] {
    return view.kind === 'Pod' ? this.in(view.namespace) : this.all();
  }

  private kindOf(resource: Resource): ClaimKind | undefined {
    return this.context.sources.find(({ claims }) => claims?.resource === resource)?.claims;
  }

  private select(
    namespace: string,
    spec?: ClaimSpec,
  ): Pick<TrackedClaim, 'filter' | 'isOverBudget' | 'unreachableSeconds' | 'asksForProbes'> {
    const selection = selectionOf({ spec, namespace }, this.context.settings);
    if (!spec || !selection) return { isOverBudget: false };
    const { marks, podUnreadySeconds, preferNodes = {}, unreachableSeconds, asksForProbes } = spec;
    const filter = { selection, selects: selects(selection), marks, podUnreadySeconds, preferNodes };
    const fits = this.budget.admit(namespace, filter);
    return { filter: fits ? filter : undefined, isOverBudget: !fits, unreachableSeconds, asksForProbes };
  }

  private forget(uid: string): TrackedClaim | undefined {
    const claim = this.release(uid);
    this.known.delete(uid);
    this.onSelectionChanged(claim?.filter?.selection);
    return claim;
  }

  /** For a claim that is about to be replaced or forgotten. */
  private release(uid: string): TrackedClaim | undefined {
    const claim = this.known.get(uid);
    if (claim?.filter) this.budget.release(claim.namespace, claim.filter);
    this.byNamespace = undefined;
    return claim;
  }
}
