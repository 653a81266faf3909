import { ArnFormat, type Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { NetworkProps } from './props.js';

export interface Network {
  subnetIds: string[];
  securityGroup: ec2.CfnSecurityGroup;
  ingress: ec2.CfnSecurityGroupIngress;
}

/** Built on plain resources: the higher-level ones want a VPC's zones and route tables, which would take a lookup. */
export function addNetwork(scope: Construct, { vpcId, subnetIds, clusterSecurityGroupId }: NetworkProps): Network {
  const securityGroup = new ec2.CfnSecurityGroup(scope, 'SecurityGroup', {
    vpcId,
    groupDescription: 'The functions of eip-reconciler',
  });
  const ingress = new ec2.CfnSecurityGroupIngress(scope, 'ClusterIngress', {
    groupId: clusterSecurityGroupId,
    sourceSecurityGroupId: securityGroup.attrGroupId,
    ipProtocol: 'tcp',
    fromPort: 443,
    toPort: 443,
    description: 'From the functions of eip-reconciler to the Kubernetes API',
  });
  return { subnetIds, securityGroup, ingress };
}

export function joinNetwork(handler: lambda.Function, { subnetIds, securityGroup, ingress }: Network): void {
  const resource = handler.node.defaultChild as lambda.CfnFunction;
  resource.vpcConfig = { subnetIds, securityGroupIds: [securityGroup.attrGroupId] };
  resource.node.addDependency(ingress);
}

/**
 * Lambda manages the function's interfaces under the function's role. The code is denied those rights, since
 * unassigning a private IP would detach anybody's address. Only the code's calls carry `lambda:SourceFunctionArn`.
 */
export function networkStatements(stack: Stack): iam.PolicyStatement[] {
  const writes = [
    'ec2:CreateNetworkInterface',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ];
  const anyFunction = stack.formatArn({
    service: 'lambda',
    resource: 'function',
    resourceName: '*',
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  return [
    new iam.PolicyStatement({
      actions: [...writes, 'ec2:DescribeNetworkInterfaces', 'ec2:DescribeSubnets'],
      resources: ['*'],
    }),
    new iam.PolicyStatement({
      effect: iam.Effect.DENY,
      actions: writes,
      resources: ['*'],
      conditions: { ArnLike: { 'lambda:SourceFunctionArn': anyFunction } },
    }),
  ];
}
