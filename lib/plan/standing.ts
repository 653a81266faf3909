import type { MarkSpec } from '../model/claim.js';
import type { Node, Pod } from '../model/cluster.js';
import type { Address } from '../model/ec2.js';
import { keys } from '../model/keys.js';
import type { StringMap } from '../model/kube.js';
import { groupBy, indexBy } from '../model/lists.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Decision } from './decision.js';
import { machineHealth } from './health.js';
import type { Entry, Ledger } from './ledger.js';
import { type Estate, mayBeSpokenFor } from './ownership.js';
import { nodeIp } from './places.js';
import type { Target } from './targets.js';

/** What is true of a pod or node, and so which marks it should have. */
export interface Standing {
  labels: StringMap;
  annotations: StringMap;
  /** The address that it holds. */
  publicIp?: string;
  startupTaint?: string;
  /** `keep`: its address's claim cannot act, so its marks stay. `fade`: its address may have left, so it gains none. */
  doubt?: 'keep' | 'fade';
}

const noStanding: Standing = { labels: {}, annotations: {} };

export function holding(base: Standing, target: Target, address: Address, marks: MarkSpec, isReady = true): Standing {
  const isPod = target.holder.kind === 'Pod';
  const { readyLabel, allocationAnnotation } = marks;
  return {
    labels: { ...base.labels, ...(readyLabel && !isPod && isReady && { [readyLabel]: 'true' }) },
    annotations: {
      [keys.publicIp]: address.publicIp,
      [keys.allocationId]: address.allocationId,
      ...(allocationAnnotation && isPod && { [allocationAnnotation]: address.allocationId }),
    },
    publicIp: address.publicIp,
    startupTaint: marks.startupTaint,
  };
}

export interface Standings {
  of(object: Node | Pod): Standing;
  /** As it would be without an address. */
  asStandby(object: Node | Pod): Standing;
  /** What pods on the node are told that its address is. */
  addressOf(node: Node): string | undefined;
  /** Some claim cannot say which nodes it selects. */
  incomplete: boolean;
}

function standbyStandings(decisions: Decision[]): Map<string, Standing> {
  const standings = new Map<string, Standing>();
  for (const { view } of decisions) {
    const { readyLabel, standbyValue } = view.spec.marks;
    if (!readyLabel || standbyValue === undefined || view.claim.deleting) continue;
    for (const { id } of view.targets) {
      standings.set(id, { annotations: {}, labels: { ...standings.get(id)?.labels, [readyLabel]: standbyValue } });
    }
  }
  return standings;
}

/** A node that may only have lost touch with the control plane is better than no gateway at all. */
function isReady({ health, object }: Target, hasHealthyHolder: boolean, context: Context): boolean {
  if (health !== 'failed' || object?.kind !== 'Node') return true;
  return !hasHealthyHolder && machineHealth(object, context).health !== 'failed';
}

/** A pass that was killed after marking the target of a move had seen that move succeed, although it could not store so. */
function markedTaker({ allocationId, pending }: Entry, view: ClaimView): Target | undefined {
  const taker = pending?.to && view.findHolder({ ...pending.to, associationId: '' }, undefined);
  return taker?.object?.annotations[keys.allocationId] === allocationId ? taker : undefined;
}

function holderStandings(
  decisions: Decision[],
  standbys: Map<string, Standing>,
  context: Context,
): Map<string, Standing> {
  const standings = new Map<string, Standing>();
  for (const { view, seats } of decisions) {
    const hasHealthyHolder = seats.some(({ holder }) => holder?.health === 'healthy');
    const enter = (target: Target | undefined, entry: Entry): void => {
      if (!target?.object) return;
      const base = standbys.get(target.id) ?? noStanding;
      const standing = holding(base, target, entry, view.spec.marks, isReady(target, hasHealthyHolder, context));
      standings.set(target.id, entry.pending ? { ...standing, doubt: 'fade' } : standing);
    };
    for (const { holder, entry } of seats) enter(holder ?? markedTaker(entry, view), entry);
  }
  return standings;
}

