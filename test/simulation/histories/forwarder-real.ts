/** The real forwarder, but for sending probes, on a node whose clock is wrong. */
import { type Forwarder as Replica, startForwarder } from '../../../lib/forwarder/forwarder.js';
import { parseWebhookRequest } from '../../../lib/lambda/http.js';
import { throwIfFailed } from '../../../lib/lambda/result.js';
import { dueAtOf, leaseRef } from '../../../lib/model/scopes.js';
import type { Trigger } from '../../../lib/model/trigger.js';
import { missedChange } from '../oracle/missed.js';
import type { Forwarder, Stage } from './forwarder.js';
import { MemoryWatcher } from './forwarder-watcher.js';
import { choose, type History, isWithinBounds, type Step } from './history.js';

const skewsMs = [0, 700, -3_000, 20_000, -240_000, 240_000, -45_000];
const outageMs = { dropped: 20_000, late: 50_000 };
/** For a watch to come back, a Lease to lapse, and a call in doubt to be settled. */
const catchUpMs = 100_000;
/** For the pause after an earlier request. */
const dueSlackMs = 1_000;

const isDisrupted = ({ event, hint }: Step) => event in outageMs || hint === 'none';
const hasKill = ({ calm, steps }: History) =>
  !calm && steps.some(({ mishaps }) => mishaps.some(({ effect }) => effect === 'kill'));

export class RealForwarder implements Forwarder {
  private replicas: Replica[] = [];
  private readonly watcher: MemoryWatcher;
  private hasLostEvent = false;
  private openRequests = 0;
  private lastAnsweredAt = 0;

  constructor(
    private readonly history: History,
    private readonly stage: Stage,
  ) {
    this.watcher = new MemoryWatcher(stage.world.kube, stage.world.clock);
    if (history.steps.some(isDisrupted)) return;
    stage.world.kube.listeners.add(({ resource }) => resource.kind === 'Lease' && this.expectCallWhenDue());
    if (history.jitter % 4 === 1) this.deleteLeaseOnceWorkIsDue();
  }

  start(): void {
    const { jitter } = this.history;
    const picks = jitter % 5 === 0 ? [jitter, jitter + 1] : [jitter];
    this.replicas = picks.map((pick) => this.startReplica(choose(skewsMs, pick) ?? 0));
  }

  /** What the stand-in does to a request befalls the watches here: they break, or the forwarder restarts. */
  watch(change: () => Trigger | undefined, step: Step): Trigger | undefined {
    const { event, hint } = step;
    if (event in outageMs) {
      this.stage.world.note(`the forwarder's watches break: ${event}`);
      this.watcher.disconnect(outageMs[event], { expires: event === 'dropped' });
    }
    if (hint === 'none') {
      void this.stop();
      this.start();
    }
    const trigger = change();
    // An event of AWS's is delivered only once here, so it is lost too if its invocation is killed before it writes.
    this.hasLostEvent ||= trigger !== undefined && (event === 'dropped' || hasKill(this.history));
    return trigger;
  }

  async finish(): Promise<void> {
    const { world } = this.stage;
    if (this.seesEveryChange()) {
      await world.advance(catchUpMs);
      await this.expectNothingLeft();
    }
    await world.clock.until(this.stop());
  }

  /** No watch shows what happens in EC2, and a read that lags can hide it from the pass that an event wakes. */
  private seesEveryChange(): boolean {
    // With the last three, a claim's memory of its calls is lost.
    const isInEc2 = ({ change }: Step) =>
      ['address', 'route'].includes(change.on) ||
      (change.on === 'pod' && change.pod.reusesIp && this.history.timing.lagMs > 0) ||
      (change.on === 'pod' &&
        change.pod.network === 'secondary' &&
        this.history.claims.some(({ deviceIndex }) => deviceIndex)) ||
      // It may bring a subnet, which counts as the main table says until reads show its own.
      (['join', 'replace'].includes(change.does) && this.history.timing.lagMs > 0) ||
      // Another tool's object can be made again at once, without the memory of its detachment.
      (change.on === 'claim' &&
        change.does === 'delete' &&
        this.history.compat.length > 0 &&
        this.history.timing.lagMs > 0) ||
      ['addInterface', 'rollBack', 'vanish', 'abandon'].includes(change.does);
    const { history } = this;
    return (
      history.timing.lagMs <= 2_000 && isWithinBounds(history) && !this.hasLostEvent && !history.steps.some(isInEc2)
    );
  }

  private async expectNothingLeft(): Promise<void> {
    const { world, invoke, check, count } = this.stage;
    const first = world.requests.length;
    world.note('a sweep looks for what the forwarder has missed');
    await world.clock.until(invoke({ kind: 'sweep' }));
    count('sweeps after the real forwarder');
    check('the forwarder misses nothing', missedChange(world, first));
  }

  /** Only while nobody holds it, since two invocations could write at once otherwise. */
  private deleteLeaseOnceWorkIsDue(): void {
    const { world, count } = this.stage;
    const ref = leaseRef(world.settings.namespace);
    const deleteSoon = () => {
      const lease = world.kube.get(ref);
      if (!dueAtOf(lease) || lease.spec.holderIdentity || this.replicas.length === 0) return;
      world.clock.after(dueSlackMs, () => {
        if (world.kube.get(ref) !== lease || !world.kube.listeners.delete(deleteSoon)) return;
        world.note('the Lease is deleted');
        count('Leases deleted while work was due');
        world.kube.delete(ref, {});
      });
    };
    world.kube.listeners.add(deleteSoon);
  }

  private expectCallWhenDue(): void {
    const { world, check } = this.stage;
    const currentDueAt = () => dueAtOf(world.kube.get(leaseRef(world.settings.namespace)));
    const dueAt = currentDueAt();
    if (!dueAt || this.replicas.length === 0) return;
    world.clock.after(Math.max(0, dueAt - world.clock.now()) + dueSlackMs, () => {
      if (currentDueAt() !== dueAt || this.replicas.length === 0) return;
      const hasCalled = this.openRequests > 0 || this.lastAnsweredAt >= dueAt;
      check('the forwarder calls when work is due', hasCalled ? undefined : 'it is a second late');
    });
  }

  private startReplica(skewMs: number): Replica {
    const { world, check } = this.stage;
    const { settings, sources } = world;
    world.note(`a forwarder starts, with a clock that is ${skewMs} ms off`);
    const replica = startForwarder({
      settings,
      sources,
      watcher: this.watcher,
      client: { get: async (ref) => world.kube.get(ref) },
      post: (reason, details) => this.post(JSON.stringify({ reason, ...details })),
      clock: { now: () => world.clock.now() + skewMs, sleep: world.clock.sleep },
      log: { info() {}, warn() {} },
    });
    replica.running.catch((error) => check('no crash', error.stack));
    return replica;
  }

  private async post(body: string): Promise<void> {
    const { world, invoke, check, count } = this.stage;
    const request = parseWebhookRequest({ requestContext: { http: { method: 'POST' } }, body });
    if ('refusal' in request) return check('the webhook takes every request', request.refusal.body);
    if (request.reason === 'ping') return;
    count('requests of the real forwarder');
    this.openRequests++;
    const report = await invoke(request.trigger);
    this.openRequests--;
    this.lastAnsweredAt = world.clock.now();
    if (!report) throw new Error('The function was killed');
    throwIfFailed(report);
  }

  private stop(): Promise<unknown> {
    return Promise.all(this.replicas.splice(0).map((replica) => replica.stop()));
  }
}
