import { once } from 'node:events';
import { webhookClient } from '../../lib/aws/webhook.js';
import { loadClusterAccess, parseConfig } from '../../lib/forwarder/config.js';
import { startForwarder } from '../../lib/forwarder/forwarder.js';
import { healthServer } from '../../lib/forwarder/health.js';
import { measured } from '../../lib/forwarder/metrics/metrics.js';
import { createKubeClient } from '../../lib/kube/client.js';
import { createWatcher } from '../../lib/kube/watcher.js';
import { logger } from '../../lib/lambda/logs.js';
import { systemClock } from '../../lib/model/clock.js';
import { InputError } from '../../lib/model/input.js';
import type { Clock, Log } from '../../lib/model/ports.js';
import { sourcesFor } from '../../lib/sources/index.js';

/** When the node's clock is set back, no wait may grow by that much. */
const steadyClock: Clock = { ...systemClock, now: () => performance.timeOrigin + performance.now() };

async function main(): Promise<void> {
  const { settings, webhook, probes, healthPort } = parseConfig(process.env);
  const client = createKubeClient(loadClusterAccess());
  const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const sources = sourcesFor(settings);
  const { post, problems: signingProblems } = webhookClient(webhook, settings.namespace);
  const forwarder = startForwarder({
    settings,
    sources,
    watcher: createWatcher(client),
    client,
    post: measured(post),
    clock: steadyClock,
    log: logger as Log,
    probing: { client, ...probes },
  });
  if (healthPort) {
    const problems = (): string[] => [...forwarder.problems(), ...signingProblems()];
    await once(healthServer({ ...forwarder, problems }).listen(healthPort), 'listening').catch((error: Error) => {
      throw new InputError(`Cannot serve health checks on HEALTH_PORT: ${error.message}`);
    });
  }
  logger.info('Started', { webhook: webhook.url.href, sources: sources.map(({ name }) => name) });
  await Promise.race([signalled, forwarder.running]);
  await forwarder.stop();
  logger.info('Stopped');
}

try {
  await main();
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  logger.error(error.message);
  process.exitCode = 1;
}
// Requests that are still open would keep the process alive.
process.exit();
