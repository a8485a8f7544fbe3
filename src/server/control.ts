import type { Agent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import type { Engine } from "../engine/engine.ts";
import { inspect } from "../engine/inspection/inspect.ts";
import type { TaskInspection } from "../engine/inspection/types.ts";
import { taskNotFound } from "../protocol/errors.ts";
import { toJson } from "../protocol/json.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import { isUuid } from "../protocol/repeats.ts";
import type { Json } from "../protocol/shape.ts";
import { type AuthPolicy, policyOf } from "../security/policy.ts";
import type { Caller } from "../security/scheme.ts";
import type { Store } from "../store/ports/index.ts";
import { callerKey } from "./guards/owners.ts";

/** What the application that hosts agents can do to their tasks. It works on any replica. */
export interface Control {
  /**
   * Gives a value to the task's `waitFor(name)`, whether or not that has begun. The value is recorded. Each call is a
   * signal of its own, unless it repeats the `id` of an earlier one.
   */
  signal(taskId: string, name: string, value?: unknown, options?: { id?: string }): Promise<void>;
  /** Gives a credential to the task's open `waitFor(name, { auth })`. The credential is never stored. */
  authorize(taskId: string, name: string, credential?: unknown): Promise<void>;
  /** All that a task has done, whoever owns it, with the tasks that it delegated. Never show it to a caller. */
  inspect(taskId: string): Promise<TaskInspection>;
  /**
   * Deletes all tasks of a caller, running ones included, with their webhooks, and cancels what they have delegated.
   * Gives the number of tasks. A caller with a `tenant` is only found with it. Where there are several schemes,
   * `scheme` is the name or the issuer of the caller's.
   */
  forget(caller: Caller, options?: { scheme?: string }): Promise<number>;
  /**
   * Gives every agent a new key for its webhooks, which takes over in ten minutes. With `revoke`, for a key that leaked,
   * it takes over at once and the old ones are withdrawn.
   */
  rotateWebhookKeys(options?: { revoke?: boolean }): Promise<void>;
}

/** Agents that are being served, in any host. */
export interface Hosted extends Control {
  /** With the option `acp`, the base URL for ACP clients. */
  readonly acp?: string;
  /** Each agent's public address. */
  readonly agents: readonly { readonly name: string; readonly url: string }[];
  /** Where its tasks are kept. */
  readonly store: string;
  /** Refuses new work, lets running tasks end for the `drain` time, and frees everything. */
  close(options?: CloseOptions): Promise<void>;
}

/** Why a server is closed. */
export interface CloseOptions {
  /** After an uncaught exception. The durable tasks that do not end count a crash, so that its cause is found among them. */
  crashed?: boolean;
}

export function controlOf(store: Store, engines: ReadonlyMap<Agent, Engine>): Control {
  async function engineOf(taskId: string): Promise<Engine> {
    const [head] = isUuid(taskId) ? await store.heads([taskId]) : [];
    for (const [agent, engine] of engines) if (idOf(agent) === head?.agent) return engine;
    throw taskNotFound(taskId);
  }
  const copy = (value: unknown): Json | undefined => (value === undefined ? undefined : toJson(value));
  return {
    async signal(taskId, name, value, options) {
      checkOptions("signal", options, { id: true } satisfies KnownOptions<typeof options>);
      return (await engineOf(taskId)).signals.signal(taskId, name, copy(value), options?.id);
    },
    authorize: async (taskId, name, credential) =>
      (await engineOf(taskId)).signals.authorize(taskId, name, copy(credential)),
    inspect: (taskId) => inspect(store, new Map([...engines.keys()].map((agent) => [idOf(agent), agent.name])), taskId),
    async rotateWebhookKeys(options) {
      const revoke = shouldRevoke(options);
      for (const { keyring } of engines.values()) await keyring.rotate(revoke);
    },
    forget: (caller, options) =>
      forgetAcross([...engines].map(([agent, { forget }]) => ({ policy: policyOf(agent), forget })))(caller, options),
  };
}

/** Reads the options of `rotateWebhookKeys`. */
export function shouldRevoke(options: Parameters<Control["rotateWebhookKeys"]>[0] = {}): boolean {
  checkOptions("rotateWebhookKeys", options, { revoke: "boolean" } satisfies KnownOptions<typeof options>);
  return options.revoke === true;
}

/** @param agents Each has its way to sign in, and deletes the tasks under a caller's key. */
export function forgetAcross(
  agents: readonly { policy: AuthPolicy | undefined; forget: Engine["forget"] }[],
): Control["forget"] {
  const all = agents.flatMap(({ policy, forget }) =>
    (policy?.alternatives ?? []).map(([scheme]) => ({ scheme, forget })),
  );
  const labels = (some: typeof all): string[] => [
    ...new Set(some.map(({ scheme: { name, issuer } }) => (issuer ? `${name} (${issuer})` : name))),
  ];
  return async (caller, options = {}) => {
    checkOptions("forget", options, { scheme: true } satisfies KnownOptions<typeof options>);
    const { scheme: named } = options;
    if (typeof caller?.id !== "string") throw new TypeError('forget takes a caller, such as { id: "alice" }');
    const meant = all.filter(({ scheme }) => named === undefined || named === scheme.name || named === scheme.issuer);
    // Equal ids under two schemes are two callers, and only one of them is to be forgotten.
    if (labels(meant).length > 1 || (named !== undefined && meant.length === 0))
      throw new TypeError(`forget needs { scheme } to name one of: ${labels(all).join(", ")}`);
    let total = 0;
    for (const { scheme, forget } of meant) total += await forget(callerKey({ scheme, caller }));
    return total;
  };
}
