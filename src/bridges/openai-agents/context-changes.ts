/**
 * A tool may change the run context, and a replay does not call the tool. So each step records what it changed, and a replay
 * makes the same changes.
 */

/** The new value at a path of the context. Without one, the property was deleted. */
export type ContextChange = [path: string[], value?: unknown];

type Container = Record<string, unknown>;

function isContainer(value: unknown): value is Container {
  if (typeof value !== "object" || value === null) return false;
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** What a container held at one time. */
class Snapshot {
  readonly isArray: boolean;
  readonly entries = new Map<string, Snapshot | Leaf>();

  constructor(container: object, ancestors: readonly object[] = []) {
    this.isArray = Array.isArray(container);
    const inside = [...ancestors, container];
    for (const [key, value] of Object.entries(container)) {
      const isNew = isContainer(value) && !inside.includes(value);
      this.entries.set(key, isNew ? new Snapshot(value, inside) : new Leaf(value));
    }
    if (Array.isArray(container)) this.entries.set("length", new Leaf(container.length));
  }
}

/** Anything else. An instance of a class, such as a database client, counts as unchanged while it is the same one. */
class Leaf {
  readonly value: unknown;
  readonly #contents: unknown[];

  constructor(value: unknown) {
    this.value = value;
    if (value instanceof Map || value instanceof Set) this.#contents = [...value.keys(), ...value.values()];
    else this.#contents = value instanceof Date ? [value.getTime()] : [];
  }

  equals(other: unknown): boolean {
    if (!(other instanceof Leaf) || !Object.is(this.value, other.value)) return false;
    const contents = other.#contents;
    return contents.length === this.#contents.length && contents.every((item, i) => Object.is(item, this.#contents[i]));
  }
}

function jsonOf(node: Snapshot | Leaf, path: string[]): unknown {
  if (node instanceof Snapshot) {
    const entries = [...node.entries].map(([key, child]) => [key, jsonOf(child, [...path, key])]);
    const object = Object.fromEntries(entries);
    return node.isArray ? Array.from(object) : object;
  }
  const { value } = node;
  if (value == null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  throw new TypeError(
    `The change to ${["context", ...path].join(".")} cannot be recorded, so a replay would lose it. Keep what changes in plain objects, arrays, strings, numbers and booleans.`,
  );
}

function* changesBetween(before: Snapshot, after: Snapshot, path: string[]): Iterable<ContextChange> {
  for (const key of before.entries.keys()) if (!after.entries.has(key)) yield [[...path, key]];
  for (const [key, now] of after.entries) {
    const was = before.entries.get(key);
    if (now instanceof Leaf && now.equals(was)) continue;
    if (now instanceof Snapshot && was instanceof Snapshot && now.isArray === was.isArray) {
      yield* changesBetween(was, now, [...path, key]);
      continue;
    }
    const value = jsonOf(now, [...path, key]);
    yield value === undefined ? [[...path, key]] : [[...path, key], value];
  }
}

function apply(target: unknown, [[key, ...rest], value]: ContextChange): void {
  if (key === undefined || typeof target !== "object" || target === null) return;
  if (rest.length > 0) apply(Object.getOwnPropertyDescriptor(target, key)?.value, [rest, value]);
  else if (value === undefined) Reflect.deleteProperty(target, key);
  else if (Object.hasOwn(target, key)) Reflect.set(target, key, structuredClone(value));
  // An assignment would take the key `__proto__` for the prototype.
  else Object.defineProperty(target, key, { value: structuredClone(value), ...AS_ASSIGNED });
}

const AS_ASSIGNED = { writable: true, enumerable: true, configurable: true };

/** Follows one run context from step to step. */
export class ContextChanges {
  readonly #context: object;
  #recorded: Snapshot;

  constructor(context: unknown) {
    this.#context = Object(context);
    this.#recorded = new Snapshot(this.#context);
  }

  /** What has changed since the last step ended, if anything. */
  take(): ContextChange[] | undefined {
    const now = new Snapshot(this.#context);
    const changes = [...changesBetween(this.#recorded, now, [])];
    this.#recorded = now;
    return changes.length > 0 ? changes : undefined;
  }

  replay(changes: readonly ContextChange[] | undefined): void {
    if (!changes) return;
    for (const change of changes) apply(this.#context, change);
    this.#recorded = new Snapshot(this.#context);
  }
}
