import { createHash } from 'node:crypto';
import { type App, Stack } from 'aws-cdk-lib';
import { productName } from '../lib/model/keys.js';
import { parseProps } from './config.js';
import { propsFromContext } from './context.js';
import { EipReconciler } from './eip-reconciler.js';

/** A stack's name takes no underscore. The digest keeps the clusters `a_b` and `a-b` apart. */
function stackNameFor(clusterName: string): string {
  if (!clusterName.includes('_')) return `${productName}-${clusterName}`;
  const digest = createHash('sha256').update(clusterName).digest('hex').slice(0, 8);
  return `${productName}-${clusterName.replaceAll('_', '-')}-${digest}`;
}

/** The stack of the cluster that the app's context names. */
export function addStack(app: App): Stack {
  const props = propsFromContext(app.node.getAllContext());
  const { clusterName } = parseProps(props).settings;
  const stack = new Stack(app, stackNameFor(clusterName), {
    description: `Keeps Elastic IPs on the pods and nodes of the EKS cluster ${clusterName}`,
  });
  // CDK leaves the id `Default` out of logical ids, so the outputs keep their plain names.
  new EipReconciler(stack, 'Default', props);
  return stack;
}
