import type { KubeObject } from '../../../lib/model/kube.js';
import type { Report } from '../../../lib/model/report.js';
import { parseSettings } from '../../../lib/model/settings.js';
import type { Trigger } from '../../../lib/model/trigger.js';
import { sourcesFor } from '../../../lib/sources/index.js';
import { native } from '../../../lib/sources/native/index.js';
import { clusterVpcId } from '../../../tools/emulator/ec2/model.js';
import { Oracle, type Violation } from '../oracle/oracle.js';
import { World } from '../world.js';
import { Cast } from './cast.js';
import { addPod, applyChange } from './changes.js';
import type { Counts } from './counts.js';
import { type Forwarder, forwarderFor } from './forwarder.js';
import { type History, isWithinBounds, nodeNames, type Step } from './history.js';
import { writeAfterPrune } from './prune.js';
import { Rest } from './rest.js';
import { addRoutedSubnets } from './routes.js';
import { tenants } from './shapes.js';
import { Weather } from './weather.js';

/** With the time that its watches take to come back. */
const forwarderOutageMs = 100_000;

/** Another tool's status does not say that it is refused, so the limit on claims is left out beside one. */
function narrowSettings({ compat }: History) {
  const limits = { maxAddressesPerNamespace: 2, ...(compat.length === 0 && { maxClaimsPerNamespace: 1 }) };
  return { watchNamespaces: [...tenants], ...limits };
}

/** Most passes read claims that have not changed, and parsing them again would be a tenth of the soak. */
function remembering<More extends unknown[], Value>(read: (object: KubeObject, ...more: More) => Value, part: string) {
  const answers = new WeakMap<object, Value>();
  return (object: KubeObject, ...more: More): Value => {
    const key = (object[part] ?? object) as object;
    if (!answers.has(key)) answers.set(key, read(object, ...more));
    return answers.get(key) as Value;
  };
}

const { parseSpec, state } = native.claims;
const rememberingNative = {
  ...native,
  claims: { ...native.claims, parseSpec: remembering(parseSpec, 'spec'), state: remembering(state, 'status') },
};

const deliveryDelaysMs: Record<Step['event'], number[]> = {
  prompt: [0],
  dropped: [],
  doubled: [0, 3_000],
  late: [50_000],
  burst: [0, 0, 20, 300],
  byHand: [0],
};

/** One history, played. */
class Play {
  readonly world: World;
  readonly oracle: Oracle;
  private readonly cast: Cast;
  private readonly forwarder: Forwarder;
  private readonly weather: Weather;
  private readonly invocations: Promise<unknown>[] = [];
  private forwarderBackAt = 0;

  constructor(
    private readonly history: History,
    private readonly counts: Counts,
  ) {
    const settings = {
      clusterName: 'sim',
      compat: history.compat,
      ...(history.narrowSettings && narrowSettings(history)),
    };
    const sources = sourcesFor(parseSettings(settings)).map((each) => (each === native ? rememberingNative : each));
    this.world = new World({ settings, sources });
    const later: Cast['later'] = (delayMs, change) => this.invocations.push(this.follow(delayMs, change));
    this.cast = new Cast(this.world, later, (what) => counts.add(what));
    this.forwarder = forwarderFor(history, {
      world: this.world,
      invoke: (trigger) => this.invoke(trigger, 0),
      check: (invariant, wrong) => this.oracle.check(invariant, wrong),
      count: (what) => counts.add(what),
    });
    this.populate();
    this.weather = new Weather(this.cast, history, counts, (ip) => this.handOn(ip));
    const { foreignInterfaces } = this.cast;
    // Memory is what makes lag harmless, and a claim that is removed by force takes its own with it.
    const holds = () => isWithinBounds(history) && this.cast.vanishedAt === undefined;
    const { lagMs } = history.timing;
    // A read that lags shows the IP on its former interface, with the address still on it.
    const interferedAt = () => Math.max(this.cast.interferedAt, lagMs > 0 ? this.cast.ipMovedAt : 0);
    const bounds = { lagMs, isWithinBounds: holds, interferedAt };
    const forwarderBackAt = () => this.forwarderBackAt;
    this.oracle = new Oracle(
      this.world,
      { ...bounds, foreignInterfaces, forwarderBackAt, callsBack: history.callsBack },
      counts,
    );
    this.oracle.past.look();
  }

  async perform(): Promise<void> {
    const { world, history, oracle } = this;
    if (history.settled) {
      await world.clock.until(this.invoke({ kind: 'sweep' }, 0));
      await world.advance(60_000);
    }
    this.weather.start();
    this.cast.takeBackup();
    this.forwarder.start();
    if (history.pausedMs)
      this.cast.later(0, () => this.cast.pause([...this.cast.claims.values()][0], history.pausedMs));
    for (const step of history.steps) {
      if (oracle.violation) return;
      this.take(step);
      await world.advance(Math.round(step.waitMs / history.haste));
    }
    this.weather.calm();
    await this.drain();
    await this.forwarder.finish();
    this.forwarderBackAt = Number.POSITIVE_INFINITY;
    await this.drain();
    if (!oracle.violation) await new Rest(this.cast, history, oracle, this.weather, this.counts).reach();
    if (history.jitter % 10 === 0 && !oracle.violation)
      oracle.check('a pruned reconciler changes nothing', await writeAfterPrune(world));
  }

