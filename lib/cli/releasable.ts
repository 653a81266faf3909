import type { Reading } from '../doctor/reading.js';
import type { Claim } from '../model/claim.js';
import type { Address } from '../model/ec2.js';
import type { Rights } from '../model/rights.js';
import { compatModes, type Settings } from '../model/settings.js';
import { describeAddress } from './address-names.js';
import { rightsByAnyTool } from './adoption.js';

/** By the text of its spec, so that a claim that is invalid, forbidden or outbid still protects what it names. */
function names({ object, spec }: Claim, { allocationId, publicIp, tags }: Address, rights: Rights): boolean {
  const text = JSON.stringify(object.spec ?? {});
  if ([allocationId, publicIp].some((name) => text.includes(`"${name}"`))) return true;
  if (spec?.addresses.kind !== 'matchTags' || rights.owner) return false;
  return Object.entries(spec.addresses.tags).every(([key, value]) => tags[key] === value);
}

/** Why the claims that could use the address are not among those that were read. */
function outOfSight({ owner = '', namespace }: Rights, { compat, watchNamespaces }: Settings): string | undefined {
  const [first, , name] = owner.split('/');
  const mode = name === undefined ? undefined : compatModes.find((each) => each === first);
  if (mode && !compat.includes(mode)) return `was allocated by ${owner}, and compat ${mode} is off`;
  if (namespace && watchNamespaces?.includes(namespace) === false) return `is for ${namespace}, which is not watched`;
  return undefined;
}

function obstacle(address: Address, { snapshot, plan, settings }: Reading): string | undefined {
  const { allocationId, association } = address;
  const rights = rightsByAnyTool(address, settings);
  if (rights.cluster !== settings.clusterName) {
    return rights.cluster ? `belongs to the cluster ${rights.cluster}` : 'is not tagged for this cluster';
  }
  const hidden = outOfSight(rights, settings);
  if (hidden) return `${hidden}, so it may be in use`;
  if (!snapshot.claimsComplete) return 'may be in use: some claims could not be read';
  const user = plan.claims.find(({ state }) => state.addresses.some((record) => record.allocationId === allocationId));
  if (user) return `is used by the claim ${user.claim.key}`;
  const namer = snapshot.claims.find((claim) => names(claim, address, rights));
  if (namer) return `is asked for by the claim ${namer.key}`;
  if (association) return `is attached to ${association.networkInterfaceId}`;
  const isUnclaimed = plan.unclaimed.some((each) => each.allocationId === allocationId);
  return isUnclaimed ? undefined : `is still the business of the claim ${rights.owner ?? 'that had it'}`;
}

export function releaseRefusal(address: Address, reading: Reading): string | undefined {
  const cause = obstacle(address, reading);
  return cause && `${describeAddress(address)} ${cause}.`;
}
