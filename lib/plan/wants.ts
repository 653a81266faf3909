import { maxAddressesPerClaim } from '../model/claim.js';
import { groupBy, indexBy, sortBy } from '../model/lists.js';
import type { Problem } from '../model/reasons.js';
import { mayUse } from '../model/rights.js';
import type { AddressRecord } from '../model/state.js';
import { type Tags, tagKeys } from '../model/tags.js';
import type { ClaimView } from './claims.js';
import type { Context } from './context.js';
import type { Entry, Ledger } from './ledger.js';

/** What a claim would have if it were alone in the cluster. */
export interface Wants {
  wanted: Entry[];
  /** Its own allocations that it has no more use for, and may release. */
  releasable: Entry[];
  /** Second addresses of a request that it has no memory of. An earlier claim of its name may have published them. */
  doubtful: Entry[];
  /** Addresses that it recorded and would keep, whose tags no longer let it. */
  barred: AddressRecord[];
  problems: Problem[];
  /** By allocation id: the name that an address is kept for, where its tag does not say so yet. */
  pins: Map<string, string>;
  /** By allocation id. */
  absentSince: Map<string, string>;
}

export function noWants(): Wants {
  return {
    wanted: [],
    releasable: [],
    doubtful: [],
    barred: [],
    problems: [],
    pins: new Map(),
    absentSince: new Map(),
  };
}

/** The ledger, indexed so that a thousand claims need not each search a thousand addresses. */
export interface Catalog {
  byName(name: string): Entry | undefined;
  ownedBy(claimKey: string): Entry[];
  taggedWith(tags: Tags): Entry[];
}

export function catalogOf({ entries }: Ledger): Catalog {
  const all = [...entries.values()];
  const byPublicIp = indexBy(all, ({ publicIp }) => publicIp);
  const byOwner = groupBy(all, ({ rights }) => rights.owner);
  const byTagKey = new Map<string, Map<string | undefined, Entry[]>>();
  return {
    byName: (name) => entries.get(name) ?? byPublicIp.get(name),
    ownedBy: (claimKey) => byOwner.get(claimKey) ?? [],
    taggedWith(tags) {
      const [first, ...rest] = Object.entries(tags);
      if (!first) return [];
      const [key, value] = first;
      // An address that a claim allocated is never picked by its tags: a tenant chooses those.
      const byValue = byTagKey.get(key) ?? groupBy(byOwner.get(undefined) ?? [], (entry) => entry.tags[key]);
      byTagKey.set(key, byValue);
      return (byValue.get(value) ?? []).filter((entry) =>
        rest.every(([other, wanted]) => entry.tags[other] === wanted),
      );
    },
  };
}

export function notTagged(name: string, { claim }: ClaimView, { settings }: Context): Problem {
  const tags = `${tagKeys.cluster}=${settings.clusterName} and ${tagKeys.namespace}=${claim.namespace}`;
  return {
    reason: 'AddressNotTagged',
    message: `The tags of ${name} do not let this claim use it, so it is left alone. An administrator can set ${tags} with eipctl adopt.`,
  };
}

export function wantsByName(names: string[], view: ClaimView, catalog: Catalog, context: Context): Wants {
  const wants = noWants();
  for (const name of names) {
    const entry = catalog.byName(name);
    if (!entry) {
      const message = `There is no Elastic IP ${name} in this account and region. Correct addresses.existing.`;
      wants.problems.push({ reason: 'NoAddress', message });
    } else if (mayUse(entry.rights, view.claim.namespace, context.settings)) {
      wants.wanted.push(entry);
    } else {
      wants.problems.push(notTagged(name, view, context));
    }
  }
  return { ...wants, wanted: [...new Set(wants.wanted)] };
}

export function wantsByTags(tags: Tags, view: ClaimView, catalog: Catalog, context: Context): Wants {
  const matching = catalog.taggedWith(tags);
  const unseen = [...view.records.keys()]
    .flatMap((id) => catalog.byName(id) ?? [])
    .filter((entry) => entry.unseen && !entry.rights.owner);
  const usable = [...matching, ...unseen].filter(({ rights }) =>
    mayUse(rights, view.claim.namespace, context.settings),
  );
  const wanted = sortBy(usable, ({ allocationId }) => [!view.records.has(allocationId), allocationId]).slice(
    0,
    maxAddressesPerClaim,
  );
  if (wanted.length > 0) return { ...noWants(), wanted };
  const described = Object.entries(tags)
    .map(([key, value]) => `${key}=${value}`)
    .join(', ');
  const problem: Problem =
    matching.length > 0
      ? notTagged(`each address with ${described}`, view, context)
      : {
          reason: 'NoAddress',
          message: `No Elastic IP has the tags ${described}. Tag one, or correct addresses.matchTags.`,
        };
  return { ...noWants(), problems: [problem] };
}
