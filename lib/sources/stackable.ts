import { marksWrittenBy } from './foreign/managers.js';
import type { Source } from './source.js';

const annotation = 'enrichment.stackable.tech/node-address';

/** The enricher's field manager is the operator's name, then this scope. */
function isEnricher(manager: string): boolean {
  return manager.endsWith('enrichment.stackable.tech/pod');
}

/** The pod enricher of stackabletech/commons-operator. */
export const stackable: Source = {
  name: 'stackable',
  enrichment: { label: 'enrichment.stackable.tech/enabled', annotation },
  inheritedMarks: (object) => marksWrittenBy(isEnricher, { labels: [], annotations: [annotation] }, object),
};
