/**
 * What a failed call means to us. Adapters turn status codes and EC2 error codes into these.
 * After every kind but `transient`, the call is known to have had no effect.
 */
export type FaultKind =
  /** A time-out, a lost connection or a server error: a write may or may not have happened. */
  | 'transient'
  | 'throttled'
  | 'denied'
  /** No such object, kind, address or association. */
  | 'notFound'
  /** The object has changed or been replaced since it was read, or the address is attached after all. */
  | 'conflict'
  | 'quota'
  /** Understood and turned down, for any other cause. */
  | 'refused';

export class Fault extends Error {
  override readonly name = 'Fault';
  readonly kind: FaultKind;

  /** The message goes into conditions, so it must be the same each time: no request id, no time. */
  constructor(kind: FaultKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

export function isFault(error: unknown, ...kinds: FaultKind[]): error is Fault {
  return error instanceof Fault && (kinds.length === 0 || kinds.includes(error.kind));
}

/** Whether trying again soon may help. */
export function isTransient(fault: Fault): boolean {
  return fault.kind === 'transient' || fault.kind === 'throttled';
}

/** A failed or partial read is unknown, which is never the same as absent. */
export type Read<Value> = { known: true; value: Value } | { known: false; fault: Fault };

export async function attempt<Value>(call: Promise<Value>): Promise<Read<Value>> {
  try {
    return { known: true, value: await call };
  } catch (error) {
    if (isFault(error)) return { known: false, fault: error };
    throw error;
  }
}

/** `undefined` for a call that fails in this way, such as a removal of what has gone already. */
export function ignoring<Value>(kind: FaultKind, call: Promise<Value>): Promise<Value | undefined> {
  return call.catch((error) => (isFault(error, kind) ? undefined : Promise.reject(error)));
}
