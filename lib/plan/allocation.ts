import type { AllocateSpec } from '../model/claim.js';
import { indexBy } from '../model/lists.js';
import type { Chain } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import { isPrivileged } from '../model/rights.js';
import { type AllocationRequest, subjects } from '../model/state.js';
import { type Tags, tagKeys } from '../model/tags.js';
import { timestamp } from '../model/time.js';
import { type ActiveClaim, blockingRefusal, type ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Ledger } from './ledger.js';
import { isRecent, nextLookFor } from './memory.js';
import type { Estate } from './ownership.js';

export interface Allocation {
  chains: Chain[];
  /** What the memory should hold before the chains add theirs. */
  requests: AllocationRequest[];
  /** Requests whose address may yet appear. */
  awaited: number;
  problem?: Problem;
}

/** Allocations that belong to each namespace, or may. The chains of a plan are added as they are made. */
export type Usage = Map<string, number>;

export function usageOf(views: ClaimView[], ledger: Ledger, context: Context): Usage {
  const usage: Usage = new Map();
  const count = (namespace: string): void => void usage.set(namespace, (usage.get(namespace) ?? 0) + 1);
  const seen = new Set<string | undefined>();
  for (const { rights } of [...ledger.entries.values(), ...ledger.saidReleased]) {
    seen.add(rights.request);
    if (rights.cluster === context.settings.clusterName && rights.owner && rights.namespace) count(rights.namespace);
  }
  for (const { claim, memory } of views) {
    for (const { id, at, address } of memory.requests)
      if (!address && !seen.has(id) && isRecent(at, context)) count(claim.namespace);
  }
  return usage;
}

/** A request is answered by its reply, or by an address that carries its id. */
function withAnswers({ claim, memory }: ClaimView, ledger: Ledger, { now }: Context): AllocationRequest[] {
  if (memory.requests.every(({ address }) => address)) return memory.requests;
  const byRequest = indexBy(
    [...ledger.entries.values()].filter(({ rights }) => rights.owner === claim.key),
    ({ rights }) => rights.request,
  );
  return memory.requests.map((request) => {
    const entry = request.address ? undefined : byRequest.get(request.id);
    return entry
      ? { ...request, at: timestamp(now), address: { allocationId: entry.allocationId, publicIp: entry.publicIp } }
      : request;
  });
}

interface Need {
  /** One item for each address to allocate: the name that it is for, if any. */
  slots: (string | undefined)[];
  problem?: Problem;
}

function needOf(
  { kept, barred, pins, outbid }: Estate,
  view: ActiveClaim,
  { size }: AllocateSpec,
  awaited: AllocationRequest[],
  ledger: Ledger,
): Need {
  const { targets, claim } = view;
  if ('count' in size) {
    const canBeServed = targets.length === 0 || targets.some(({ problem }) => !problem);
    const returning = [...outbid].filter(({ rights }) => rights.owner === claim.key);
    const missing = canBeServed ? size.count - kept.length - returning.length - barred.length - awaited.length : 0;
    return { slots: Array.from({ length: Math.max(0, missing) }, () => undefined) };
  }
  const served = new Set([...pins.values(), ...[...barred, ...awaited].map(({ keptFor }) => keptFor)]);
  const names = targets
    .filter(({ rank, place, holder }) => rank !== undefined && place && !served.has(holder.name))
    .map(({ holder }) => holder.name);
  if (names.length === 0) return { slots: [] };
  const { max } = size.perTarget;
  const owned = new Set(
    [...kept, ...[...ledger.entries.values()].filter(({ rights }) => rights.owner === claim.key)].map(
      ({ allocationId }) => allocationId,
    ),
  );
  const room = Math.max(
    0,
    max - new Set([...owned, ...barred.map(({ allocationId }) => allocationId)]).size - awaited.length,
  );
  const message = `${names[room]} has no address, because the claim has its ${max}, retained ones included. Raise perTarget.max, or release one with eipctl release.`;
  return { slots: names.slice(0, room), problem: names.length > room ? { reason: 'NoAddress', message } : undefined };
}

function withinLimit(need: Need, { claim }: ClaimView, usage: Usage, { settings }: Context): Need {
  if (isPrivileged(claim.namespace, settings)) return need;
  const used = usage.get(claim.namespace) ?? 0;
  const slots = need.slots.slice(0, Math.max(0, settings.maxAddressesPerNamespace - used));
  usage.set(claim.namespace, used + slots.length);
  if (slots.length === need.slots.length) return need;
  const message = `Namespace ${claim.namespace} has allocated the ${settings.maxAddressesPerNamespace} addresses that it may, retained ones included. Release some, or raise maxAddressesPerNamespace.`;
  return { slots, problem: { reason: 'QuotaExceeded', message } };
}

export function userTags(spec: AllocateSpec, { settings }: Context): Tags {
  return { ...settings.defaultTags, ...spec.tags };
}

function allocationChain(
  { claim }: ClaimView,
  spec: AllocateSpec,
  { requestId, keptFor, repeats }: { requestId: string; keptFor?: string; repeats?: AllocationRequest },
  context: Context,
): Chain {
  const tags: Tags = {
    ...userTags(spec, context),
    ...spec.birthTags,
    ...spec.ownerTags,
    [tagKeys.cluster]: context.settings.clusterName,
    [tagKeys.namespace]: claim.namespace,
    [tagKeys.claim]: claim.key,
    [tagKeys.request]: requestId,
    ...(keptFor && { [tagKeys.target]: keptFor }),
  };
  return {
    key: `allocate/${claim.key}`,
    urgent: false,
    reason: keptFor ? `${keptFor} has no address of its own` : 'the claim has fewer addresses than it asks for',
    actions: [{ type: 'allocate', requestId, repeats, keptFor, origin: spec.origin, tags }],
  };
}

export function planAllocation(
  estate: Estate,
  view: ActiveClaim,
  ledger: Ledger,
  usage: Usage,
  newRequestId: () => string,
  context: Context,
): Allocation {
  const requests = withAnswers(view, ledger, context);
  const open = requests.filter(({ address }) => !address);
  const awaited = open.filter(({ at }) => isRecent(at, context));
  for (const { at } of awaited) context.due(nextLookFor(at, context));
  const overdue = open.filter((request) => !awaited.includes(request));
  const settled = {
    chains: [],
    requests,
    awaited: awaited.length,
  };
  const spec = view.spec.addresses;
  if (spec.kind !== 'allocate' || view.claim.deleting) return settled;

  const need = needOf(estate, view, spec, awaited, ledger);
  if (need.slots.length === 0) return { ...settled, problem: need.problem };
  const refusal = blockingRefusal(view, subjects.allocation, context);
  if (refusal) return { ...settled, problem: refusal };
  const { slots, problem } = withinLimit(need, view, usage, context);
  const chains = slots.map((keptFor) => {
    // The same id again, so that the first address, should it exist after all, is known for a duplicate.
    const index = overdue.findIndex((request) => request.keptFor === keptFor);
    const [repeated] = index < 0 ? [] : overdue.splice(index, 1);
    const request = { requestId: repeated?.id ?? newRequestId(), keptFor, repeats: repeated };
    return allocationChain(view, spec, request, context);
  });
  return { ...settled, chains, problem };
}
