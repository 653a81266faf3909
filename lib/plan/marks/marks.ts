/**
 * What do nodes and pods say afterwards?
 *
 * `desired.ts` has the marks of a holder and of a standby, and `left-alone.ts` those that must stay while their claim
 * cannot act. `keys.ts` says which keys are ours to change, and `patches.ts` turns the difference into writes.
 * `taints.ts` has the startup taint, and `node-address.ts` what pods are told of their node.
 */

import type { Node, Pod } from '../../model/cluster.js';
import { keys } from '../../model/keys.js';
import { groupBy } from '../../model/lists.js';
import { type InParts, mapInParts } from '../../model/parts.js';
import type { DryRunAction, MarkAction } from '../../model/plan.js';
import { allPods } from '../../model/pods.js';
import { isOwnScope } from '../context.js';
import type { ActiveClaim, Known, KnownAddress } from '../journal/journal.js';
import type { OwnedAddresses } from '../ownership/ownership.js';
import type { Assignment, Placement, Stranded } from '../placement/placement.js';
import type { Target } from '../targets/targets.js';
import { type DesiredMarks, desiredMarks, type Holding, holdingAfter, holdingsOf, standbyLabelsOf } from './desired.js';
import { keysFor, writtenKeys } from './keys.js';
import {
  addressesLeftAlone,
  besideLeftAlone,
  leftAloneFinder,
  mayBeMarkedByUnreadClaim,
  standbyLabelsLeftAlone,
} from './left-alone.js';
import { enricher } from './node-address.js';
import { type MarkChanges, markChanges } from './patches.js';
import { taintChanges } from './taints.js';

export { unexplainedOnNodes } from './left-alone.js';

export interface MarkPlan {
  /** For each pod and node whose marks are wrong while the addresses stay where they are. */
  corrections: { object: Node | Pod; publicIp?: string; actions: MarkAction[] }[];
  /** For each assignment: the old holder's marks are withdrawn, and then the new one's published. */
  afterMove: ReadonlyMap<Assignment, MarkAction[]>;
  /** For a move that can wait: the marks of each end that this pass has not tried yet. */
  dryRunsBefore(assignment: Assignment, view: ActiveClaim): DryRunAction[];
}

export function* planMarks(
  owners: OwnedAddresses[],
  placements: Placement[],
  stranded: Stranded[],
  context: Known,
): InParts<MarkPlan> {
  // The mark keeps such a pod watched, so that its end wakes a pass.
  const strandedOn = new Map(
    stranded.flatMap((each) => (each.state === 'onItsPod' ? [[each.pod.uid, each.address]] : [])),
  );
  const { nodes, pods } = context.snapshot;
  const [holdings, standbyLabels] = [holdingsOf(placements, context), standbyLabelsOf(placements)];
  const leftAlone = addressesLeftAlone(owners, placements, context);
  const [leftAloneOn, labelsLeftAloneOn] = [
    leftAloneFinder(leftAlone, context),
    standbyLabelsLeftAlone(owners, context),
  ];
  const taintsOf = taintChanges(placements, leftAloneOn);
  const enrich = enricher(holdings, context);
  const moves = placements.flatMap(({ assignments, view }) => assignments.map((assignment) => ({ assignment, view })));
  const ends = groupBy(
    moves.flatMap(({ assignment: { placed, taker } }) => [placed.holder, taker]),
    (end) => end?.id,
  );

  function changesTo(object: Node | Pod, desired: DesiredMarks, held: Holding[]): MarkChanges {
    const written = writtenKeys(object, desired);
    const wanted = keysFor(object, desired, written, object.kind === 'Node' ? labelsLeftAloneOn(object) : []);
    if (object.kind === 'Pod') wanted.annotations = enrich(object, wanted.annotations);
    const changes = markChanges(object, desired, wanted, written);
    return object.kind === 'Node' && !desired.unsure
      ? { ...changes, all: [...changes.all, ...taintsOf(object, held)] }
      : changes;
  }

  function currentMarks(object: Node | Pod, held: Holding[]): DesiredMarks {
    const [desired, address] = [desiredMarks(object, held, standbyLabels.get(object.uid)), leftAloneOn(object)];
    const unsure = held.some((each) => each.address.openMove) ? 'addNothing' : undefined;
    if (held.length === 0 && mayBeMarkedByUnreadClaim(object, leftAlone, context))
      return { ...desired, unsure: 'leaveAsIs' };
    const unclaimed = held.length === 0 && strandedOn.get(object.uid)?.publicIp;
    if (!address && unclaimed) return { ...desired, annotations: { [keys.unclaimedAddress]: unclaimed } };
    if (!address) return { ...desired, unsure };
    const marks = besideLeftAlone(object, desired, address, owners, placements);
    return marks ? { ...marks, unsure } : { ...desired, unsure: 'leaveAsIs' };
  }

  /** An end that has to do with another address too is marked in the next step, once all outcomes are known. */
  function ofEnd(end: Target | undefined, address: KnownAddress, held: Holding[]): MarkChanges | undefined {
    const object = end?.object;
    if (!object || ends.get(end.id)?.length !== 1 || leftAloneOn(object)) return undefined;
    if (holdings.get(end.id)?.some((each) => each.address !== address)) return undefined;
    return changesTo(object, desiredMarks(object, held, standbyLabels.get(end.id)), held);
  }

  function ofMove(assignment: Assignment, view: ActiveClaim): MarkAction[] {
    const { placed, taker } = assignment;
    const withdrawal = ofEnd(placed.holder, placed.address, [])?.withdrawal;
    if (placed.holder?.object && !withdrawal) return [];
    return [...(withdrawal ?? []), ...(ofEnd(taker, placed.address, [holdingAfter(assignment, view)])?.all ?? [])];
  }

  function dryRunsBefore(assignment: Assignment, view: ActiveClaim): DryRunAction[] {
    const { placed, taker, canWait } = assignment;
    return (canWait ? [placed.holder, taker] : []).flatMap((end): DryRunAction[] => {
      const object = end?.object;
      if (!object || object.dryRun) return [];
      const others = (holdings.get(object.uid) ?? []).filter(({ address }) => address !== placed.address);
      const held = end === taker ? [...others, holdingAfter(assignment, view)] : others;
      const { all } = changesTo(object, desiredMarks(object, held, standbyLabels.get(object.uid)), held);
      // On a node that runs, Cilium's agent copies the labels by itself.
      const actions = all.filter((action) => action.type !== 'unmarkCiliumNode');
      return actions.length > 0 ? [{ type: 'dryRun', object, actions }] : [];
    });
  }

  const ownNodes = isOwnScope(undefined, context) ? nodes.values() : [];
  const changes = yield* mapInParts([...ownNodes, ...allPods(pods)], (object) => {
    const held = holdings.get(object.uid) ?? [];
    const desired = currentMarks(object, held);
    return { object, publicIp: desired.publicIp, actions: changesTo(object, desired, held).all };
  });
  return {
    corrections: changes.filter(({ actions }) => actions.length > 0),
    dryRunsBefore,
    afterMove: new Map(moves.map(({ assignment, view }) => [assignment, ofMove(assignment, view)])),
  };
}
