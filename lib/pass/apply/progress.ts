import { Fault, isTransient } from '../../model/faults.js';
import type { Chain } from '../../model/plan.js';
import type { ActionReport } from '../../model/report.js';
import type { Scope } from '../../model/scopes.js';
import type { MarkWrites } from '../lease/stored.js';
import type { Environment } from '../observe/environment.js';
import type { Pace } from './pace.js';

/** Work that is still to do after it has been done this often in one pass is being reverted by something. */
const maxRunsOfAChain = 5;

/** How the steps of one pass have gone so far. */
export class Progress {
  /** When the marks that it holds back may be set again. */
  heldBackUntil: number[] = [];
  /** By chain key. */
  failed = new Map<string, Fault>();
  /** By chain key: how often it has run to its end. */
  runs = new Map<string, number>();
  /** The keys of claims whose memory holds an outcome that is not stored yet. */
  dirty = new Set<string>();
  /** By uid: pods and nodes with a write that got no answer. A patch made from what we read of them could be wrong. */
  unanswered = new Map<string, Fault>();
  errors: string[] = [];
  /** By cause, so that each is told once. */
  warnings = new Map<string, string>();
  /** The snapshot is known to be out of date. */
  stale = false;
  /** Other scopes that one of its plans has asked for. */
  concerns = new Set<Scope>();
  /** A fault that may pass has kept an address from a target that is to take over. */
  failoverBlocked = false;
  /** EC2 has taken an associate, whatever became of the marks. */
  hasMoved = false;

  constructor(readonly pace: Pace) {}

  /** Faults with one `cause` give one warning. */
  noteFault({ type, subject }: ActionReport, fault: Fault, cause = subject): Fault {
    const message = `Could not ${type} ${subject}: ${fault.message}`;
    if (isTransient(fault)) this.errors.push(message);
    else if (fault.kind === 'conflict' || (fault.kind === 'notFound' && type !== 'create')) this.stale = true;
    else if (!this.warnings.has(cause)) this.warnings.set(cause, message);
    return fault;
  }

  noteRun({ key, reason, actions: [first] }: Chain): void {
    const runs = (this.runs.get(key) ?? 0) + 1;
    this.runs.set(key, runs);
    // All of a claim's allocations share one key.
    if (runs < maxRunsOfAChain || first?.type === 'allocate') return;
    const fault = new Fault('refused', `Something keeps undoing a write that was made because ${reason}`);
    this.failed.set(key, fault);
    this.warnings.set(key, fault.message);
  }
}

/** What the steps of one pass write with. */
export interface Pass extends Environment {
  progress: Progress;
  /** Each is added as it ends, so that a pass that is cut short is reported too. */
  actions: ActionReport[];
  /** The Lease's record, which outlasts the pass. */
  markWrites: MarkWrites;
  /** From then on its snapshot is too old to begin anything from. */
  stopAt: number;
  /** Comes before work that can wait. It resolves once no other scope has a head start. */
  yieldToTriggers(): Promise<void>;
}
