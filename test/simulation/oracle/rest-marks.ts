/** Which marks nodes and pods have once the faults have stopped. */

import type { Address } from '../../../tools/emulator/ec2/model.js';
import { materialize } from '../foreign.js';
import type { NodeObject, PodObject } from '../stories.js';
import { type Claim, isActive, isForbidden, mayUse, readyLabelOf, tag } from './claims.js';
import type { Frame } from './frame.js';
import { hasStaleSign, isStarting, isTrue } from './health.js';
import { hasStartupTaint, type Markable, placesOf } from './marks.js';
import type { Past } from './past.js';
import { type Holding, holdings, isFrozen, type Wrongs } from './rest.js';
import {
  addressAt,
  hasFailed,
  instanceOf,
  isFailing,
  isHealthy,
  nameOf,
  nodeOf,
  nodeTarget,
  readyLabelsOn,
  samePlace,
  targetsOf,
} from './truth.js';

/** The lowest device's first. */
function heldBy(frame: Frame, object: Markable, all: Holding[]): Holding[] {
  const own = all.filter(({ holder }) => holder?.object === object);
  return placesOf(frame, object).flatMap((place) => own.filter(({ address }) => samePlace(address.association, place)));
}

function* standbyLabel(frame: Frame, node: NodeObject): Wrongs {
  const value = node.metadata.labels?.[materialize.readyLabel];
  const isSelected = frame.claims.some(
    (claim) => claim.kind === 'Eip' && isActive(claim) && targetsOf(frame, claim).some(({ object }) => object === node),
  );
  const mayBeLeft = frame.claims.some((claim) => claim.kind === 'Eip' && isForbidden(claim));
  if (isSelected ? value === undefined : value !== undefined && !mayBeLeft) {
    yield `${nameOf(node)} has the ready-status ${value}`;
  }
}

/** `undefined` if it may have the label or not: a node that is starting keeps one, and gains none. */
function needsReadyLabel(frame: Frame, { claim, holder }: Holding, all: Holding[], past: Past): boolean | undefined {
  const node = holder?.object as NodeObject;
  const hasBeenStarting = past.frames.some((then) =>
    then.nodes.some((each) => each.metadata.uid === node.metadata.uid && isStarting(each)),
  );
  if (holder?.isClosed) return false;
  if (holder && !isFailing(holder)) return isStarting(node) && !hasStaleSign(node) ? undefined : true;
  const mayServe = (each: Holding) =>
    each.claim === claim &&
    each.holder?.node &&
    !hasFailed(each.holder) &&
    readyLabelsOn(each.holder.node).includes(readyLabelOf(claim));
  if (holder && hasFailed(holder) && (holder.takesNone || !hasBeenStarting) && all.some(mayServe)) return false;
  const isNeeded =
    instanceOf(frame, node)?.state === 'running' &&
    !all.some((each) => each.claim === claim && isHealthy(each.holder) && !each.holder?.isClosed);
  return isNeeded && hasBeenStarting ? undefined : isNeeded;
}

function* readyLabels(frame: Frame, node: NodeObject, own: Holding[], all: Holding[], past: Past): Wrongs {
  const has = readyLabelsOn(node);
  const needs = own.map((each) => ({ label: readyLabelOf(each.claim), is: needsReadyLabel(frame, each, all, past) }));
  for (const { label, is } of needs) if (is && !has.includes(label)) yield `${nameOf(node)} lacks ${label}`;
  for (const label of has) {
    if (!needs.some((each) => each.label === label && each.is !== false)) yield `${nameOf(node)} still has ${label}`;
  }
}

function* claimLabels(frame: Frame, node: NodeObject, own: Holding[], all: Holding[], past: Past): Wrongs {
  const prefix = 'claim.elasticip.eks/';
  const named = Object.keys(node.metadata.labels ?? {}).flatMap((key) =>
    key.startsWith(prefix) ? key.slice(prefix.length).replace(/.*_/, '') : [],
  );
  const native = own.filter(({ claim }) => claim.kind === 'EipClaim');
  const needs = native.map((each) => ({
    name: each.claim.object.metadata.name,
    is: needsReadyLabel(frame, each, all, past),
  }));
  for (const { name, is } of needs) if (is && !named.includes(name)) yield `${nameOf(node)} does not name ${name}`;
  for (const name of named) {
    if (!needs.some((each) => each.name === name && each.is !== false)) yield `${nameOf(node)} still names ${name}`;
  }
}

