import type { CompatMode, Settings } from '../model/settings.js';
import { native } from './native/index.js';
import type { Source } from './source.js';

const compatSources: Partial<Record<CompatMode, Source>> = {};

/** The sources that these settings turn on, our own first. */
export function sourcesFor({ compat }: Settings): Source[] {
  return [native, ...compat.flatMap((mode) => compatSources[mode] ?? [])];
}
