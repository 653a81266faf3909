/** How one action is carried out. A `Fault` that is thrown is the pass's. One that is returned, the claim's status tells. */

import { attempt, type Fault, isFault, isTransient } from '../../model/faults.js';
import type {
  Action,
  AddressAction,
  ChoreAction,
  DryRunAction,
  GatewayAction,
  ObjectAction,
  PublicIpAction,
} from '../../model/plan.js';
import type { ActionReport } from '../../model/report.js';
import type { Outcome } from '../../plan/journal/journal.js';
import type { Effects } from './effects.js';
import { heldBackUntil, noteWrite, whyHeldBack } from './mark-backoff.js';
import type { Pass } from './progress.js';
import { writeChore } from './write-chore.js';
import { writeEc2 } from './write-ec2.js';
import { dryRun, unmarkCiliumNode, writeMark } from './write-marks.js';
import { type Activity, asCall } from './writes.js';

export interface StepContext extends Pass {
  effects: Effects;
  activity: Activity;
}

/** `throttled`: EC2 turned the call away, so it had no effect, and the next step makes it again. */
export type Performed = 'done' | 'needless' | 'throttled' | Fault;

async function callEc2(
  action: AddressAction | GatewayAction,
  planned: ActionReport,
  context: StepContext,
): Promise<Performed> {
  const { ports, progress, effects, activity } = context;
  const { claim: claimKey } = planned;
  const result = await asCall(attempt(writeEc2(action, ports.ec2)), activity);
  const outcome: Outcome = result.known ? result.value : { fault: result.fault };
  effects.calls.push({ claimKey, action, outcome, at: ports.clock.now() });
  if (claimKey) progress.dirty.add(claimKey);
  if (outcome.fault?.kind === 'throttled') return 'throttled';
  if (outcome.fault && (outcome.fault.kind === 'transient' || !claimKey)) throw outcome.fault;
  if (outcome.fault) return outcome.fault;
  planned.subject = outcome.allocated?.publicIp ?? planned.subject;
  return 'done';
}

async function mark(action: ObjectAction, context: StepContext): Promise<Performed> {
  const { ports, progress, effects, markWrites } = context;
  const { uid } = action.object;
  const heldBack = 'from' in action && heldBackUntil(action, markWrites, ports.clock.now());
  if (heldBack) {
    progress.heldBackUntil.push(heldBack);
    throw await whyHeldBack(action, markWrites, ports);
  }
  const unanswered = progress.unanswered.get(uid);
  if (unanswered) return unanswered;
  try {
    // An earlier action may have written it since the plan was made.
    effects.marked.set(uid, await writeMark(action, effects.marked.get(uid) ?? action.object, context));
  } catch (error) {
    if (isFault(error, 'transient')) progress.unanswered.set(uid, error);
    throw error;
  }
  if ('from' in action) noteWrite(action, markWrites, ports.clock.now());
  return 'done';
}

async function tryMarks(action: DryRunAction, { ports, effects }: StepContext): Promise<Performed> {
  const answer = await dryRun(action, ports);
  const { uid } = action.object;
  effects.marked.set(uid, { ...(effects.marked.get(uid) ?? action.object), dryRun: answer });
  return answer === 'accepted' ? 'needless' : answer;
}

async function assignPublicIp(action: PublicIpAction, { ports, effects }: StepContext): Promise<Performed> {
  const result = await attempt(ports.ec2.modifyInterface(action.networkInterfaceId, { autoPublicIp: true }));
  if (result.known) effects.publicIpRequests.set(action.instanceId, ports.clock.now());
  else if (isTransient(result.fault)) throw result.fault;
  return result.known ? 'done' : result.fault;
}

async function doChore(action: ChoreAction, { ports, progress }: StepContext): Promise<Performed> {
  const wrote = await writeChore(action, ports);
  progress.stale ||= wrote && action.type !== 'warn';
  return wrote ? 'done' : 'needless';
}

/** Each writer has a switch with no default case, so the compiler refuses a type that has no handler. */
export async function perform(action: Action, planned: ActionReport, context: StepContext): Promise<Performed> {
  if ('ref' in action) return doChore(action, context);
  if (!('object' in action)) return callEc2(action, planned, context);
  if (action.type === 'dryRun') return tryMarks(action, context);
  if (action.type === 'assignPublicIp') return assignPublicIp(action, context);
  if (action.type === 'unmarkCiliumNode')
    return unmarkCiliumNode(context.ports.cluster, action.object.name, action.labels).then(() => 'done');
  return mark(action, context);
}
