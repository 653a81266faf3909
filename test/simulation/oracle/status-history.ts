/** `status.history` against the changes of holder that the emulator and the cluster saw. */
import type { Cast } from '../histories/cast.js';
import type { Request } from '../invocation.js';
import { type Claim, tag } from './claims.js';
import type { Frame } from './frame.js';
import { type Past, rememberedMs, since } from './past.js';
import { holdings, type Wrongs } from './rest.js';
import { claimIn, samePlace, targetsOf } from './truth.js';

/** How often a target of that name came to hold the address, by a move or by being selected where it was. */
function arrivals({ uid }: Claim, publicIp: string, name: string, past: Past): number {
  const views = past.frames.map((frame) => {
    const claim = claimIn(frame, uid);
    const { association } = [...frame.addresses.values()].find((each) => each.publicIp === publicIp) ?? {};
    return { association, targets: claim ? targetsOf(frame, claim) : [] };
  });
  // A move can land just after its target has gone.
  const places = views.flatMap(({ targets }) => targets.flatMap((each) => (each.name === name && each.place) || []));
  const tenures = views.map(({ association, targets }) => {
    // Pods that share a place take turns as its holder, as they come and go or their health changes.
    const sharing = targets.filter(({ place }) => samePlace(place, association));
    const there = sharing.map((each) => (sharing.length > 1 ? [each.uid, each.best, each.worst] : each.uid));
    return places.some((place) => samePlace(place, association)) && `${association?.privateIp} ${there}`;
  });
  return tenures.filter((tenure, index) => tenure && tenure !== tenures[index - 1]).length;
}

/** How often the address was on a target's IP just before the target came, or just after it went. A pass can see both. */
function nearMisses({ uid }: Claim, publicIp: string, name: string, past: Past): number {
  const placeIn = ({ addresses }: Frame) =>
    [...addresses.values()].find((each) => each.publicIp === publicIp)?.association;
  const sightings = past.frames.flatMap((frame) => {
    const claim = claimIn(frame, uid);
    const named = claim ? targetsOf(frame, claim).filter((each) => each.name === name && each.place) : [];
    return named.map((target) => ({ frame, uid: target.uid, ip: target.place?.privateIp }));
  });
  const isNear = ({ frame, ip }: (typeof sightings)[number], others: Frame[]) =>
    others.map(placeIn).some((then) => then?.privateIp === ip && then !== placeIn(frame));
  return [...new Set(sightings.map((each) => each.uid))].flatMap((target) => {
    const life = sightings.filter((each) => each.uid === target);
    const [first, last] = [life[0], life.at(-1)];
    const before = since(past.frames.slice(0, past.frames.indexOf(first.frame)), first.frame.at - rememberedMs);
    const after = past.frames.slice(past.frames.indexOf(last.frame) + 1);
    const soonAfter = after.filter(({ at }) => at <= after[0].at + rememberedMs);
    return [isNear(first, before), isNear(last, soonAfter)].filter(Boolean);
  }).length;
}

/** An address on a node's own IP can follow a pod to a node that has taken the name of its own. */
function namesakeNodes({ spec }: Claim, podName: string, { frames }: Past): number {
  const pods = frames.flatMap((frame) => frame.pods.filter(({ metadata }) => metadata.name === podName));
  const hosts = new Set(pods.filter((pod) => spec.attachTo || pod.spec?.hostNetwork).map((pod) => pod.spec?.nodeName));
  const nodes = frames.flatMap((frame) =>
    frame.nodes.flatMap(({ metadata }) => (hosts.has(metadata.name) ? metadata : [])),
  );
  return new Set(nodes.map(({ uid }) => uid)).size - new Set(nodes.map(({ name }) => name)).size;
}

function* arrivalsHappened(claim: Claim, past: Past): Wrongs {
  const { history = [] } = claim.status;
  for (const { publicIp, to } of history) {
    if (!to) continue;
    const times = history.filter((each) => each.publicIp === publicIp && each.to === to).length;
    const untrue = times - arrivals(claim, publicIp, to, past);
    if (untrue > 0 && untrue > nearMisses(claim, publicIp, to, past) + namesakeNodes(claim, to, past))
      yield `${claim.key} tells ${times} times of ${publicIp} going to ${to}`;
  }
}

/** Whether EC2 has freed an address by itself, as it does when an instance ends or an interface loses an IP. */
function hasFreedAny({ frames, detachments }: Past): boolean {
  const freed = frames
    .slice(1)
    .flatMap(({ addresses }, index) =>
      [...addresses.values()].filter(
        ({ allocationId, association }) => !association && frames[index].addresses.get(allocationId)?.association,
      ),
    );
  return freed.length > detachments;
}

/** The cases in which guarantees.md allows a wrong entry. */
export function couldMistakeHolder(
  past: Past,
  reads: { lagMs: number; unevenLag: boolean },
  { interferedAt, movedByHand }: Pick<Cast, 'interferedAt' | 'movedByHand'>,
): boolean {
  const { requests, struck } = past.world;
  const isSoonReversed = ({ operation, subject, at = 0 }: Request) =>
    operation === 'AssociateAddress' &&
    movedByHand.some((each) => each.allocationId === subject && at <= each.at && each.at < at + rememberedMs);
  if (reads.lagMs === 0) return requests.some(isSoonReversed);
  const hasLostNotice = struck.some(({ kube }) => kube?.patch?.body.metadata?.annotations?.[tag('notice')]);
  return interferedAt > 0 || hasLostNotice || (reads.unevenLag && hasFreedAny(past));
}

export function* historiesAreTrue(frame: Frame, past: Past): Wrongs {
  for (const claim of frame.claims) yield* arrivalsHappened(claim, past);
  for (const { claim, address, holder } of holdings(frame)) {
    const { place, claims = [] } = past.attachments.get(address.allocationId) ?? {};
    const isItsMove = claim.kind === 'EipClaim' && claims.join() === claim.uid && samePlace(place, holder?.place);
    const latest = claim.status.history?.find(({ publicIp }) => publicIp === address.publicIp);
    if (isItsMove && latest?.to !== holder?.name)
      yield `${claim.key} does not tell of ${address.publicIp} going to ${holder?.name}`;
  }
}
