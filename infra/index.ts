export { EipReconciler } from './eip-reconciler.js';
export type { EipReconcilerProps, ForwarderProps, NetworkProps, Toleration } from './props.js';
