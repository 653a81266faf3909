import { groupBy } from '../../../lib/model/lists.js';
import type { StoryPod } from '../../sandbox/holders.js';
import type { Sandbox } from '../../sandbox/index.js';
import { peakRssOf } from '../../sandbox/processes.js';
import { foreignEvents, idleSweeps, writesIn } from '../at-rest.js';
import { addPod, addServedClaim, addWorkers, sipLabels, sipTarget } from '../cluster.js';
import { type Figure, megabytes, type Scenario } from '../figures.js';
import { moveFloor } from '../floors.js';
import { startForwarder } from '../forwarder.js';
import { addGateway, alone, type Failover } from '../gateway.js';
import { converge, figureOf, patienceMs, progress, repeat, scaled, times, withSandbox } from '../rig.js';

const bigClaims = 4;
const podsPerTeam = 9;
const dbLabels = { app: 'db' };

/** A tenth of the pods are for a few big claims, and a tenth are each the one database of a team's namespace. */
async function populate(sandbox: Sandbox, scale: number) {
  const [nodes, teams] = [await addWorkers(sandbox, scaled(500, scale)), scaled(1_000, scale, bigClaims)];
  const add = (name: string, index: number, namespace: string, labels: object) =>
    addPod(sandbox, name, { node: nodes[index % nodes.length].name, namespace, labels: { ...labels } });
  progress(`creating ${teams * (podsPerTeam + 1)} pods on ${nodes.length} nodes`);
  const sip = await times(teams, (index) => add(`sip-${index}`, index, `voice-${index % bigClaims}`, sipLabels));
  const databases = await times(teams, (index) => add('db-0', index, `team-${index}`, dbLabels));
  await times(teams * (podsPerTeam - 1), (index) =>
    add(`web-${index}`, index, `team-${index % teams}`, { app: 'web' }),
  );
  return { sip, databases };
}

async function sizes(sandbox: Sandbox): Promise<Figure[]> {
  const objects = { node: await sandbox.readNode('worker-0'), pod: await sandbox.readPod('db-0', 'team-0') };
  return Object.entries(objects).map(([kind, object]) => {
    return { work: `Size of a ${kind}, as JSON`, value: JSON.stringify(object).length / 1000, unit: 'kB' };
  });
}

/** Gives each namespace of these pods one claim for them, and takes the last layout's claims and addresses away. */
async function layOut(sandbox: Sandbox, target: object, pods: StoryPod[]): Promise<number> {
  for (const { metadata } of await sandbox.kube.list('EipClaim')) {
    if (metadata.name !== 'served') continue;
    await sandbox.kube.patch('EipClaim', 'served', { metadata: { finalizers: null } }, metadata.namespace);
    await sandbox.deleteClaim('served', metadata.namespace);
  }
  for (const { allocationId, tags } of sandbox.ec2.addresses()) {
    if (tags['elasticip.eks/claim']) sandbox.ec2.removeAddress(allocationId);
  }
  const groups = [...groupBy(pods, ({ namespace }) => namespace).values()];
  await times(groups.length, (index) => addServedClaim(sandbox, 'served', target, groups[index]));
  return groups.length;
}

async function measure(sandbox: Sandbox, claims: number, failOver: () => Promise<Failover>): Promise<Figure[]> {
  progress(`measuring with ${claims} claims for pods`);
  await sandbox.reconcile.reset();
  for (const each of [sandbox.reconcile, sandbox.webhook]) {
    each.configure({ timeoutMs: patienceMs, settings: { maxAddressesPerNamespace: 1_000 } });
  }
  const start = Date.now();
  await converge(sandbox);
  const adoptionMs = Date.now() - start;

  const floor = await moveFloor();
  const failovers = await repeat(5, () => alone(sandbox, failOver));
  const wholes = failovers.map(({ whole }) => whole);
  const [sweeps, foreign] = [await idleSweeps(sandbox, 3), await foreignEvents(sandbox, 3)];
  const figures: Figure[] = [
    { ...figureOf('instance event to ready label, median', failovers), floor, target: 4 },
    { work: 'marking every pod, from cold, and one more sweep', value: adoptionMs, unit: 'ms' },
    figureOf('invocation: a failover', wholes),
    figureOf('invocation: an idle sweep', sweeps),
    figureOf("invocation: somebody else's instance", foreign),
    { work: 'writes of idle sweeps, but for the Lease', value: writesIn(sweeps), unit: '', target: 0 },
    { work: 'peak memory of reconcile', value: megabytes(sandbox.reconcile.peakRssBytes), unit: 'MB', target: 300 },
    { work: 'peak memory of the forwarder', value: await forwarderPeak(sandbox), unit: 'MB', target: 150 },
  ];
  return figures.map((figure) => ({ ...figure, work: `${claims} claims: ${figure.work}` }));
}

async function forwarderPeak(sandbox: Sandbox): Promise<number> {
  const forwarder = await startForwarder(sandbox);
  const peak = peakRssOf(forwarder.child);
  await forwarder.stop();
  return megabytes(peak);
}

export const large: Scenario = {
  description: '1,000 addresses, 500 nodes and 10,000 pods: in a few big claims, then over 1,000 namespaces',
  run: (scale) =>
    withSandbox(async (sandbox) => {
      const { sip, databases } = await populate(sandbox, scale);
      const failOver = await addGateway(sandbox);
      return [
        ...(await sizes(sandbox)),
        ...(await measure(sandbox, await layOut(sandbox, sipTarget, sip), failOver)),
        ...(await measure(sandbox, await layOut(sandbox, { pods: { matchLabels: dbLabels } }, databases), failOver)),
      ];
    }),
};
