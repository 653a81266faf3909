import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';

/** How soon to look again for something that EC2 will show at a time that nobody knows. */
export const pollMs = 2_000;

/** What every stage of a plan reads. */
export interface Context {
  snapshot: Snapshot;
  settings: Settings;
  now: number;
  /** Notes a time at which a fresh read may find more to do. */
  due(at: number): void;
}
