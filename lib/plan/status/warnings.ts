import type { Pod } from '../../model/cluster.js';
import { keyPrefix } from '../../model/keys.js';
import { someOf } from '../../model/lists.js';
import type { Warning } from '../../model/reasons.js';
import { tagKeys } from '../../model/tags.js';
import type { ClaimActions } from '../actions/actions.js';
import type { Context } from '../context.js';
import { addressesIn, withDisposition } from '../ownership/ownership.js';
import { blockedMove, isAnyLeftFor, type Placement } from '../placement/placement.js';
import { describeTarget, type Target } from '../targets/targets.js';

type Check = (placement: Placement, context: Context, actions: ClaimActions) => Warning | undefined;

const probeUnanswered: Check = ({ view }, { snapshot: { unansweredProbes: probes } }) => {
  if (!probes || !view.spec.asksForProbes) return undefined;
  const used = new Set(view.targets.map(({ node }) => node?.name));
  const nodes = probes.nodes.filter((name) => used.has(name));
  const message = `Probes get no answer from ${someOf(nodes)}, so a failure there is left to Kubernetes. Open TCP port ${probes.port} from the forwarder's pods to the nodes.`;
  return nodes.length > 0 ? { reason: 'ProbeUnanswered', message } : undefined;
};

const tagsRemoved: Check = ({ owned }) => {
  // Another tool's object can record an address that never had our tags.
  if (owned.view.claim.forgeable) return undefined;
  const blocked = addressesIn(withDisposition(owned.addresses, 'blocked'));
  const ips = blocked.flatMap(({ rights, publicIp }) => (rights.cluster === undefined ? publicIp : []));
  const allocates = owned.view.spec?.addresses.kind === 'allocate';
  const remedy = allocates ? "run the command in the claim's Ready condition" : 'run eipctl adopt';
  const message = `Failover has stopped for ${someOf(ips)}, because the tag ${tagKeys.cluster} is missing. Terraform removes tags that it does not know: add the prefix ${keyPrefix} to its ignore_tags, and then ${remedy}.`;
  return ips.length > 0 ? { reason: 'AddressNotTagged', message } : undefined;
};

const addressLeftAlone: Check = ({ owned }) => {
  const attached = owned.leftAlone.flatMap(({ publicIp, association }) => (association ? publicIp : []));
  const message = `Allocated under this name but never in this claim's status, and so left attached: ${someOf(attached)}. Ask for more addresses to take them back, or detach them and run eipctl release.`;
  return attached.length > 0 ? { reason: 'AddressLeftAlone', message } : undefined;
};

const moveBlocked: Check = (placement) => {
  const { placed, rejection } = blockedMove(placement.unassigned, placement) ?? {};
  if (!placed?.holder || !rejection) return undefined;
  const message = `${placed.address.publicIp} does not leave ${describeTarget(placed.holder)} until its marks can follow. ${rejection.message}`;
  return { reason: 'MoveBlocked', message };
};

const revisionOf = ({ object }: Target): Pod['revision'] => (object?.kind === 'Pod' ? object.revision : undefined);

/** The Deployment keeps an old pod until a new one is ready, and the new one's gate waits for the old one's address. */
const rolloutBlocked: Check = (placement) => {
  const { view, kept, waiting } = placement;
  const isUnderWay = view.targets.some(({ object }) => object?.deleting);
  if (isUnderWay || kept.some(({ holder, keptFor }) => !holder || keptFor)) return undefined;
  const held = kept.flatMap(({ holder }) => (holder && revisionOf(holder)) ?? []);
  const blocked = waiting.find((target) => {
    const [pod, own] = [target.object, revisionOf(target)];
    const isSuccessor = own && held.some(({ deployment, hash }) => deployment === own.deployment && hash !== own.hash);
    return isSuccessor && pod?.kind === 'Pod' && pod.gated && pod.containersReady && !isAnyLeftFor(placement, target);
  });
  if (!blocked) return undefined;
  const deployment = revisionOf(blocked)?.deployment;
  const message = `A rollout${deployment ? ` of the Deployment ${deployment}` : ''} waits: a new pod's readiness gate needs an address, and an old pod keeps its own until it is deleted. Set the strategy's rollingUpdate to maxSurge: 0 and maxUnavailable: 1, or give the claim a spare address.`;
  return { reason: 'RolloutBlocked', message };
};

const noPublicIp: Check = (_placement, _context, { publicIps: { missing } }) => {
  const [first] = missing;
  if (!first) return undefined;
  const cause = first.refusal?.replace(/\.$/, '') ?? 'EC2 accepted the request for another, and assigned none';
  const message = `Node ${someOf(missing.map(({ name }) => name))} gave up its public IP for an address that has left, and has no way to the internet: ${cause}. Replace the node, unless you can fix that.`;
  return { reason: 'NoPublicIp', message };
};

const checks = [moveBlocked, rolloutBlocked, noPublicIp, tagsRemoved, addressLeftAlone, probeUnanswered];

export function warningsOf(actions: ClaimActions, context: Context): Warning[] {
  return checks.flatMap((check) => check(actions.placement, context, actions) ?? []);
}
