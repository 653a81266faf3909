import { groupBy } from '../../model/lists.js';
import type { ListQuery } from '../../model/ports.js';
import { type PodSelection, selects } from '../../model/selection.js';
import { formatSelector, hasLabel, requirementsOf } from '../../model/selector.js';

/** The pods that one claim selects. */
export type PodWant = PodSelection & { claimKey: string };

export interface PodQuery {
  query: ListQuery;
  /** The claims whose pods are unknown if it fails. */
  claimKeys: string[];
}

/** Up to this many lists are quicker side by side than one that is wider. */
const maxSeparateLists = 8;
/** Keeps the URL short. */
const maxValues = 100;

/** A label that every pod of this selector has. */
function anchorOf({ selector }: PodWant): { key: string; values?: string[] } | undefined {
  return requirementsOf(selector).find(({ operator }) => operator === 'In' || operator === 'Exists');
}

function covering(wants: PodWant[]): Pick<ListQuery, 'selector' | 'name'> {
  const anchors = wants.map(anchorOf);
  const key = anchors[0]?.key;
  if (key === undefined)
    return { name: wants.every(({ name }) => name === wants[0]?.name) ? wants[0]?.name : undefined };
  const values = [...new Set(anchors.flatMap((anchor) => anchor?.values ?? []))];
  const isListed = values.length <= maxValues && anchors.every((anchor) => anchor?.values?.length);
  return { selector: isListed ? { matchExpressions: [{ key, operator: 'In', values }] } : hasLabel(key) };
}

function oneList(wants: PodWant[], narrowing: Pick<ListQuery, 'selector' | 'name'>): PodQuery {
  const byNamespace = groupBy(
    wants.map((want) => ({ ...want, isSelected: selects(want) })),
    (want) => want.namespace,
  );
  const keep: ListQuery['keep'] = ({ metadata }) =>
    byNamespace.get(metadata.namespace ?? '')?.some(({ isSelected }) => isSelected(metadata)) ?? false;
  const namespace = byNamespace.size === 1 ? wants[0]?.namespace : undefined;
  return { query: { namespace, ...narrowing, keep }, claimKeys: wants.map(({ claimKey }) => claimKey) };
}

/** Finds the claims' pods in few calls, without listing pods that nothing selects where that can be avoided. */
export function podQueries(wants: PodWant[], mayListEverywhere: boolean): PodQuery[] {
  // A namespace whose claims select by many different keys gets one list of all its pods.
  const byVariety = groupBy(
    groupBy(wants, ({ namespace }) => namespace).values(),
    (own) => new Set(own.map((want) => anchorOf(want)?.key)).size > maxSeparateLists,
  );
  const groups = groupBy((byVariety.get(false) ?? []).flat(), (want) =>
    JSON.stringify([mayListEverywhere || want.namespace, anchorOf(want)?.key]),
  );
  const narrow = [...groups.values()].flatMap((group) => {
    const alike = groupBy(group, ({ namespace, selector, name }) =>
      JSON.stringify([namespace, name, formatSelector(selector)]),
    );
    // A lookup by name costs the API server one key, so it takes many to outweigh a list of every pod.
    const isCheap = group.every((want) => want.name !== undefined && !anchorOf(want)) && alike.size <= maxValues * 2;
    if (alike.size > maxSeparateLists && !isCheap) return oneList(group, covering(group));
    return [...alike.values()].map((same) => oneList(same, { selector: same[0]?.selector, name: same[0]?.name }));
  });
  return [...narrow, ...(byVariety.get(true) ?? []).map((own) => oneList(own, {}))];
}
