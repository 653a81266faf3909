import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import type { Invocation, Request } from '../invocation.js';
import type { World } from '../world.js';
import { asksFor, type Claim, isForbidden, ownerOf, pauseDoubtMs } from './claims.js';
import { type Frame, frameOf } from './frame.js';
import { healthy } from './health.js';
import { noteSpells } from './readiness.js';
import type { SilentNode } from './silence.js';
import { samePlace, type Target, targetsOf } from './truth.js';

/** How long the product promises to remember a write. */
export const rememberedMs = 30_000;

export const clocksDifferMs = 1_000;

const claimKinds = ['EipClaim', 'Eip', 'EIP'];

export interface Attachment {
  at: number;
  place: Place;
  /** The uids of the claims that wanted it there. */
  claims: string[];
}

/** The world at that time, and each frame after it. */
export function since(frames: Frame[], time: number): Frame[] {
  const first = frames.findLastIndex(({ at }) => at < time);
  return first < 0 ? [...frames] : [{ ...(frames[first] as Frame), at: time }, ...frames.slice(first + 1)];
}

export function isClaimWrite({ isWrite, kube }: Request): boolean {
  return isWrite && claimKinds.includes(kube?.ref.resource.kind ?? '');
}

/** What the emulator and the cluster have seen so far. The oracle asks this, where the product asks its memory. */
export class Past {
  readonly frames: Frame[] = [];
  /** The addresses that the product has released. */
  readonly released = new Set<string>();
  /** By allocation id: the uids of the claims whose status has shown it. */
  readonly published = new Map<string, Set<string>>();
  /** By allocation id: the uid of the claim that it was allocated for. */
  readonly requesters = new Map<string, string | undefined>();
  /** By allocation id: where the product last attached it. */
  readonly attachments = new Map<string, Attachment>();
  /** How many of the product's calls have freed an address. One with a stale association id can succeed, and free none. */
  detachments = 0;
  /** The uids of the objects that the product has created. */
  readonly created = new Set<string>();
  /** The keys of the claims with an allocation that a read left out, although it was 30 s old by some clock, or a namesake's. */
  readonly misled = new Set<string | undefined>();
  /** Each silent node of each report that arrived in time. */
  readonly reports: SilentNode[] = [];
  /** When an address left a node for no other cause than its silence. */
  readonly silentDepartures: { allocationId: string; nodeUid: string; decidedAt: number; at: number }[] = [];
  /** When an address left a node that was reported silent, whatever else was wrong with it. */
  readonly reportedDepartures: { allocationId: string; nodeUid: string; at: number }[] = [];
  /** Those with an event about an instance. Each acts on it, even if it cannot store the notice. */
  readonly informed: Invocation[] = [];
  /** When an address was moved for a kubelet's trouble, and for which claim. */
  readonly failovers: { allocationId: string; claim: string; decidedAt: number }[] = [];
  private readonly pauseEnds = new Set<number>();
  /** By call: when the turn that made it began. */
  private readonly turnStarts = new Map<Request, number>();
  private readonly leaseTakenAt = new Map<Invocation, number>();
  /** What a pass without faults has seen of each claim's targets, and when it ended. `held`: as a healthy holder. */
  readonly sightings: { claim: string; target: Target; held?: string; at: number }[] = [];

  constructor(readonly world: World) {}

  get now(): Frame {
    return this.frames.at(-1) as Frame;
  }

  /** To be called after every change. */
  look(): Frame {
    const frame = frameOf(this.world, this.reports, this.informed);
    noteSpells(frame, this.frames.at(-1));
    this.frames.push(frame);
    for (const { uid, status, pausedUntil } of frame.claims) {
      if (pausedUntil && !this.pauseEnds.has(pausedUntil)) {
        this.pauseEnds.add(pausedUntil);
        for (const ms of [-pauseDoubtMs, pauseDoubtMs])
          this.world.clock.after(pausedUntil + ms - frame.at, () => this.look());
      }
      for (const { allocationId } of status.addresses) {
        this.published.set(allocationId, (this.published.get(allocationId) ?? new Set()).add(uid));
      }
    }
    return frame;
  }

