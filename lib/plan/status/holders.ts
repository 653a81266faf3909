/** What keeps traffic from flowing through a holder. */

import { someOf, sortBy } from '../../model/lists.js';
import type { Problem, Rejection } from '../../model/reasons.js';
import type { Finding } from '../../model/state.js';
import { kubeTimestamp } from '../../model/time.js';
import { flappingUntil, type Placement, rejectAddress, whyUnserved } from '../placement/placement.js';
import { describeTarget, isClosed, isFailing, isLabelledReady, isStartingNode } from '../targets/targets.js';
import { pausedUntil } from './pause.js';

/** `isRoutine`: it is usual while a target starts or is replaced, so its Event is no Warning. */
type HolderProblem = Problem & { isRoutine?: boolean };

/** What is wrong with a target says more than that no address is left for another, or that a call is under way. */
export function mostTelling(rejections: Rejection[]): Rejection | undefined {
  return sortBy(rejections, ({ reason, until }) => [
    reason === 'Pending',
    reason === 'NoTarget',
    reason === 'NoAddress',
    until === undefined,
  ])[0];
}

export function failedHolder(placement: Placement): HolderProblem | undefined {
  const { view, kept, waiting, heldBack } = placement;
  const placed = kept.find(({ holder }) => holder && isFailing(holder));
  if (!placed?.holder) return undefined;
  const { holder, address } = placed;
  const state = `${describeTarget(holder)} holds ${address.publicIp} and ${holder.summary}`;
  if (view.pause && heldBack?.moves.some((move) => move.placed === placed)) {
    const message = `${state}. ${pausedUntil(view.pause)}: to fail over now, run eipctl resume or eipctl move.`;
    return { reason: 'HolderUnhealthy', message };
  }
  const held = rejectAddress(placed, placement);
  if (held?.reason === 'HolderUnhealthy') return { reason: held.reason, message: `${state}. ${held.message}` };
  const rejection = mostTelling(waiting.flatMap((each) => whyUnserved(each, [placed], placement) ?? []));
  const remedy = rejection?.message ?? 'Fix it, or add a standby.';
  const message = `${state}, and no target can take over${rejection?.until ? ' yet' : ''}. ${remedy}`;
  return { reason: 'HolderUnhealthy', message, isRoutine: holder.object?.kind === 'Pod' && holder.object.deleting };
}

/** A sentence for a claim that is ready all the same. */
export function inGracePeriod({ kept }: Placement): string {
  const { holder } = kept.find((placed) => placed.holder?.health === 'notReady') ?? {};
  if (!holder?.changesAt) return '';
  return ` ${describeTarget(holder)} ${holder.summary}, and keeps its address until ${kubeTimestamp(holder.changesAt)} at least.`;
}

export function flapping({ placement: { view, kept, context } }: { placement: Placement }): Finding | undefined {
  const ips = kept.map(({ address }) => address.publicIp).filter((ip) => flappingUntil(ip, view, context.now));
  const message = `${someOf(ips)} failed over three times in 15 minutes, so a holder that is only not Ready keeps it for five minutes. Find what makes its holders fail, and eipctl pause the claim meanwhile if they still carry traffic.`;
  return ips.length > 0 ? { type: 'Flapping', status: 'True', reason: 'RepeatedFailovers', message } : undefined;
}

export function closedHolders({ kept }: Placement): HolderProblem | undefined {
  const holders = kept.flatMap(({ holder }) => (holder && isClosed(holder) ? holder : []));
  if (holders.length === 0) return undefined;
  const subnets = new Set(holders.flatMap(({ network }) => network?.id ?? []));
  const message = `An address carries no traffic on ${someOf(holders.map(describeTarget))}, because ${someOf([...subnets])} has no route to an internet gateway. Add that route and run eipctl resync, or select only targets in a public subnet.`;
  return { reason: 'NoInternetRoute', message };
}

/** A pool whose other holders serve stays ready while one more node starts. */
export function onlyStartingHolders({ kept, view }: Placement): HolderProblem | undefined {
  const holders = kept.flatMap(({ holder }) => holder ?? []);
  const starting = kept.find(
    ({ holder, holderStarting }) => holder && (holderStarting || isStartingNode(holder)),
  )?.holder;
  if (!starting || holders.some((holder) => isLabelledReady(holder, view))) return undefined;
  const message = `${describeTarget(starting)} holds an address and ${starting.summary}, so it has no ready label yet.`;
  return { reason: 'HolderUnhealthy', message, isRoutine: true };
}
