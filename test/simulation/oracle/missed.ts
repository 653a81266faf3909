/** What a sweep may still find to do after the forwarder has told of every change. */
import { isDeepStrictEqual } from 'node:util';
import type { Request } from '../invocation.js';
import type { World } from '../world.js';
import { tag } from './claims.js';

const coincidenceMs = 1_500;
const publicIpDueMs = 62_000;

/** A notice that is void counts for nothing, so nobody is waiting for its removal. */
function removesVoidNotice({ kube }: Request): boolean {
  const { annotations = {}, labels = {} } = kube?.patch?.body.metadata ?? {};
  const changes = Object.entries({ ...Object(labels), ...Object(annotations) });
  return changes.length > 0 && changes.every(([key, value]) => key === tag('notice') && value === null);
}

/** A sweep may tidy a claim's memory, or try again what EC2 refuses. A change in the cluster must not wait for it. */
function servesChange(request: Request): boolean {
  const { isWrite, kube, outcome } = request;
  if (!isWrite || outcome !== 'ok' || removesVoidNotice(request)) return false;
  const status = kube?.patch?.body.status as { observedGeneration?: number } | undefined;
  return !kube || ['Node', 'Pod'].includes(kube.ref.resource.kind) || status?.observedGeneration !== undefined;
}

/** A pod's address on its node's own IP leaves no mark on the node, so other tenants' pods learn of it in a sweep. */
function hasHeldOnHost({ requests, nodes }: World): boolean {
  return [...nodes.values()].some(
    ({ name, privateIp }) =>
      requests.some(({ input }) => input?.PrivateIpAddress === privateIp) &&
      !requests.some(
        ({ kube }) => kube?.ref.name === name && kube.patch?.body.metadata?.annotations?.[tag('public-ip')],
      ),
  );
}

/** `first` is the index of the sweep's first request. */
export function missedChange(world: World, first: number): string | undefined {
  const { requests, struck } = world;
  // No watch shows what an event about an instance said, and nothing here delivers it again.
  if (struck.some(({ by }) => by.trigger?.kind === 'instance')) return undefined;
  // Only a sweep asks again for an address that the account had no room for.
  if (requests.slice(0, first).some(({ outcome }) => outcome?.startsWith('AddressLimitExceeded'))) return undefined;
  const startedAt = requests[first]?.sentAt ?? 0;
  // It waits for work that is due soon, for which the forwarder calls as well.
  const dueAt = requests.slice(first).find(({ by }) => by.trigger?.kind === 'change' && by.trigger.due)?.sentAt;
  if (dueAt < startedAt + coincidenceMs) return undefined;
  const calls = requests.slice(first).filter(({ sentAt }) => sentAt < startedAt + coincidenceMs);
  const retries = calls.some(({ operation, outcome }) => operation === 'AssociateAddress' && outcome !== 'ok');
  // A sweep can ask for a former holder's public IP before the call for that is due.
  const startsWait = ({ operation, kube, sentAt }: Request) =>
    operation.endsWith('ssociateAddress') ||
    (sentAt < startedAt && JSON.stringify(kube?.patch?.body ?? {}).includes('"returning"'));
  const hasJustMoved = requests.some((call) => startsWait(call) && call.sentAt + publicIpDueMs > startedAt);
  // A target that EC2 has refused twice is passed over until a later trigger.
  const wasRefusedTwice = (interfaceId: unknown) =>
    requests.filter(
      ({ input, outcome }) => input?.NetworkInterfaceId === interfaceId && outcome?.includes('NotPermitted'),
    ).length > 1;
  const associate = calls.find(({ operation }) => operation === 'AssociateAddress');
  if (associate && wasRefusedTwice(associate.input?.NetworkInterfaceId)) return undefined;
  // A read that lags does not show a tag that the forwarder's own pass has just written.
  const repeatsTags = (input: Request['input']) =>
    input?.Tags &&
    requests
      .slice(0, first)
      .some((call) => isDeepStrictEqual(call.input, input) && call.at + world.ec2.faults.readLagMs >= startedAt);
  const isExcused = ({ input, kube }: Request) =>
    repeatsTags(input) ||
    (hasHeldOnHost(world) &&
      Object.keys(Object(kube?.patch?.body.metadata?.annotations)).join() === tag('node-address')) ||
    (retries && input?.SourceDestCheck) ||
    (hasJustMoved && input?.AssociatePublicIpAddress);
  const write = calls.find((call) => servesChange(call) && !isExcused(call));
  return write && `a sweep is needed for ${write.operation} ${write.subject}`;
}
