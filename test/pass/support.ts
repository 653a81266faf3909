import { dueAtOf, leaseRef } from '../../lib/model/scopes.js';
import type { Trigger } from '../../lib/model/trigger.js';
import { onSipPods, settle, sip } from '../plan/support.js';
import { World } from '../simulation/world.js';

export const hint = (...scopes: string[]): Trigger => ({ kind: 'change', scopes });

/** In this namespace, `NAMESPACE-a` on the first node holds an address, and `NAMESPACE-b` on the second stands by. */
export async function addTenant(world: World, namespace: string, [first, second] = ['n', 'n']) {
  const pod = world.addPod(`${namespace}-a`, { node: first, ...sip, namespace });
  const address = world.addAddress({ 'elasticip.eks/namespace': namespace });
  world.applyClaim('sip', { target: onSipPods, addresses: { existing: [address.allocationId] } }, namespace);
  await world.run();
  world.addPod(`${namespace}-b`, { node: second, ...sip, namespace });
  await settle(world);
  return { address, pod };
}

export const readLease = (world: World) => world.kube.get(leaseRef('eip-system'));
export const dueIn = (world: World) => (dueAtOf(readLease(world)) ?? Number.POSITIVE_INFINITY) - world.clock.now();

export function slowLists(world: World, isSlow: (namespace?: string) => boolean, latencyMs = 4_000) {
  world.meddle = ({ kube }) =>
    kube?.verb === 'list' && kube.ref.resource.namespaced && isSlow(kube.ref.namespace) ? { latencyMs } : undefined;
}

/** Calls as a forwarder does, for each change that `tick` reports and when work is due. Gives the time spent in calls. */
export async function forward(world: World, seconds: number, scope: string, tick: (second: number) => boolean) {
  const startedAt = world.clock.now();
  let awakeMs = 0;
  async function call(trigger: Trigger) {
    const calledAt = world.clock.now();
    // Both replicas call.
    await world.clock.until(Promise.all([world.start(trigger).done, world.start(trigger).done]));
    awakeMs += world.clock.now() - calledAt;
  }
  for (let second = 0; second < seconds; second++) {
    await world.advance(startedAt + second * 1_000 - world.clock.now());
    if (tick(second)) await call({ kind: 'change', scopes: [scope], callsBack: true });
    if (dueIn(world) <= 0) await call({ kind: 'change', due: true, callsBack: true });
  }
  return awakeMs;
}

export async function twoTenants(nodes = ['n', 'n']) {
  const world = new World();
  for (const name of new Set(nodes)) world.addNode(name);
  return { world, red: await addTenant(world, 'red', nodes), blue: await addTenant(world, 'blue', nodes) };
}
