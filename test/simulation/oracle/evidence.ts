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
  published: ReadonlyMap<string, unknown>;
  foreignInterfaces: string[];
}

/** The frames from the one that was current at that time. */
export function since(frames: Frame[], time: number): Frame[] {
  const first = frames.findLastIndex(({ at }) => at < time);
  return frames.slice(Math.max(0, first));
}

/** A recorded move is finished even if its old holder has recovered, so a repeat is judged from its first attempt on. */
export function asFirstDecided({ allocationId }: Address, evidence: Evidence): Evidence {
  const { now, lagged, all } = evidence;
  const moves = now.claims.flatMap(({ status }) => status?.memory?.moves ?? []);
  const repeats = moves.map((move) => (move.allocationId === allocationId && !move.done ? move.attempts - 1 : 0));
  const earlierMs = Math.max(0, ...repeats) * 30_000;
  return earlierMs > 0 ? { ...evidence, lagged: since(all, (lagged[1] ?? now).at - earlierMs) } : evidence;
}
