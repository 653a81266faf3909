/** When a node or pod may gain or lose a mark, while lag and stalls stay within bounds. */
import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import type { NodeObject, PodObject } from '../stories.js';
import { readyLabelOf, tag } from './claims.js';
import type { Evidence } from './evidence.js';
import type { Frame } from './frame.js';
import { hasNetworkTaint, hasStaleSign, isTrue, starting, startingMs } from './health.js';
import { steadyHolder } from './moves.js';
import { maySeemClosed } from './preference.js';
import {
  addressAt,
  instanceOf,
  nameOf,
  nodeOf,
  nodeTarget,
  placeOnNode,
  podTarget,
  readyLabelsOn,
  samePlace,
  targetsOf,
} from './truth.js';

export type Markable = NodeObject | PodObject;

/** Wherever a claim could put an address for it, a node's lowest device first. */
export function placesOf(frame: Frame, object: Markable): Place[] {
  const isNode = object.kind === 'Node';
  const instance = instanceOf(frame, isNode ? (object as NodeObject) : nodeOf(frame, object as PodObject));
  const places = isNode
    ? [placeOnNode(frame, instance), placeOnNode(frame, instance, 1)]
    : [
        podTarget(frame, object as PodObject).place,
        frame.claims.some(({ spec }) => spec.attachTo) ? placeOnNode(frame, instance) : undefined,
      ];
  return places.filter((place) => place !== undefined);
}

export function hasStartupTaint({ spec }: Markable): boolean {
  return JSON.stringify(spec).includes('no-eip');
}

/** Each mark that says "this holds an address". */
function marksOn(object: Markable): string[] {
  const id = object.metadata.annotations?.[tag('allocation-id')];
  const isUntainted = object.kind === 'Node' && !hasStartupTaint(object);
  return [
    ...readyLabelsOn(object as NodeObject),
    ...(id ? [id] : []),
    ...(isTrue(object, tag('attached')) ? ['gate'] : []),
    ...(isUntainted ? ['untainted'] : []),
  ];
}

function admits(frame: Frame, { metadata }: Markable): boolean {
  return frame.claims.some(
    (claim) =>
      claim.spec.node?.withoutAddress === 'Admit' && targetsOf(frame, claim).some(({ uid }) => uid === metadata.uid),
  );
}

/** A node that has been starting ever since it joined carries nothing yet, unless its sign is stale. */
export function labelledEarly(before: Markable, after: Markable, { past }: Evidence): string | undefined {
  if (readyLabelsOn(after as NodeObject).length <= readyLabelsOn(before as NodeObject).length) return undefined;
  const mayServe = (frame: Frame, node: NodeObject) =>
    nodeTarget(frame, node).worst !== starting ||
    hasStaleSign(node) ||
    (hasNetworkTaint(node) && frame.at + startingMs <= past.now.at + 1000);
  const hasStarted = past.frames.some((frame) =>
    frame.nodes.some((node) => node.metadata.uid === after.metadata.uid && mayServe(frame, node)),
  );
  return hasStarted ? undefined : `${nameOf(after)} is labelled ready while it is starting`;
}

export function markedEarly(before: Markable, after: Markable, { remembered, seen }: Evidence): string | undefined {
  const isAdmitted = (mark: string) => mark === 'untainted' && seen.some((frame) => admits(frame, after));
  const added = marksOn(after).filter((mark) => !marksOn(before).includes(mark) && !isAdmitted(mark));
  if (added.length === 0) return undefined;
  const places = remembered.flatMap((frame) => {
    const then = [...frame.nodes, ...frame.pods].find(({ metadata }) => metadata.uid === after.metadata.uid);
    return placesOf(frame, then ?? after);
  });
  const held = remembered.flatMap((frame) => places.flatMap((place) => addressAt(frame, place)?.allocationId ?? []));
  const untrue = added.find((mark) => (mark.startsWith('eipalloc-') ? !held.includes(mark) : held.length === 0));
  return untrue && `${nameOf(after)} is marked "${untrue}" without holding the address`;
}

export function unmarkedWrongly(before: Markable, after: Markable, evidence: Evidence): string | undefined {
  const removed = marksOn(before).filter((mark) => !marksOn(after).includes(mark));
  const address = removed.length > 0 ? addressAt(evidence.now, placesOf(evidence.now, after)[0]) : undefined;
  const heldAllAlong = (each: Address) =>
    evidence.lagged.every((frame) => samePlace(frame.addresses.get(each.allocationId)?.association, each.association));
  const steady = address && heldAllAlong(address) && steadyHolder(address, evidence);
  if (!steady || steady.holder.uid !== after.metadata.uid) return undefined;
  const owners = evidence.seen.flatMap(({ claims }) => claims.filter(({ uid }) => steady.owners.includes(uid)));
  const labels = owners.map(readyLabelOf);
  // Another claim that selects the node may taint it, unless this one has the same taint.
  const ofTaint = owners.every(({ spec }) => spec.node?.startupTaint) ? ['untainted'] : [];
  const ofGateway = maySeemClosed(steady.holder, evidence.past)
    ? []
    : [...ofTaint, ...(new Set(labels).size === 1 ? labels : [])];
  const due = [address.allocationId, 'gate', ...ofGateway];
  const lost = removed.find((mark) => due.includes(mark));
  return lost && `${nameOf(after)} loses the mark "${lost}", although it is healthy and holds its address`;
}
