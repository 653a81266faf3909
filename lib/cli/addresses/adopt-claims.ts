/** What an adoption would do to the claims that use the address now. */
import { previewPass } from '../../doctor/preview.js';
import type { Claim } from '../../model/claim.js';
import { attempt } from '../../model/faults.js';
import type { Ports } from '../../model/ports.js';
import { mayUse } from '../../model/rights.js';
import { selectsByTags } from '../../model/selection.js';
import type { Settings } from '../../model/settings.js';
import type { Tags } from '../../model/tags.js';
import type { Session } from '../cluster/session.js';
import { describeAddress } from './address-names.js';
import { type Adoption, rightsByAnyTool, tagsAfter } from './adoption.js';

function canUse({ key, namespace, spec }: Claim, tags: Tags, settings: Settings): boolean {
  const rights = rightsByAnyTool({ tags }, settings);
  if (!mayUse(rights, namespace, settings)) return false;
  if (rights.owner === key || spec?.addresses.kind !== 'matchTags') return (rights.owner ?? key) === key;
  return selectsByTags(spec.addresses.tags, tags, rights);
}

/** A sentence for each live claim that would lose an address. Warns if the claims cannot all be read. */
export async function lossesOf(adoptions: Adoption[], session: Session, ports: Ports): Promise<string[]> {
  const { settings, terminal } = session;
  const ours = adoptions.filter(({ address }) => rightsByAnyTool(address, settings).cluster === settings.clusterName);
  if (ours.length === 0) return [];
  const preview = await attempt(previewPass(ports, settings));
  if (!preview.known || !preview.value.snapshot.claimsComplete) {
    const cause = preview.known ? '' : ` ${preview.fault.message}`;
    terminal.tell(`warning: Not all claims could be read, and one that uses these addresses may lose them.${cause}`);
  }
  const users = new Map(
    (preview.known ? preview.value.plan.claims : []).flatMap(({ claim, state }) =>
      state.addresses.map(({ allocationId }) => [allocationId, claim]),
    ),
  );
  return ours.flatMap((adoption) => {
    const { address } = adoption;
    const claim = users.get(address.allocationId);
    if (!claim || !canUse(claim, address.tags, settings) || canUse(claim, tagsAfter(adoption), settings)) return [];
    return `${describeAddress(address)} is in use by the claim ${claim.key}, which would lose it and stop failing it over.`;
  });
}