  /** Time alone changes a target's health. */
  catchUp(): void {
    const at = this.world.clock.now();
    if (this.now.at + 1000 < at) this.frames.push({ ...this.now, at });
  }

  noteLeaseTaken(by: Invocation): void {
    this.leaseTakenAt.set(by, this.world.clock.now());
  }

  noteWrite(request: Request): void {
    this.turnStarts.set(request, this.readAt(request.by));
  }

  turnStartOf(request: Request): number {
    return this.turnStarts.get(request) ?? request.sentAt;
  }

  noteAddressesRead(ids: unknown[]): void {
    const old = since(this.frames, this.world.clock.now() - rememberedMs + clocksDifferMs)[0];
    for (const address of this.now.addresses.values()) {
      const { allocationId } = address;
      const isRemembered = this.now.claims.some(({ uid }) => uid === this.requesters.get(allocationId));
      if (!ids.includes(allocationId) && (old?.addresses.has(allocationId) || !isRemembered))
        this.misled.add(ownerOf(address));
    }
  }

  /** A pass reads under the Lease, and its reads can overlap those of other scopes. */
  readAt(by: Invocation): number {
    return this.leaseTakenAt.get(by) ?? by.startedAt;
  }

  /**
   * A move that was decided is finished even if its old holder has recovered. It can be left over only by a call for
   * that address that failed, or by a pass that a fault struck once it had written to a claim.
   */
  firstDecidedAt({ allocationId }: Address, readAt: number): number {
    const { requests, struck } = this.world;
    const calls = [...requests, ...struck];
    const wasInterrupted = (write: Request) =>
      struck.some(({ by, sentAt }) => by === write.by && sentAt >= write.sentAt);
    const isLeftOver = (call: Request) =>
      isClaimWrite(call) ? wasInterrupted(call) : call.subject === allocationId && call.outcome !== 'ok';
    return calls
      .filter(isLeftOver)
      .sort((a, b) => b.sentAt - a.sentAt)
      .reduce(
        (from, call) => (call.sentAt + rememberedMs > from ? Math.min(from, this.turnStarts.get(call) ?? from) : from),
        readAt,
      );
  }

  /** Whether the product has named an association that had ended, as a late read makes it do. */
  hasDetachedNothing(): boolean {
    return this.world.requests.some(({ operation, subject, at = 0 }) => {
      if (operation !== 'DisassociateAddress') return false;
      const [before] = since(this.frames, at);
      return ![...before.addresses.values()].some(({ association }) => association?.id === subject);
    });
  }

  /** A forbidden claim that is deleted leaves its addresses where they are, and takes its memory with it. */
  wasAbandoned({ allocationId }: Address): boolean {
    return this.frames.some(({ claims }) =>
      claims.some((claim) => claim.isDeleting && isForbidden(claim) && this.hasEverAskedFor(claim, allocationId)),
    );
  }

  wasSeen({ uid }: Claim, { place }: Target, before: number): boolean {
    return this.sightings.some(
      ({ claim, target, at }) => claim === uid && at < before && samePlace(target.place, place),
    );
  }

  /** Whether the target has ever been healthy while it held the address, or while the pass ran that gave it the address. */
  hasHeldWhileHealthy({ allocationId }: Address, { uid }: Target, claim: Claim): boolean {
    const isHealthyAt = (frame: Frame, place?: Place) =>
      targetsOf(frame, claim).some((then) => then.uid === uid && then.best === healthy && samePlace(then.place, place));
    const given = this.attachments.get(allocationId);
    if (given && since(this.frames, given.at).some((frame) => isHealthyAt(frame, given.place))) return true;
    return this.frames.some((frame) => isHealthyAt(frame, frame.addresses.get(allocationId)?.association));
  }

  /** By its spec at any time, and the address's tags at any time. */
  hasEverAskedFor({ uid }: Claim, allocationId: string): boolean {
    const versions = new Set(this.frames.flatMap(({ addresses }) => addresses.get(allocationId) ?? []));
    const asks = (claim: Claim) => claim.uid === uid && [...versions].some((address) => asksFor(claim, address));
    return this.frames.findLast(({ claims }) => claims.some(asks)) !== undefined;
  }
}
