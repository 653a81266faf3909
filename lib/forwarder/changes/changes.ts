/**
 * Could this change alter a plan, how soon, and in which scopes?
 *
 * A tracker remembers enough of its objects to judge their events: `claims.ts`, `nodes.ts` and `pods.ts`.
 * `authorship.ts` tells a pass's own writes from others', so that no pass wakes the next.
 */
import { keys } from '../../model/keys.js';
import { describeRef, type Resource, refOf, resources } from '../../model/kube.js';
import type { ListQuery } from '../../model/ports.js';
import { everyScope, type Scope, scopeOf } from '../../model/scopes.js';
import { hasLabel } from '../../model/selector.js';
import { nodeView } from '../../model/views.js';
import { kindsOf, podSelectorsOf } from '../../sources/source.js';
import type { Context } from '../context.js';
import type { Sender } from '../send/send.js';
import type { Subject } from '../watch/watch.js';
import { ClaimTracker } from './claims.js';
import { NodeTracker } from './nodes.js';
import { podLookups } from './pod-lookups.js';
import { PodTracker } from './pods.js';
import { deferMs, isWithin, type Tracker } from './tracker.js';

const verbs = { ADDED: 'created', MODIFIED: 'changed', DELETED: 'deleted' } as const;

/** Tells the sender of whatever could change a plan. */
export class TrackedCluster {
  readonly claims: ClaimTracker;
  readonly pods: PodTracker;
  readonly nodes: NodeTracker;
  /** All that must be watched. */
  readonly subjects: Subject[];
  /** Changes with a claim, and with whatever else a plan would see. */
  revision = 0;
  private readonly lookUp: (query: ListQuery) => void;
  private openLists = 0;
  /** Of the lists that have ended since none was open. */
  private readonly listedScopes = new Set<Scope>();

  constructor(
    private readonly context: Context,
    private readonly sender: Sender,
  ) {
    this.claims = new ClaimTracker(context, (before, after) => {
      if (before?.kind === 'Pod') this.pods.prune(before);
      if (after?.kind === 'Pod') this.lookUp(after);
    });
    this.pods = new PodTracker(context, this.claims);
    this.nodes = new NodeTracker(context, this.claims, this.pods);
    this.lookUp = podLookups(context, this.pods, (namespace, list) => this.catchUp(namespace, list));
    const inEachNamespace = (context.settings.watchNamespaces ?? [undefined]).flatMap((namespace) => [
      ...context.sources.flatMap(kindsOf).map((resource) => this.subject(this.claims, resource, namespace)),
      this.subject(this.pods, resources.pod, namespace),
    ]);
    this.subjects = [this.subject(this.nodes, resources.node), ...inEachNamespace];
  }

  private subject(tracker: Tracker, resource: Resource, namespace?: string): Subject {
    const list = (): Promise<string> =>
      tracker === this.pods ? this.listPods(namespace) : this.listInto(tracker, resource, namespace);
    return {
      resource,
      namespace,
      list: () => this.catchUp(namespace, list),
      onEvent: (type, object) => {
        const urgency = type === 'DELETED' ? tracker.remove(object, resource) : tracker.update(object, resource);
        if (urgency !== 'never' || tracker === this.claims) this.revision++;
        if (urgency === 'never') return;
        const scopes = resource.namespaced
          ? [scopeOf(object.metadata.namespace, this.context.settings)]
          : this.nodes.scopesOf(nodeView(object));
        const reason = `${describeRef(refOf(resource, object))} was ${verbs[type]}`;
        this.sender.send(reason, scopes, urgency === 'deferred' ? deferMs : 0);
      },
    };
  }

  /** A list shows what is, and not what changed on the way, so a pass must follow it. Lists that overlap share one. */
  private async catchUp<Value>(namespace: string | undefined, list: () => Promise<Value>): Promise<Value> {
    const reason = 'The forwarder listed objects';
    const scope = namespace ? scopeOf(namespace, this.context.settings) : everyScope;
    this.openLists++;
    try {
      const value = await list();
      this.revision++;
      this.listedScopes.add(scope);
      this.sender.send(reason, [scope], deferMs);
      return value;
    } finally {
      if (--this.openLists === 0) {
        this.sender.send(reason, [...this.listedScopes]);
        this.listedScopes.clear();
      }
    }
  }

  private async listInto(tracker: Tracker, resource: Resource, namespace?: string): Promise<string> {
    const uids = new Set<string>();
    const version = await this.context.watcher.list(resource, { namespace }, (object) => {
      uids.add(object.metadata.uid ?? '');
      tracker.update(object, resource);
    });
    tracker.retain(uids, namespace, resource);
    return version;
  }

  /** One watch sees all pods, but only those that matter are ever listed. */
  private async listPods(namespace?: string): Promise<string> {
    const version = await this.context.watcher.currentVersion(resources.pod, namespace);
    this.pods.retain(new Set(), namespace);
    const selectors = [hasLabel(keys.marked), ...this.context.sources.flatMap(podSelectorsOf)];
    for (const selector of selectors) this.lookUp({ namespace, selector });
    for (const { filter } of this.claims.all()) {
      const selection = filter?.selection;
      if (selection?.kind === 'Pod' && isWithin(namespace, selection.namespace)) this.lookUp(selection);
    }
    return version;
  }
}
