import type { Notification } from '../model/notifications.js';
import type { Log } from '../model/ports.js';
import type { Settings } from '../model/settings.js';
import { publishEvents } from './events.js';
import type { AwsOptions } from './sdk.js';

/** Time for the moves that are under way to finish before the client is made, and for events to share a call. */
const gatherMs = 500;

export interface Notifier {
  /** Returns at once, and sends in the background. */
  notify(notifications: Notification[]): void;
  /** Resolves once all that it was given is sent or given up. It never rejects. */
  flush(): Promise<void>;
}

export function createNotifier({ eventBus }: Settings, log: Log, aws: AwsOptions = {}): Notifier {
  const queued: Notification[] = [];
  let sending: Promise<unknown> = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  async function send(events: Notification[]): Promise<void> {
    if (!eventBus || events.length === 0) return;
    try {
      await publishEvents(eventBus, events, aws);
    } catch (error) {
      log.warn(`Some events may not have reached the bus ${eventBus}: ${(error as Error).message}`, {
        events: events.length,
      });
    }
  }

  async function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    sending = Promise.all([sending, send(queued.splice(0))]);
    await sending;
  }

  function notify(notifications: Notification[]): void {
    queued.push(...notifications);
    timer ??= setTimeout(flush, gatherMs);
  }

  return { notify, flush };
}
