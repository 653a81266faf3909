import { CustomResource, Duration, FileSystem, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { addFunction, addFunctionRole, bundleFolder, type Site } from './functions.js';
import { sizing } from './sizing.js';

/** The custom resource that applies the manifests, with the one role that is an administrator of the cluster. */
export function addInstaller(
  scope: Construct,
  site: Site,
  reconcile: lambda.IFunction,
  deployment: string,
): CustomResource {
  const role = addFunctionRole(scope, 'InstallerRole', site);
  role.addToPolicy(new iam.PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [reconcile.functionArn] }));

  // Kubernetes lets nobody grant a right that they lack, so whoever applies RBAC is in effect an administrator.
  const policyArn = `arn:${Stack.of(scope).partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
  const accessEntry = new eks.CfnAccessEntry(scope, 'InstallerAccess', {
    clusterName: site.settings.clusterName,
    principalArn: role.roleArn,
    accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }],
  });

  const manifests = new CustomResource(scope, 'Manifests', {
    resourceType: 'Custom::EipReconcilerManifests',
    serviceToken: addFunction(scope, 'install', site, { role }).functionArn,
    serviceTimeout: sizing.install.timeout.plus(Duration.minutes(1)),
    // CloudFormation sends an update only when a property changes, and a new release may change nothing but the code.
    properties: { Deployment: deployment, Revision: FileSystem.fingerprint(bundleFolder('install')) },
  });
  manifests.node.addDependency(accessEntry);
  return manifests;
}
