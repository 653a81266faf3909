import { App, Stack } from 'aws-cdk-lib';
import { EipReconciler } from 'eip-reconciler';

new EipReconciler(new Stack(new App(), 'Platform'), 'Addresses', { clusterName: 'prod' });
