import type { Action, UnclaimedAddress } from './plan.js';
import type { MoveCause, Reason } from './reasons.js';
import type { AddressRecord } from './state.js';

export interface ActionReport {
  /** `save` stores a claim's status and memory. */
  type: Action['type'] | 'save' | 'notice';
  claim?: string;
  /** What is acted on, for people: an address, a pod, a node. */
  subject: string;
  reason: string;
  /** Of a move. */
  cause?: MoveCause;
  outcome: 'planned' | 'done' | 'failed' | 'skipped';
  error?: string;
  finishedAt?: string;
}

export interface ClaimReport {
  /** `NAMESPACE/NAME`, with the compat mode in front for a foreign object. */
  claim: string;
  kind: string;
  namespace: string;
  name: string;
  ready: boolean;
  reason: Reason;
  message: string;
  addresses: AddressRecord[];
  standbys: number;
  /** Targets held back by a readiness gate or a startup taint. */
  waiting: number;
}

/** What an invocation returns. */
export interface Report {
  outcome:
    | 'completed'
    /** Nothing was written: a `plan`, or `dryRun`. */
    | 'planned'
    /** Another invocation has its scopes, and reads them after this one arrived. */
    | 'coalesced'
    /** The event is about an instance that is none of ours. */
    | 'ignored'
    /** The forwarder's report of silent nodes came too late to be acted on. */
    | 'expired'
    | 'failed';
  passes: number;
  actions: ActionReport[];
  /** Those of the scopes that it served. */
  claims: ClaimReport[];
  /** It has swept and no list has failed, so `claims` are those of every scope. */
  coversAll?: true;
  unclaimed: UnclaimedAddress[];
  /** The region's Elastic IPs that count against the account's quota. Absent if no pass ran. */
  addressesInQuota?: number;
  /** What an operator should know, and no retry will fix. */
  warnings: string[];
  /** Why the outcome is `failed`. */
  errors: string[];
  /** The sweep and the privileged scope went well, so a gateway could fail over. */
  onlyTenantsFailed?: true;
  /** What failed is queued in the Lease, and the caller calls when that is due, so it need not repeat its request. */
  willRetry?: true;
}

export function emptyReport(): Report {
  return { outcome: 'coalesced', passes: 0, actions: [], claims: [], unclaimed: [], warnings: [], errors: [] };
}
