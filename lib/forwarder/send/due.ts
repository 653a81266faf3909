import { backoffMs } from '../../model/backoff.js';
import type { KubeObject } from '../../model/kube.js';
import type { Clock } from '../../model/ports.js';
import { renewTimeOf } from '../../model/probes.js';
import { dueAtOf } from '../../model/scopes.js';

/** A call that comes too early, or whose function dies, leaves the time standing. */
const repeat = { firstMs: 5_000, maxMs: 60_000 };
const skewSamples = 10;

/**
 * When to call for the work that the Lease says is due, so that no function need be awake until then.
 *
 * This node's clock can be minutes wrong, so each renewal of the Lease is compared with it. A renewal that is heard of
 * late makes the clock look further ahead than it is, so the least of the recent differences counts.
 */
export class DueTime {
  /** How many have been made for the time that the Lease has now. */
  calls = 0;
  private dueAt?: number;
  private renewedAt?: number;
  private skewsMs: number[] = [];

  constructor(private readonly clock: Clock) {}

  /** A function that takes the time out of the Lease renews it in the same write. */
  isLostIn(lease: KubeObject | undefined): boolean {
    return this.dueAt !== undefined && dueAtOf(lease) === undefined && this.newRenewalOf(lease) === undefined;
  }

  read(lease: KubeObject | undefined): void {
    const renewedAt = this.newRenewalOf(lease);
    if (renewedAt !== undefined) {
      this.skewsMs = [this.clock.now() - renewedAt, ...this.skewsMs].slice(0, skewSamples);
      this.renewedAt = renewedAt;
    }
    if (dueAtOf(lease) !== this.dueAt) this.calls = 0;
    this.dueAt = dueAtOf(lease);
  }

  /** By this node's clock. After a call, it counts from now. */
  nextCallAt(): number | undefined {
    if (this.calls > 0) return this.clock.now() + backoffMs(this.calls, repeat);
    return this.dueAt && this.dueAt + (this.skewsMs.length > 0 ? Math.min(...this.skewsMs) : 0);
  }

  private newRenewalOf(lease: KubeObject | undefined): number | undefined {
    const at = Date.parse(renewTimeOf(lease) ?? '');
    return Number.isFinite(at) && at !== this.renewedAt ? at : undefined;
  }
}
