import type { Node } from '../../model/cluster.js';
import { nodeLeaseRef, renewTimeOf } from '../../model/probes.js';
import { everyScope } from '../../model/scopes.js';
import { WorkQueue } from '../../queue/queue.js';
import type { TrackedCluster } from '../changes/changes.js';
import { type Context, warnOnce } from '../context.js';
import type { Sender } from '../send/send.js';
import type { Detector } from './detector.js';
import { roundMs } from './timing.js';

const pollEveryMs = 1_000;

/** So that the failure of a zone does not become a load on the API server. */
const pollsPerRound = 3;

/**
 * Reads the Leases of nodes that are silent, or are marked so. A renewal shows that only the probes are lost, and voids
 * the mark although the Node need not change. A watch would bring every node's heartbeat.
 */
export class NodeLeases {
  private readonly warn: (problem?: string) => void;
  private readonly announced = new WeakMap<Node, string>();

  constructor(
    private readonly context: Context,
    private readonly cluster: TrackedCluster,
    private readonly sender: Sender,
  ) {
    this.warn = warnOnce(context.log);
  }

  async run(detector?: Detector): Promise<void> {
    const { clock, signal } = this.context;
    const queue = new WorkQueue(clock);
    const poll = async (name: string): Promise<void> => {
      await Promise.all([this.read(name, detector), clock.sleep(pollEveryMs, signal)]);
      queue.done(name);
    };
    while (!signal.aborted) {
      for (const { name } of detector?.needingLeaseCheck ?? []) queue.add(name, { priority: 1 });
      for (const { name, silence } of this.cluster.nodes.byName.values()) if (silence) queue.add(name);
      for (let polls = 0; polls < pollsPerRound; polls++) {
        const entry = queue.take();
        if (entry) void poll(entry.key);
      }
      await clock.sleep(roundMs, signal);
    }
  }

  /** Whether the Lease could be read. */
  async read(name: string, detector?: Detector): Promise<boolean> {
    const onRenewTime = detector?.beginLeaseRead(name);
    const node = this.cluster.nodes.byName.get(name);
    const renewTime = await this.context.client
      .get(nodeLeaseRef(name))
      .then(renewTimeOf, (error: Error) => this.warn(`Cannot read a node's Lease: ${error.message}`));
    if (!renewTime) return false;
    this.warn();
    onRenewTime?.(renewTime);
    if (node?.silence && ![node.silence.renewTime, this.announced.get(node)].includes(renewTime)) {
      this.announced.set(node, renewTime);
      // Only a sweep reads a node that matters to no scope.
      const scopes = this.cluster.nodes.matters(node) ? this.cluster.nodes.scopesOf(node) : [everyScope];
      this.sender.send(`Node ${name} has renewed its Lease`, scopes);
    }
    return true;
  }
}
