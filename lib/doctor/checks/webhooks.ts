import type { V1ValidatingWebhook } from '@kubernetes/client-node';
import { kinds } from '../../manifests/objects.js';
import { describeClaim } from '../../model/claim.js';
import { productName } from '../../model/keys.js';
import { type KubeObject, type Resource, resources } from '../../model/kube.js';
import { groupBy, someOf } from '../../model/lists.js';
import type { ActiveTargets } from '../../plan/targets/targets.js';
import { sourcesFor } from '../../sources/index.js';
import { type Check, type Finding, jsonArgument, warning } from '../check.js';
import type { Facts } from '../facts.js';
import { hasTargets } from './targets.js';
import { exemption, exemptsReconciler, matchesWrite, type Write } from './webhook-match.js';

const configurations = ['Validating', 'Mutating'].map(
  (type): Resource => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${type}WebhookConfiguration`,
    plural: `${type.toLowerCase()}webhookconfigurations`,
    namespaced: false,
  }),
);

interface FailoverWrite extends Omit<Write, 'namespaceLabels'> {
  namespace?: string;
  subject: string;
  /** What follows while it is refused. */
  effect: string;
}

function leaseWrites(namespace: string): FailoverWrite[] {
  const subject = `the Lease ${namespace}/${productName}`;
  const write = { resource: resources.lease, labels: {}, namespace, subject, effect: 'no address moves' };
  return (['CREATE', 'UPDATE'] as const).map((operation) => ({ ...write, operation }));
}

/** A move is recorded before it is made: in an `EipClaim`'s status, and in an annotation of another tool's object. */
function claimWrite({ claim }: ActiveTargets, { settings }: Facts): FailoverWrite {
  const { resource, namespace, object, source } = claim;
  const usesStatus = sourcesFor(settings).find(({ name }) => name === source)?.claims?.protectsState;
  return {
    resource,
    subresource: usesStatus ? 'status' : undefined,
    operation: 'UPDATE',
    labels: object.metadata.labels ?? {},
    namespace,
    subject: describeClaim(claim),
    effect: "such a claim's addresses do not move",
  };
}

function nodeWrites({ targets }: ActiveTargets): FailoverWrite[] {
  const effect = 'the ready label does not follow an address';
  return targets.flatMap(({ object }) =>
    object?.kind === 'Node'
      ? { resource: resources.node, operation: 'UPDATE', labels: object.labels, subject: `Node ${object.name}`, effect }
      : [],
  );
}

function podWrites({ targets }: ActiveTargets): FailoverWrite[] {
  return targets.flatMap(({ object }) => {
    if (object?.kind !== 'Pod') return [];
    const { labels, namespace, name, gated } = object;
    const write = {
      resource: resources.pod,
      operation: 'UPDATE',
      labels,
      namespace,
      subject: `Pod ${namespace}/${name}`,
    } as const;
    const ofGate = { ...write, subresource: 'status', effect: "a new holder's readiness gate stays shut" } as const;
    return [{ ...write, effect: 'an address does not leave a pod that is drained' }, ...(gated ? [ofGate] : [])];
  });
}

async function failoverWrites(facts: Facts): Promise<(FailoverWrite & Write)[]> {
  const claims = (await hasTargets(facts)) ? (await facts.preview()).claims : [];
  const namespaces = await facts.cluster().list(kinds.namespace);
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  return [
    ...leaseWrites(facts.settings.namespace),
    ...claims.map((claim) => claimWrite(claim, facts)),
    ...claims.flatMap(nodeWrites),
    ...claims.flatMap(podWrites),
  ].map((write) => {
    const { namespace: name } = write;
    return name ? { ...write, namespaceLabels: labels.get(name) ?? { 'kubernetes.io/metadata.name': name } } : write;
  });
}

function findingsOf({ kind, metadata }: KubeObject, webhook: V1ValidatingWebhook, matched: FailoverWrite[]): Finding[] {
  if (matched.length === 0) return [];
  const byEffect = [...groupBy(matched, ({ effect }) => effect)];
  const subjects = byEffect.map(([, writes]) => someOf([...new Set(writes.map(({ subject }) => subject))])).join('; ');
  const doubt = webhook.matchConditions?.length ? ', unless its matchConditions leave them out' : '';
  const patch = jsonArgument({ webhooks: [{ name: webhook.name, matchConditions: [exemption] }] });
  return warning(
    `The webhook ${webhook.name} of the ${kind} ${metadata.name} fails closed, and matches writes to ${subjects}${doubt}. ` +
      `While its pods are down, as when they were on the node that died, ${byEffect[0]?.[0]}.`,
    `Exempt the functions, also in the chart or manifest that it comes from: kubectl patch ${kind.toLowerCase()} ${metadata.name} -p ${patch}`,
  );
}

export const admissionWebhooks: Check = {
  name: 'admission-webhooks',
  expects: 'No admission webhook that fails closed could block a failover',
  async run(facts) {
    const lists = await Promise.all(configurations.map((resource) => facts.cluster().list(resource)));
    const blocking = lists
      .flat()
      .flatMap((configuration) =>
        ((configuration.webhooks ?? []) as V1ValidatingWebhook[])
          .filter((webhook) => webhook.failurePolicy !== 'Ignore' && !exemptsReconciler(webhook))
          .map((webhook) => ({ configuration, webhook })),
      );
    const writes = blocking.length > 0 ? await failoverWrites(facts) : [];
    return blocking.flatMap(({ configuration, webhook }) => {
      const matched = writes.filter((write) => matchesWrite(webhook, write));
      return findingsOf(configuration, webhook, matched);
    });
  },
};
