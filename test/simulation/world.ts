import { createEc2 } from '../../lib/aws/ec2.js';
import type { Ec2Call } from '../../lib/aws/ec2-call.js';
import { Fault, type FaultKind } from '../../lib/model/faults.js';
import { type Ports, writeTimeoutMs } from '../../lib/model/ports.js';
import type { Report } from '../../lib/model/report.js';
import { parseSettings, type SettingsInput } from '../../lib/model/settings.js';
import type { Trigger } from '../../lib/model/trigger.js';
import { run } from '../../lib/pass/trigger/trigger.js';
import { sourcesFor } from '../../lib/sources/index.js';
import { kindsOf, type Source } from '../../lib/sources/source.js';
import { clusterVpcId } from '../../tools/emulator/ec2/model.js';
import { NoReply } from '../../tools/emulator/errors.js';
import { type Fate, Invocation, type Network, type Request } from './invocation.js';
import { memoryCluster } from './memory-cluster.js';
import { Stories } from './stories.js';
import { type Entry, formatTrace, isLease } from './trace.js';

const functionTimeoutMs = 300_000;
const readTimeoutMs = 20_000;

export interface ClusterFailure {
  verb?: 'get' | 'list' | 'create' | 'patch' | 'delete';
  kind?: string;
  namespace?: string;
  name?: string;
  subresource?: 'status';
  fault?: FaultKind;
  /** Without it, until it is taken back. */
  times?: number;
  /** The call takes effect first. */
  after?: boolean;
}

export interface Started {
  invocation: Invocation;
  /** `undefined` if it was killed. */
  done: Promise<Report | undefined>;
  kill(): void;
}

/** The real `run`, sources and EC2 adapter, over the emulator's core and a cluster in memory, in virtual time. */
export class World extends Stories implements Network {
  readonly sources: Source[];
  /** Every call of the product's, as it arrived. */
  readonly requests: Request[] = [];
  /** The calls to EC2 that have been made, whether or not they arrived. */
  readonly sent: Request[] = [];
  /** The calls that a fault befell, from when they were made. */
  readonly struck: Request[] = [];
  /** The ids of instances that run, and carry no traffic. */
  readonly offline = new Set<string>();
  latencyMs = 10;
  /** How far the clock of the next invocation is ahead. */
  skewMs = () => 0;
  /** Asked as each call is made, so it is also the place to change the world at that very moment. */
  meddle: (request: Request) => Partial<Fate> | undefined = () => undefined;
  /** Called as a request arrives, before it acts. What it returns is called if it did act. */
  watch: (request: Request) => ((result: unknown) => void) | undefined = () => undefined;
  private readonly failures = new Set<ClusterFailure>();
  private readonly entries: Entry[] = [];
  private readonly startedAt = this.clock.now();
  /** As if one warm function got every event. */
  private readonly warm = {};
  private lastRun = 0;
  private ids = 0;
  private invocations = 0;

  constructor({ settings, sources }: { settings?: Partial<SettingsInput>; sources?: Source[] } = {}) {
    super(parseSettings({ clusterName: 'sim', ...settings }));
    this.sources = sources ?? sourcesFor(this.settings);
    for (const resource of this.sources.flatMap(kindsOf)) this.kube.install(resource);
  }

  /** One invocation, to its end. */
  async run(trigger: Trigger = { kind: 'sweep' }): Promise<Report> {
    this.lastRun = this.requests.length;
    const report = await this.clock.until(this.start(trigger).done);
    if (!report) throw new Error('The invocation was killed, or ran out of time');
    return report;
  }

  /** An invocation that goes on whenever time passes. It is killed at its deadline, as in Lambda. */
  start(trigger: Trigger = { kind: 'sweep' }): Started {
    const invocation = new Invocation(`#${++this.invocations}`, this.clock, this, trigger, this.skewMs());
    const deadline = invocation.clock.now() + functionTimeoutMs;
    const { settings, sources, warm } = this;
    const kill = () => invocation.kill();
    const cancel = this.clock.after(functionTimeoutMs, kill);
    this.note(`  ${invocation.name} starts: ${JSON.stringify(trigger)}`);
    const running = run(trigger, { ports: this.ports(invocation), settings, sources, deadline, warm });
    const done = Promise.race([running, invocation.died]).then((report) => {
      cancel();
      // Lambda freezes whatever a handler leaves behind.
      kill();
      this.note(`  ${invocation.name} ends: ${report ? [report.outcome, ...report.errors].join('; ') : 'killed'}`);
      return report;
    });
    return { invocation, done, kill };
  }

