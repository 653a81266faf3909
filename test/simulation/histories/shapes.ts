/** The nodes, pods and claims that a history can have. */
import fc from 'fast-check';
import { localZone } from '../../../tools/emulator/ec2/model.js';
import { mostly, oneOf, rarely, record, small, weighted } from './choices.js';
import type { Theme } from './themes.js';

export const privileged = 'eip-system';
export const tenants = ['tenant', 'second-tenant'] as const;

const group = weighted({ a: 6, b: 1 });
const namespaceOf = ({ crowded, reliable }: Theme) =>
  crowded ? oneOf(privileged, ...tenants) : weighted({ [privileged]: 3, [tenants[0]]: reliable ? 0 : 1 });

/** A choice that only the themes of placement have. */
function forPlacement<Value>({ placement }: Theme, choice: fc.Arbitrary<Value>): fc.Arbitrary<Value | undefined> {
  return placement ? choice : fc.constant(undefined);
}

export const nodeOf = (theme: Theme) =>
  record({
    group,
    zone: weighted({ 'us-east-1a': 3, 'us-east-1b': 3, [localZone]: theme.placement ? 1 : 0 }),
    kind: weighted({
      ready: 24,
      joining: 3,
      autoMode: 1,
      networkDown: theme.placement ? 6 : 1,
      staleSign: theme.placement ? 3 : 1,
    }),
    tainted: fc.boolean(),
    route: theme.routes
      ? weighted({ internet: 6, routed: 1 })
      : forPlacement(theme, weighted({ internet: 7, nat: 1, none: 1, transit: 2 })),
    secondInterface: fc.boolean(),
  });

export const podOf = (theme: Theme) =>
  record({
    namespace: namespaceOf(theme),
    group,
    node: small,
    network: weighted({ primary: 4, secondary: 2, prefix: 2, branch: 2, host: 1, none: 1 }),
    starting: rarely,
    gated: fc.boolean(),
    enriched: theme.crowded ? fc.boolean() : rarely,
    reusesIp: theme.crowded ? mostly : fc.boolean(),
    /** Where k8s-eip-operator's objects are served. */
    asksForEip: fc.boolean(),
  });

export const claimOf = (theme: Theme) =>
  record({
    kind: weighted(theme.kinds ?? { EipClaim: 1 }),
    namespace: namespaceOf(theme),
    target: weighted(theme.targets),
    group,
    source: weighted(theme.sources),
    size: theme.pair ? oneOf(1) : oneOf(1, 1, 1, 2, 2, 3),
    pick: small,
    reclaimPolicy: weighted({ Release: 2, Retain: theme.losses ? 10 : 1 }),
    releaseAfterSeconds: oneOf(60, 0, 20),
    origin: weighted({ amazon: 5, pool: 1 }),
    onLeaving: weighted({ Move: 4, Keep: 1 }),
    unreachableSeconds: theme.probes ? oneOf(3, 3, 2, 10, undefined, 0) : fc.constant(undefined),
    nodeUnreadySeconds: oneOf(undefined, undefined, undefined, 0, 10),
    deviceIndex: forPlacement(theme, oneOf(undefined, undefined, 0, 1)),
    withoutAddress: forPlacement(theme, oneOf(undefined, 'Taint', 'Admit')),
    attachToNode: forPlacement(theme, fc.boolean()),
    preferredZone: forPlacement(theme, oneOf(theme.pair ? 'us-east-1a' : undefined, 'us-east-1a', 'us-east-1b')),
    failBackAfterSeconds: forPlacement(theme, oneOf(undefined, 30, 30, 120)),
    ownLabel: fc.boolean(),
    routes: theme.routes ? oneOf('halves', 'halves', 'partner', 'default', undefined) : fc.constant(undefined),
    deletionProtection: oneOf(undefined, undefined, undefined, undefined, true, false),
    /** A foreign object that is there from the start has an address from the old tool. */
    inherited: fc.boolean(),
  });
