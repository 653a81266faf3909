/**
 * A list shows what is, and not what changed on the way, so a pass must follow it. Lists that overlap share one.
 * A list that fails holds up no other's.
 */
export type CatchUp = <Value>(read: () => Promise<Value>) => Promise<Value>;

export function catchingUp(onCaughtUp: () => void): CatchUp {
  let open = 0;
  let hasRead = false;
  return async (read) => {
    open++;
    try {
      const value = await read();
      hasRead = true;
      return value;
    } finally {
      if (--open === 0 && hasRead) {
        hasRead = false;
        onCaughtUp();
      }
    }
  };
}
