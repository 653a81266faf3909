import { auditOfDrift } from '../../model/audit-records.js';
import type { Claim } from '../../model/claim.js';
import type { Drift } from '../../model/drift.js';
import { type Address, placeKey } from '../../model/ec2.js';
import { refOf } from '../../model/kube.js';
import type { PlannedEvent } from '../../model/plan.js';
import { isPrivileged, rightsOf } from '../../model/rights.js';
import { everyScope, everything, isWatched, privilegedScope, type Scope, scopeOf } from '../../model/scopes.js';
import type { AddressRecord } from '../../model/state.js';
import { readClaims } from '../observe/claims.js';
import { type Environment, tagSchemesOf } from '../observe/environment.js';

function warningsFor({ resource, object, state }: Claim, { call, caller, names }: Drift): PlannedEvent[] {
  const changed = state.addresses.filter(({ allocationId, associationId = '', publicIp }) =>
    [allocationId, associationId, publicIp].some((name) => name && names.includes(name)),
  );
  if (changed.length === 0) return [];
  const ips = changed.map(({ publicIp }) => publicIp).join(', ');
  const message = `${caller} called ${call} on ${ips}. A pass has been started, and the claim's status shows its outcome.`;
  return [
    { ref: refOf(resource, object), uid: object.metadata.uid ?? '', warning: true, reason: 'AddressChanged', message },
  ];
}

/** The namespace that its tags name, and that of each claim whose address it has displaced. */
function namespacesConcerned(
  { tags, association }: Address,
  claims: Claim[],
  environment: Environment,
): (string | undefined)[] {
  const { cluster, namespace } = rightsOf(tags, tagSchemesOf(environment));
  const isAtItsPlace = ({ networkInterfaceId = '', privateIp = '' }: AddressRecord): boolean =>
    association !== undefined && placeKey({ networkInterfaceId, privateIp }) === placeKey(association);
  const displaced = claims.filter(({ state }) => state.addresses.some(isAtItsPlace));
  return [
    ...(cluster === environment.settings.clusterName ? [namespace] : []),
    ...displaced.map((each) => each.namespace),
  ];
}

/** A table or an association may be one that a claim has yet to see. An interface matters if the claim uses it. */
function mayConcern({ spec, state }: Claim, names: string[]): boolean {
  if (!spec?.routes && state.routes.length === 0) return false;
  const places = [...state.routes, ...state.addresses, ...state.memory.forwarding].flatMap((each) => [
    each.networkInterfaceId,
    each.instanceId,
  ]);
  return names.some((name) => name.startsWith('rtb') || places.includes(name));
}

/** No scopes if the call was about somebody else's address or routes. */
export async function effectsOf(
  drift: Drift,
  environment: Environment,
): Promise<{ scopes: Scope[]; warnings: PlannedEvent[] }> {
  const { ports, settings } = environment;
  if (drift.names.length === 0) return { scopes: [], warnings: [] };
  const ofRoutes = drift.names.filter((name) => /^(rtb|rtbassoc|eni|i)-/.test(name));
  // Only privileged claims have routes, so a call on those costs one list, and no call to EC2.
  const widest = ofRoutes.length < drift.names.length ? everyScope : privilegedScope;
  const [addresses, { claims, unread }] = await Promise.all([
    widest === everyScope ? ports.ec2.addresses() : [],
    readClaims(widest, environment),
  ]);
  environment.audit?.(auditOfDrift(drift, claims, ports.clock.now()));
  const warnings = claims.flatMap((claim) => warningsFor(claim, drift));
  // A claim that could not be read may have it.
  if (unread.length > 0) return { scopes: widest === everyScope ? everything : [widest], warnings };

  // Tags alone would miss an address that was released or lost its tags, and records alone one that has just got them.
  const namespaces = [
    ...warnings.map(({ ref }) => ref.namespace),
    ...addresses
      .filter(({ allocationId, publicIp }) => drift.names.includes(allocationId) || drift.names.includes(publicIp))
      .flatMap((address) => namespacesConcerned(address, claims, environment)),
  ];
  const scopes = new Set(namespaces.map((namespace) => scopeOf(namespace, settings)));
  if (claims.some((claim) => isPrivileged(claim.namespace, settings) && mayConcern(claim, ofRoutes)))
    scopes.add(privilegedScope);
  return { scopes: [...scopes].filter((scope) => isWatched(scope, settings)), warnings };
}
