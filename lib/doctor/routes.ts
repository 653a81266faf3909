import { DescribeRouteTablesCommand, EC2Client, type Route, type RouteTable } from '@aws-sdk/client-ec2';
import { type AwsOptions, callAws, readerConfig } from '../aws/sdk.js';
import { Skip } from './check.js';

/** Where a subnet sends traffic for the internet. */
export type WayOut = { kind: 'gateway' | 'nat' | 'other'; via: string } | { kind: 'none' };

export async function readRouteTables(vpcId: string, aws: AwsOptions): Promise<RouteTable[]> {
  const ec2 = new EC2Client({ ...readerConfig, ...aws });
  const tables: RouteTable[] = [];
  let NextToken: string | undefined;
  do {
    const command = new DescribeRouteTablesCommand({ Filters: [{ Name: 'vpc-id', Values: [vpcId] }], NextToken });
    const page = await callAws('ec2:DescribeRouteTables', (sendOptions) => ec2.send(command, sendOptions));
    tables.push(...(page.RouteTables ?? []));
    NextToken = page.NextToken;
  } while (NextToken);
  return tables;
}

function wayBy(route: Route): WayOut {
  if (route.GatewayId?.startsWith('igw-')) return { kind: 'gateway', via: route.GatewayId };
  if (route.NatGatewayId) return { kind: 'nat', via: route.NatGatewayId };
  const via = route.GatewayId ?? route.TransitGatewayId ?? route.NetworkInterfaceId ?? route.CarrierGatewayId;
  return { kind: 'other', via: via ?? 'another network' };
}

/** A subnet with no table of its own uses the VPC's main one. */
export function wayOutOf(subnetId: string, tables: RouteTable[]): WayOut {
  const table =
    tables.find(({ Associations = [] }) => Associations.some(({ SubnetId }) => SubnetId === subnetId)) ??
    tables.find(({ Associations = [] }) => Associations.some(({ Main }) => Main));
  if (!table) throw new Skip(`EC2 lists no route table for ${subnetId}.`);
  const route = table.Routes?.find(
    ({ DestinationCidrBlock, State }) => DestinationCidrBlock === '0.0.0.0/0' && State !== 'blackhole',
  );
  return route ? wayBy(route) : { kind: 'none' };
}
