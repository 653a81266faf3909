/** Workers share reads of EC2, so that fifty scopes which one change has queued cost a few calls, and not a hundred. */

import type { Node } from '../../model/cluster.js';
import type { Read } from '../../model/faults.js';
import { groupBy, indexBy } from '../../model/lists.js';
import type { Ec2, Ports } from '../../model/ports.js';
import type { Snapshot } from '../../model/snapshot.js';
import { inTime } from './reads.js';

const maxAgeMs = 5_000;

/** Nothing else can run while an answer is parsed, and each instance is over 10 kB of it. */
const instancesPerCall = 200;

export type Whereabouts = Pick<Node, 'zone' | 'instanceId'>;
type Instances = Snapshot['instances'];

/** Reads that begin no earlier than `readAt`. One that has begun since then is not made again. */
export interface Ec2Reads extends Pick<Ec2, 'addresses' | 'borderGroups' | 'subnetKinds'> {
  readAt: number;
  describe(nodes: Whereabouts[]): Promise<Instances>;
}

/** After a call that fails, the rest are not waited for. */
async function describeInBatches(zone: string, all: string[], ports: Ports): Promise<Instances> {
  if (all.length === 0) return new Map();
  const [ids, what] = [all.slice(0, instancesPerCall), `the instances in ${zone || 'an unknown zone'}`];
  const read = await inTime(ports.ec2.instances(ids), ids.length, what, ports.clock);
  if (!read.known) return new Map(all.map((id) => [id, read]));
  const found = indexBy(read.value, ({ id }) => id);
  const reads = ids.map((id) => [id, { known: true, value: found.get(id) }] as const);
  return new Map([...reads, ...(await describeInBatches(zone, all.slice(ids.length), ports))]);
}

/** The latest of each read, with when it began. That is never before its `readAt`, even if the clock is set back. */
class Latest<Value> extends Map<string, { at: number; value: Value }> {
  since(key: string, notBefore: number): Value | undefined {
    const begun = this.get(key);
    return begun && begun.at >= notBefore ? begun.value : undefined;
  }
}

export class SharedReads {
  private readonly calls = new Latest<Promise<unknown>>();
  private readonly instances = new Latest<Promise<Instances>>();
  private readonly failedZones = new Latest<Read<never>>();
  private writtenAt = 0;

  constructor(private readonly ports: Ports) {}

  /** Reads that began before now may not show our own writes. */
  noteWrite(): void {
    this.writtenAt = this.ports.clock.now();
  }

  since(queuedAt: number): Ec2Reads {
    const { ec2, clock } = this.ports;
    const readAt = Math.max(queuedAt, this.writtenAt, clock.now() - maxAgeMs);
    const share = <Value>(key: string, call: () => Promise<Value>): Promise<Value> => {
      if (!this.calls.since(key, readAt)) this.calls.set(key, { at: Math.max(clock.now(), readAt), value: call() });
      return this.calls.since(key, readAt) as Promise<Value>;
    };
    return {
      readAt,
      addresses: () => share('addresses', () => ec2.addresses()),
      borderGroups: () => share('zones', () => ec2.borderGroups()),
      subnetKinds: (vpcId) => share('routes', () => ec2.subnetKinds(vpcId)),
      // Zone by zone, since one instance in a disrupted zone fails the whole call.
      describe: async (nodes) => {
        const zones = [...groupBy(nodes, ({ zone }) => zone)].map((each) => this.describeZone(...each, readAt));
        return new Map((await Promise.all(zones)).flatMap((part) => [...part]));
      },
    };
  }

  /** A zone that has just failed for one scope is not asked again for the next. */
  private async describeZone(zone: string, nodes: Whereabouts[], notBefore: number): Promise<Instances> {
    const at = Math.max(this.ports.clock.now(), notBefore);
    const ids = new Set(nodes.flatMap(({ instanceId }) => instanceId ?? []));
    const failure = this.failedZones.since(zone, notBefore);
    const missing = [...ids].filter((id) => !this.instances.since(id, notBefore));
    if (failure && missing.length > 0) return new Map([...ids].map((id) => [id, failure]));
    const value = describeInBatches(zone, missing, this.ports);
    for (const id of missing) this.instances.set(id, { at, value });
    const parts = await Promise.all(new Set([...ids].flatMap((id) => this.instances.since(id, notBefore) ?? [])));
    for (const read of (await value).values()) if (!read.known) this.failedZones.set(zone, { at, value: read });
    return new Map(parts.flatMap((part) => [...part].filter(([id]) => ids.has(id))));
  }
}
