import { App, Stack } from 'aws-cdk-lib';
import { EipReconciler, type EipReconcilerProps } from 'eip-reconciler';

// @ts-expect-error: ts-node fails here if the package's types do not load, and so take anything.
export const wrong: EipReconcilerProps = { clusterName: 'prod', compat: ['unknown'] };

new EipReconciler(new Stack(new App(), 'Platform'), 'Addresses', { clusterName: 'prod', compat: ['materialize'] });
