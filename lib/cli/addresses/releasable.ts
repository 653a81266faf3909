import * as z from 'zod';
import type { Preview } from '../../doctor/preview.js';
import type { Claim } from '../../model/claim.js';
import type { Address } from '../../model/ec2.js';
import type { Read } from '../../model/faults.js';
import type { ReleaseCheck } from '../../model/lookups.js';
import type { Ports } from '../../model/ports.js';
import type { Rights } from '../../model/rights.js';
import { selectsByTags } from '../../model/selection.js';
import { compatModes, type Settings } from '../../model/settings.js';
import { lookUp } from '../../pass/observe/lookups.js';
import { sourcesFor } from '../../sources/index.js';
import { describeAddress } from './address-names.js';
import { rightsByAnyTool } from './adoption.js';
import { lostIn } from './lost.js';

const poolSchema = z.object({ addresses: z.object({ matchTags: z.record(z.string(), z.string()) }) });

/** By the text of its spec, so that a claim that is invalid, forbidden or outbid still protects what it asks for. */
function asksFor({ object }: Claim, { allocationId, publicIp, tags }: Address, rights: Rights): boolean {
  const text = JSON.stringify(object.spec ?? {});
  if ([allocationId, publicIp].some((name) => text.includes(`"${name}"`))) return true;
  const matchTags = poolSchema.safeParse(object.spec).data?.addresses.matchTags;
  return matchTags !== undefined && selectsByTags(matchTags, tags, rights);
}

/** The spec of a claim that is past a limit is not kept, and may select any spare of its namespace. */
function mayAskFor({ problem, namespace }: Claim, { owner, ...rights }: Rights): boolean {
  return problem?.reason === 'QuotaExceeded' && owner === undefined && rights.namespace === namespace;
}

/** Why the claims that could use the address are not among those that were read. */
function whyUnread({ owner = '', namespace }: Rights, { compat, watchNamespaces }: Settings): string | undefined {
  const [first, , name] = owner.split('/');
  const mode = name === undefined ? undefined : compatModes.find((each) => each === first);
  if (mode && !compat.includes(mode)) return `was allocated by ${owner}, and compat ${mode} is off`;
  if (namespace && watchNamespaces?.includes(namespace) === false) return `is for ${namespace}, which is not watched`;
  return undefined;
}

function whyNotReleasable(address: Address, { snapshot, plan, settings }: Preview): string | undefined {
  const { allocationId, publicIp, association } = address;
  const rights = rightsByAnyTool(address, settings);
  if (rights.cluster !== settings.clusterName) {
    return rights.cluster ? `belongs to the cluster ${rights.cluster}` : 'is not tagged for this cluster';
  }
  const hidden = whyUnread(rights, settings);
  if (hidden) return `${hidden}, so it may be in use`;
  if (!snapshot.claimsComplete) return 'may be in use: some claims could not be read';
  const user = plan.claims.find(({ state }) => state.addresses.some((record) => record.allocationId === allocationId));
  if (user) return `is used by the claim ${user.claim.key}`;
  const namer = snapshot.claims.find((claim) => asksFor(claim, address, rights));
  if (namer) return `is asked for by the claim ${namer.key}`;
  const unread = snapshot.claims.find((claim) => mayAskFor(claim, rights));
  if (unread) return `may be asked for by the claim ${unread.key}, which is past a limit of its namespace`;
  const loser = lostIn(plan).find(({ allocation }) => allocation.publicIp === publicIp)?.claim.key;
  if (loser)
    return `is wanted back by the claim ${loser}. Run eipctl recover ${publicIp}, or have the claim give it up first with eipctl release ${publicIp}`;
  if (association) {
    const detach = `aws ec2 disassociate-address --association-id ${association.associationId}`;
    return `is attached to ${association.networkInterfaceId}. If nothing needs it there, detach it first (${detach})`;
  }
  const isUnclaimed = plan.unclaimed.some((each) => each.allocationId === allocationId);
  return isUnclaimed ? undefined : `is still being detached or released by the claim ${rights.owner ?? 'that had it'}`;
}

function whyCheckFails(check: Read<ReleaseCheck>): string | undefined {
  if (!check.known) return `may be in use: ${check.fault.message}`;
  return check.value.isNamed ? "is in some claim's addresses.existing" : undefined;
}

/** A sentence for each that must not be released. */
export async function releaseRefusals(
  addresses: Address[],
  preview: Preview,
  ports: Ports,
): Promise<Map<Address, string>> {
  const { snapshot, settings } = preview;
  // A pass's own check, which also covers the claims that a snapshot leaves out or cuts short.
  const environment = { ports, settings, sources: sourcesFor(settings) };
  const { releaseChecks } = await lookUp({ releaseChecks: addresses, ipUsers: [] }, snapshot, environment);
  const refusals = new Map<Address, string>();
  for (const address of addresses) {
    const check = releaseChecks?.get(address.allocationId);
    const cause = whyNotReleasable(address, preview) ?? (check && whyCheckFails(check));
    if (cause) refusals.set(address, `${describeAddress(address)} ${cause}.`);
  }
  return refusals;
}
