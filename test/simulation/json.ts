/** JSON as the API server stores it: keys in order, nothing undefined. Results are frozen, so they can be shared. */
type JsonObject = Record<string, unknown>;

function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function same(a: unknown[], b: unknown): boolean {
  return Array.isArray(b) && JSON.stringify(a) === JSON.stringify(b);
}

/** RFC 7386. Whatever the patch leaves as it was is returned as the same object, so `===` tells a write that did nothing. */
export function mergePatch<Value>(target: unknown, patch: unknown): Value {
  if (Array.isArray(patch)) {
    const items = patch.map((item) => mergePatch(undefined, item));
    return (same(items, target) ? target : Object.freeze(items)) as Value;
  }
  if (!isObject(patch)) return patch as Value;
  const before = isObject(target) ? target : {};
  const after: JsonObject = {};
  let changed = before !== target;
  for (const key of Object.keys({ ...before, ...patch }).sort()) {
    const value = patch[key] === undefined ? before[key] : (mergePatch(before[key], patch[key]) ?? undefined);
    if (value !== undefined) after[key] = value;
    changed ||= value !== before[key];
  }
  return (changed ? Object.freeze(after) : before) as Value;
}

/** The merge patch that turns one value into the other. */
export function replacing(before: unknown, after: unknown): unknown {
  if (!isObject(before) || !isObject(after)) return after ?? null;
  return Object.fromEntries(
    Object.keys({ ...before, ...after }).map((key) => [key, replacing(before[key], after[key])]),
  );
}

/** What a strategic patch does to a list of conditions. */
export function mergeByType<Item extends { type: string }>(items: Item[] = [], changes: Item[]): Item[] {
  const merged = items.map((item) => ({ ...item, ...changes.find(({ type }) => type === item.type) }));
  return [...changes.filter((change) => !items.some(({ type }) => type === change.type)), ...merged];
}
