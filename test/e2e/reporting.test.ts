import { describe, expect, test } from 'vitest';
import { spotWarning } from '../../tools/support/events.js';
import { useSandbox } from '../sandbox/vitest.js';
import { signedRequest } from '../support/signing.js';
import { egressStories, egressTarget } from './egress.js';

const sandbox = await useSandbox();
const { sweep, addEgressNode, holderAndStandby, expectOn, expectNoWrites } = egressStories(sandbox);
const { reconcile, webhook } = sandbox;

/** What CloudWatch would extract from the function's log, one entry for each record. */
function metricsOf({ records }) {
  return records
    .filter(({ _aws }) => _aws)
    .map((record) => {
      const [{ Namespace, Dimensions, Metrics }] = record._aws.CloudWatchMetrics;
      expect([Namespace, Dimensions, record.Cluster]).toEqual(['EipReconciler', [['Cluster']], 'sandbox']);
      return Object.fromEntries(Metrics.map(({ Name }) => [Name, record[Name]]));
    });
}

const idlePass = { Passes: 1, Failures: 0, Moves: 0, ClaimsNotReady: 0, TargetsWaiting: 0 };

describe('logs and metrics', () => {
  test('a failover logs each action and a summary, and measures the move', async () => {
    const { address, holder } = await holderAndStandby();
    const event = spotWarning(holder.instanceId);

    const { actions, passes } = await reconcile.invoke(event);

    expect(reconcile.records).toHaveLength(reconcile.logs.length);
    const logged = (message) => reconcile.records.filter((record) => record.message === message);
    expect(logged('Action')).toMatchObject(actions);
    expect(actions.find(({ type }) => type === 'associate').subject).toContain(address.publicIp);
    expect(logged('Invocation')).toMatchObject([
      {
        level: 'INFO',
        outcome: 'completed',
        trigger: { instanceId: holder.instanceId },
        function_request_id: expect.any(String),
      },
    ]);
    const [metrics] = metricsOf(reconcile);
    expect(metrics).toEqual({ Failures: 0, Passes: passes, Moves: 1, EventToMove: expect.any(Number) });
    expect(metrics.EventToMove).toBeGreaterThan(0);
    expect(metrics.EventToMove).toBeLessThanOrEqual(Date.now() - Date.parse(event.time));
  });

  test("a sweep measures trouble, and the quota, against which a user's own pool does not count", async () => {
    await addEgressNode('a', { taints: ['example.com/no-eip'] });
    const addresses = { existing: [sandbox.ec2.addAddress().allocationId] };
    await sandbox.applyClaim('egress', {
      target: egressTarget,
      addresses,
      node: { startupTaint: 'example.com/no-eip' },
    });
    sandbox.ec2.addAddress({ pool: sandbox.ec2.addPool().poolId });

    const { passes } = await sweep();

    expect(metricsOf(reconcile)).toEqual([
      { ...idlePass, Passes: passes, ClaimsNotReady: 1, TargetsWaiting: 1, QuotaUsed: 20 },
    ]);
  });

  test('a quota that cannot be read only warns', async () => {
    sandbox.aws.refusals['servicequotas:GetServiceQuota'] = 'AccessDeniedException';

    expect(await sweep()).toMatchObject({ outcome: 'completed' });

    expect(metricsOf(reconcile)).toEqual([{ ...idlePass, Passes: expect.any(Number) }]);
    expect(reconcile.records.filter(({ level }) => level === 'WARN')).toMatchObject([
      { error: expect.stringContaining('AccessDeniedException') },
    ]);
  });

  test('a failure is counted, and says nothing of claims that it did not see', async () => {
    sandbox.aws.refusals['eks:DescribeCluster'] = 'AccessDeniedException';

    await expect(sweep()).rejects.toThrow('AccessDeniedException');

    expect(metricsOf(reconcile)).toEqual([{ Passes: 0, Failures: 1, Moves: 0 }]);
    expect(reconcile.records).toContainEqual(expect.objectContaining({ level: 'ERROR', outcome: 'failed' }));
  });

  test("a tenant's failure does not pass for the end of all passes", async () => {
    await sandbox.applyClaim('db', { target: { pod: 'db' } }, 'shop');
    await sandbox.interceptKubernetes({
      before: ({ method, path }) => (method === 'PATCH' && path.includes('/shop/') ? 500 : undefined),
    });

    await expect(sweep()).rejects.toThrow('shop/db');

    const [{ Passes, Failures }] = metricsOf(reconcile);
    expect([Passes > 0, Failures]).toEqual([true, 1]);
  });

  test("a sweep that could not list the tenants' claims does not count those that are not ready", async () => {
    await holderAndStandby();
    await sandbox.interceptKubernetes({
      before: ({ path }) => (path.includes('/eipclaims') && !path.includes('/namespaces/') ? 403 : undefined),
    });

    await expect(sweep()).rejects.toThrow('403');

    expect(metricsOf(reconcile)).toEqual([{ Passes: 0, Failures: 1, Moves: 0, QuotaUsed: 20 }]);
  });

  test("an event's time is not set against a move that has another cause", async () => {
    const { instanceId } = await sandbox.addNode('idle');
    await addEgressNode('a');
    await sandbox.applyClaim('egress', { target: egressTarget });

    await reconcile.invoke(spotWarning(instanceId));

    // With no Lease yet it sweeps too, so it reads the quota as a sweep would.
    expect(metricsOf(reconcile)).toEqual([{ ...idlePass, Passes: expect.any(Number), Moves: 1, QuotaUsed: 20 }]);
  });

  test("neither a plan nor somebody else's instance passes for a sign of life", async () => {
    await reconcile.invoke({ action: 'plan' });
    await reconcile.invoke(spotWarning(sandbox.ec2.launch().instanceId));

    expect(metricsOf(reconcile)).toEqual([]);
  });

  test('a dry run counts as a pass, and its planned moves do not count', async () => {
    await holderAndStandby();
    await sandbox.setReady('holder', 'Unknown');

    await reconcile.configure({ settings: { dryRun: true } }).invoke({});

    expect(metricsOf(reconcile)).toMatchObject([{ Passes: 1, Moves: 0 }]);
    expectNoWrites();
  });
});

