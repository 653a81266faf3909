import {
  AllocateAddressCommand,
  AssociateAddressCommand,
  CreateRouteCommand,
  CreateTagsCommand,
  DeleteRouteCommand,
  DeleteTagsCommand,
  DescribeAddressesCommand,
  DescribeAvailabilityZonesCommand,
  DescribeNetworkInterfacesCommand,
  DescribePublicIpv4PoolsCommand,
  DescribeRouteTablesCommand,
  DescribeSubnetsCommand,
  DisassociateAddressCommand,
  EC2Client,
  ModifyNetworkInterfaceAttributeCommand,
  ReleaseAddressCommand,
  ReplaceRouteCommand,
} from '@aws-sdk/client-ec2';
import { writeTimeoutMs } from '../model/ports.js';
import { TrimmedDescribeInstancesCommand } from './ec2-trimming.js';
import { type AwsOptions, callAws, readerConfig } from './sdk.js';

const commands = {
  AllocateAddress: AllocateAddressCommand,
  AssociateAddress: AssociateAddressCommand,
  CreateRoute: CreateRouteCommand,
  CreateTags: CreateTagsCommand,
  DeleteRoute: DeleteRouteCommand,
  DeleteTags: DeleteTagsCommand,
  DescribeAddresses: DescribeAddressesCommand,
  DescribeAvailabilityZones: DescribeAvailabilityZonesCommand,
  DescribeInstances: TrimmedDescribeInstancesCommand,
  DescribeNetworkInterfaces: DescribeNetworkInterfacesCommand,
  DescribePublicIpv4Pools: DescribePublicIpv4PoolsCommand,
  DescribeRouteTables: DescribeRouteTablesCommand,
  DescribeSubnets: DescribeSubnetsCommand,
  DisassociateAddress: DisassociateAddressCommand,
  ModifyNetworkInterfaceAttribute: ModifyNetworkInterfaceAttributeCommand,
  ReleaseAddress: ReleaseAddressCommand,
  ReplaceRoute: ReplaceRouteCommand,
};

export type Ec2Action = keyof typeof commands;
type CommandOf<Action extends Ec2Action> = InstanceType<(typeof commands)[Action]>;
export type Ec2Input<Action extends Ec2Action> = CommandOf<Action>['input'];
export type Ec2Output<Action extends Ec2Action> = Omit<
  Awaited<ReturnType<ReturnType<CommandOf<Action>['resolveMiddleware']>>>['output'],
  '$metadata'
>;

/** One call, in the SDK's shapes. It fails with a `Fault`, or with an error that has the SDK's `$metadata`. */
export type Ec2Call = <Action extends Ec2Action>(action: Action, input: Ec2Input<Action>) => Promise<Ec2Output<Action>>;

export function sdkCall(options: AwsOptions = {}): Ec2Call {
  const reader = new EC2Client({ ...readerConfig, ...options });
  const { requestHandler, credentials } = reader.config;
  // A repeated AllocateAddress is a second address. Sharing the handler spares a move its TLS handshake.
  const writer = new EC2Client({ ...options, requestHandler, credentials, maxAttempts: 1 });
  return (action, input) => {
    // The compiler cannot pair an action with its input inside the body. `Ec2Call` does it for the callers.
    const Command: new (input: never) => object = commands[action];
    const command = new Command(input as never) as never;
    const isRead = action.startsWith('Describe');
    const send = (sendOptions: { abortSignal: AbortSignal }): Promise<never> =>
      (isRead ? reader : writer).send(command, sendOptions) as Promise<never>;
    return callAws(`ec2:${action}`, send, isRead ? undefined : writeTimeoutMs);
  };
}
