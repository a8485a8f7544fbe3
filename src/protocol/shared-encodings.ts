/** Lets an event that goes to many followers be translated and encoded once for all of them. */

const encodings = new WeakMap<object, Map<unknown, unknown>>();

/** Says that many will ask for the encodings of `value`, and that nobody will change it. */
export function share(value: unknown): void {
  if (typeof value === "object" && value !== null && !encodings.has(value)) encodings.set(value, new Map());
}

/** `make(value)`. Of a shared value it is made once for each `key`, and is shared in turn. */
export function memoized<V, F>(value: V, make: (value: V) => F, key: unknown = make): F {
  const known = encodings.get(Object(value));
  if (!known) return make(value);
  if (!known.has(key)) {
    const encoding = make(value);
    share(encoding);
    known.set(key, encoding);
  }
  return known.get(key) as F;
}
