import type { SilenceReport } from './probes.js';
import type { Scope } from './scopes.js';

export interface Webhook {
  url: URL;
  region: string;
}

/** What a request says beside its reason, which is only for the log. */
export interface RequestDetails {
  /** Absent means all, unless `due` is set. */
  scopes?: Scope[];
  /** It asks for the work that the Lease says is due. */
  due?: true;
  /** This replica will call when work is due, so the function need not wait for it. */
  callsBack?: true;
  silence?: Pick<SilenceReport, 'nodes'>;
}

/** One request, which fails unless the function has taken it. */
export type Post = (reason: string, details?: RequestDetails) => Promise<void>;
