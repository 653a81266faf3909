/** Whether a network error came before there was a connection, so that the request was never sent. */
export function neverConnected(error: unknown): boolean {
  // Node tries each address of a host, and collects the failures.
  if (error instanceof AggregateError) return error.errors.every(neverConnected);
  const { syscall } = error as NodeJS.ErrnoException;
  return syscall === 'connect' || syscall === 'getaddrinfo';
}

/** The same words each time: Node's own messages name an IP or a duration. */
export function describeNetworkError(error: unknown): string {
  const { name, code, message } = error as NodeJS.ErrnoException;
  if (typeof code === 'string' && code !== 'ABORT_ERR') return code;
  return name === 'TimeoutError' || name === 'AbortError' ? 'timed out' : message;
}
