import type { PolicyRule } from '../../model/kube.js';

/** A `warn` chore looks for its Event before it writes one. */
export const warningRule: PolicyRule = { apiGroups: [''], resources: ['events'], verbs: ['get'] };
