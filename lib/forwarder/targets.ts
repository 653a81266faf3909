import type { ClaimSpec, MarkSpec } from '../model/claim.js';
import type { Node, Pod } from '../model/cluster.js';
import type { StringMap } from '../model/kube.js';
import { matcher, requirementsOf, type Selector } from '../model/selector.js';

/** Which pods to read. Without a namespace, those of all. */
export interface PodQuery {
  namespace?: string;
  selector: Selector;
  name?: string;
}

/** A selector, ready to be tried on many objects. */
export interface Interest {
  matches(labels: StringMap): boolean;
  labelKeys: string[];
}

export interface ClaimInterest extends Interest {
  marks: MarkSpec;
  /** Absent if it selects nodes. */
  pods?: PodQuery;
}

export function interestIn(selector: Selector): Interest {
  return { matches: matcher(selector), labelKeys: requirementsOf(selector).map(({ key }) => key) };
}

export function interestOfClaim({ target, marks }: ClaimSpec, namespace: string): ClaimInterest | undefined {
  if (target.kind === 'nodes') return { ...interestIn(target.selector), marks };
  if (target.kind !== 'pods') return undefined;
  return { ...interestIn(target.selector), marks, pods: { namespace, selector: target.selector, name: target.name } };
}

/** Whether a label that one of the selectors names has changed, as one has if their verdict has. */
export function isRelabelled(before: Node | Pod, after: Node | Pod, interests: Interest[]): boolean {
  return interests.some(({ labelKeys }) => labelKeys.some((key) => before.labels[key] !== after.labels[key]));
}

/** What the claims select, by claim uid. It is grouped by namespace, since each pod event of the cluster asks. */
export class Targets {
  private readonly ofNodes = new Map<string, ClaimInterest>();
  private readonly ofPods = new Map<string, Map<string, ClaimInterest>>();

  set(uid: string, namespace: string, interest: ClaimInterest | undefined): void {
    const neighbours = this.ofPods.get(namespace) ?? new Map<string, ClaimInterest>();
    neighbours.delete(uid);
    this.ofNodes.delete(uid);
    if (interest) (interest.pods ? neighbours : this.ofNodes).set(uid, interest);
    if (neighbours.size > 0) this.ofPods.set(namespace, neighbours);
    else this.ofPods.delete(namespace);
  }

  selecting(view: Node | Pod): ClaimInterest[] {
    const candidates = view.kind === 'Node' ? this.ofNodes : this.ofPods.get(view.namespace);
    return [...(candidates?.values() ?? [])].filter(
      ({ pods, matches }) => (pods?.name ?? view.name) === view.name && matches(view.labels),
    );
  }

  podQueries(): PodQuery[] {
    return [...this.ofPods.values()].flatMap((interests) => [...interests.values()].flatMap(({ pods }) => pods ?? []));
  }
}
