import { expect, onTestFinished, test, vi } from 'vitest';
import { useSandbox } from '../sandbox/vitest.js';

const sandbox = await useSandbox();
const { reconcile } = sandbox;

test("a warm function outlives its token and the API server's connections, with one lookup of the cluster", async () => {
  const later = Date.now() + 30 * 60_000;
  const jumpOnSignal = `import { mock } from 'node:test';
    process.on('SIGUSR2', () => mock.timers.enable({ apis: ['Date'], now: ${later} }));`;
  reconcile.configure({ env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(jumpOnSignal)}` } });
  await reconcile.invoke({ action: 'plan' });

  reconcile.signal('SIGUSR2');
  // A restart also makes the API server forget the tokens that it has accepted.
  await sandbox.restartApiServer();
  vi.useFakeTimers({ toFake: ['Date'], now: later });
  onTestFinished(() => void vi.useRealTimers());

  expect(await reconcile.invoke({ action: 'plan' })).toMatchObject({ outcome: 'planned' });
  expect(reconcile.coldStarts).toBe(1);
  expect(sandbox.aws.calls.filter(({ operation }) => operation === 'eks:DescribeCluster')).toHaveLength(1);
});
