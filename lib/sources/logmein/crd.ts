import type { KubeObject } from '../../model/kube.js';
import { fields, foreignCrd, text, textMap } from '../foreign/crd.js';
import { associationResource, eipResource } from './names.js';

export function crds(): KubeObject[] {
  const name = 'v1alpha1';
  const assignment = fields({
    podName: text,
    privateIPAddress: text,
    eni: text,
    eniPrivateIPAddressIndex: { type: 'integer' },
  });
  const spec = fields({
    assignment,
    publicIPAddress: text,
    publicIPv4Pool: text,
    publicIPv4Pools: { type: 'array', items: text },
    tags: textMap,
  });
  const status = fields({ state: text, allocationId: text, publicIPAddress: text, associationId: text, assignment }, [
    'state',
  ]);
  const eipColumns = {
    State: '.status.state',
    'Public IP': '.status.publicIPAddress',
    'Private IP': '.status.assignment.privateIPAddress',
    Pod: '.status.assignment.podName',
  };
  const associationColumns = { EIP: '.spec.eipName', Pod: '.spec.assignment.podName' };
  return [
    foreignCrd(eipResource, [{ name, columns: eipColumns, schema: fields({ spec, status }) }]),
    foreignCrd(associationResource, [
      { name, columns: associationColumns, schema: fields({ spec: fields({ eipName: text, assignment }) }) },
    ]),
  ];
}
