import type { EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';

/** The domain of a partition is the one that its own EKS endpoint has. */
function stsHost({ config }: EKSClient, region: string): string {
  const { hostname } = config.endpointProvider({ Region: region, UseFIPS: false, UseDualStack: false }).url;
  return hostname.replace(/^eks\./, 'sts.');
}

/** A bearer token: a presigned STS GetCallerIdentity URL, which EKS calls to learn who we are. Signing makes no call. */
export async function signToken(eks: EKSClient, clusterName: string): Promise<string> {
  const { credentials, sha256 } = eks.config;
  const region = await eks.config.region();
  const hostname = stsHost(eks, region);
  const { query } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    // EKS disregards this, and honours a token for 15 minutes.
    { expiresIn: 60 },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
