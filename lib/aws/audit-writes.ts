import { CloudWatchLogsClient, CreateLogStreamCommand, PutLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import type { AuditRecord } from '../model/audit.js';
import { isFault } from '../model/faults.js';
import { sortBy } from '../model/lists.js';
import { hasCode } from './faults.js';
import { type AwsOptions, callAws, readerConfig } from './sdk.js';

/** Short, since a function in a VPC may have no route to CloudWatch Logs, and an invocation waits for this at its end. */
const timeoutMs = 3_000;

/** A call takes 1 MiB, counting 26 bytes more for each event, and events that are at most a day apart. */
const perCall = { bytes: 1_048_576, eventBytes: 26, spanMs: 86_400_000 };

export interface AuditWrites {
  /** Tells whether it is new. */
  createStream(name: string): Promise<boolean>;
  /** Creates the stream if need be. A call whose answer is lost is repeated, so a record can arrive twice. */
  put(stream: string, records: AuditRecord[]): Promise<void>;
}

interface LogEvent {
  timestamp: number;
  message: string;
}

function inBatches(records: AuditRecord[]): LogEvent[][] {
  const events = records.map((record) => ({ timestamp: Date.parse(record.at), message: JSON.stringify(record) }));
  const batches: { bytes: number; start: number; events: LogEvent[] }[] = [];
  for (const event of sortBy(events, ({ timestamp }) => [timestamp])) {
    const [last, bytes] = [batches.at(-1), Buffer.byteLength(event.message) + perCall.eventBytes];
    if (last && last.bytes + bytes <= perCall.bytes && event.timestamp - last.start < perCall.spanMs) {
      last.events.push(event);
      last.bytes += bytes;
    } else batches.push({ bytes, start: event.timestamp, events: [event] });
  }
  return batches.map((batch) => batch.events);
}

export function auditWrites(logGroupName: string, aws: AwsOptions): AuditWrites {
  const client = new CloudWatchLogsClient({ ...readerConfig, ...aws });

  async function createStream(logStreamName: string): Promise<boolean> {
    const command = new CreateLogStreamCommand({ logGroupName, logStreamName });
    try {
      await callAws('logs:CreateLogStream', (options) => client.send(command, options), timeoutMs);
      return true;
    } catch (error) {
      if (hasCode(error, ['ResourceAlreadyExistsException'])) return false;
      throw error;
    }
  }

  async function put(logStreamName: string, records: AuditRecord[]): Promise<void> {
    for (const logEvents of inBatches(records)) {
      const command = new PutLogEventsCommand({ logGroupName, logStreamName, logEvents });
      const send = () => callAws('logs:PutLogEvents', (options) => client.send(command, options), timeoutMs);
      await send().catch((error) =>
        isFault(error, 'notFound') ? createStream(logStreamName).then(send) : Promise.reject(error),
      );
    }
  }

  return { createStream, put };
}
