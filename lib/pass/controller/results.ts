/** What an invocation's reconciles come to. What a later one says of a scope replaces what an earlier one said. */

import { indexBy, sortBy } from '../../model/lists.js';
import type { Report } from '../../model/report.js';
import { everyScope, type Scope, scopeOf } from '../../model/scopes.js';
import type { Settings } from '../../model/settings.js';
import type { Result } from '../result.js';

export class Results {
  private passes = 0;
  /** The sweep's is that of `everyScope`. */
  private readonly latest = new Map<Scope, Result & { endedAt: number }>();
  private sweptAt = 0;

  has(scope: Scope): boolean {
    return this.latest.has(scope);
  }

  add(scope: Scope, result: Result, startedAt: number, endedAt: number): void {
    if (result.findings) this.passes++;
    if (result.findings && scope === everyScope) this.sweptAt = startedAt;
    const before = this.latest.get(scope);
    // One that was cut short has not shown that the fault is over.
    const error = result.error ?? (result.unfinished && before?.error);
    this.latest.set(scope, { findings: before?.findings, ...result, error, endedAt });
  }

  get errors(): string[] {
    return [...this.latest.values()].flatMap(({ error }) => error?.messages ?? []);
  }

  get succeeded(): boolean {
    return this.passes > 0 && this.errors.length === 0;
  }

  report(settings: Settings): Omit<Report, 'actions'> {
    const swept = this.latest.get(everyScope)?.findings;
    const sinceSweep = new Map(
      [...this.latest].flatMap(([scope, { findings, endedAt }]) =>
        findings && scope !== everyScope && endedAt >= this.sweptAt ? [[scope, findings]] : [],
      ),
    );
    const later = [...sinceSweep.values()];
    const unchanged = swept?.claims.filter(({ namespace }) => !sinceSweep.has(scopeOf(namespace, settings))) ?? [];
    const claims = later.flatMap((each) => each.claims);
    const claimed = new Set(claims.flatMap(({ addresses }) => addresses.map(({ allocationId }) => allocationId)));
    const unclaimed = [
      ...(swept?.unclaimed.filter(({ allocationId }) => !claimed.has(allocationId)) ?? []),
      ...later.flatMap((each) => each.unclaimed),
    ];
    return {
      outcome: this.passes > 0 ? 'completed' : 'coalesced',
      passes: this.passes,
      claims: sortBy([...unchanged, ...claims], ({ claim }) => [claim]),
      coversAll: swept && true,
      unclaimed: [...indexBy(unclaimed, ({ allocationId }) => allocationId).values()],
      addressesInQuota: (later.at(-1) ?? swept)?.addressesInQuota,
      warnings: [...this.latest.values()].flatMap(({ warnings }) => warnings ?? []),
      errors: this.errors,
    };
  }
}
