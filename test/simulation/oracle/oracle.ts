import { resources } from '../../../lib/model/kube.js';
import type { Address, Place } from '../../emulator/ec2/model.js';
import { tenant } from '../histories/history.js';
import type { Tally } from '../histories/tally.js';
import type { Invocation, Request } from '../invocation.js';
import type { NodeObject } from '../stories.js';
import { isLease } from '../trace.js';
import type { World } from '../world.js';
import { asFirstDecided, type Evidence, since } from './evidence.js';
import {
  displaced,
  markedEarly,
  overAllocated,
  takenFromHealthy,
  takenFromStranger,
  unmarkedWrongly,
  unwanted,
} from './moves.js';
import { groundForRelease } from './releases.js';
import { allocatedIn, type Frame, frameOf, keyOf, samePlace, tag } from './truth.js';

export interface Violation {
  invariant: string;
  message: string;
}

export interface Circumstances {
  lagMs: number;
  isWithinBounds(): boolean;
  foreignInterfaces: string[];
}

const firstReads = ['list EipClaim', 'list Node', 'DescribeAddresses'];

/** Judges each write of the product's as it takes effect. */
export class Oracle {
  violation?: Violation;
  /** By allocation id: the uids of the claims whose status has shown it. */
  readonly published = new Map<string, Set<unknown>>();
  /** By allocation id: the uid of the claim that asked for it. */
  readonly requesters = new Map<string, unknown>();
  private readonly frames: Frame[] = [];
  private readonly released = new Set<string>();
  private readonly lastReads = new Map<Invocation, Record<string, number>>();
  private leaseHolder?: Invocation;

  constructor(
    private readonly world: World,
    private readonly circumstances: Circumstances,
    private readonly tally: Tally,
  ) {
    world.watch = (request) => this.watch(request);
  }

  /** To be called after every change that is not the product's. */
  look(): Frame {
    const frame = frameOf(this.world);
    this.frames.push(frame);
    for (const { metadata, status } of frame.claims) {
      for (const { allocationId } of status?.addresses ?? []) {
        this.published.set(allocationId, (this.published.get(allocationId) ?? new Set()).add(metadata.uid));
      }
    }
    return frame;
  }

  /** Keeps the first. */
  check(invariant: string, message: string | undefined): void {
    if (!message || this.violation) return;
    this.violation = { invariant, message };
    this.world.note(`VIOLATION of "${invariant}": ${message}`);
  }

  private watch(request: Request): (() => void) | undefined {
    const { by, operation, isWrite } = request;
    if (firstReads.includes(operation)) {
      this.lastReads.set(by, { ...this.lastReads.get(by), [operation]: this.world.clock.now() });
    }
    if (!isWrite || operation === 'create Event') return undefined;
    if (!isLease(request)) return () => this.judge(request);
    const before = this.holderIdentity();
    return () => {
      if (this.holderIdentity() === before) return;
      if (before && this.holderIdentity()) this.tally.add('Leases taken over');
      this.leaseHolder = this.holderIdentity() ? by : undefined;
    };
  }

  private holderIdentity(): string | undefined {
    const ref = { resource: resources.lease, name: 'eip-reconciler', namespace: this.world.settings.namespace };
    return (this.world.kube.get(ref)?.spec as { holderIdentity?: string } | undefined)?.holderIdentity || undefined;
  }

  private evidenceFor(by: Invocation): Evidence {
    const { frames, released, published } = this;
    const readAt = Math.min(this.world.clock.now(), ...Object.values(this.lastReads.get(by) ?? {}));
    const lagged = since(frames, readAt - this.circumstances.lagMs);
    return {
      now: frames.at(-1) as Frame,
      seen: since(frames, readAt),
      lagged,
      remembered: since(frames, readAt - 30_000),
      all: frames,
      versionsOf: ({ allocationId }) => lagged.flatMap(({ addresses }) => addresses.get(allocationId) ?? []),
      released,
      published,
      foreignInterfaces: this.circumstances.foreignInterfaces,
    };
  }

