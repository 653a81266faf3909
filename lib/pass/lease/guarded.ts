import type { Ports } from '../../model/ports.js';
import type { Lease } from './held-lease.js';

/** Whatever is not named as a read counts as a write, so that a new call cannot be left unguarded. */
function guard<Port extends object>(port: Port, reads: (keyof Port)[], lease: Lease): Port {
  const writes = Object.entries(port).filter(([name]) => !reads.includes(name as keyof Port));
  const checked = writes.map(([name, call]) => [name, (...args: unknown[]) => lease.guard().then(() => call(...args))]);
  return { ...port, ...Object.fromEntries(checked) };
}

/** The same ports, with no way to write unless the Lease is safely held. */
export function guarded(ports: Ports, lease: Lease): Ports {
  const { cluster, ec2 } = ports;
  return {
    ...ports,
    cluster: guard(cluster, ['get', 'list', 'listAs'], lease),
    ec2: guard(
      ec2,
      ['addresses', 'instances', 'interfaces', 'borderGroups', 'subnetKinds', 'routeTables', 'subnets', 'roomiestPool'],
      lease,
    ),
  };
}
