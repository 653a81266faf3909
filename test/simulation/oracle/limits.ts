/** The limit on a namespace's claims, once the faults have stopped. */
import { type Claim, isPrivileged } from './claims.js';
import type { Frame } from './frame.js';
import type { Wrongs } from './rest.js';

function saysRefused({ status }: Claim): boolean {
  return status.reason === 'QuotaExceeded' && status.message?.includes('maxClaimsPerNamespace') === true;
}

export function* refusalsHaveCause({ claims }: Frame, limit: number): Wrongs {
  for (const claim of claims.filter(saysRefused)) {
    const usesRoom = (other: Claim) =>
      other.namespace === claim.namespace && other.status.addresses.length === 0 && !saysRefused(other);
    if (claim.status.addresses.length > 0) yield `${claim.key} is refused, although it has an address`;
    if (isPrivileged(claim) || claims.filter(usesRoom).length < limit)
      yield `${claim.key} is refused, although its namespace has room`;
  }
}

/** For the other checks, to which a refused claim is a forbidden one. */
export function withRefusals(frame: Frame): Frame {
  return { ...frame, claims: frame.claims.map((each) => (saysRefused(each) ? { ...each, isRefused: true } : each)) };
}
