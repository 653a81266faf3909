/** What a user does on reading each finding. A command that the finding prints is run as printed. */

import { expect } from 'vitest';
import { egress, egressNode, recordDeployment, shell } from '../../../tools/sandbox/eipctl.js';
import { defaultAccessEntries } from '../../../tools/sandbox/eks-token.js';
import type { Sandbox } from '../../../tools/sandbox/index.js';
import { scheduledEvent } from '../../../tools/support/events.js';
import { forwarderPod, setAvailable, workload } from '../installation.js';
import { onInnerNode } from './placement.js';
import { probed } from './probes.js';

type Remedy = (sandbox: Sandbox, fix: string) => unknown;

const runs = (command: RegExp, settings?: object) => async (sandbox: Sandbox, fix: string) => {
  const { code, stderr } = await shell(sandbox, command.exec(fix)?.[0] ?? 'false', settings);
  expect(code, stderr).toBe(0);
};

const reapply = (settings?: object) => runs(/eipctl manifests .* -f -/, settings);

/** What the `aws` command, or the right profile, would change. */
const inEks = (change: object) => (sandbox: Sandbox) => Object.assign(sandbox.aws.eks.cluster, change);

const recreateForwarder = (sandbox: Sandbox, fix: string) =>
  reapply()(sandbox, fix).then(() => setAvailable(sandbox, 2));

const deployWithNetwork: Remedy = (sandbox) => recordDeployment(sandbox);
const replaceStandby: Remedy = (sandbox) => sandbox.deleteNode('gateway-c');
const scaleToZero: Remedy = ({ kube }) => kube.patch('Deployment', 'old', { spec: { replicas: 0 } }, 'kube-system');
const keepOnLeaving: Remedy = (sandbox) => sandbox.applyClaim('egress', { ...egress, failover: { onLeaving: 'Keep' } });
const answering = probed({ answering: ['gateway-a', 'media'] });

/** By the check and the case in `problems.ts`. */
export const remedies: Record<string, Record<string, Remedy>> = {
  'aws-access': { 'the account has no such cluster': inEks({ name: 'sandbox' }) },
  'cluster-access': {
    'the context is another cluster': (sandbox) => inEks({ endpoint: sandbox.kube.connection.server })(sandbox),
  },
  'authentication-mode': { 'it is CONFIG_MAP': inEks({ accessConfig: { authenticationMode: 'API_AND_CONFIG_MAP' } }) },
  endpoint: {
    'it is private, before a deploy': deployWithNetwork,
    'it admits one range, before a deploy': deployWithNetwork,
  },
  'pod-identity-agent': { 'it is missing': ({ kube }) => kube.apply(workload('DaemonSet', 'eks-pod-identity-agent')) },
  quota: { 'all of it is used': ({ ec2 }) => Object.assign(ec2, { quota: 10 }) },
  crds: { 'that of a compat mode is missing': reapply({ compat: ['materialize'] }) },
  rbac: { 'a binding is gone': reapply() },
  versions: {
    'the stack is of the first release': (sandbox) => recordDeployment(sandbox),
    'the forwarder was left behind': reapply(),
  },
  function: {
    'it has no access entry': (sandbox) => Object.assign(sandbox.accessEntries, defaultAccessEntries()),
    'IAM denies it a describe that the user may make': ({ ec2 }) => ec2.faults.clear(),
    'it does not exist': (sandbox) => recordDeployment(sandbox),
  },
  'last-pass': { 'none has run': runs(/eipctl resync/), 'it was long ago': runs(/eipctl resync/) },
  forwarder: {
    'it is missing': recreateForwarder,
    'it is missing, and so is the record of the deploy': recreateForwarder,
    'only the record is missing': reapply(),
    async 'a pod has no credentials'(sandbox, fix) {
      await runs(/kubectl .*/)(sandbox, fix);
      // The Deployment's controller would do this.
      await sandbox.recreatePod('forwarder-2', forwarderPod);
    },
    'it is down': (sandbox) => setAvailable(sandbox, 2),
    'one replica is down': (sandbox) => setAvailable(sandbox, 2),
  },
  'forwarder-internet': {
    'its subnet is isolated': (sandbox) => sandbox.recreatePod('forwarder-1', { node: 'inner' }),
    'it is in a public subnet without SNAT': (sandbox) => sandbox.recreatePod('forwarder-2', { network: 'host' }),
  },
  'event-bus': { 'it does not exist': ({ aws }) => aws.events.names.add('ops') },
  'old-controller': { 'it runs beside its compat mode': scaleToZero, 'it runs': scaleToZero },
  'audit-log': {
    'its group was deleted': ({ aws }, fix) => aws.logs.groups.set(/--log-group-name (\S+)/.exec(fix)?.[1], new Map()),
    'the functions cannot write to it': (sandbox) => {
      sandbox.aws.refusals = {};
      return sandbox.reconcile.invoke(scheduledEvent());
    },
  },
  claims: {
    async 'one is flapping'(sandbox, fix) {
      await runs(/eipctl history .*/)(sandbox, fix);
      // As after a quiet quarter of an hour.
      await sandbox.kube.patchStatus('EipClaim', 'egress', { memory: { failovers: null } });
    },
    'one is paused': runs(/eipctl resume .*/),
    'a pod is gone': (sandbox) =>
      sandbox.addPod('gone', { node: 'gateway-a' }).then(() => sandbox.reconcile.invoke({})),
  },
  probes: {
    'the port is closed': answering,
    'no third node answers': answering,
    'no replica has begun': answering,
    'there are too many nodes': answering,
  },
  'subnet-route': {
    'a standby is behind NAT': replaceStandby,
    'a pod is behind NAT': (sandbox) => sandbox.recreatePod('sip', { node: 'gateway-a' }),
    "the VPC's main table leads nowhere": replaceStandby,
    "only a partner's range bypasses NAT": replaceStandby,
    'a firewall is in the way': replaceStandby,
    "only a node's second interface is public": (sandbox) =>
      sandbox.applyClaim('inner', { ...onInnerNode, node: { deviceIndex: 1 } }),
    'a hostNetwork pod of an IPv6 cluster is behind NAT': (sandbox) =>
      sandbox.recreatePod('sip', { node: 'gateway-b' }),
  },
  snat: {
    "a pod with its own security group bypasses its node's address": (sandbox) =>
      sandbox.applyClaim('sip', { target: { pod: 'sip' } }),
  },
  'border-group': { 'a standby is in a Local Zone': replaceStandby },
  'only-public-ip': {
    'a gateway has two interfaces': keepOnLeaving,
    'a pod on a gateway has an address': keepOnLeaving,
    'the endpoint is only public too': keepOnLeaving,
  },
  standby: {
    'the other node is cordoned': runs(/kubectl uncordon [\w-]+/),
    'the other node lacks the interface': (sandbox) =>
      sandbox.ec2.addInterface({ instanceId: sandbox.node('gateway-b').instanceId }),
    'there is no other node': (sandbox) => sandbox.addNode('gateway-c', { ...egressNode, zone: 'us-east-1b' }),
  },
  'auto-mode': {
    'a standby is one': (sandbox) => sandbox.deleteNode('auto'),
    'the only target is on one': (sandbox) => sandbox.recreatePod('sip', { node: 'gateway-a' }),
  },
};
