import type { NewRecord } from '../../model/audit.js';
import type { TagScheme } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import type { Notification } from '../../model/notifications.js';
import type { Ports } from '../../model/ports.js';
import type { Settings } from '../../model/settings.js';
import type { Source } from '../../sources/source.js';

export interface Environment {
  ports: Ports;
  settings: Settings;
  sources: Source[];
  /** Sends in the background. It neither fails nor waits, so it cannot hold up a move. */
  notify?(notifications: Notification[]): void;
  /** The same, for the audit log. */
  audit?(records: NewRecord[]): void;
  /** Adds what triggers know of a node, and could not write on it. */
  withUnstoredNews?(node: Node): Node;
}

export const tagSchemesOf = ({ sources }: Environment): TagScheme[] =>
  sources.flatMap(({ tagScheme }) => tagScheme ?? []);
