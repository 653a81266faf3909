import { sortBy } from '../../model/lists.js';
import type { Candidate } from '../targets/targets.js';
import { isPlaceFree } from './filters.js';
import type { Turn } from './turn.js';

/** A region's name ends with its number, and that of a Local Zone's border group goes on after it. */
const isRegion = (borderGroup: string): boolean => !/\d-/.test(borderGroup);

function isWhereItAllocates({ network }: Candidate, { view: { spec } }: Turn): boolean {
  const asked = spec.addresses.kind === 'allocate' ? spec.addresses.origin.networkBorderGroup : undefined;
  if (!network?.borderGroup) return true;
  return asked ? asked === network.borderGroup : isRegion(network.borderGroup);
}

/** The targets that the addresses which are about to be allocated will go to. */
export function toReserve(missing: { keptFor?: string }[], turn: Turn): Candidate[] {
  const names = new Set(missing.map(({ keptFor }) => keptFor));
  const mayGetOne = (target: Candidate): boolean =>
    names.has(target.holder.name) || (names.has(undefined) && isWhereItAllocates(target, turn));
  const free = turn.candidates.filter((each) => mayGetOne(each) && isPlaceFree(each, turn));
  return sortBy(free, ({ rank }) => [rank]).slice(0, missing.length);
}
