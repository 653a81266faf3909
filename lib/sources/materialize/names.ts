import type { Resource } from '../../model/kube.js';

export const eipResource: Resource = {
  apiVersion: 'materialize.cloud/v2',
  kind: 'Eip',
  plural: 'eips',
  namespaced: true,
};

export const fieldManager = 'eip.materialize.cloud';

export const labels = {
  manage: 'eip.materialize.cloud/manage',
  autoCreate: 'eip.materialize.cloud/autocreate_eip',
  ready: 'egress-gateway.materialize.cloud/ready-status',
} as const;

export const annotations = {
  allocationId: 'eip.materialize.cloud/allocation_id',
  dnsTarget: 'external-dns.alpha.kubernetes.io/target',
} as const;

export const finalizers = {
  Eip: 'eip.materialize.cloud/destroy',
  Pod: 'eip.materialize.cloud/disassociate',
  Node: 'eip.materialize.cloud/disassociate_node',
} as const;

export const tags = {
  uid: 'eip.materialize.cloud/eip_uid',
  name: 'eip.materialize.cloud/eip_name',
  namespace: 'eip.materialize.cloud/namespace',
  cluster: 'eip.materialize.cloud/cluster_name',
  podName: 'eip.materialize.cloud/pod_name',
  nodeSelector: 'eip.materialize.cloud/node_selector',
} as const;
