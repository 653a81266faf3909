import { placeKey } from '../model/ec2.js';
import { allPods } from '../model/pods.js';
import type { AddressRecord } from '../model/state.js';
import type { Context } from './context.js';
import type { Entry } from './ledger.js';
import { type Estate, isRecordedHere } from './ownership.js';
import { nodeIp } from './places.js';
import type { Target } from './targets.js';

/** One of a claim's addresses, and where it stands. */
export interface Seat {
  entry: Entry;
  record?: AddressRecord;
  /** The only name that may hold it. */
  pin?: string;
  holder?: Target;
  /** Whether it is free, or on an interface that we may take it from. */
  movable: boolean;
  /** It is attached where this claim no longer wants it, and this claim is the one to detach it. */
  stray: boolean;
}

export type Seating = (estate: Estate, entry: Entry) => Seat;

export function seating(context: Context): Seating {
  const nodes = [...context.snapshot.nodes.values()];
  const instanceIds = new Set(nodes.flatMap(({ instanceId }) => instanceId ?? []));
  const nodePlaces = new Set(nodes.map((node) => `${node.instanceId}/${nodeIp(node, context)}`));
  const { branchInterfaces, pods } = context.snapshot;
  const podIps = new Set(allPods(pods).flatMap(({ ip, finished }) => (finished ? [] : [ip])));
  const branchPlaces = new Set(
    (branchInterfaces.known ? branchInterfaces.value : [])
      .filter(({ type, vpcId }) => type === 'branch' && vpcId === context.snapshot.vpcId)
      .flatMap(({ id, privateIps }) =>
        privateIps.filter((ip) => podIps.has(ip)).map((privateIp) => placeKey({ networkInterfaceId: id, privateIp })),
      ),
  );

  return ({ view, pins }, entry) => {
    const { allocationId, association, rights } = entry;
    const record = view.records.get(allocationId);
    const pin = pins.get(allocationId) ?? rights.target;
    if (!association) return { entry, record, pin, movable: true, stray: false };

    const target = view.findHolder(association, record, pin);
    if (target && (pin === undefined || pin === target.holder.name)) {
      return { entry, record, pin, holder: target, movable: true, stray: false };
    }
    const isOurDoing = target !== undefined || isRecordedHere(view, entry);
    const isInCluster = instanceIds.has(association.instanceId ?? '') || branchPlaces.has(placeKey(association));
    // With no record, as after a restore, an address on a pod's IP may be on a dead pod's. One on a node can wait for a taker.
    const mayBeOnDeadPod =
      isInCluster &&
      view.spec?.target.kind === 'pods' &&
      !nodePlaces.has(`${association.instanceId}/${association.privateIp}`);
    const movable = isOurDoing || isInCluster || rights.takeover === association.networkInterfaceId;
    return { entry, record, pin, movable, stray: isOurDoing || mayBeOnDeadPod };
  };
}
