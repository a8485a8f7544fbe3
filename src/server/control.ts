import type { Agent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import type { Engine } from "../engine/engine.ts";
import { isUuid } from "../engine/stamps.ts";
import { taskNotFound } from "../protocol/errors.ts";
import { toJson } from "../protocol/json.ts";
import type { Json } from "../protocol/shape.ts";
import type { Caller } from "../security/scheme.ts";
import type { Store } from "../store/port.ts";
import { callerKey } from "./owners.ts";

/** What the application that hosts agents can do to their tasks. It works on any replica. */
export interface Control {
  /**
   * Gives a value to the task's `waitFor(name)`, whether or not that has begun. The value is recorded. Each call is a
   * signal of its own, unless it repeats the `id` of an earlier one.
   */
  signal(taskId: string, name: string, value?: unknown, options?: { id?: string }): Promise<void>;
  /** Gives a credential to the task's open `waitFor(name, { auth })`. The credential is never stored. */
  authorize(taskId: string, name: string, credential?: unknown): Promise<void>;
  /** Deletes all tasks of a caller, running ones included, with their webhooks. Gives the number of tasks. */
  forget(caller: Caller): Promise<number>;
}

export function controlOf(store: Store, engines: ReadonlyMap<Agent, Engine>): Control {
  async function engineOf(taskId: string): Promise<Engine> {
    const [head] = isUuid(taskId) ? await store.heads([taskId]) : [];
    for (const [agent, engine] of engines) if (idOf(agent) === head?.agent) return engine;
    throw taskNotFound(taskId);
  }
  const copy = (value: unknown): Json | undefined => (value === undefined ? undefined : toJson(value));
  return {
    signal: async (taskId, name, value, options) =>
      (await engineOf(taskId)).signals.signal(taskId, name, copy(value), options?.id),
    authorize: async (taskId, name, credential) =>
      (await engineOf(taskId)).signals.authorize(taskId, name, copy(credential)),
    async forget(caller) {
      if (typeof caller?.id !== "string") throw new TypeError('forget takes a caller, such as { id: "alice" }');
      let total = 0;
      for (const [{ auth }, engine] of engines)
        if (auth) total += await engine.forget(callerKey({ scheme: auth.name, caller }));
      return total;
    },
  };
}
