/**
 * Writes the audit log in the background. No move waits for it, so a kill can lose a record. The sweeps make up for that:
 * they observe where everything is, and of that the recent part is written at once, and all of it once a day.
 */
import { type AuditRecord, auditStreams, type NewRecord, subjectOf } from '../model/audit.js';
import { auditLogGroup } from '../model/audit-log.js';
import type { Log } from '../model/ports.js';
import { type AuditWrites, auditWrites } from './audit-writes.js';
import type { AwsOptions } from './sdk.js';

/** Time for the moves that are under way to finish before the client is made, and for records to share a call. */
const gatherMs = 500;
const recentMs = 60 * 60_000;
/** How many records wait in a warm function while CloudWatch Logs cannot be reached. */
const maxUnsent = 10_000;

export interface Auditor {
  /** Returns at once. */
  audit(records: NewRecord[]): void;
  /** Resolves once all is sent, or kept for the next flush. It never rejects. */
  flush(): Promise<void>;
}

const positionOf = ({ to, since, networkInterfaceId }: AuditRecord): string =>
  [to?.uid, since, networkInterfaceId].join();

/** A route has no time of its own. */
const mayBeUntold = ({ at, since, routeTableId }: AuditRecord): boolean =>
  since ? Date.parse(at) - Date.parse(since) < recentMs : routeTableId !== undefined;

interface Writer {
  stream: string;
  /** How long after a failure only a sweep tries again. */
  backoffMs: number;
  aws?: AwsOptions;
}

/** An invocation ends only after its flush, and the forwarder has few requests open. So few may wait for a log that hangs. */
const functions: Writer = { stream: auditStreams.changes, backoffMs: 60_000 };

export function createAuditor(clusterName: string, log: Log, writer = functions): Auditor {
  const group = auditLogGroup(clusterName);
  let writes: AuditWrites | undefined;
  let changes: AuditRecord[] = [];
  let observed: AuditRecord[] = [];
  let today: { stream: string; needsAll: boolean; told: Map<string, string> } | undefined;
  let retryAt = 0;
  let sending = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  /** Whichever process creates the day's stream writes everything into it. */
  async function sendObserved(records: AuditRecord[], { createStream, put }: AuditWrites): Promise<void> {
    const stream = auditStreams.observedPrefix + records[0]?.at.slice(0, 'YYYY-MM-DD'.length);
    if (today?.stream !== stream) {
      // A call that fails may have created it.
      today = { stream, needsAll: true, told: new Map() };
      today.needsAll = await createStream(stream);
    }
    const { needsAll, told } = today;
    const news = records.filter(
      (each) => needsAll || (mayBeUntold(each) && told.get(subjectOf(each)) !== positionOf(each)),
    );
    await put(stream, news);
    today.needsAll = false;
    for (const record of news) told.set(subjectOf(record), positionOf(record));
  }

  async function send(): Promise<void> {
    if (observed.length === 0 && (changes.length === 0 || Date.now() < retryAt)) return;
    const [unsent, seen] = [changes, observed];
    [changes, observed] = [[], []];
    try {
      writes ??= auditWrites(group, writer.aws ?? {});
      await writes.put(writer.stream, unsent);
      unsent.length = 0;
      if (seen.length > 0) await sendObserved(seen, writes);
    } catch (error) {
      retryAt = Date.now() + writer.backoffMs;
      changes = [...unsent, ...changes].slice(-maxUnsent);
      log.warn(`The audit log ${group} could not be written: ${(error as Error).message}`, { unsent: changes.length });
    }
  }

  function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    sending = sending.then(send);
    return sending;
  }

  function audit(records: NewRecord[]): void {
    if (records.length === 0) return;
    const isObservation = records[0]?.event === 'Observed';
    if (isObservation) observed = records;
    else changes.push(...records);
    // What a function has printed is kept even if it is killed.
    if (!isObservation) for (const record of records) log.info('Audit', { record });
    timer ??= setTimeout(flush, gatherMs);
  }

  return { audit, flush };
}
