import type { Action, Chain } from '../model/plan.js';
import type { Problem } from '../model/reasons.js';
import { subjects } from '../model/state.js';
import { isReservedTag, type Tags, tagKeys } from '../model/tags.js';
import { userTags } from './allocation.js';
import { type ActiveClaim, blockingRefusal } from './claims.js';
import type { Context } from './context.js';
import type { Seat } from './seats.js';

export interface Tagging {
  chains: Chain[];
  /** For the memory: the user's keys that are, or are about to be, on an address. */
  keys: string[];
  problems: Problem[];
}

function tagActions({ entry, pin, holder }: Seat, wanted: Tags | undefined, dropped: string[]): Action[] {
  const all = { ...wanted, ...(wanted && pin !== undefined && { [tagKeys.target]: pin }) };
  const changed = Object.entries(all).filter(([key, value]) => entry.tags[key] !== value);
  // Permission to take an address is for one move only.
  const spent = holder && !entry.pending ? [tagKeys.takeover] : [];
  const keys = [...dropped, ...spent].filter((key) => Object.hasOwn(entry.tags, key));
  const actions: Action[] = [];
  if (keys.length > 0) actions.push({ type: 'untag', address: entry, keys });
  if (changed.length > 0) actions.push({ type: 'tag', address: entry, tags: Object.fromEntries(changed) });
  return actions;
}

/** Keeps the tags of a claim's own allocations in step with its spec. */
export function planTagging(view: ActiveClaim, seats: Seat[], context: Context): Tagging {
  const { addresses } = view.spec;
  const own = addresses.kind === 'allocate' ? userTags(addresses, context) : undefined;
  const wanted = addresses.kind === 'allocate' ? { ...own, ...addresses.ownerTags } : undefined;
  const isOnAnAddress = (key: string): boolean =>
    seats.some(({ entry }) => entry.unseen || Object.hasOwn(entry.tags, key));
  const dropped = wanted
    ? view.memory.tagKeys.filter((key) => !Object.hasOwn(wanted, key) && !isReservedTag(key) && isOnAnAddress(key))
    : [];
  const tagging: Tagging = {
    chains: [],
    problems: [],
    keys: own ? [...Object.keys(own), ...dropped].sort() : view.memory.tagKeys,
  };
  for (const seat of seats) {
    const actions = seat.entry.unseen ? [] : tagActions(seat, wanted, dropped);
    if (actions.length === 0) continue;
    const subject = subjects.tags(seat.entry.allocationId);
    const refusal = blockingRefusal(view, subject, context);
    if (refusal) tagging.problems.push(refusal);
    else
      tagging.chains.push({ key: subject, urgent: false, reason: 'its tags are out of step with the claim', actions });
  }
  return tagging;
}