  /** What runs now can start more. */
  private async drain(): Promise<void> {
    const { invocations, oracle, world } = this;
    while (invocations.length + oracle.pending.length > 0 && !oracle.violation)
      await world.clock.until(Promise.all([...invocations.splice(0), ...oracle.pending.splice(0)]));
  }

  private populate(): void {
    const { world, cast, history } = this;
    Object.assign(world.ec2.switches, history.switches);
    world.ec2.tables.vpcs.update(clusterVpcId, { isDefault: history.defaultVpc });
    if (history.hasRoutes) cast.routedSubnets.push(...addRoutedSubnets(world));
    if (history.hasLocalZone) cast.addLocalAddress();
    if (history.tightQuota) world.ec2.quota = world.ec2.addresses().length + 1;
    for (const [index, seconds] of history.nodeClocks.entries())
      world.kubelets.skewMs.set(nodeNames[index], seconds * 1000);
    if (history.nodeClocks.length > 0) {
      this.counts.add('histories with wrong node clocks');
      world.note(`the nodes' clocks are ahead by ${history.nodeClocks} s`);
    }
    for (const [index, shape] of history.nodes.entries()) cast.addNode(nodeNames[index] as string, shape);
    for (const shape of history.pods) addPod(cast, shape);
    for (const shape of history.claims) cast.addClaim(shape, shape.inherited);
    world.note(
      `nodes ${JSON.stringify([...world.nodes.values()].map((node, i) => ({ ...node, ...history.nodes[i] })))}`,
    );
  }

  private take(step: Step): void {
    const { change, mishaps, outage, event, hint } = step;
    const make = () => applyChange(this.cast, change) ?? (event === 'byHand' ? { kind: 'resync' as const } : undefined);
    const trigger = this.forwarder.watch(make, step);
    if (this.history.callsBack && (event === 'dropped' || event === 'late' || hint === 'none'))
      this.forwarderBackAt = this.world.clock.now() + forwarderOutageMs;
    this.oracle.past.look();
    if (!this.history.calm) {
      for (const mishap of mishaps) this.weather.expect(mishap);
      if (outage) this.weather.begin(outage);
    }
    this.counts.add(`events: ${event}`);
    if (!trigger) return;
    if (trigger.kind === 'change') this.counts.add(`hints: ${hint}`);
    for (const delayMs of deliveryDelaysMs[event]) void this.invoke(trigger, delayMs);
  }

  /** The pod with that IP goes, and a pod that a claim of another tenant selects gets it. */
  private handOn(ip: string): string | undefined {
    const { world, cast, history } = this;
    const pod = [...world.pods.values()].find((each) => each.ip === ip);
    const rival = [...cast.claims.values()].find(
      ({ namespace, target }) =>
        target === 'pods' && namespace !== pod?.namespace && tenants.includes(namespace as never),
    );
    const [shape, step] = [history.pods[0], history.steps[0]];
    if (!pod || !rival || !shape || !step) return undefined;
    const { namespace, group } = rival;
    const replace = () => {
      world.note(`pod ${pod.namespace}/${pod.name} goes, and leaves its IP to ${namespace}`);
      world.deletePod(pod.name, pod.namespace);
      addPod(cast, { ...shape, namespace, group, starting: false, network: 'primary', reusesIp: true });
      return undefined;
    };
    const trigger = this.forwarder.watch(replace, { ...step, event: 'prompt', hint: 'right' });
    this.oracle.past.look();
    if (trigger) void this.invoke(trigger, 0);
    return [...world.pods.values()].find((each) => each.ip === ip)?.namespace;
  }

  private async follow(delayMs: number, change: () => unknown): Promise<void> {
    const { world, history, oracle } = this;
    await world.clock.sleep(delayMs);
    const [version, step] = [world.kube.version, history.steps[0] as Step];
    let own: Trigger | undefined;
    const make = () => (own = change() as Trigger | undefined);
    const trigger = this.forwarder.watch(make, { ...step, event: 'prompt', hint: 'right' });
    oracle.past.look();
    if (trigger && (own || world.kube.version !== version)) await this.invoke(trigger, 0);
  }

  private invoke(trigger: Trigger, delayMs: number): Promise<Report | undefined> {
    const done = this.run(trigger, delayMs);
    this.invocations.push(done);
    return done;
  }

  private async run(trigger: Trigger, delayMs: number): Promise<Report | undefined> {
    await this.world.clock.sleep(delayMs);
    try {
      const { invocation, done } = this.world.start(trigger);
      if (trigger.kind === 'change' && trigger.due) this.counts.add('calls when work was due');
      this.oracle.expectPass(invocation);
      const report = await done;
      this.oracle.noteEnd(invocation, report?.outcome ?? 'killed');
      this.counts.add(`invocations: ${report?.outcome ?? 'killed'}`);
      return report;
    } catch (error) {
      this.oracle.check('no crash', (error as Error).stack);
      return undefined;
    }
  }
}

export interface Failure extends Violation {
  trace: string;
}

export async function play(history: History, counts: Counts): Promise<Failure | undefined> {
  const performance = new Play(history, counts);
  const { oracle, world } = performance;
  await performance.perform().catch((error) => oracle.check('no crash', error.stack));
  counts.add('calls', world.requests.length);
  counts.add(`histories ${isWithinBounds(history) ? 'within' : 'beyond'} the bounds`);
  return oracle.violation && { ...oracle.violation, trace: world.trace() };
}
