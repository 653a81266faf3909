/** How long an EC2 read may lag behind a write, and so how long a write is remembered. */
export const lagMs = 30_000;

/** How far ahead another writer's clock may be before its timestamps are disbelieved. */
const skewMs = 5_000;

export function timestamp(ms: number): string {
  return new Date(ms).toISOString();
}

/** Kubernetes and EventBridge give times in whole seconds. */
export function wholeSeconds(ms: number): number {
  return Math.floor(ms / 1000) * 1000;
}

/** A time as Kubernetes writes one. */
export function kubeTimestamp(ms: number): string {
  return timestamp(wholeSeconds(ms)).replace('.000Z', 'Z');
}

export function isInFuture(at: string, now: number): boolean {
  return !(Date.parse(at) <= now + skewMs);
}
