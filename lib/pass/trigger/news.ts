/** What a trigger knows of a node and no read does. It is stored without the Lease, since another invocation may hold that. */

import { within } from '../../model/clock.js';
import { attempt } from '../../model/faults.js';
import { keys } from '../../model/keys.js';
import { type KubeObject, type Patch, refOf, resources } from '../../model/kube.js';
import type { NodeNews } from '../../model/node-news.js';
import { addsToSilence, parseNotice, parseSilence, supersedes } from '../../model/notice.js';
import type { KeyChanges } from '../../model/plan.js';
import type { Cluster, Ports } from '../../model/ports.js';
import { nodeLeaseRef, renewTimeOf } from '../../model/probes.js';
import type { ActionReport } from '../../model/report.js';
import { timestamp } from '../../model/time.js';
import { edit } from '../apply/edit.js';

export interface NodeEvent {
  name: string;
  /** If it has been read already. */
  node?: KubeObject;
  news?: NodeNews;
}

/** An admission webhook whose pods were on the failed node can hang the write of its notice. */
const patienceMs = 300;

/** Nothing if the node knows as much. */
function annotationFor(news: NodeNews, node: KubeObject, isFirstTry: boolean): KeyChanges | undefined {
  const { annotations = {} } = node.metadata;
  if ('notice' in news) {
    const isNew = supersedes(news.notice, parseNotice(annotations[keys.notice]));
    return isNew ? { [keys.notice]: JSON.stringify(news.notice) } : undefined;
  }
  const stored = parseSilence(annotations[keys.unreachable]);
  // The Lease was read before the first try. A report of a later renewal may have come since.
  const isOvertaken = !isFirstTry && news.silence.renewTime < (stored?.renewTime ?? '');
  const isNew = addsToSilence(news.silence, stored) && !isOvertaken;
  return isNew ? { [keys.unreachable]: JSON.stringify(news.silence) } : undefined;
}

/** A report of silence that is void already is not stored: it could take the place of one that is not. */
async function nodeFor(news: NodeNews, { name, node }: NodeEvent, cluster: Cluster): Promise<KubeObject | undefined> {
  if ('notice' in news) return node;
  const [found, lease] = await Promise.all([
    cluster.get({ resource: resources.node, name }),
    cluster.get(nodeLeaseRef(name)),
  ]);
  return found?.metadata.uid === news.uid && renewTimeOf(lease) === news.silence.renewTime ? found : undefined;
}

async function store(event: NodeEvent, { cluster, clock }: Ports, actions: ActionReport[]): Promise<void> {
  const { name, news } = event;
  const node = news && (await nodeFor(news, event, cluster));
  if (!node) return;
  let annotations: KeyChanges | undefined;
  const patchFor = (current: KubeObject): Patch | undefined => {
    annotations = annotationFor(news, current, current === node);
    return annotations && { body: { metadata: { annotations } } };
  };
  const edited = await edit(cluster, refOf(resources.node, node), node.metadata.uid, patchFor, node);
  if (!edited || !annotations) return;
  const reason =
    'notice' in news
      ? `an event says ${news.notice.kind} of ${news.notice.instanceId}`
      : `it has not answered probes for ${news.silence.silentSeconds} s`;
  actions.push({
    type: 'notice',
    subject: `Node ${name}`,
    reason,
    outcome: 'done',
    finishedAt: timestamp(clock.now()),
  });
}

/** Gives the news that is not on the nodes in time, and so must go into the Lease, and in the end the writes' errors. */
export async function storeNews(
  events: NodeEvent[],
  ports: Ports,
  actions: ActionReport[],
): Promise<{ unstored: NodeNews[]; errors: Promise<string[]> }> {
  const errors = Promise.all(events.map((event) => attempt(store(event, ports, actions)))).then((results) =>
    results.flatMap((result) => (result.known ? [] : `Could not store a notice: ${result.fault.message}`)),
  );
  const isStored = (await within(patienceMs, errors, ports.clock))?.length === 0;
  return { unstored: isStored ? [] : events.flatMap(({ news }) => news ?? []), errors };
}
