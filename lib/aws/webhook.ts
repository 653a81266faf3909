/** The forwarder's calls to the webhook function. It signs them itself, since an SDK client would not fit into its ConfigMap. */
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { globalAgent, request as httpsRequest } from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';
import { describeNetworkError } from '../model/connection.js';
import { reportLifeMs } from '../model/probes.js';
import { timestamp } from '../model/time.js';
import type { Post, RequestDetails, Webhook } from '../model/webhook.js';

/** Longer than a pass. Giving up on a request does not stop its pass, and only leads to another. */
const answerTimeoutMs = 90_000;
const connectTimeoutMs = 5_000;

/** With IRSA the chain asks STS, and every later request would wait on a call that never ends. */
const stsTimeouts = { connectionTimeout: connectTimeoutMs, requestTimeout: 10_000, throwOnRequestTimeout: true };

/** The SDK's own message is that of the last provider that it tried, which is never the one to blame. */
const noCredentials = (namespace: string): string =>
  'This pod has no AWS credentials. Check the eks-pod-identity-agent add-on, or the OIDC provider with IRSA. ' +
  `A pod gets them only when it is created: kubectl -n ${namespace} rollout restart deployment/eip-reconciler-forwarder`;

/** The `Date` header drops the fraction of its second. */
const dateResolutionMs = 1_000;

/** Lambda's Invoke API, which stands in where there are no function URLs. */
const invokePath = /^\/2015-03-31\/functions\/[^/]+\/invocations$/;

export interface WebhookClient {
  post: Post;
  /** Why it cannot sign a request. */
  problems(): string[];
}

export function webhookClient({ url, region }: Webhook, namespace: string): WebhookClient {
  const isInvoke = invokePath.test(url.pathname);
  let problems = ['No request has been signed yet'];
  // This node's clock can be minutes wrong, so the time is that of Lambda's latest answer. It is up to a second ahead,
  // so that what lasts from now does not expire early.
  let offsetMs = performance.timeOrigin;
  const serverTime = (): number => offsetMs + performance.now();
  // The global agent is the one that NODE_USE_ENV_PROXY sets up.
  const requestHandler = { ...stsTimeouts, httpsAgent: globalAgent };
  const credentials = defaultProvider({ clientConfig: { region, requestHandler } });
  const signer = new SignatureV4({ service: 'lambda', region, credentials, sha256: Sha256 });
  // Not `fetch`, whose first call adds about 30 MB to the process.
  const request = url.protocol === 'http:' ? httpRequest : httpsRequest;

  async function sign(body: string): Promise<Record<string, string>> {
    try {
      const { headers } = await signer.sign(
        {
          method: 'POST',
          protocol: url.protocol,
          hostname: url.hostname,
          path: url.pathname,
          query: Object.fromEntries(url.searchParams),
          headers: { host: url.host, 'content-type': 'application/json' },
          body,
        },
        { signingDate: new Date(serverTime()) },
      );
      problems = [];
      return headers;
    } catch (error) {
      const { name, message } = error as Error;
      const problem =
        name === 'CredentialsProviderError'
          ? noCredentials(namespace)
          : `This pod cannot get AWS credentials: ${message}`;
      problems = [problem];
      throw new Error(problem);
    }
  }

  async function exchange(body: string, headers: Record<string, string>): Promise<{ status: number; text: string }> {
    const signal = AbortSignal.timeout(answerTimeoutMs);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request(url, { method: 'POST', headers, signal, timeout: connectTimeoutMs }, resolve);
      // Once connected, silence is a pass at work.
      outgoing.on('timeout', () => outgoing.socket?.connecting && outgoing.destroy(new Error('no connection')));
      outgoing.on('error', reject).end(body);
    });
    // From any answer, so that a request which was refused for its time corrects the next.
    const date = Date.parse(response.headers.date ?? '');
    if (Number.isFinite(date)) offsetMs = date + dateResolutionMs - performance.now();
    const [status = 500, text] = [response.statusCode, await readText(response)];
    if (!isInvoke || status >= 300) return { status, text };
    // The API answers 200 even when the function has failed.
    const result = response.headers['x-amz-function-error'] ? { statusCode: 502, body: text } : JSON.parse(text);
    return { status: result.statusCode, text: result.body };
  }

  async function post(reason: string, details?: RequestDetails): Promise<void> {
    const silence = details?.silence && { ...details.silence, expiresAt: timestamp(serverTime() + reportLifeMs) };
    const json = JSON.stringify({ reason, ...details, silence });
    // Through the API, the function gets the event that its URL would have made.
    const body = isInvoke ? JSON.stringify({ requestContext: { http: { method: 'POST' } }, body: json }) : json;
    const { status, text } = await exchange(body, await sign(body)).catch((error: Error) => {
      throw new Error(`Could not call ${url.origin}: ${describeNetworkError(error)}`);
    });
    if (status >= 300) throw new Error(`${url.origin} answered ${status}: ${text.slice(0, 500)}`);
    if (silence && JSON.parse(text).outcome === 'expired') {
      throw new Error('It had expired when it arrived');
    }
  }

  return { post, problems: () => problems };
}
