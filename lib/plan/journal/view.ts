import type { Address, Place } from '../../model/ec2.js';
import type { Rights } from '../../model/rights.js';
import type { Refusal } from '../../model/state.js';
import type { Context } from '../context.js';
import type { Active, ResolvedClaim } from '../targets/targets.js';
import type { Journal, Move } from './calls.js';
import { isRecent } from './lag.js';

/** An address as we believe it to be: what EC2 showed, corrected by our own recent writes. */
export interface KnownAddress extends Address {
  rights: Rights;
  /** The read did not show it at all. */
  unseen?: boolean;
  /** A move or detachment whose outcome is not known. */
  openMove?: Move;
  /** Where a call of ours may yet turn out to have put it. Till then it goes nowhere else, and nothing else goes there. */
  mayLandOn?: { place: Place; until: number };
  /** Where it has lately been, by any claim's journal. A read that lags can still show it there. */
  formerPlaces?: readonly string[];
  /** A release whose outcome is not known. */
  releasing?: boolean;
}

/** A claim with its targets and its journal, as the later stages read it. */
export interface ClaimView extends ResolvedClaim {
  journal: Journal;
  /** The journal as stored, expired calls included. After a kill, one of those is the only proof that we moved an address. */
  storedJournal: Journal;
  /** Those that have not run out, by subject. */
  refusals: ReadonlyMap<string, Refusal>;
  /** It has made a write that the read does not bear out yet. */
  unsettled: boolean;
}

export type ActiveClaim = Active<ClaimView>;

/** EC2 may not know an address yet that it has just allocated, so neither a read nor a refusal shows that it has gone. */
export function isNew({ rights }: KnownAddress, { journal }: ClaimView, context: Context): boolean {
  return journal.allocations.some(({ id, at }) => id === rights.request && isRecent(at, context));
}
