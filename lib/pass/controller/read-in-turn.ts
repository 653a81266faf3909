/** All scopes read from one API server, so none may keep it from a gateway's failover. */
import pLimit from 'p-limit';
import { Fault } from '../../model/faults.js';
import type { Cluster } from '../../model/ports.js';
import { privilegedScope, type Scope } from '../../model/scopes.js';

/** Nodes and their Leases are read one by one, in a line that all scopes share. */
const getsOfTenantAtOnce = 8;

/** The same port, for one reconcile. Its lists pause for triggers, and end with it. */
export function readingInTurn(
  cluster: Cluster,
  scope: Scope,
  yieldToTriggers: () => Promise<void>,
  hasEnded: () => boolean,
): Cluster {
  const limit = pLimit(scope === privilegedScope ? Number.POSITIVE_INFINITY : getsOfTenantAtOnce);
  async function pause(): Promise<void> {
    await yieldToTriggers();
    if (hasEnded()) throw new Fault('refused', 'Its reconcile has ended');
  }
  return {
    ...cluster,
    get: (ref) => limit(() => cluster.get(ref)),
    listAs: (resource, query, reduce) => cluster.listAs(resource, { pause, ...query }, reduce),
  };
}
