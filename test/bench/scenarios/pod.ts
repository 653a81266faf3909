import type { StoryNode } from '../../sandbox/holders.js';
import type { Sandbox } from '../../sandbox/index.js';
import { runningStatus } from '../../sandbox/objects.js';
import { addPod, addWorkers } from '../cluster.js';
import { median, type Scenario } from '../figures.js';
import { moveFloor } from '../floors.js';
import { startForwarder, untilQuiet } from '../forwarder.js';
import { figureOf, repeat, scaled, watchMarks, withSandbox } from '../rig.js';
import { sampleOf } from '../timeline.js';

/** Replaces `db-0`, and times from the kubelet's report of its new IP to its annotation. */
async function reschedule(sandbox: Sandbox, node: StoryNode, publicIp: string) {
  sandbox.clearCalls();
  sandbox.webhook.logs.length = 0;
  await sandbox.deletePod('db-0');
  const { uid } = await addPod(sandbox, 'db-0', { node: node.name, network: 'none' });
  await untilQuiet(sandbox);

  const podIP = sandbox.ec2.assignPrivateIp(node.interfaceId);
  const status = runningStatus(await sandbox.readPod('db-0'), { ready: false }, { podIP, hostIP: node.privateIp });
  const isAnnotated = ({ metadata }) =>
    metadata.uid === uid && metadata.annotations['elasticip.eks/public-ip'] === publicIp;
  const { seen } = await watchMarks(sandbox, 'Pod', isAnnotated);
  const start = Date.now();
  await sandbox.kube.patchStatus('Pod', 'db-0', status);
  const end = await seen;
  if (sandbox.ec2.address(publicIp).association?.privateIp !== podIP) throw new Error('db-0 has the annotation only');

  await sandbox.setPodReady('db-0', true);
  await untilQuiet(sandbox);
  const durations = sandbox.webhook.records.flatMap(({ durationMs }) => durationMs ?? []);
  return { ...sampleOf(sandbox, start, end), durations };
}

export const pod: Scenario = {
  description: 'an address follows a rescheduled pod, through the forwarder and the webhook',
  run: (scale) =>
    withSandbox(async (sandbox) => {
      const nodes = await addWorkers(sandbox, 10);
      const { publicIp } = sandbox.addAddress();
      await sandbox.applyClaim('db', { target: { pod: 'db-0' }, addresses: { existing: [publicIp] } });
      await startForwarder(sandbox);
      const next = (index: number) => reschedule(sandbox, nodes[index % nodes.length], publicIp);
      await next(1);

      const floor = await moveFloor();
      const samples = await repeat(scaled(11, scale, 3), next);
      const totals = samples.map(({ durations }) => durations.reduce((sum, ms) => sum + ms, 0));
      const counts = samples.map(({ durations }) => durations.length);

      return [
        { ...figureOf("Pod's new IP to its annotation, median", samples), floor, target: 1.75 },
        { ...figureOf('The same, slowest', samples, 100), floor },
        { work: 'Invocations for one rescheduled pod', value: median(counts), unit: '' },
        { work: 'Their durations together', value: median(totals), unit: 'ms' },
      ];
    }),
};
