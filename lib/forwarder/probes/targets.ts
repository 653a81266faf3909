import type { Node } from '../../model/cluster.js';
import { indexBy, sortBy } from '../../model/lists.js';
import { maxProbedNodes } from '../../model/probes.js';
import type { Thresholds } from './thresholds.js';

/** Enough that a witness is left when a zone fails. */
const spareWitnesses = 3;

export interface ProbeTarget extends Pick<Node, 'name' | 'uid' | 'zone' | 'ready'> {
  ip: string;
  /** A spare witness has none. */
  thresholdsMs: number[];
}

export interface ProbeTargets {
  nodes: ProbeTarget[];
  /** How many of the claims' nodes are left out. */
  overLimit: number;
}

export interface TargetInputs {
  thresholds: Thresholds;
  nodes: ReadonlyMap<string, Node>;
  ownNode?: string;
  mayProbe(ip: string): boolean;
  /** Spares that did not answer, which come last. */
  failedSpares: ReadonlySet<string>;
}

/** Which nodes a replica watches over. With no claim there are none, and no spares either. */
export function chooseTargets({ thresholds, nodes, ownNode, mayProbe, failedSpares }: TargetInputs): ProbeTargets {
  const targetOf = ({ name, uid, zone, ready, addresses }: Node): ProbeTarget[] => {
    const ip = addresses.find(({ type, address }) => type === 'InternalIP' && mayProbe(address))?.address;
    return ip ? [{ name, uid, zone, ready, ip, thresholdsMs: [...(thresholds.get(name) ?? [])] }] : [];
  };
  const wanted = [...thresholds.keys()].flatMap((name) => nodes.get(name) ?? []).flatMap(targetOf);
  if (wanted.length === 0) return { nodes: [], overLimit: 0 };

  // One from each zone first. The choice is the same each time, so that a spare keeps its history.
  const others = [...nodes.values()].filter(({ name, ready }) => ready && name !== ownNode && !thresholds.has(name));
  const byName = sortBy(others.flatMap(targetOf), ({ name }) => [name]);
  const untried = byName.filter(({ name }) => !failedSpares.has(name));
  const spares = new Set([untried, byName].flatMap((some) => [...indexBy(some, ({ zone }) => zone).values(), ...some]));
  return {
    nodes: [...wanted.slice(0, maxProbedNodes), ...[...spares].slice(0, spareWitnesses)],
    overLimit: Math.max(0, wanted.length - maxProbedNodes),
  };
}
