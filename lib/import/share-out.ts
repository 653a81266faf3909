/** Which addresses each claim gets. The old tools share a pool among their targets, but an address has one claim. */

import type { Address } from '../model/ec2.js';
import { sortBy } from '../model/lists.js';
import { claimKey, nativeSource } from '../model/rights.js';
import { tagKeys } from '../model/tags.js';
import type { Draft, ImportContext } from './draft.js';

export interface Shares {
  byDraft: Map<Draft, Address[]>;
  refusals: string[];
}

export function keyOf({ namespace, name }: Draft): string {
  return claimKey(nativeSource, namespace, name);
}

function formerOwner(address: Address, draft: Draft, context: ImportContext): string | undefined {
  return context.formerOwner({ address, namespace: draft.namespace, claim: keyOf(draft) });
}

/** An adoption within one namespace leaves an allocation its claim's. */
function howToTake(address: Address, { namespace }: Draft, context: ImportContext): string {
  return context.formerOwner({ address, namespace })
    ? `eipctl adopt ${address.publicIp} --cluster-name ${context.settings.clusterName} --namespace ${namespace} --takeover --force`
    : `aws ec2 delete-tags --resources ${address.allocationId} --tags Key=${tagKeys.claim}`;
}

/** An address that is in use stays with its holder's claim. */
function shareHeld(drafts: Draft[], takers: Map<Address, Draft>, context: ImportContext): string[] {
  const refusals: string[] = [];
  for (const draft of drafts) {
    for (const address of draft.held.filter((each) => !takers.has(each))) {
      takers.set(address, draft);
      const owner = formerOwner(address, draft, context);
      const use = `${draft.from} uses ${address.publicIp}, whose tags say that it belongs to ${owner}`;
      if (owner) refusals.push(`${use}. To take it from there: ${howToTake(address, draft, context)}`);
    }
  }
  return refusals;
}

/** A free address goes to the claim that has the most targets without one. */
function shareFree(drafts: Draft[], takers: Map<Address, Draft>, context: ImportContext): void {
  const lacking = new Map(drafts.map((draft) => [draft, draft.lacking]));
  const pooled = new Set(drafts.flatMap(({ pool }) => pool));
  for (const address of sortBy([...pooled], ({ allocationId }) => [allocationId])) {
    if (takers.has(address)) continue;
    const { publicIp, association } = address;
    const sharers = drafts.filter(({ pool }) => pool.includes(address));
    const allowed = sharers.filter((draft) => !formerOwner(address, draft, context));
    const [taker] = sortBy(allowed, (draft) => [-(lacking.get(draft) ?? 0)]);
    if (association) {
      const place = association.instanceId ?? association.networkInterfaceId;
      context.note(`${publicIp} is left out: it is attached to something that no claim selects, on ${place}.`);
    } else if (taker) {
      takers.set(address, taker);
      lacking.set(taker, (lacking.get(taker) ?? 0) - 1);
      if (sharers.length > 1) context.note(`${publicIp} is free and in a shared pool. Only ${keyOf(taker)} gets it.`);
    } else if (sharers[0]) {
      context.note(`${publicIp} is left out: it belongs to ${formerOwner(address, sharers[0], context)}.`);
    }
  }
}

export function shareOut(drafts: Draft[], context: ImportContext): Shares {
  const takers = new Map<Address, Draft>();
  const refusals = shareHeld(drafts, takers, context);
  shareFree(drafts, takers, context);
  const byDraft = new Map(drafts.map((draft): [Draft, Address[]] => [draft, []]));
  for (const [address, draft] of takers) byDraft.get(draft)?.push(address);
  return { byDraft, refusals };
}
