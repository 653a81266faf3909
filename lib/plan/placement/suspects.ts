/** A suspect holder may be carrying traffic, and a move breaks every connection. So it takes a better target to replace it. */
import { kubeTimestamp } from '../../model/time.js';
import { earliest } from '../context.js';
import {
  closedSubnet,
  isAboutToEnd,
  isClosed,
  isKnownDead,
  isLabelledReady,
  ranks,
  type Target,
} from '../targets/targets.js';
import { type Objection, whyNotBetterOff } from './better-off.js';
import type { Choice } from './choice.js';
import { flappingUntil } from './flapping.js';

/** After this a suspect holder is more likely dead than cut off. */
const patienceMs = 5 * 60_000;

export function whySuspectKeeps(
  publicIp: string,
  holder: Target,
  taker: Target,
  choice: Choice,
): Objection | undefined {
  const { view, context } = choice;
  const { rank = ranks.lastResort } = taker;
  if (rank > ranks.startingNode || taker.hasStaleSign) return { text: taker.summary };
  const closed = closedSubnet(taker);
  if (closed) return { text: closed };
  const patienceEnd = (holder.suspectSince ?? context.now) + patienceMs;
  if (rank > ranks.hinted && context.now < patienceEnd)
    return { text: `${taker.summary}, so the move waits until ${kubeTimestamp(patienceEnd)}`, until: patienceEnd };
  const flappingEnd = isAboutToEnd(holder, context) ? undefined : flappingUntil(publicIp, view, context.now);
  const until = Math.min(patienceEnd, flappingEnd ?? 0);
  const objection = whyNotBetterOff(taker, holder, choice);
  if (until <= context.now) return objection;
  // Its Lease is looked at meanwhile, or a worse target that has passed those tests would get the address first.
  const text = `waits until ${kubeTimestamp(until)}, since the address is flapping`;
  return { text, until: earliest([until, objection?.until]) };
}

function servingHolders({ kept }: Choice): Target[] {
  return kept.flatMap(({ holder }) => (holder?.health === 'healthy' && !isClosed(holder) ? holder : []));
}

/** It has the ready label, and is at worst leaving or suspect. */
function mayServe(holder: Target, { view }: Choice): boolean {
  return holder.health !== 'failed' && holder.health !== 'gone' && isLabelledReady(holder, view);
}

/** Whether another of the claim's holders should have this failing one's traffic. */
export function hasBetterHolder(failing: Target, choice: Choice): boolean {
  if (isKnownDead(failing) && choice.kept.some(({ holder }) => holder && mayServe(holder, choice))) return true;
  const needsProof = failing.health === 'suspect' && isLabelledReady(failing, choice.view);
  return servingHolders(choice).some((other) => !needsProof || !whyNotBetterOff(other, failing, choice));
}

/** When that may become so for a suspect holder that has the ready label. */
export function nextBetterHolder(choice: Choice): number | undefined {
  const labelled = choice.kept.flatMap(({ holder }) =>
    holder?.health === 'suspect' && isLabelledReady(holder, choice.view) ? holder : [],
  );
  const others = labelled.length > 0 ? servingHolders(choice) : [];
  return earliest(labelled.flatMap((holder) => others.map((other) => whyNotBetterOff(other, holder, choice)?.until)));
}
