/** Which instances a read describes, and when. */
import type { Claim } from '../../model/claim.js';
import type { Node } from '../../model/cluster.js';
import { indexBy } from '../../model/lists.js';
import type { Pods } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { readInstances } from './ec2.js';
import type { Environment } from './environment.js';
import { likelyMoves } from './likely-moves.js';

/** So few are described, and parsed, as quickly as those of one move. */
const fewInstances = 30;

export interface Choice extends Pick<Snapshot, 'isPartial'> {
  nodes: Node[];
  awaitsMove: boolean;
}

export function nodesToDescribe(
  { claims, nodes, pods }: { claims: Claim[]; nodes: Node[]; pods: Pods },
  mayBePartial: boolean,
  { settings }: Environment,
): Choice {
  const { ofTargets, ofMoves } = likelyMoves(
    claims,
    indexBy(nodes, ({ name }) => name),
    pods,
    settings,
  );
  const wanted = nodes.filter((node) => node.notice || ofTargets.has(node));
  const awaitsMove = ofMoves.size > 0;
  const isPartial = mayBePartial && awaitsMove && wanted.length > fewInstances;
  return { nodes: isPartial ? [...ofMoves] : wanted, isPartial, awaitsMove };
}

type Describe = (nodes: Node[]) => Promise<Snapshot['instances']>;

/** A failover between nodes begins to describe them without waiting for pods. Returns what describes the rest. */
export function describeAhead(
  claims: Claim[],
  nodes: Node[],
  mayBePartial: boolean,
  environment: Environment,
): Describe {
  const choice = nodesToDescribe({ claims, nodes, pods: new Map() }, mayBePartial, environment);
  const first = mayBePartial && choice.awaitsMove ? choice.nodes : [];
  const [begun, reading] = [
    new Set(first.map(({ instanceId }) => instanceId)),
    readInstances(first, environment.ports),
  ];
  // The read of the scope may fail before it asks for these.
  reading.catch(() => undefined);
  return async (all) => {
    const rest = all.filter(({ instanceId }) => !begun.has(instanceId));
    const parts = await Promise.all([reading, readInstances(rest, environment.ports)]);
    return new Map(parts.flatMap((part) => [...part]));
  };
}