function* startupTaint(frame: Frame, node: NodeObject, own: Holding[]): Wrongs {
  const isTainted = hasStartupTaint(node);
  if (
    isTainted &&
    own.some(({ claim, holder }) => claim.spec.node?.startupTaint && holder && !isFailing(holder) && !holder.isClosed)
  ) {
    yield `${nameOf(node)} still has its startup taint`;
  }
  const [claim, ...others] = frame.claims.filter((each) =>
    targetsOf(frame, each).some(({ object }) => object === node),
  );
  const holdsAny = placesOf(frame, node).some((place) => addressAt(frame, place));
  if (!claim || !isActive(claim) || others.length > 0 || holdsAny || !isHealthy(nodeTarget(frame, node, claim))) return;
  if (
    (claim.spec.node?.withoutAddress ?? (claim.spec.node?.startupTaint && 'Taint')) === (isTainted ? 'Admit' : 'Taint')
  ) {
    yield `${nameOf(node)} has no address, and is ${isTainted ? 'not admitted' : 'not tainted'}`;
  }
}

function* nodeMarks(frame: Frame, node: NodeObject, own: Holding[], all: Holding[], past: Past): Wrongs {
  const { annotations = {}, labels = {}, uid = '' } = node.metadata;
  if (labels[tag('public-ip')] !== own[0]?.address.publicIp) yield `${nameOf(node)} has a wrong public-ip label`;
  if (annotations[tag('unreachable')] && !frame.silences.get(uid)?.stored)
    yield `${nameOf(node)} is still called unreachable`;
  yield* readyLabels(frame, node, own, all, past);
  yield* claimLabels(frame, node, own, all, past);
  yield* startupTaint(frame, node, own);
  yield* standbyLabel(frame, node);
}

function* podMarks(frame: Frame, pod: PodObject, holding: Holding | undefined, all: Holding[]): Wrongs {
  const { annotations = {}, labels = {} } = pod.metadata;
  if (
    annotations[materialize.allocationAnnotation] !==
    (holding?.claim.kind === 'Eip' ? holding.address.allocationId : undefined)
  )
    yield `${nameOf(pod)} has a wrong allocation_id`;
  if (pod.spec?.readinessGates?.length && isTrue(pod, tag('attached')) !== !!holding)
    yield `${nameOf(pod)} has a wrong gate`;
  const node = nodeOf(frame, pod);
  const nodes = node && heldBy(frame, node, all)[0]?.address.publicIp;
  const isEnriched = labels[tag('enrich')] && pod.status?.phase === 'Running';
  if (isEnriched && nodes && annotations[tag('node-address')] !== nodes)
    yield `${nameOf(pod)} does not know its node's address`;
}

/** Marks stay as they are while their address's claim is forbidden, and where it was left after it was retagged away. */
function isLeftAlone(frame: Frame, object: NodeObject | PodObject, past: Past): boolean {
  const held = placesOf(frame, object).flatMap((place) => addressAt(frame, place) ?? []);
  const marked = frame.addresses.get(object.metadata.annotations?.[tag('allocation-id')] ?? '');
  if ([...held, marked].some((address) => address && isFrozen(frame, address, past))) return true;
  const isRetagged = (claim: Claim, address: Address) =>
    !mayUse(claim, address) && past.hasEverAskedFor(claim, address.allocationId);
  // A node and its pods on the host network share one place.
  const isSelected = (claim: Claim, { association }: Address) =>
    targetsOf(frame, claim).some((target) => target.object === object || samePlace(target.place, association));
  return frame.claims.some((claim) => held.some((address) => isRetagged(claim, address) && isSelected(claim, address)));
}

export function* marksMatchHolders(frame: Frame, past: Past): Wrongs {
  const all = holdings(frame);
  for (const object of [...frame.nodes, ...frame.pods]) {
    const own = heldBy(frame, object, all);
    const holdsMore = placesOf(frame, object).filter((place) => addressAt(frame, place)).length > own.length;
    if ((holdsMore || own.length === 0) && isLeftAlone(frame, object, past)) continue;
    for (const key of [tag('public-ip'), 'external-dns.kubernetes.io/target']) {
      const [shown, held] = [object.metadata.annotations?.[key], own[0]?.address.publicIp];
      if (shown !== held) yield `${nameOf(object)} shows ${shown} as ${key}, and holds ${held}`;
    }
    if (object.kind === 'Node') yield* nodeMarks(frame, object as NodeObject, own, all, past);
    else yield* podMarks(frame, object as PodObject, own[0], all);
  }
}
