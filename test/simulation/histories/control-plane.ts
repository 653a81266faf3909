/** What kubelets and the node controller say of nodes, which need not be whether they carry traffic. */
import { resources } from '../../../lib/model/kube.js';
import type { Cast } from './cast.js';
import { type Change, choose } from './history.js';

/** The node controller's grace period. It looks every five seconds, and the last renewal can be ten seconds old. */
const unknownAfterMs = [40_000, 45_000, 35_000, 50_000];
const pollMs = 15_000;
/** Longer than a suspect holder keeps an address that is flapping. */
const cursePatienceMs = 330_000;

export class ControlPlane {
  /** By name: the latest thing that befell each kubelet. What an earlier one had still to do is called off. */
  private readonly episodes = new Map<string, object>();
  /** The names of those whose kubelet says that it is not Ready. */
  private readonly unready = new Set<string>();

  constructor(private readonly cast: Cast) {}

  /** As the node registers or recovers. */
  start(name: string, isReady = true): void {
    const { world } = this.cast;
    this.episodes.delete(name);
    this.unready[isReady ? 'delete' : 'add'](name);
    world.offline.delete(world.node(name).instanceId);
    world.kubelets.connect(name);
  }

  stop(name: string): void {
    this.episodes.delete(name);
    this.cast.world.kubelets.disconnect(name);
  }

  /** Its kubelet is not heard from again, and Kubernetes says so after that long. */
  lose(name: string, afterMs: number): void {
    const { world } = this.cast;
    if (world.kubelets.isConnected(name)) this.begin(name);
    world.kubelets.disconnect(name);
    const giveUp = () => world.setReady(name, 'Unknown');
    if (afterMs === 0) giveUp();
    else this.later(name, afterMs, 'turns Unknown', giveUp);
  }

  /** Its kubelet says that it is not Ready for so long, so many times. */
  blip(name: string, seconds: number, times = 1): void {
    if (!this.cast.world.kubelets.isConnected(name) || this.unready.has(name)) return;
    this.begin(name);
    this.say(name, false);
    for (let turn = 1; turn < 2 * times && Number.isFinite(seconds); turn++) {
      const isReady = turn % 2 === 1;
      this.later(name, turn * seconds * 1000, `says Ready=${isReady}`, () => this.say(name, isReady));
    }
    this.cast.count(times > 1 ? 'nodes that flap' : 'blips');
  }

  /** They turn `Unknown` in turn, and come back in turn, `last` after the others. All go on carrying traffic. */
  partition(last: string, { pick, outageSeconds }: Change<'node'>): void {
    const { cast } = this;
    const others = cast.nodes().filter((name) => name !== last);
    const names = [...others.slice(pick % 4 === 0 ? 1 : 0), last];
    const stepMs = choose([2_000, 500, 9_000], pick) ?? 0;
    for (const [index, name] of names.filter((each) => cast.world.kubelets.isConnected(each)).entries()) {
      this.lose(name, choose(unknownAfterMs, pick + index) ?? 0);
      this.later(name, outageSeconds * 1000 + index * stepMs, 'reaches the API server', () =>
        this.reconnect(name, (pick % 3) * 3_000),
      );
    }
    cast.count('partitions');
  }

  /** Whichever node has the address loses the API server, and recovers once the address has gone. */
  curse(name: string, rounds: number): void {
    const { cast } = this;
    const { instanceId } = cast.world.node(name);
    const { allocationId } = cast.world.ec2.addresses().find((each) => each.instanceId === instanceId) ?? {};
    if (!allocationId || !cast.world.kubelets.isConnected(name)) return;
    const holder = () =>
      cast.world.ec2.tables.addresses.current.has(allocationId) ? cast.world.holderOf({ allocationId }) : undefined;
    const watch = (leftMs: number) =>
      this.later(name, pollMs, undefined, () => {
        if (holder() === name && leftMs > 0) return watch(leftMs - pollMs);
        const next = holder();
        this.reconnect(name, 0);
        if (rounds > 1 && next !== name && cast.nodes().includes(next)) this.curse(next, rounds - 1);
      });
    cast.world.note(`node ${name} loses the API server for as long as it has ${allocationId}`);
    this.lose(name, 0);
    watch(cursePatienceMs);
  }

  /** A kubelet renews its Lease first, and posts its status up to ten seconds later. */
  private reconnect(name: string, statusAfterMs: number): void {
    const { world } = this.cast;
    if (world.offline.has(world.node(name).instanceId)) return;
    this.begin(name);
    world.kubelets.connect(name);
    this.later(name, statusAfterMs, 'posts its status', () => this.say(name, !this.unready.has(name)));
  }

  private say(name: string, isReady: boolean): void {
    this.unready[isReady ? 'delete' : 'add'](name);
    this.cast.world.setReady(name, isReady);
  }

  private begin(name: string): void {
    this.episodes.set(name, {});
  }

  private later(name: string, delayMs: number, what: string | undefined, act: () => void): void {
    const { world } = this.cast;
    if (!this.episodes.has(name)) this.begin(name);
    const episode = this.episodes.get(name);
    this.cast.later(delayMs, () => {
      if (this.episodes.get(name) !== episode || !world.kube.get({ resource: resources.node, name })) return;
      if (what) world.note(`node ${name} ${what}`);
      act();
    });
  }
}
