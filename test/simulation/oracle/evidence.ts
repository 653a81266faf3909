import type { Address } from '../../emulator/ec2/model.js';
import type { Frame } from './truth.js';

/**
 * What a write is judged by. EC2 has no conditional writes, so nobody can be blamed for what changed after their read:
 * a write is wrong only if it was wrong at every moment that its pass could have seen.
 */
export interface Evidence {
  now: Frame;
  /** Since the pass began to read. */
  seen: Frame[];
  /** The same, and as far back as a read of EC2 can lag. */
  lagged: Frame[];
  /** The same, and as far back as a confirmed write outweighs a read. */
  remembered: Frame[];
  all: Frame[];
  /** The address in each of the lagged frames. */
  versionsOf(address: Address): Address[];
  /** The addresses that the product has released. */
  released: ReadonlySet<string>;
  /** The addresses that a claim's status has ever shown. */
  published: ReadonlySet<string>;
  foreignInterfaces: string[];
}

/** The frames from the one that was current at that time. */
export function since(frames: Frame[], time: number): Frame[] {
  const first = frames.findLastIndex(({ at }) => at < time);
  return frames.slice(Math.max(0, first));
}
