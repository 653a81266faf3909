/** A long computation that stops between its parts, where whoever runs it may let other work have the thread. */
export type InParts<Value> = Generator<void, Value>;

export function* mapInParts<Item, Mapped>(items: readonly Item[], map: (item: Item) => Mapped): InParts<Mapped[]> {
  const mapped: Mapped[] = [];
  for (const item of items) {
    yield;
    mapped.push(map(item));
  }
  return mapped;
}

export function withoutPause<Value>(parts: InParts<Value>): Value {
  for (;;) {
    const part = parts.next();
    if (part.done) return part.value;
  }
}
