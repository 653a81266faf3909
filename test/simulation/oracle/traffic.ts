/** Ready means that traffic can flow, and a node that has held an address is left as it was. */
import type { Request } from '../invocation.js';
import { isActive, isForbidden, readyLabelOf } from './claims.js';
import type { Evidence } from './evidence.js';
import type { Frame } from './frame.js';
import type { Past } from './past.js';
import { holdings, type Wrongs } from './rest.js';
import { addressAt, instanceOf, isRouted, readyLabelsOn } from './truth.js';

export function* readyClaimsCarryTraffic(frame: Frame): Wrongs {
  const all = holdings(frame);
  for (const claim of frame.claims.filter((each) => isActive(each) && each.status.reason === 'Attached')) {
    const holders = all.flatMap((each) => (each.claim === claim && each.holder) || []);
    const isLabelled = holders.some(({ node }) => node && readyLabelsOn(node).includes(readyLabelOf(claim)));
    if (holders.some(({ isClosed }) => isClosed)) yield `${claim.key} is ready with a holder in a closed subnet`;
    if (claim.spec.target?.nodes && !isLabelled) yield `${claim.key} is ready, and no holder has its label`;
  }
}

export function untriedMarks({ past, readAt }: Evidence): string | undefined {
  const isTried = past.world.requests.some(({ kube, sentAt }) => kube?.patch?.dryRun && sentAt >= readAt);
  return isTried ? undefined : 'a move that could wait is made without a dry run of its marks';
}

function hasHadPublicIp(interfaceId: unknown, frames: Frame[]): boolean {
  return frames.some(({ interfaces }) => interfaces.get(`${interfaceId}`)?.autoPublicIp);
}

export function needlessPublicIp({ input }: Request, before: Frame[]): string | undefined {
  return hasHadPublicIp(input?.NetworkInterfaceId, before) ? undefined : `${input?.NetworkInterfaceId} never had one`;
}

const warns = ({ status }: Frame['claims'][number]) => status.message?.includes('no way to the internet');

function wasDeletedWarning({ claims }: Frame, { frames }: Past): boolean {
  return frames.some((then) =>
    then.claims.some((claim) => warns(claim) && !claims.some(({ uid }) => uid === claim.uid)),
  );
}

/** For a history in which no claim forgot, and no stranger attached anything. A stop takes a public IP too. */
export function* publicIpsAreBack(frame: Frame, past: Past): Wrongs {
  if (past.frames.some(({ claims }) => claims.some(isForbidden))) return;
  const isEc2Willing = past.world.ec2.switches.publicIpWithSeveralInterfaces === 'succeed';
  // Another tool's object keeps its condition in its memory, which is not read here.
  const mayHaveLostEvent = past.world.struck.some(({ operation }) => /^patch (Eip|EIP)\b/.test(operation));
  const isTold = mayHaveLostEvent || past.world.events().some(({ reason }) => reason === 'NoPublicIp');
  const ofNodes = new Set(past.frames.flatMap((then) => then.nodes.map((node) => instanceOf(frame, node))));
  for (const { instanceId, interfaceId } of [...frame.instances.values()].filter((each) => ofNodes.has(each))) {
    const hasAlwaysRun = past.frames.every(
      ({ instances }) => (instances.get(instanceId)?.state ?? 'running') === 'running',
    );
    const primary = frame.interfaces.get(interfaceId);
    if (
      !hasAlwaysRun ||
      !hasHadPublicIp(interfaceId, past.frames) ||
      primary?.autoPublicIp ||
      addressAt(frame, primary) ||
      isRouted(frame, interfaceId)
    )
      continue;
    // A fault can take an Event, and leaves the condition for as long as the claim lasts.
    const isSaid =
      isTold || frame.claims.some(warns) || (past.world.struck.length > 0 && wasDeletedWarning(frame, past));
    if (isEc2Willing || !isSaid) yield `${instanceId} is left without its public IP`;
  }
}
