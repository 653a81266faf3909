import type { Request } from './invocation.js';

export interface Entry {
  at: number;
  what: Request | string;
}

export function isLease({ kube }: Request): boolean {
  return kube?.ref.resource.kind === 'Lease';
}

function describe({ by, operation, subject, input, kube, isWrite, outcome }: Request): string {
  const detail = isWrite ? ` ${JSON.stringify(input ?? kube?.patch?.body) ?? ''}` : '';
  return `  ${by.name}: ${operation} ${input ? '' : subject}${detail}${outcome === 'ok' ? '' : ` => ${outcome}`}`;
}

/** One line for each thing that happened. Routine calls for the Lease are left out, and ids are shortened. */
export function formatTrace(entries: Entry[], startedAt: number): string {
  return entries
    .filter(({ what }) => typeof what === 'string' || !isLease(what) || what.outcome !== 'ok')
    .map(({ at, what }) => {
      const text = typeof what === 'string' ? what : describe(what);
      return `${((at - startedAt) / 1000).toFixed(3).padStart(9)} ${text}`;
    })
    .join('\n')
    .replace(/-0{12,}a?/g, '-');
}
