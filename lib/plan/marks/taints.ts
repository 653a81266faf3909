import type { Node } from '../../model/cluster.js';
import { groupBy } from '../../model/lists.js';
import type { MarkAction } from '../../model/plan.js';
import type { KnownAddress } from '../journal/journal.js';
import { isAnyLeftFor, type Placement } from '../placement/placement.js';
import { hasWayOut } from '../targets/targets.js';
import type { Holding } from './desired.js';

/** What one claim wants of its startup taint on a selected node that has none of its addresses. */
interface WithoutAddress {
  uid: string;
  key: string;
  isTainted: boolean;
}

function withoutAddress(placement: Placement): WithoutAddress[] {
  const { view, waiting } = placement;
  const { startupTaint: key, withoutAddress: mode } = view.spec.marks;
  if (!key || view.claim.deleting) return [];
  if (mode === 'Taint') return view.targets.map(({ id }) => ({ uid: id, key, isTainted: true }));
  const admitted = mode === 'Admit' ? waiting.filter((target) => !isAnyLeftFor(placement, target)) : [];
  return admitted.map(({ id }) => ({ uid: id, key, isTainted: false }));
}

/**
 * Where claims share a taint's key, an address of any of them that can carry traffic removes it, and else `Taint` wins over `Admit`. So a node
 * gains no taint while it has an address whose claim cannot act.
 */
export function taintChanges(
  placements: Placement[],
  leftAloneOn: (node: Node) => KnownAddress | undefined,
): (node: Node, holdings: Holding[]) => MarkAction[] {
  const byNode = groupBy(placements.flatMap(withoutAddress), ({ uid }) => uid);
  return (object, holdings) => {
    const asked = byNode.get(object.uid) ?? [];
    const taintsOf = (some: Holding[]): string[] => some.flatMap(({ view }) => view.spec.marks.startupTaint ?? []);
    const served = taintsOf(holdings.filter(({ target }) => hasWayOut(target)));
    const undecided = taintsOf(holdings.filter(({ target }) => target.isSubnetPending || target.mayBeClosed));
    const wanted = new Set(asked.flatMap(({ key, isTainted }) => (isTainted && !served.includes(key) ? key : [])));
    return [...new Set([...served, ...asked.map(({ key }) => key)])]
      .filter((key) => !undecided.includes(key) && object.taints.includes(key) !== wanted.has(key))
      .filter((key) => !wanted.has(key) || !leftAloneOn(object))
      .map((key) => ({ type: wanted.has(key) ? 'addTaint' : 'removeTaint', object, key }));
  };
}