  advance(ms: number): Promise<void> {
    return this.clock.advance(ms);
  }

  /** Their calls take virtual time: wait for them with `clock.until`. */
  ports(invocation = new Invocation('test', this.clock, this)): Ports {
    return {
      cluster: memoryCluster(this.kube, (what, act) => invocation.call(what, act)),
      ec2: createEc2(this.ec2Call(invocation)),
      vpcId: clusterVpcId,
      clock: invocation.clock,
      log: { info() {}, warn() {} },
      newId: () => `id${++this.ids}`,
    };
  }

  /** Returns what undoes it. */
  failCluster(failure: ClusterFailure): () => void {
    const rule = { ...failure };
    this.failures.add(rule);
    return () => void this.failures.delete(rule);
  }

  /** Since the last `run` began, failed ones too, but for those to the Lease and Events. */
  writes(): { operation: string; subject: string }[] {
    return this.requests
      .slice(this.lastRun)
      .filter((request) => request.isWrite && !isLease(request) && request.operation !== 'create Event')
      .map(({ operation, subject }) => ({ operation, subject }));
  }

  ec2Writes(): string[] {
    return this.writes().flatMap(({ operation }) => (operation.includes(' ') ? [] : operation));
  }

  note(what: Entry['what']): void {
    this.entries.push({ at: this.clock.now(), what });
  }

  trace(): string {
    return formatTrace(this.entries, this.startedAt);
  }

  fate(request: Request): Fate {
    const fate = { latencyMs: this.latencyMs, failure: this.clusterFailure(request), ...this.meddle(request) };
    if (request.isWrite && !request.kube) this.sent.push(request);
    if (fate.failure || fate.kill || fate.stallMs) this.struck.push(request);
    return fate;
  }

  deliver<Result>(request: Request, act: () => Result): Result {
    if (request.kube?.ref.namespace === 'kube-node-lease') this.kubelets.catchUp(request.kube.ref.name);
    const acted = this.watch(request);
    const result = act();
    acted?.(result);
    return result;
  }

  record(request: Request): void {
    this.requests.push(request);
    this.note(request);
  }

  private clusterFailure({ kube }: Request): Fate['failure'] {
    if (!kube || this.failures.size === 0) return undefined;
    const { verb, ref, patch } = kube;
    const call = { verb, ...ref, kind: ref.resource.kind, subresource: patch?.subresource };
    const fields = ['verb', 'kind', 'namespace', 'name', 'subresource'] as const;
    for (const rule of this.failures) {
      if (rule.times === 0 || fields.some((field) => rule[field] && rule[field] !== call[field])) continue;
      if (rule.times) rule.times -= 1;
      return {
        error: new Fault(rule.fault ?? 'transient', `Could not ${verb} ${call.kind}`),
        acts: rule.after ?? false,
      };
    }
    return undefined;
  }

  private ec2Call(invocation: Invocation): Ec2Call {
    return async (operation, sent) => {
      const input = sent as Record<string, unknown>;
      const isWrite = !operation.startsWith('Describe');
      const subject = String(input.AllocationId ?? input.AssociationId ?? input.Resources ?? '');
      const act = () => this.ec2.call(operation, sent as never, 'reconciler') as never;
      const timesOutAt = this.clock.now() + (isWrite ? writeTimeoutMs : readTimeoutMs);
      try {
        return await invocation.call({ operation, subject, isWrite, input }, act);
      } catch (error) {
        const hangs = error instanceof NoReply && error.connection === 'hang';
        if (hangs) await invocation.clock.sleep(timesOutAt - this.clock.now());
        throw error;
      }
    };
  }
}