  private judge(request: Request): void {
    const evidence = this.evidenceFor(request.by);
    const after = this.look();
    this.judgeWriter(request);
    if (request.kube) this.judgeMarks(request, evidence, after);
    for (const address of evidence.now.addresses.values()) {
      const changed = after.addresses.get(address.allocationId);
      if (changed !== address) this.judgeAddress(request, address, changed, evidence);
    }
    for (const address of after.addresses.values()) {
      if (!evidence.now.addresses.has(address.allocationId)) this.judgeAllocation(address, { ...evidence, now: after });
    }
  }

  private judgeWriter({ by, operation, kube, isLate }: Request): void {
    if (by === this.leaseHolder) return;
    const annotations = kube?.patch?.body.metadata?.annotations as Record<string, unknown> | undefined;
    if (annotations?.[tag('notice')]) this.tally.add('notices stored');
    else if (isLate) this.tally.add('writes that landed after their Lease had lapsed');
    else this.check('one writer', `${by.name} does not hold the Lease at ${operation}`);
  }

  private judgeMarks({ kube }: Request, evidence: Evidence, frame: Frame): void {
    const { resource, name, namespace } = kube?.ref ?? {};
    const find = ({ nodes, pods }: Frame) =>
      [...nodes, ...pods].find(
        ({ kind, metadata }) => kind === resource?.kind && metadata.name === name && metadata.namespace === namespace,
      ) as NodeObject | undefined;
    const [before, after] = [find(evidence.now), find(frame)];
    if (!before || !after) return;
    this.tally.add('marks written');
    if (after.metadata.finalizers) this.check('finalizers on claims only', `${name} has a finalizer`);
    if (!this.circumstances.isWithinBounds()) return;
    this.check('no mark before the address', markedEarly(before, after, evidence));
    this.check('a healthy holder keeps its marks', unmarkedWrongly(before, after, evidence));
  }

  private judgeAddress(request: Request, before: Address, after: Address | undefined, evidence: Evidence): void {
    const { allocationId } = before;
    if (request.operation === 'AssociateAddress' && request.subject !== allocationId) return;
    if (!evidence.versionsOf(before).some(({ tags }) => tags[tag('cluster')] === this.world.settings.clusterName)) {
      this.check('only our addresses', `${allocationId} is not tagged for this cluster`);
    }
    if (!after) {
      const ground = groundForRelease(before, evidence);
      if (ground) this.tally.add(`releases: ${ground}`);
      else this.check('no release without ground', `${allocationId} is released`);
      this.released.add(allocationId);
    }
    const [from, to] = [before.association, after?.association];
    if ((from ?? to) && !samePlace(from, to)) this.judgeMove(before, to, evidence);
  }

  private judgeMove(address: Address, to: Place | undefined, evidence: Evidence): void {
    const from = address.association;
    this.tally.add(from ? (to ? 'moves' : 'detachments') : 'attachments');
    if (evidence.foreignInterfaces.includes(from?.interfaceId ?? '')) this.tally.add('takeovers');
    if (to) this.check('only where a claim wants it', unwanted(address, to, evidence));
    if (!this.circumstances.isWithinBounds()) return;
    if (to) this.check('no displacement', displaced(address, to, evidence));
    this.check('nothing taken from a stranger', takenFromStranger(address, to, evidence));
    this.check('a healthy holder keeps its address', takenFromHealthy(address, asFirstDecided(address, evidence)));
  }

  private judgeAllocation(address: Address, evidence: Evidence): void {
    const claim = evidence.now.claims.find((each) => keyOf(each) === address.tags[tag('claim')]);
    this.requesters.set(address.allocationId, claim?.metadata.uid);
    const request = address.tags[tag('request')];
    const twins = [...evidence.now.addresses.values()].filter(({ tags }) => tags[tag('request')] === request);
    this.tally.add(twins.length > 1 ? 'duplicates allocated' : 'allocations');
    if (!this.circumstances.isWithinBounds()) return;
    this.check('no needless allocation', overAllocated(address, evidence));
    const used = allocatedIn(evidence.now, tenant).length;
    if (used > this.world.settings.maxAddressesPerNamespace)
      this.check('a tenant keeps to its limit', `it has ${used}`);
  }
}
