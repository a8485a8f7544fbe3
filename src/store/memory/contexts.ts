import { isTerminal } from "../../protocol/states.ts";
import type { Context } from "../ports/index.ts";
import type { StoredTask } from "./records.ts";

interface ContextRecord {
  /** The latest task that was made with `sole`. */
  sole: StoredTask | undefined;
  readonly values: Map<string, string>;
}

function keyOf({ agent, tenant, caller, contextId }: Context): string {
  return JSON.stringify([agent, tenant, caller, contextId]);
}

/** The contexts that have had a sole task or a value. */
export class Contexts {
  readonly #records = new Map<string, ContextRecord>();

  soleTask(context: Context): string | undefined {
    const task = this.#records.get(keyOf(context))?.sole;
    return task && !isTerminal(task.state) ? task.id : undefined;
  }

  value(context: Context, key: string): string | undefined {
    return this.#records.get(keyOf(context))?.values.get(key);
  }

  of(context: Context): ContextRecord {
    const key = keyOf(context);
    const record = this.#records.get(key) ?? { sole: undefined, values: new Map() };
    this.#records.set(key, record);
    return record;
  }

  /** A task has been deleted. `isLast` is asked only of a context that has something. */
  onDelete(task: StoredTask, isLast: () => boolean): void {
    const record = this.#records.size > 0 ? this.#records.get(keyOf(task)) : undefined;
    if (record?.sole === task) record.sole = undefined;
    if (record && isLast()) this.#records.delete(keyOf(task));
  }
}
