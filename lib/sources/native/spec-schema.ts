import * as z from 'zod';
import { defaultFailover } from '../../model/claim.js';
import { claimLabelPrefix, departureTaints, keys, networkTaints } from '../../model/keys.js';
import { requirementsOf, type Selector } from '../../model/selector.js';
import { addressesSchema, aYearInSeconds } from './addresses-schema.js';
import { routesSchema } from './routes-schema.js';
import { needs, type Rule, withRules } from './schema-kit.js';
import { labelKey, selector, targetSchema } from './target-schema.js';

const bookkeepingKeys: string[] = Object.values(keys).filter((key) => key !== keys.readyLabel);
const maxDeviceIndex = 127;
const kubernetesTaintPrefix = 'node.kubernetes.io/';

/** These say how a node is, so to set or remove one would mislead us and its owner. */
const reservedTaints = [...departureTaints, ...networkTaints];

const node = withRules(
  z.strictObject({
    readyLabel: labelKey({
      message: 'readyLabel must not be a key that eip-reconciler uses for something else',
      cel: `!(self in ${JSON.stringify(bookkeepingKeys)}) && !self.startsWith('${claimLabelPrefix}')`,
      holds: (key) => !bookkeepingKeys.includes(key) && !key.startsWith(claimLabelPrefix),
    })
      .optional()
      .describe(`The label that is "true" on a node while it holds an address. Default: ${keys.readyLabel}.`),
    startupTaint: labelKey({
      message: 'startupTaint must be a taint of your own, not one that Kubernetes, a CNI or an autoscaler sets',
      cel: `!self.startsWith('${kubernetesTaintPrefix}') && !(self in ${JSON.stringify(reservedTaints)})`,
      holds: (key) => !key.startsWith(kubernetesTaintPrefix) && !reservedTaints.includes(key),
    })
      .optional()
      .describe('The key of a taint that is removed from a node once it holds an address.'),
    withoutAddress: z
      .enum(['Wait', 'Taint', 'Admit'])
      .optional()
      .describe(
        'For a selected node with no address. Wait leaves startupTaint as it is, Taint puts it back as NoSchedule, and Admit removes it when no address is left. Default: Taint.',
      ),
    deviceIndex: z
      .int()
      .min(0)
      .max(maxDeviceIndex)
      .optional()
      .describe("Which of the node's network interfaces gets the address. Default: 0."),
  }),
  needs('withoutAddress', 'startupTaint'),
);

const failover = z.strictObject({
  onLeaving: z
    .enum(['Move', 'Keep'])
    .optional()
    .describe(
      `Move hands a draining holder's address to a healthy standby. Keep lets it finish its connections. Default: ${defaultFailover.onLeaving}.`,
    ),
  podUnreadySeconds: z
    .int()
    .min(0)
    .max(30)
    .optional()
    .describe(
      `How long a pod may be unready before it counts as failed. Default: ${defaultFailover.podUnreadySeconds}.`,
    ),
  nodeUnreadySeconds: z
    .int()
    .min(0)
    .max(300)
    .optional()
    .describe(
      `How long a node's kubelet may say that it is not Ready before a healthy standby can take over. Default: ${defaultFailover.nodeUnreadySeconds}.`,
    ),
  unreachableSeconds: withRules(z.int().min(0).max(30), {
    message: 'must be 0, for no probes, or from 2 to 30',
    cel: 'self != 1',
    holds: (seconds) => seconds !== 1,
  })
    .optional()
    .describe(
      `How long a node may leave the forwarder's probes unanswered before it, and its pods, count as failed: 2 to 30, or 0 for no probes. Default: ${defaultFailover.unreachableSeconds}.`,
    ),
  preferNodes: selector.optional().describe('Nodes that are chosen first among equals. A pod counts by its node.'),
  failBackAfterSeconds: z
    .int()
    .min(30)
    .max(aYearInSeconds)
    .optional()
    .describe(
      'Moves an address to a preferred target, or a route table to the holder in its zone, once that has had no fault, and nothing has moved, for this long. Default: nothing moves back.',
    ),
});

const readyLabelInCel = `(has(self.node) && has(self.node.readyLabel) ? self.node.readyLabel : '${keys.readyLabel}')`;

interface Parts {
  target?: z.infer<typeof targetSchema>;
  node?: z.infer<typeof node>;
  failover?: z.infer<typeof failover>;
}

function needsNodes(field: 'unreachableSeconds' | 'preferNodes'): Rule<Parts> {
  return {
    message: `failover.${field} needs target.pod, target.pods or target.nodes`,
    cel: `!has(self.failover) || !has(self.failover.${field}) || (has(self.target) && !has(self.target.networkInterface))`,
    holds: ({ failover, target }) => failover?.[field] === undefined || (!!target && !target.networkInterface),
  };
}

/** A claim on nodes that selects by a label that it sets would change its mind with each move. */
function notByOwnMark(
  path: string,
  of: (spec: Parts) => Selector | undefined,
  mark: 'readyLabel' | 'publicIp',
): Rule<Parts> {
  const [name, keyInCel] =
    mark === 'readyLabel'
      ? [`node.readyLabel (default ${keys.readyLabel})`, readyLabelInCel]
      : [keys.publicIp, `'${keys.publicIp}'`];
  const keyOf = (spec: Parts): string => (mark === 'readyLabel' && spec.node?.readyLabel) || keys[mark];
  const [parent, self] = [`self.${path.split('.')[0]}`, `self.${path}`];
  return {
    message: `${path} must not select by ${name}, which only holders have`,
    cel: `!has(self.target) || !has(self.target.nodes) || !has(${parent}) || !has(${self}) || !(
      (has(${self}.matchLabels) && ${keyInCel} in ${self}.matchLabels)
      || (has(${self}.matchExpressions) && ${self}.matchExpressions.exists(each, each.key == ${keyInCel})))`,
    holds: (spec) => requirementsOf(of(spec) ?? {}).every(({ key }) => key !== keyOf(spec)),
  };
}