describe('the webhook', () => {
  async function call(body, options = {}) {
    const { url } = sandbox.aws.functionUrl;
    const response = await fetch(url, await signedRequest(url, body, options));
    return { status: response.status, ...(await response.json()) };
  }

  test('runs the same pass, and believes nothing that it is told', async () => {
    const { address, holder } = await holderAndStandby();

    await call(JSON.stringify({ reason: 'node holder is gone', ...spotWarning(holder.instanceId) }));
    expectNoWrites();

    await sandbox.setReady('holder', 'Unknown');
    expect(await call('{"reason":"node changed"}')).toMatchObject({ status: 200, outcome: 'completed' });
    await expectOn(address, 'standby');
  });

  test('counts a ping, and runs no pass for it', async () => {
    expect(await call('{"reason":"ping"}')).toMatchObject({ status: 200 });

    expect(metricsOf(webhook)).toEqual([{ ForwarderRequests: 1 }]);
    expect(sandbox.aws.calls).toEqual([]);
  });

  test('refuses a wrong method or body with the cause, and runs no pass', async () => {
    const refusal = (status, cause) => ({ status, error: expect.stringContaining(cause) });

    expect(await call(undefined, { method: 'GET' })).toEqual(refusal(405, 'POST'));
    expect(await call(undefined)).toEqual(refusal(400, 'not JSON'));
    expect(await call('reason=x')).toEqual(refusal(400, 'not JSON'));
    expect(await call('{"reason":7}')).toEqual(refusal(400, 'reason: '));
    expect(await call(JSON.stringify({ reason: 'x'.repeat(65_536) }))).toEqual(refusal(413, '64 KiB'));
    expect(sandbox.aws.calls).toEqual([]);
  });

  test('answers a failed pass with a 5xx, so that the forwarder tries again', async () => {
    sandbox.ec2.faults.refuse({ code: 'UnauthorizedOperation' });

    expect(await call('{"reason":"x"}')).toEqual({
      status: 503,
      error: expect.stringContaining('ec2:DescribeAddresses'),
    });
    expect(metricsOf(webhook)).toMatchObject([{ ForwarderRequests: 1 }, { Failures: 1 }]);
  });
});
