import type { Address, Place } from '../../../tools/emulator/ec2/model.js';
import type { Counts } from '../histories/counts.js';
import type { Request } from '../invocation.js';
import { isForbidden, isOurs, isPrivileged, ownerOf, tag } from './claims.js';
import { type Circumstances, type Evidence, evidenceSince } from './evidence.js';
import { takenFromItsPod } from './exposure.js';
import { replacedALoss } from './losses.js';
import {
  displaced,
  knownUsage,
  leftForSilence,
  overAllocated,
  reportedHosts,
  takenFromHealthy,
  takenFromStranger,
  wanters,
} from './moves.js';
import { clocksDifferMs, isClaimWrite, type Past } from './past.js';
import { allocatedInPause, changedInPause, isOfPausedClaim, pauseHolds } from './pauses.js';
import { reasonToYield } from './preference.js';
import { groundForRelease, releasedOnOldTags, releasedThoughNamed } from './releases.js';
import { routedTaker } from './routes.js';
import { silentDepartureMs } from './silence.js';
import { carriesTraffic, isFlapping, needlessMove, suspectedHolder } from './suspects.js';
import { isOnHintedTarget, unfitTaker } from './takers.js';
import { untriedMarks } from './traffic.js';
import { samePlace } from './truth.js';

/** Judges what a call has done to an address. */
export class AddressJudge {
  constructor(
    private readonly past: Past,
    private readonly circumstances: Circumstances,
    private readonly counts: Counts,
    private readonly check: (invariant: string, wrong: string | undefined) => void,
  ) {}

  judgeChange(request: Request, before: Address, after: Address | undefined, evidence: Evidence): void {
    const { allocationId } = before;
    if (request.operation === 'AssociateAddress' && request.subject !== allocationId) return;
    if (!evidence.versionsOf(before).some(isOurs)) {
      this.check('only our addresses', `${allocationId} is not tagged for this cluster`);
    }
    if (evidence.now.claims.some(({ pausedUntil }) => pausedUntil)) this.judgeInPause(request, before, evidence);
    if (!after) {
      const ground = groundForRelease(before, evidence);
      if (ground) this.counts.add(`releases: ${ground}`);
      else this.check('no release without ground', `${allocationId} is released`);
      this.check(
        'no release of what is wanted',
        releasedThoughNamed(before, evidence) ?? releasedOnOldTags(before, evidence),
      );
      this.past.released.add(allocationId);
    }
    const [from, to] = [before.association, after?.association];
    if ((from ?? to) && !samePlace(from, to)) this.judgeMove(before, to, evidence);
  }

  private judgeInPause(request: Request, address: Address, evidence: Evidence): void {
    const { past, circumstances } = this;
    if (!circumstances.isWithinBounds()) return;
    const isMove = request.operation.endsWith('ssociateAddress');
    const decidedAt = isMove ? past.firstDecidedAt(address, evidence.readAt) : evidence.readAt;
    const asFirstDecided = { ...evidenceSince(decidedAt, past, circumstances), now: evidence.now };
    if (isOfPausedClaim(address, evidence)) this.counts.add(`in a pause: ${request.operation}`);
    this.check(pauseHolds, changedInPause(request, address, asFirstDecided));
  }

  private judgeSuspectDeparture(address: Address, to: Place, evidence: Evidence): void {
    const { past } = this;
    const { claim, holder } = suspectedHolder(address, evidence) ?? {};
    if (!claim || reasonToYield(address, to, evidence)) return;
    const works = carriesTraffic(evidence.now, holder.node);
    this.counts.add(`moves from a suspect holder that ${works ? 'works' : 'is dead'}`);
    if (isFlapping(address, claim, past)) this.counts.add('moves of an address that is flapping');
    this.check(
      'no address leaves a holder for a target that is no better off',
      needlessMove(address, to, claim, evidence),
    );
    past.failovers.push({ allocationId: address.allocationId, claim: claim.uid, decidedAt: evidence.readAt });
  }

  private judgeMove(address: Address, to: Place | undefined, evidence: Evidence): void {
    const { past, circumstances } = this;
    const { allocationId, association: from } = address;
    this.counts.add(from ? (to ? 'moves' : 'detachments') : 'attachments');
    if (evidence.foreignInterfaces.includes(from?.interfaceId ?? '')) this.counts.add('takeovers');
    const claims = to ? wanters(address, to, evidence) : [];
    if (to && claims.length === 0) {
      this.check('only where a claim wants it', `no claim wants ${allocationId} on ${to.privateIp}`);
    }
    if (!to) this.check('an unattended address stays with its pod', takenFromItsPod(address, evidence));
    if (!to && !evidence.now.claims.some((claim) => !isForbidden(claim) && past.hasEverAskedFor(claim, allocationId)))
      this.counts.add('detachments without a claim');
    if (circumstances.isWithinBounds()) this.judgeMoveWithinBounds(address, to, claims, evidence);
    if (to) past.attachments.set(allocationId, { at: evidence.readAt, place: to, claims });
    else past.detachments++;
  }

