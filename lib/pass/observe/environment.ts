import type { NewRecord } from '../../model/audit.js';
import type { TagScheme } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import type { Notification } from '../../model/notifications.js';
import type { Ports } from '../../model/ports.js';
import type { Settings } from '../../model/settings.js';
import type { Source } from '../../sources/source.js';
import type { Ec2Reads, Whereabouts } from './shared-reads.js';

/** What a warm function keeps from one event to the next. It only says where to look. */
export interface Warm {
  /** The names of a large cluster's nodes, by their instance. */
  listed?: { at: number; names: Map<string | undefined, string> };
  /** The privileged scope's instances, if they are few. */
  described?: { at: number; nodes: Whereabouts[] };
}

export interface Environment {
  ports: Ports;
  settings: Settings;
  sources: Source[];
  /** Sends in the background. It neither fails nor waits, so it cannot hold up a move. */
  notify?(notifications: Notification[]): void;
  /** The same, for the audit log. */
  audit?(records: NewRecord[]): void;
  warm?: Warm;
  /** Adds what triggers know of a node, and could not write on it. */
  withUnstoredNews?(node: Node): Node;
}

export interface ReadOptions {
  ec2: Ec2Reads;
  /** It also reads what no failover needs: routes, and for the privileged scope all nodes and all claims. */
  isThorough?: boolean;
  /** A large scope with a failover to make may have only the likely ends of that described. */
  mayBePartial?: boolean;
  /** Try again at once what EC2 refused, since somebody may just have fixed it. */
  retriesRefusals?: boolean;
}

export const tagSchemesOf = ({ sources }: Environment): TagScheme[] =>
  sources.flatMap(({ tagScheme }) => tagScheme ?? []);
