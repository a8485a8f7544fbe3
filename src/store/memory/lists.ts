import { OrderedMap } from "@js-sdsl/ordered-map";
import type { TaskState } from "../../protocol/schema.ts";
import type { Head, ListFilter, ListQuery } from "../ports/index.ts";
import { compareText, type StoredTask } from "./records.ts";

type SortKey = Pick<Head, "statusAt" | "id">;
type Index = OrderedMap<SortKey, StoredTask>;

/** One owner's tasks, in the order of a list. A status changes only through `setStatus`. */
export class OwnerTasks {
  /** Has the tasks given to `addToContext`. Most contexts have one, which needs no index around it. */
  readonly #byContext = new Map<string, StoredTask | Index>();
  /** Only for an owner with a caller: nobody else may list across contexts. */
  readonly #byState = new Map<TaskState, Index>();

  size = 0;

  add(task: StoredTask): void {
    this.size++;
    this.#stateIndex(task)?.setElement(task, task);
  }

  addToContext(task: StoredTask): void {
    const context = this.#byContext.get(task.contextId);
    if (context instanceof OrderedMap) context.setElement(task, task);
    else this.#byContext.set(task.contextId, context ? indexOf(context, task) : task);
  }

  delete(task: StoredTask): void {
    this.size--;
    const context = this.#contextOf(task);
    if (context instanceof OrderedMap && context.size() > 1) context.eraseElementByKey(task);
    else if (context) this.#byContext.delete(task.contextId);
    this.#stateIndex(task)?.eraseElementByKey(task);
  }

  setStatus(task: StoredTask, state: TaskState, at: number): void {
    const found = this.#contextOf(task);
    const context = found instanceof OrderedMap ? found : undefined;
    context?.eraseElementByKey(task);
    this.#stateIndex(task)?.eraseElementByKey(task);
    task.state = state;
    task.statusAt = at;
    context?.setElement(task, task);
    this.#stateIndex(task)?.setElement(task, task);
  }

  list(query: ListQuery): StoredTask[] {
    if (query.oldestFirst) return this.#indexes(query).flatMap((index) => oldest(index, query));
    const found: StoredTask[] = [];
    for (const index of this.#indexes(query)) for (const task of latest(index, query)) found.push(task);
    return found.sort((a, b) => compare(b, a)).slice(0, query.limit);
  }

  count(filter: ListFilter): number {
    const { contextId, state, since = -Infinity } = filter;
    if (contextId !== undefined && state) return this.list({ ...filter, limit: Infinity }).length;
    let count = 0;
    for (const index of this.#indexes(filter)) {
      const first = index.lowerBound({ statusAt: since, id: "" });
      if (first.isAccessible()) count += index.size() - first.index;
    }
    return count;
  }

  /** Every task, for an owner with a caller. */
  *all(): Generator<StoredTask> {
    for (const index of this.#byState.values()) for (const [, task] of index) yield task;
  }

  #indexes({ contextId, state }: ListFilter): Index[] {
    if (contextId === undefined && !state) return [...this.#byState.values()];
    const found = contextId === undefined ? state && this.#byState.get(state) : this.#byContext.get(contextId);
    if (!found) return [];
    return [found instanceof OrderedMap ? found : indexOf(found)];
  }

  #contextOf({ contextId }: StoredTask): StoredTask | Index | undefined {
    return this.#byContext.size > 0 ? this.#byContext.get(contextId) : undefined;
  }

  #stateIndex({ caller, state }: StoredTask): Index | undefined {
    if (caller === "") return undefined;
    if (!this.#byState.has(state)) this.#byState.set(state, indexOf());
    return this.#byState.get(state);
  }
}

function compare(a: SortKey, b: SortKey): number {
  return a.statusAt - b.statusAt || compareText(a.id, b.id);
}

function indexOf(...tasks: StoredTask[]): Index {
  // With the last argument an iterator knows its rank, which makes a count one search.
  const index: Index = new OrderedMap([], compare, true);
  for (const task of tasks) index.setElement(task, task);
  return index;
}

function latest(index: Index, { state, since = -Infinity, after, limit }: ListQuery): StoredTask[] {
  const found: StoredTask[] = [];
  const first = index.begin();
  const cursor = after ? index.lowerBound(after) : index.end();
  while (found.length < limit && !cursor.equals(first)) {
    const task = cursor.pre().pointer[1];
    if (task.statusAt < since) break;
    if (!state || task.state === state) found.push(task);
  }
  return found;
}

function oldest(index: Index, { after, limit }: ListQuery): StoredTask[] {
  const found: StoredTask[] = [];
  const cursor = after ? index.upperBound(after) : index.begin();
  for (; found.length < limit && cursor.isAccessible(); cursor.next()) found.push(cursor.pointer[1]);
  return found;
}
