import type { KubeObject } from '../../model/kube.js';
import { fields, foreignCrd, text, textMap } from '../foreign/crd.js';
import { eipResource } from './names.js';
import { statusFields } from './status.js';

export function crds(): KubeObject[] {
  const status = fields(Object.fromEntries(statusFields.map((field) => [field, { ...text, nullable: true }])));
  const selector = {
    ...fields({ pod: fields({ podName: text }, ['podName']), node: fields({ selector: textMap }, ['selector']) }),
    oneOf: [{ required: ['pod'] }, { required: ['node'] }],
  };
  const common = {
    statusSubresource: true,
    columns: {
      AllocationID: '.status.allocationId',
      PublicIP: '.status.publicIpAddress',
      Holder: '.status.resourceId',
    },
  };
  return [
    foreignCrd(eipResource, [
      { name: 'v2', ...common, schema: fields({ spec: fields({ selector }, ['selector']), status }, ['spec']) },
      {
        name: 'v1',
        ...common,
        schema: fields({ spec: fields({ podName: text }, ['podName']), status }, ['spec']),
        deprecationWarning: 'spec.podName is not stored: use materialize.cloud/v2 and spec.selector.pod.podName',
      },
    ]),
  ];
}
