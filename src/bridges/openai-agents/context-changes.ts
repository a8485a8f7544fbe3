/**
 * A tool may change the run context, and a replay does not call the tool. So each step records what it changed, and a replay
 * makes the same changes.
 */

/**
 * The new value at a path of the context. Without one, the property was deleted. With `isCopy`, another object took the place of the
 * one that was there, and the changes that follow say how it differs.
 */
export type ContextChange = [path: string[], value?: unknown, isCopy?: true];

type Container = Record<string, unknown>;

function isContainer(value: unknown): value is Container {
  if (typeof value !== "object" || value === null) return false;
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** The id of the task in whose context an object was first seen, or `SHARED` once it has been in another's too. */
const owners = new WeakMap<object, string | typeof SHARED>();
const SHARED = Symbol("shared");

function claim(object: object, taskId: string): void {
  owners.set(object, (owners.get(object) ?? taskId) === taskId ? taskId : SHARED);
}

/** An object that tasks share, such as a cache, has its changes already. A replay would undo those of other tasks. */
const isShared = (object: object): boolean => owners.get(object) === SHARED;

/** What a container held at one time. */
class Snapshot {
  readonly container: object;
  readonly isArray: boolean;
  readonly entries = new Map<string, Snapshot | Leaf>();

  constructor(container: object, taskId: string, ancestors: readonly object[] = []) {
    this.container = container;
    this.isArray = Array.isArray(container);
    claim(container, taskId);
    const inside = [...ancestors, container];
    function read(value: unknown): Snapshot | Leaf {
      if (typeof value !== "object" || value === null || inside.includes(value)) return new Leaf(value);
      if (isContainer(value)) return new Snapshot(value, taskId, inside);
      claim(value, taskId);
      return new Leaf(value, isShared(value) ? undefined : dataIn(value));
    }
    for (const [key, value] of Object.entries(container)) this.entries.set(key, read(value));
    if (Array.isArray(container)) this.entries.set("length", new Leaf(container.length));
  }
}

/** All that can be seen inside a value, in a row. Gives `undefined` for a client, which is known by the functions that it holds. */
function dataIn(value: object): unknown[] | undefined {
  const data: unknown[] = [value];
  const seen = new Set<object>();
  for (const item of data) {
    if (typeof item === "function") return undefined;
    if (typeof item !== "object" || item === null || seen.has(item) || ArrayBuffer.isView(item)) continue;
    seen.add(item);
    if (item instanceof Date) data.push(item.getTime());
    if (item instanceof Map || item instanceof Set) for (const entry of item.entries()) data.push(...entry);
    for (const [key, field] of Object.entries(Object.getOwnPropertyDescriptors(item)))
      if (field.enumerable) data.push(key, field.get ?? field.value);
  }
  return data;
}

/** Anything else. A client counts as unchanged while it is the same one. */
class Leaf {
  readonly value: unknown;
  readonly #data: unknown[] | undefined;

  constructor(value: unknown, data?: unknown[]) {
    this.value = value;
    this.#data = data;
  }

  equals(other: unknown): boolean {
    if (!(other instanceof Leaf) || !Object.is(this.value, other.value)) return false;
    const [ours, theirs] = [this.#data, other.#data];
    if (!ours || !theirs) return true;
    return ours.length === theirs.length && ours.every((item, index) => Object.is(item, theirs[index]));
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
    `The change to ${["context", ...path].join(".")} cannot be recorded, so a replay would lose it. Keep what changes in plain objects, arrays, strings, numbers and booleans. If it is a service whose state need not be recorded, put a function that gives it in the context.`,
  );
}

function* changesBetween(before: Snapshot, after: Snapshot, path: string[]): Iterable<ContextChange> {
  // The first object may be a default that other tasks use, so a replay must not change it.
  if (before.container !== after.container) yield [path, null, true];
  else if (isShared(after.container)) return;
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

function apply(target: unknown, [[key, ...rest], value, isCopy]: ContextChange): void {
  if (key === undefined || typeof target !== "object" || target === null) return;
  const current: unknown = Object.getOwnPropertyDescriptor(target, key)?.value;
  if (isShared(target)) return;
  if (rest.length > 0) apply(current, [rest, value, isCopy]);
  else if (isCopy) Reflect.set(target, key, Array.isArray(current) ? [...current] : { ...Object(current) });
  else if (value === undefined) Reflect.deleteProperty(target, key);
  else if (Object.hasOwn(target, key)) Reflect.set(target, key, structuredClone(value));
  // An assignment would take the key `__proto__` for the prototype.
  else Object.defineProperty(target, key, { value: structuredClone(value), ...AS_ASSIGNED });
}

const AS_ASSIGNED = { writable: true, enumerable: true, configurable: true };

interface Recorded {
  readonly changes?: ContextChange[];
}

/** The changes of one step. */
interface StepChanges {
  /** Makes an attempt, and adds to its result what has changed since the last step ended. */
  record<T extends object>(work: () => Promise<T>): Promise<T & Recorded>;
  /** Makes the recorded changes, unless the step has made them here. */
  replay(recorded: Recorded): void;
}

/** Follows one run context from step to step. */
export class ContextChanges {
  readonly #context: object;
  readonly #taskId: string;
  #recorded: Snapshot;
  /** Whether any step has run here, and not only in the run that this one replays. */
  isLive = false;

  constructor(context: unknown, taskId: string) {
    this.#context = Object(context);
    this.#taskId = taskId;
    this.#recorded = new Snapshot(this.#context, taskId);
  }

  forStep(): StepChanges {
    let hasRun = false;
    return {
      record: async (work) => {
        if (!this.isLive) this.#recorded = new Snapshot(this.#context, this.#taskId);
        this.isLive = true;
        const result = await work();
        hasRun = true;
        return { ...result, changes: this.#take() };
      },
      replay: ({ changes = [] }) => {
        if (!hasRun) for (const change of changes) apply(this.#context, change);
      },
    };
  }

  #take(): ContextChange[] | undefined {
    const now = new Snapshot(this.#context, this.#taskId);
    const changes = [...changesBetween(this.#recorded, now, [])];
    this.#recorded = now;
    return changes.length > 0 ? changes : undefined;
  }
}
