import { attempt } from '../model/faults.js';
import { keys } from '../model/keys.js';
import { type KubeObject, refOf, resources } from '../model/kube.js';
import { type Notice, parseNotice, supersedes } from '../model/notice.js';
import type { ActionReport } from '../model/report.js';
import { timestamp } from '../model/time.js';
import { edit } from './edit.js';
import type { Invocation } from './pass.js';

async function storeNotice(node: KubeObject, notice: Notice, { ports }: Invocation): Promise<ActionReport[]> {
  let isNew = false;
  await edit(
    ports.cluster,
    refOf(resources.node, node),
    node.metadata.uid,
    ({ metadata }) => {
      isNew = supersedes(notice, parseNotice(metadata.annotations?.[keys.notice]));
      return isNew ? { body: { metadata: { annotations: { [keys.notice]: JSON.stringify(notice) } } } } : undefined;
    },
    node,
  );
  const reason = `an event says ${notice.kind} of ${notice.instanceId}`;
  return isNew
    ? [
        {
          type: 'notice',
          subject: `Node ${node.metadata.name}`,
          reason,
          outcome: 'done',
          finishedAt: timestamp(ports.clock.now()),
        },
      ]
    : [];
}

/**
 * Stored without the Lease, so that the pass that follows knows it even if another invocation runs that pass.
 * Gives the errors: they fail the invocation, but only after its pass, whose reads may know enough.
 */
export async function storeNotices(
  nodes: KubeObject[],
  notice: Notice,
  invocation: Invocation,
  actions: ActionReport[],
): Promise<string[]> {
  const results = await Promise.all(nodes.map((node) => attempt(storeNotice(node, notice, invocation))));
  actions.push(...results.flatMap((result) => (result.known ? result.value : [])));
  return results.flatMap((result) => (result.known ? [] : `Could not store a notice: ${result.fault.message}`));
}
