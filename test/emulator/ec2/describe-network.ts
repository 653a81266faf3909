import type * as Sdk from '@aws-sdk/client-ec2';
import type { Subnet, Vpc } from './model.js';
import { byIds, type Fields, matcher, page } from './selection.js';
import type { Store } from './store.js';

const subnetFields: Fields<Subnet> = {
  'subnet-id': (row) => row.subnetId,
  'vpc-id': (row) => row.vpcId,
  'availability-zone': (row) => row.zone,
};

export function describeSubnets(store: Store, input: Sdk.DescribeSubnetsRequest): Sdk.DescribeSubnetsResult {
  const subnets = byIds(store.tables.subnets, input.SubnetIds).filter(matcher(input.Filters, subnetFields));
  const { rows, next } = page(subnets, input, input.SubnetIds);
  const Subnets = rows.map((row) => ({
    SubnetId: row.subnetId,
    VpcId: row.vpcId,
    AvailabilityZone: row.zone,
    MapPublicIpOnLaunch: row.autoAssignsPublicIp,
  }));
  return { Subnets, ...next };
}

function routeTable(vpcId: string, route: Vpc['mainRoute'], subnetId?: string): Sdk.RouteTable {
  const RouteTableId = (subnetId ?? vpcId).replace(/^\w+/, 'rtb');
  const gateway =
    route === 'nat' ? { NatGatewayId: vpcId.replace('vpc', 'nat') } : { GatewayId: vpcId.replace('vpc', 'igw') };
  const Routes: Sdk.Route[] = [{ DestinationCidrBlock: '10.0.0.0/16', GatewayId: 'local', State: 'active' }];
  if (route !== 'none') Routes.push({ DestinationCidrBlock: '0.0.0.0/0', State: 'active', ...gateway });
  return { RouteTableId, VpcId: vpcId, Routes, Associations: [{ RouteTableId, Main: !subnetId, SubnetId: subnetId }] };
}

const routeTableFields: Fields<Sdk.RouteTable> = {
  'route-table-id': (row) => row.RouteTableId,
  'vpc-id': (row) => row.VpcId,
  'association.subnet-id': (row) => row.Associations?.[0]?.SubnetId,
  'association.main': (row) => String(row.Associations?.[0]?.Main),
};

export function describeRouteTables(
  store: Store,
  input: Sdk.DescribeRouteTablesRequest,
): Sdk.DescribeRouteTablesResult {
  const { RouteTableIds = [] } = input;
  const tables = [
    ...byIds(store.tables.vpcs).map(({ vpcId, mainRoute }) => routeTable(vpcId, mainRoute)),
    ...byIds(store.tables.subnets).flatMap(({ vpcId, route, subnetId }) =>
      route === 'main' ? [] : routeTable(vpcId, route, subnetId),
    ),
  ].filter(({ RouteTableId = '' }) => RouteTableIds.length === 0 || RouteTableIds.includes(RouteTableId));
  const { rows, next } = page(tables.filter(matcher(input.Filters, routeTableFields)), input);
  return { RouteTables: rows, ...next };
}