/** Whether the address is on a target that the claim selects, and whose marks are not those of another address. */
function isOnATarget({ allocationId, association }: Entry, { findHolder, records }: ClaimView): boolean {
  const holder = findHolder(association, records.get(allocationId));
  return holder !== undefined && (holder.object?.annotations[keys.allocationId] ?? allocationId) === allocationId;
}

/** The addresses whose holders keep their marks on this claim's account, even if it cannot act on them. */
function stakesOf({ view, kept, suspended }: Estate, ledger: Ledger): Entry[] {
  if (view.claim.deleting) return suspended;
  const recorded = [...view.records.keys()]
    .flatMap((id) => ledger.entries.get(id) ?? [])
    .filter((entry) => view.frozen || isOnATarget(entry, view));
  // A claim that could not be read or stored may have just been handed an address that it has no record of yet.
  return [...recorded, ...suspended, ...(view.spec ? kept : [])];
}

/** Addresses that no claim can act on now, although one has, or may have, a stake in them. */
function inLimbo(estates: Estate[], decisions: Decision[], ledger: Ledger, context: Context): Entry[] {
  const decided = new Set(decisions.flatMap(({ estate }) => [...estate.kept, ...estate.leaving]));
  const staked = new Set(estates.flatMap((estate) => stakesOf(estate, ledger)));
  // A claim whose namespace has lost its privilege may still have an address on a node.
  const { privilegedOnly } = context.snapshot;
  return [...ledger.entries.values()].filter(
    (entry) => !decided.has(entry) && (staked.has(entry) || privilegedOnly || mayBeSpokenFor(entry, context)),
  );
}

/** Finds the one of these addresses that is attached to a pod or node. */
function addressFinder(entries: Entry[], context: Context): (object: Node | Pod) => Entry | undefined {
  const byIp = groupBy(entries, ({ association }) => association?.privateIp);
  const byInstance = groupBy(entries, ({ association }) => association?.instanceId);
  return (object) => {
    if (object.kind === 'Pod') return object.ip && !object.finished ? byIp.get(object.ip)?.[0] : undefined;
    const ip = nodeIp(object, context);
    const onInstance = (object.instanceId && byInstance.get(object.instanceId)) || [];
    return onInstance.find(({ association }) => ip === undefined || association?.privateIp === ip);
  };
}

const addressTypes = ['ExternalIP', 'ExternalDNS', 'InternalIP', 'InternalDNS', 'Hostname'];

/** A node's status goes on showing an Elastic IP for a while after it has moved away. */
function listedAddress({ addresses, instanceId }: Node, byPublicIp: Map<string, Entry>): string | undefined {
  const current = addresses.filter(
    ({ address }) => !byPublicIp.has(address) || byPublicIp.get(address)?.association?.instanceId === instanceId,
  );
  return addressTypes.flatMap((wanted) => current.find(({ type }) => type === wanted)?.address ?? [])[0];
}

export function standingsOf(estates: Estate[], decisions: Decision[], ledger: Ledger, context: Context): Standings {
  const standbys = standbyStandings(decisions);
  const holders = holderStandings(decisions, standbys, context);
  const limbo = inLimbo(estates, decisions, ledger, context);
  const limboOn = addressFinder(limbo, context);
  const claimedOn = addressFinder([...limbo, ...decisions.flatMap(({ estate }) => estate.kept)], context);
  const byPublicIp = indexBy(
    [...ledger.entries.values()].filter(({ unseen }) => !unseen),
    ({ publicIp }) => publicIp,
  );
  const asStandby = ({ uid }: Node | Pod): Standing => standbys.get(uid) ?? noStanding;
  return {
    of: (object) => holders.get(object.uid) ?? (limboOn(object) ? { ...noStanding, doubt: 'keep' } : asStandby(object)),
    asStandby,
    addressOf: (node) =>
      holders.get(node.uid)?.publicIp ?? claimedOn(node)?.publicIp ?? listedAddress(node, byPublicIp),
    incomplete: !context.snapshot.claimsComplete || estates.some(({ view }) => view.frozen),
  };
}
