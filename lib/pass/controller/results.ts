/** What an invocation's reconciles come to. What a later one says of a scope replaces what an earlier one said. */

import { indexBy, sortBy } from '../../model/lists.js';
import type { Report } from '../../model/report.js';
import { everyScope, everything, type Scope, scopeOf } from '../../model/scopes.js';
import type { Settings } from '../../model/settings.js';
import type { Findings } from '../apply/reporting.js';
import type { Result } from '../result.js';

export class Results {
  private passes = 0;
  /** The sweep's are those of `everyScope`. */
  private readonly problems = new Map<Scope, Pick<Result, 'error' | 'warnings'>>();
  private swept?: Findings;
  /** Of the reconciles that have ended since the sweep began, in that order. */
  private readonly found = new Map<Scope, Findings & { endedAt: number }>();

  has(scope: Scope): boolean {
    return this.problems.has(scope);
  }

  add(scope: Scope, { error, warnings, unfinished, findings }: Result, startedAt: number, endedAt: number): void {
    // One that was cut short has not shown that the fault is over.
    this.problems.set(scope, { error: error ?? (unfinished && this.problems.get(scope)?.error), warnings });
    if (!findings) return;
    this.passes++;
    if (scope === everyScope) {
      this.swept = findings;
      for (const [each, earlier] of this.found) if (earlier.endedAt < startedAt) this.found.delete(each);
    } else {
      this.found.delete(scope);
      this.found.set(scope, { ...findings, endedAt });
    }
  }

  get errors(): string[] {
    return [...this.problems.values()].flatMap(({ error }) => error?.messages ?? []);
  }

  /** Once a sweep has shown that a gateway could fail over, a tenant's failure does not count. */
  get succeeded(): boolean {
    const hasFailed = (scope: Scope): boolean => Boolean(this.problems.get(scope)?.error?.messages.length);
    return this.swept ? !everything.some(hasFailed) : this.passes > 0 && this.errors.length === 0;
  }

  report(settings: Settings): Omit<Report, 'actions'> {
    const [swept, later] = [this.swept, [...this.found.values()]];
    const unchanged = swept?.claims.filter(({ namespace }) => !this.found.has(scopeOf(namespace, settings))) ?? [];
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
      coversAll: later.every(({ coversAll }) => coversAll) ? swept?.coversAll : undefined,
      unclaimed: [...indexBy(unclaimed, ({ allocationId }) => allocationId).values()],
      addressesInQuota: (later.at(-1) ?? swept)?.addressesInQuota,
      warnings: [...this.problems.values()].flatMap(({ warnings }) => warnings ?? []),
      errors: this.errors,
      onlyTenantsFailed: (this.succeeded && this.errors.length > 0) || undefined,
    };
  }
}
