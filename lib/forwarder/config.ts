import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { InputError, parseInput } from '../model/input.js';
import { defaultProbePort } from '../model/probes.js';
import { parseSettingsVariable, type Settings } from '../model/settings.js';
import type { Webhook } from '../model/webhook.js';

export interface ForwarderConfig {
  settings: Settings;
  webhook: Webhook;
  probes: { port: number; ownNode?: string };
  /** Without it, there is no health server. */
  healthPort?: number;
}

const portRule = 'must be a port number';
const port = z.coerce.number(portRule).int(portRule).min(0, portRule).max(65_535, portRule);
const environmentSchema = z.object({
  WEBHOOK_URL: z.url({ protocol: /^https?$/, error: "must be the webhook function's URL" }),
  AWS_REGION: z.string().optional(),
  HEALTH_PORT: port.optional(),
  PROBE_PORT: port.min(1, portRule).default(defaultProbePort),
  NODE_NAME: z.string().optional(),
});

export function parseConfig(environment: NodeJS.ProcessEnv): ForwarderConfig {
  const settings = parseSettingsVariable(environment.RECONCILER_SETTINGS);
  const env = parseInput(environmentSchema, environment, 'environment');
  const url = new URL(env.WEBHOOK_URL);
  const region = /(?:\.lambda-url|^lambda)\.([a-z0-9-]+)\./.exec(url.hostname)?.[1] ?? env.AWS_REGION;
  if (!region) throw new InputError('Set AWS_REGION: WEBHOOK_URL names no region to sign for');
  const probes = { port: env.PROBE_PORT, ownNode: env.NODE_NAME };
  return { settings, webhook: { url, region }, probes, healthPort: env.HEALTH_PORT || undefined };
}

/** From `KUBECONFIG`, `~/.kube/config` or the pod's service account, whichever comes first. */
export function loadClusterAccess(): KubeConfig {
  const kubeConfig = new KubeConfig();
  try {
    kubeConfig.loadFromDefault();
  } catch (error) {
    // The first line only: the rest quotes the file, which holds credentials.
    throw new InputError(`Cannot read the kubeconfig: ${(error as Error).message.split('\n')[0]}`);
  }
  // With none of them, the client makes up a context of this name, for localhost.
  if (kubeConfig.getCurrentContext() === 'loaded-context') {
    throw new InputError('There is no kubeconfig and no service account token: set KUBECONFIG, or mount the token');
  }
  return kubeConfig;
}
