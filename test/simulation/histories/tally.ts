/** How often things really happened, which shows that the invariants were put to the test. */
export class Tally {
  readonly counts: Record<string, number> = {};

  add(what: string, times = 1): void {
    this.counts[what] = (this.counts[what] ?? 0) + times;
  }

  toString(): string {
    return Object.keys(this.counts)
      .sort()
      .map((what) => `${String(this.counts[what]).padStart(9)}  ${what}`)
      .join('\n');
  }
}
