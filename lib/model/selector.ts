import type { StringMap } from './kube.js';

export interface Requirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export interface Selector {
  matchLabels?: StringMap;
  matchExpressions?: Requirement[];
}

const namePattern = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const domainPattern = '[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*';
export const labelKeyPattern = new RegExp(`^(${domainPattern}/)?${namePattern}$`);
export const labelValuePattern = new RegExp(`^(${namePattern})?$`);

export function hasLabel(key: string): Selector {
  return { matchExpressions: [{ key, operator: 'Exists' }] };
}

export function withoutLabel(selector: Selector | undefined, key: string): Selector {
  return { ...selector, matchExpressions: [...(selector?.matchExpressions ?? []), { key, operator: 'DoesNotExist' }] };
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: Selector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(
    ([key, value]): Requirement => ({ key, operator: 'In', values: [value] }),
  );
  return [...equalities, ...matchExpressions];
}

function meets(labels: StringMap, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'Exists') return value !== undefined;
  if (operator === 'DoesNotExist') return value === undefined;
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}

export function matcher(selector: Selector): (labels: StringMap) => boolean {
  const requirements = requirementsOf(selector);
  return (labels) => requirements.every((requirement) => meets(labels, requirement));
}

/** Why this is no selector, if it is not. The query syntax has no escapes, so only a sound one may be formatted. */
export function selectorProblem(selector: Selector): string | undefined {
  for (const { key, operator, values = [] } of requirementsOf(selector)) {
    if (key.indexOf('/') > 253 || !labelKeyPattern.test(key)) return `"${key}" is not a label key`;
    const wrong = values.find((value) => !labelValuePattern.test(value));
    if (wrong !== undefined) return `"${wrong}" is not a label value`;
    const takesValues = operator === 'In' || operator === 'NotIn';
    if (takesValues !== values.length > 0) return `${operator} on "${key}" takes ${takesValues ? 'some' : 'no'} values`;
  }
  return undefined;
}

export function formatSelector(selector: Selector): string {
  return requirementsOf(selector)
    .map(({ key, operator, values = [] }) => {
      if (operator === 'Exists') return key;
      if (operator === 'DoesNotExist') return `!${key}`;
      if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
      return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    })
    .join(',');
}
