import type { V1DaemonSet } from '@kubernetes/client-node';
import { type Ec2Inspection, inspectEc2 } from '../aws/ec2-inspection.js';
import { type EksCluster, readEksCluster } from '../aws/eks.js';
import type { AwsOptions } from '../aws/sdk.js';
import type { KubeClient } from '../kube/client.js';
import type { Node } from '../model/cluster.js';
import type { Cni } from '../model/cni.js';
import type { Deployment } from '../model/deployment.js';
import { type Address, type InternetRoutes, internetRoutes } from '../model/ec2.js';
import type { Read } from '../model/faults.js';
import { resources } from '../model/kube.js';
import type { Ports } from '../model/ports.js';
import { type RouteTable, tableOfSubnet } from '../model/routes.js';
import type { Settings } from '../model/settings.js';
import { nodeView } from '../model/views.js';
import { readCni } from '../pass/observe/outbound.js';
import { type ClaimsPreview, previewClaims } from './preview.js';
import { Skip } from './skip.js';

/** How the user reaches AWS and the cluster. Without a `connection`, only what AWS knows can be checked. */
export interface Access {
  settings: Settings;
  aws: AwsOptions;
  connection: { cluster: KubeClient; isInstalled: boolean; deployment?: Deployment; ports(): Promise<Ports> } | Error;
}

/** Each is read once, when a check first asks for it, and skips that check if it cannot be had. */
export interface Facts extends Access {
  cluster(): KubeClient;
  isInstalled(): boolean;
  /** Absent before the first deploy. */
  deployment(): Deployment | undefined;
  deployed(): Deployment;
  eks(): Promise<EksCluster>;
  ports(): Promise<Ports>;
  preview(): Promise<ClaimsPreview>;
  nodes(): Promise<Node[]>;
  cni(): Promise<Read<Cni>>;
  addresses(): Promise<Address[]>;
  /** Those of the cluster's VPC. */
  routeTables(): Promise<RouteTable[]>;
  /** Its reads are not shared. */
  inspection: Ec2Inspection;
  /** Of a subnet in the cluster's VPC. */
  routes(subnetId: string): Promise<InternetRoutes>;
  systemDaemonSet(name: string): Promise<V1DaemonSet | undefined>;
}

function once<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let result: Promise<Value> | undefined;
  return () => {
    result ??= load();
    return result;
  };
}

export function gatherFacts(access: Access): Facts {
  const { settings, aws, connection } = access;
  function connected(): Exclude<Access['connection'], Error> {
    if (connection instanceof Error) throw new Skip('There is no connection to the cluster.');
    return connection;
  }
  function deployed(): Deployment {
    const { deployment } = connected();
    if (!deployment) throw new Skip('Nothing is deployed yet.');
    return deployment;
  }
  const ports = once(async () => connected().ports());
  const routeTables = once(() => ports().then(({ ec2, vpcId }) => ec2.routeTables({ vpcId })));
  async function routes(subnetId: string): Promise<InternetRoutes> {
    const found = tableOfSubnet(await routeTables(), subnetId);
    if (!found) throw new Skip(`EC2 lists no route table for ${subnetId}.`);
    return internetRoutes(found);
  }
  return {
    ...access,
    cluster: () => connected().cluster,
    isInstalled: () => connected().isInstalled,
    deployment: () => connected().deployment,
    deployed,
    eks: once(() => readEksCluster(settings.clusterName, aws)),
    ports,
    preview: once(async () => previewClaims(await ports(), settings)),
    nodes: once(async () => connected().cluster.listAs(resources.node, {}, (object) => nodeView(object))),
    cni: once(async () => readCni(connected().cluster)),
    addresses: once(async () => (await ports()).ec2.addresses()),
    routeTables,
    inspection: inspectEc2(aws),
    routes,
    systemDaemonSet: async (name) =>
      (await connected().cluster.get({ resource: resources.daemonSet, namespace: 'kube-system', name })) as
        | V1DaemonSet
        | undefined,
  };
}
