/** Lets an event that goes to many followers be translated and encoded once for all of them. */

const forms = new WeakMap<object, Map<unknown, unknown>>();

/** Says that many will ask for the forms of `value`, and that nobody will change it. */
export function share(value: unknown): void {
  if (typeof value === "object" && value !== null && !forms.has(value)) forms.set(value, new Map());
}

/** `make(value)`. Of a shared value it is made once for each `key`, and is shared in turn. */
export function memoized<V, F>(value: V, make: (value: V) => F, key: unknown = make): F {
  const known = forms.get(Object(value));
  if (!known) return make(value);
  if (!known.has(key)) {
    const form = make(value);
    share(form);
    known.set(key, form);
  }
  return known.get(key) as F;
}