  private judgeMoveWithinBounds(address: Address, to: Place | undefined, claims: string[], evidence: Evidence): void {
    const { past, circumstances } = this;
    const decidedAt = past.firstDecidedAt(address, evidence.readAt);
    const asFirstDecided = { ...evidenceSince(decidedAt, past, circumstances), now: evidence.now };
    if (to) this.check('no displacement', displaced(address, to, evidence));
    this.check('nothing taken from a stranger', takenFromStranger(address, to, evidence));
    const wrong = takenFromHealthy(address, asFirstDecided);
    const reason = wrong && to && reasonToYield(address, to, asFirstDecided);
    if (reason) this.counts.add(`moves ${reason}`);
    else this.check('a healthy holder keeps its address', wrong);
    if (reason && reason !== 'out of a closed subnet')
      this.check('marks are tried first', untriedMarks(asFirstDecided));
    if (to) this.check('only to a fit taker', unfitTaker(address, to, claims, asFirstDecided));
    if (to) this.check('only to a fit taker', routedTaker(to, claims, asFirstDecided));
    if (to && isOnHintedTarget(to, claims, evidence.now)) this.counts.add('moves to a target with a hint');
    if (to && !wrong) this.judgeSuspectDeparture(address, to, asFirstDecided);
    if (past.reports.length > 0 && !reason) this.judgeSilentDeparture(address, asFirstDecided);
  }

  private judgeSilentDeparture(address: Address, evidence: Evidence): void {
    const [{ allocationId }, nodeUid, at] = [address, leftForSilence(address, evidence), this.past.world.clock.now()];
    for (const uid of reportedHosts(address, evidence))
      this.past.reportedDepartures.push({ allocationId, nodeUid: uid, at });
    if (!nodeUid) return;
    const { silentDepartures } = this.past;
    const last = silentDepartures.findLast((each) => each.allocationId === allocationId && each.nodeUid === nodeUid);
    if (last && last.decidedAt + silentDepartureMs - clocksDifferMs > at) {
      this.check('once a minute for silence', `${allocationId} leaves the same node again`);
    }
    silentDepartures.push({ allocationId, nodeUid, decidedAt: evidence.readAt, at });
    this.counts.add(`moves from a silent node${last ? ', again' : ''}`);
  }

  judgeAllocation(call: Request, address: Address, evidence: Evidence): void {
    const { by } = call;
    const claim = evidence.now.claims.find(({ key }) => key === ownerOf(address));
    // A namesake may have replaced the claim since it stored its request.
    const uids = evidence.seen
      .flatMap(({ claims }) => claims.filter(({ key }) => key === ownerOf(address)))
      .map(({ uid }) => uid);
    const written = this.past.world.requests
      .filter((each) => each.by === by && isClaimWrite(each))
      .map(({ kube }) => kube?.patch?.body.metadata?.uid);
    this.past.requesters.set(
      address.allocationId,
      written.findLast((uid) => uids.includes(uid)),
    );
    const request = address.tags[tag('request')];
    const twins = [...evidence.now.addresses.values()].filter(({ tags }) => tags[tag('request')] === request);
    this.counts.add(twins.length > 1 ? 'duplicates allocated' : 'allocations');
    if (
      this.past.frames.some((frame) =>
        [...frame.addresses.values()].some(
          (each) =>
            each.publicIp === address.publicIp && each.allocationId !== address.allocationId && each.pool === 'amazon',
        ),
      )
    )
      this.counts.add('addresses recovered');
    if (!this.circumstances.isWithinBounds()) return;
    this.check(pauseHolds, allocatedInPause(call, address, evidence));
    this.check('a lost address is not replaced', replacedALoss(address, evidence));
    this.check('no needless allocation', overAllocated(address, call.input?.Address !== undefined, evidence));
    const used = claim && !isPrivileged(claim) ? knownUsage(claim.namespace, evidence) : 0;
    if (used > this.past.world.settings.maxAddressesPerNamespace)
      this.check('a tenant keeps to its limit', `it has ${used}`);
  }
}
