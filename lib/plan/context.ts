import { covers, scopeOf } from '../model/scopes.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';

/** What every stage of a plan reads. */
export interface Context {
  readonly snapshot: Snapshot;
  readonly settings: Settings;
  readonly now: number;
}

/** Whether the plan may act in this namespace or, without one, on nodes. */
export function isOwnScope(namespace: string | undefined, { snapshot, settings }: Context): boolean {
  return covers(snapshot.scope, scopeOf(namespace, settings));
}

/** Part of a stage's result: when a fresh read may find more to do. */
export interface Due {
  dueAt?: number;
}

/** How soon to look again for something that EC2 will show at a time that nobody knows. */
export const pollMs = 2_000;

export function earliest(times: (number | undefined)[]): number | undefined {
  return times.reduce((first, at) => (first === undefined || (at !== undefined && at < first) ? at : first), undefined);
}

export function earliestDue(results: Due[]): number | undefined {
  return earliest(results.map(({ dueAt }) => dueAt));
}
