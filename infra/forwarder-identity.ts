import { Arn, Stack, Token } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { forwarderName as serviceAccount } from '../lib/manifests/objects.js';
import type { Deployment } from '../lib/model/deployment.js';
import type { Settings } from '../lib/model/settings.js';
import { clusterArn } from './functions.js';

const roleId = 'ForwarderRole';

export interface ForwarderIdentity {
  kind: Deployment['forwarderIdentity'];
  role: iam.Role;
  /** What must exist before a pod starts, or it gets no credentials. */
  resources: Construct[];
}

function byPodIdentity(scope: Construct, { clusterName, namespace }: Settings): ForwarderIdentity {
  const pods = new iam.ServicePrincipal('pods.eks.amazonaws.com').withConditions({
    StringEquals: {
      'aws:RequestTag/eks-cluster-arn': clusterArn(scope, clusterName),
      'aws:RequestTag/kubernetes-namespace': namespace,
      'aws:RequestTag/kubernetes-service-account': serviceAccount,
    },
  });
  const role = new iam.Role(scope, roleId, { assumedBy: pods.withSessionTags() });
  const association = new eks.CfnPodIdentityAssociation(scope, 'ForwarderIdentity', {
    clusterName,
    namespace,
    serviceAccount,
    roleArn: role.roleArn,
  });
  return { kind: 'PodIdentity', role, resources: [role, association] };
}

function byIrsa(scope: Construct, { namespace }: Settings, providerArn: string): ForwarderIdentity {
  const issuer = Arn.extractResourceName(providerArn, 'oidc-provider');
  const conditions = {
    StringEquals: {
      [`${issuer}:aud`]: 'sts.amazonaws.com',
      [`${issuer}:sub`]: `system:serviceaccount:${namespace}:${serviceAccount}`,
    },
  };
  const role = new iam.Role(scope, roleId, { assumedBy: new iam.WebIdentityPrincipal(providerArn, conditions) });
  if (Token.isUnresolved(providerArn)) {
    // CloudFormation cannot compute a key of an object, but it takes the policy as JSON text too.
    const trust = { Effect: 'Allow', Action: 'sts:AssumeRoleWithWebIdentity', Principal: { Federated: providerArn } };
    (role.node.defaultChild as iam.CfnRole).assumeRolePolicyDocument = Stack.of(scope).toJsonString({
      Version: '2012-10-17',
      Statement: [{ ...trust, Condition: conditions }],
    });
  }
  return { kind: 'IRSA', role, resources: [role] };
}

/** A role that the forwarder's service account alone can assume. */
export function addForwarderIdentity(
  scope: Construct,
  settings: Settings,
  oidcProviderArn?: string,
): ForwarderIdentity {
  return oidcProviderArn ? byIrsa(scope, settings, oidcProviderArn) : byPodIdentity(scope, settings);
}
