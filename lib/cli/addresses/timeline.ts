/** From the audit log's streams to what happened in a span of time, and how things stood when it began. */
import { isDeepStrictEqual } from 'node:util';
import { readLog } from '../../aws/audit-reads.js';
import type { AwsOptions } from '../../aws/sdk.js';
import { type AuditRecord, auditRecordSchema, auditStreams, subjectOf } from '../../model/audit.js';
import { auditLogGroup } from '../../model/audit-log.js';
import { parseAnnotation } from '../../model/lenient.js';
import { indexBy, sortBy } from '../../model/lists.js';
import { dayMs } from '../times.js';

export interface Question {
  /** A public IP, an allocation id, a route table's id or a claim's key. */
  subject?: string;
  namespace?: string;
  since: number;
  until: number;
}

export type Entry = AuditRecord & {
  writtenBy: 'reconciler' | 'eipctl';
  /** It is from before the span, and says how things stood when that began. */
  isEarlier?: true;
};

function entryOf(message: string, writtenBy: Entry['writtenBy']): Entry | undefined {
  const record = parseAnnotation(auditRecordSchema, message);
  if (!record) return undefined;
  // Only the functions hear from CloudTrail.
  const by =
    writtenBy === 'eipctl' && record.by?.source === 'CloudTrail' ? { ...record.by, source: writtenBy } : record.by;
  return { ...record, at: record.since ?? record.at, by, writtenBy };
}

/** Changes are few, and are read from the start. All is observed each day, so only a subject's are read that far back. */
export async function readEntries(
  clusterName: string,
  { subject, since }: Question,
  aws: AwsOptions,
): Promise<{ entries: Entry[]; unreadable: number }> {
  const read = async (streamPrefix: string, writtenBy: Entry['writtenBy'], startTime?: number) => {
    const messages = await readLog({ group: auditLogGroup(clusterName), streamPrefix, startTime, term: subject }, aws);
    return messages.map((message) => entryOf(message, writtenBy));
  };
  const streams = await Promise.all([
    read(auditStreams.changes, 'reconciler'),
    read(auditStreams.eipctl, 'eipctl'),
    read(auditStreams.observedPrefix, 'reconciler', subject ? undefined : Math.max(0, since - 2 * dayMs)),
  ]);
  const entries = streams.flat().filter((entry) => entry !== undefined);
  return { entries, unreadable: streams.flat().length - entries.length };
}

const endings = ['Released', 'Lost', 'RouteDeleted'];
const placements = ['Attached', 'Detached', 'RouteCreated', 'RouteReplaced', 'Observed', ...endings];
const isPlacement = ({ event }: Entry): boolean => placements.includes(event);

const holderOf = (entry?: Entry): string => [entry?.to?.name, entry?.to?.uid, entry?.networkInterfaceId].join();

/** The same record again after longer than this is the same change made again. */
const repeatMs = 5 * 60_000;

/** A record can be written twice, and an observation says nothing new unless a record is missing. */
function repeats(entry: Entry, last: Entry): boolean {
  if (entry.event === 'Observed') return holderOf(last) === holderOf(entry);
  const isSame = isDeepStrictEqual({ ...last, at: entry.at }, entry);
  return isSame && Date.parse(entry.at) - Date.parse(last.at) < repeatMs;
}

const trackOf = (entry: Entry): string => `${subjectOf(entry)} ${isPlacement(entry)}`;

function withoutRepeats(entries: Entry[]): Entry[] {
  const latest = new Map<string, Entry>();
  return entries.filter((entry) => {
    const last = latest.get(trackOf(entry));
    if (last && repeats(entry, last)) return false;
    latest.set(trackOf(entry), entry);
    return true;
  });
}

/** Where each address and route was after these, and whether its claim had let go of it. */
function stateAfter(entries: Entry[], subject: string | undefined): Entry[] {
  const latest = new Set(
    indexBy(
      entries.filter(({ event }) => event !== 'ExternalCall'),
      trackOf,
    ).values(),
  );
  const ended = new Set([...latest].filter(({ event }) => endings.includes(event)).map(subjectOf));
  return entries.filter((entry) => {
    // An address's own records do not tell that a route has since gone to another.
    if (!latest.has(entry) || (entry.routeTableId && subject && entry.publicIp === subject)) return false;
    if (!subject && ended.has(subjectOf(entry))) return false;
    return isPlacement(entry) || entry.event === 'Unclaimed';
  });
}

/** Newest first. */
export function timeline(entries: Entry[], { subject, namespace, since, until }: Question): Entry[] {
  const isAsked = (entry: Entry): boolean =>
    (!subject || [entry.publicIp, entry.allocationId, entry.routeTableId, entry.claim].includes(subject)) &&
    (!namespace || entry.namespace === namespace);
  const ordered = sortBy(entries.filter(isAsked), ({ at, event }) => [Date.parse(at), event === 'Observed']);
  const known = withoutRepeats(ordered).filter(({ at }) => Date.parse(at) <= until);
  const earlier = known.filter(({ at }) => Date.parse(at) < since);
  const shown = stateAfter(earlier, subject);
  return [...shown.map((entry): Entry => ({ ...entry, isEarlier: true })), ...known.slice(earlier.length)].reverse();
}
