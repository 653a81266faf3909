import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import pLimit, { type LimitFunction } from 'p-limit';
import pRetry from 'p-retry';
import { abortable, systemClock } from '../model/clock.js';
import { isFault, isTransient } from '../model/faults.js';
import { InputError } from '../model/input.js';
import { productName } from '../model/keys.js';
import { resources } from '../model/kube.js';
import { writeTimeoutMs } from '../model/ports.js';
import { type ClusterAccess, credentialsOf } from './credentials.js';
import { ConnectionFault, hasStatus, StatusFault, statusFault } from './faults.js';
import { type Query, withQuery } from './paths.js';

/** For each namespace, and for reads and writes apart, so that writes which hang in a webhook hold up nothing else. */
const maxConcurrentRequests = 24;
const readAttemptMs = 10_000;
/** An invocation's first request is for the Lease, so this is how soon it goes on once an outage has ended. */
const leaseReadAttemptMs = 3_000;
const readTimeoutMs = 20_000;
const backoff = { retries: 4, minTimeout: 50, randomize: true };

export interface KubeRequest {
  /** GET by default. */
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Query;
  body?: unknown;
  headers?: Record<string, string>;
  /** Told the length of the answer, and awaited before that is parsed. */
  onAnswer?(length: number): Promise<void>;
}

export interface Transport {
  /** One JSON exchange, with the time-outs and retries that the `Cluster` port promises. */
  request<Reply = unknown>(request: KubeRequest): Promise<Reply>;
  /** The open body of a successful answer, as for a watch. It is sent once, and only the signal ends it. */
  stream(request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage>;
}

export interface TransportOptions {
  /** Called for each request that has failed for want of an answer, unless another was answered meanwhile. */
  onUnreachable?: () => void;
}

function send(server: URL, options: RequestOptions, request: KubeRequest): Promise<IncomingMessage> {
  const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
  const headers = {
    accept: 'application/json',
    'user-agent': productName,
    ...(body && { 'content-type': 'application/json', 'content-length': body.length }),
    ...request.headers,
    ...options.headers,
  };
  const path = server.pathname.replace(/\/$/, '') + withQuery(request.path, request.query);
  const open = server.protocol === 'http:' ? httpRequest : httpsRequest;
  return new Promise((resolve, reject) => {
    open(server, { ...options, method: request.method, path, headers }, resolve)
      .on('error', reject)
      .end(body);
  });
}

function isLease({ path }: KubeRequest): boolean {
  return path.startsWith(`/apis/${resources.lease.apiVersion}/`);
}

function mayRepeat(error: unknown, isRead: boolean): boolean {
  if (!isFault(error) || hasStatus(error, 410)) return false;
  if (isRead) return isTransient(error);
  return error.kind === 'throttled' || (error instanceof ConnectionFault && error.neverSent);
}

export function serverOf(kubeConfig: ClusterAccess): URL {
  const server = kubeConfig.getCurrentCluster()?.server;
  if (server && URL.canParse(server)) return new URL(server);
  throw new InputError(`The kubeconfig has no server URL for the context "${kubeConfig.getCurrentContext() ?? ''}"`);
}

export function createTransport(kubeConfig: ClusterAccess, { onUnreachable }: TransportOptions = {}): Transport {
  const server = serverOf(kubeConfig);
  const credentials = credentialsOf(kubeConfig);
  const limits = new Map<string, LimitFunction>();
  let answers = 0;

  function limited<Reply>({ path, method = 'GET' }: KubeRequest, exchange: () => Promise<Reply>): Promise<Reply> {
    const key = `${method === 'GET'} ${path.match(/\/namespaces\/([^/]+)\//)?.[1]}`;
    const limit = limits.get(key) ?? pLimit(maxConcurrentRequests);
    limits.set(key, limit);
    return limit(exchange);
  }

  async function open(request: KubeRequest, signal: AbortSignal, renewed = false): Promise<IncomingMessage> {
    const options = await abortable(credentials.current(), signal);
    const response = await send(server, { ...options, signal }, request);
    answers++;
    const { statusCode = 500, headers } = response;
    if (statusCode < 300) return response;
    const fault = statusFault(statusCode, await text(response), headers['retry-after']);
    if (statusCode !== 401 || renewed) throw fault;
    credentials.forget();
    return open(request, signal, true);
  }

  function rethrow(error: unknown, signal: AbortSignal): never {
    throw isFault(error) ? error : new ConnectionFault(server.origin, signal.aborted ? signal.reason : error);
  }

  function attempt<Reply>(request: KubeRequest, timeoutMs: number): Promise<Reply> {
    const signal = AbortSignal.timeout(Math.max(0, timeoutMs));
    const exchange = async (): Promise<string> => text((await open(request, signal)).setEncoding('utf8'));
    async function reply(): Promise<Reply> {
      // A renewal that queued behind other work could lose the Lease.
      const answer = await (isLease(request) ? exchange() : limited(request, exchange));
      await request.onAnswer?.(answer.length);
      return JSON.parse(answer);
    }
    return abortable(reply(), signal).catch((error) => rethrow(error, signal));
  }

  async function request<Reply>(request: KubeRequest): Promise<Reply> {
    const [isRead, answersBefore] = [(request.method ?? 'GET') === 'GET', answers];
    const attemptMs = isRead && isLease(request) ? leaseReadAttemptMs : readAttemptMs;
    const deadline = Date.now() + (isRead ? readTimeoutMs : writeTimeoutMs);
    async function shouldRetry({ error }: { error: Error }): Promise<boolean> {
      const waitMs = error instanceof StatusFault ? error.retryAfterMs : 0;
      // Better the answer that we have than a last attempt with no time for one.
      if (!mayRepeat(error, isRead) || Date.now() + waitMs + 1_500 > deadline) return false;
      await systemClock.sleep(waitMs);
      return true;
    }
    try {
      const next = (): Promise<Reply> => attempt(request, Math.min(attemptMs, deadline - Date.now()));
      return await pRetry(next, { ...backoff, shouldRetry });
    } catch (error) {
      if (error instanceof ConnectionFault && answers === answersBefore) onUnreachable?.();
      throw error;
    }
  }

  return { request, stream: (request, signal) => open(request, signal).catch((error) => rethrow(error, signal)) };
}