function notByClaimLabel(path: string, of: (spec: Parts) => Selector | undefined): Rule<Parts> {
  const [parent, self] = [`self.${path.split('.')[0]}`, `self.${path}`];
  return {
    message: `${path} must not select by a label under ${claimLabelPrefix}, which only holders have`,
    cel: `!has(self.target) || !has(self.target.nodes) || !has(${parent}) || !has(${self}) || !(
      (has(${self}.matchLabels) && ${self}.matchLabels.exists(key, key.startsWith('${claimLabelPrefix}')))
      || (has(${self}.matchExpressions) && ${self}.matchExpressions.exists(each, each.key.startsWith('${claimLabelPrefix}'))))`,
    holds: (spec) => requirementsOf(of(spec) ?? {}).every(({ key }) => !key.startsWith(claimLabelPrefix)),
  };
}

/**
 * The one definition of an EipClaim's spec: its type, its parser and the CRD's schema.
 * It has no defaults. The API server would store them, and a stored `allocate` would then refuse an edit to `existing`.
 */
export const specSchema = withRules(
  z.strictObject({
    target: targetSchema.optional().describe('What holds the addresses: one of its fields. Leave it out to reserve.'),
    addresses: addressesSchema
      .optional()
      .describe('Where the addresses come from: one of its fields. Default: allocate one.'),
    attachTo: z
      .enum(['Pod', 'Node'])
      .optional()
      .describe(
        "Node puts a pod's address on its node's primary IP, as for a hostPort. Only in a privileged namespace. Default: Pod.",
      ),
    node: node.optional().describe('Where the address goes on a node, and its marks. Only with target.nodes.'),
    failover: failover.optional().describe('When an address leaves its holder.'),
    routes: routesSchema
      .optional()
      .describe(
        "Routes that follow the address, so that whole subnets' traffic leaves from it. Only with target.nodes.",
      ),
    deletionProtection: z
      .boolean()
      .optional()
      .describe(
        'If true, a deleted claim is served as before until this is set to false. Default: it is protected only while the CRD is being deleted.',
      ),
  }),
  {
    message: 'node can be set only with target.nodes',
    cel: '!has(self.node) || (has(self.target) && has(self.target.nodes))',
    holds: (spec) => !spec.node || spec.target?.nodes !== undefined,
  },
  {
    message: 'routes can be set only with target.nodes',
    cel: '!has(self.routes) || (has(self.target) && has(self.target.nodes))',
    holds: (spec) => !spec.routes || spec.target?.nodes !== undefined,
  },
  {
    message:
      "routes need the address on a node's first interface, since the VPC CNI sends all outbound traffic from that",
    cel: '!has(self.routes) || !has(self.node) || !has(self.node.deviceIndex) || self.node.deviceIndex == 0',
    holds: (spec) => !spec.routes || !spec.node?.deviceIndex,
  },
  {
    message: 'failover.failBackAfterSeconds needs preferNodes or routes',
    cel: '!has(self.failover) || !has(self.failover.failBackAfterSeconds) || has(self.failover.preferNodes) || has(self.routes)',
    holds: ({ failover, routes }) => !failover?.failBackAfterSeconds || !!(failover.preferNodes ?? routes),
  },
  {
    message: 'addresses.allocate.perTarget needs target.pod, target.pods or target.nodes',
    cel: `!has(self.addresses) || !has(self.addresses.allocate) || !has(self.addresses.allocate.perTarget)
      || (has(self.target) && !has(self.target.networkInterface))`,
    holds: ({ addresses, target }) => !addresses?.allocate?.perTarget || (!!target && !target.networkInterface),
  },
  {
    message: 'attachTo needs target.pod or target.pods',
    cel: '!has(self.attachTo) || (has(self.target) && (has(self.target.pod) || has(self.target.pods)))',
    holds: ({ attachTo, target }) => !attachTo || !!(target?.pod ?? target?.pods),
  },
  needsNodes('unreachableSeconds'),
  needsNodes('preferNodes'),
  {
    message:
      'failover.failBackAfterSeconds cannot move an address that addresses.allocate.perTarget keeps for one name',
    cel: `!has(self.failover) || !has(self.failover.failBackAfterSeconds) || !has(self.failover.preferNodes)
      || !has(self.addresses) || !has(self.addresses.allocate) || !has(self.addresses.allocate.perTarget)`,
    holds: ({ addresses, failover }) =>
      !failover?.failBackAfterSeconds || !failover.preferNodes || !addresses?.allocate?.perTarget,
  },
  notByOwnMark('target.nodes', (spec) => spec.target?.nodes, 'readyLabel'),
  notByOwnMark('target.nodes', (spec) => spec.target?.nodes, 'publicIp'),
  notByOwnMark('failover.preferNodes', (spec) => spec.target?.nodes && spec.failover?.preferNodes, 'readyLabel'),
  notByOwnMark('failover.preferNodes', (spec) => spec.target?.nodes && spec.failover?.preferNodes, 'publicIp'),
  notByClaimLabel('target.nodes', (spec) => spec.target?.nodes),
  notByClaimLabel('failover.preferNodes', (spec) => spec.target?.nodes && spec.failover?.preferNodes),
);

export type EipClaimSpec = z.infer<typeof specSchema>;
