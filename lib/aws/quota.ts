import { GetServiceQuotaCommand, ServiceQuotasClient } from '@aws-sdk/client-service-quotas';
import { Fault } from '../model/faults.js';
import { type AwsOptions, callAws, readerConfig } from './sdk.js';

const elasticIps = { ServiceCode: 'ec2', QuotaCode: 'L-0263D0A3' };

/** Short, since a function in a VPC may have no route to Service Quotas, and nothing depends on the answer. */
const timeoutMs = 3_000;

/** How many Elastic IPs the account may have in the region. */
export async function readAddressQuota(options: AwsOptions = {}): Promise<number> {
  const client = new ServiceQuotasClient({ ...readerConfig, ...options });
  const { Quota } = await callAws(
    'servicequotas:GetServiceQuota',
    (sendOptions) => client.send(new GetServiceQuotaCommand(elasticIps), sendOptions),
    timeoutMs,
  ).finally(() => client.destroy());
  if (Quota?.Value === undefined) throw new Fault('notFound', 'Service Quotas has no value for Elastic IPs');
  return Quota.Value;
}
