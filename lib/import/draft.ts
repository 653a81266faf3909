import type { Address } from '../model/ec2.js';
import type { Ports } from '../model/ports.js';
import type { Settings } from '../model/settings.js';
import type { Tags } from '../model/tags.js';
import type { EipClaimSpec } from '../sources/native/spec-schema.js';

/** The values of each `describe-addresses` filter, by its name. */
export type AddressFilters = Record<string, string[]>;

export type Allocate = NonNullable<NonNullable<EipClaimSpec['addresses']>['allocate']>;

export interface ImportContext {
  ports: Ports;
  settings: Settings;
  /** Every Elastic IP of the region. */
  addresses: Address[];
  /** Only what runs in this namespace is imported. */
  namespace?: string;
  reclaimPolicy: 'Retain' | 'Release';
  idsMatching(filters: AddressFilters): Promise<string[]>;
  /** Who would lose the address if that claim got it, if anybody. */
  formerOwner(request: { address: Address; namespace: string; claim?: string }): string | undefined;
  /** Tells the user of something that the claims do not carry over. */
  note(text: string): void;
}

/** A claim whose name and addresses are not settled yet. */
export interface Draft {
  /** What it replaces, such as `DaemonSet kube-system/kubeip`. */
  from: string;
  name: string;
  namespace: string;
  spec: Pick<EipClaimSpec, 'target' | 'node'>;
  /** The addresses that are on its targets now. */
  held: Address[];
  /** Every address that the old tool could choose for its targets, wherever it is. Other drafts may share them. */
  pool: Address[];
  /** How many of its targets have no address. */
  lacking: number;
  /** Tags that describe the pool, if any do. */
  matchTags?: Tags;
  /** Set if its addresses become the claim's own allocations. */
  allocate?: Allocate;
  /** The only pod that may hold an address, by allocation id. */
  keptFor?: Map<string, string>;
}
