import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Caller } from "../security/scheme.ts";
import type { DurableTaskHandle } from "./durable-task.ts";
import type { Skill } from "./profile.ts";
import type { TaskHandle, TurnEnd } from "./task.ts";

/** A skill that may have a handler of its own, which is given an `H`. */
export interface RunnableSkill<H> extends Skill {
  /** What a caller needs for this skill, beside the agent's scopes. A skill with scopes must have its own `run`. */
  scopes?: readonly string[];
  /** The data that it takes. It is checked before the task is stored. */
  input?: StandardSchemaV1;
  /** The data that `run` returns. It is checked, and becomes a data artifact. */
  output?: StandardSchemaV1;
  /** Says that `run` uses durable verbs, so the agent must be durable. */
  durable?: boolean;
  /** Takes the place of the agent's `run` and `reply` for a task that selects this skill. */
  run?: (task: H) => unknown;
}

export type AnySkill = RunnableSkill<never>;

type Schema = StandardSchemaV1 | undefined;
type Given<S, Otherwise> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : Otherwise;
type Checked<S, Otherwise> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : Otherwise;
/** What `run` returns is inferred as a constant, so that `"EUR"` fits an enum. Its arrays are then read-only. */
type Frozen<T> = T extends string | number | Date | Uint8Array
  ? T
  : T extends readonly (infer Item)[]
    ? Item[] extends T
      ? readonly Frozen<Item>[]
      : Readonly<T>
    : T extends object
      ? { readonly [K in keyof T]: Frozen<T[K]> }
      : T;
type Result<O> = Frozen<Given<O, unknown>> | TurnEnd;
type HandleOf<D, C> = D extends true ? DurableTaskHandle<C> : TaskHandle<C>;

/** What `defineSkill` takes. */
export interface SkillDefinition<Id extends string, I extends Schema, O extends Schema, D extends boolean, C, R>
  extends Omit<RunnableSkill<never>, "run"> {
  id: Id;
  input?: I;
  output?: O;
  durable?: D;
  run: (task: HandleOf<D, C> & { readonly input: Checked<I, undefined> }) => R | Promise<R>;
}

/** What `defineSkill` gives. It fits an agent whose handlers are given an `H`. */
export interface TypedSkill<Id extends string, I extends Schema, O extends Schema, H> extends RunnableSkill<H> {
  id: Id;
  input?: I;
  output?: O;
  run: (task: H) => unknown;
}

/**
 * `defineSkill` for agents whose `auth` gives a `C`, which is then the type of `task.caller`.
 * @example const staffSkill: DefineSkill<Staff> = defineSkill;
 */
export type DefineSkill<C> = <
  const Id extends string,
  I extends Schema = undefined,
  O extends Schema = undefined,
  D extends boolean = false,
  const R extends Result<O> = Result<O>,
>(
  skill: SkillDefinition<Id, I, O, D, C, R>,
) => TypedSkill<Id, NoInfer<I>, NoInfer<O>, HandleOf<NoInfer<D>, C>>;

/**
 * A skill with a handler whose types come from its schemas. `defineAgent` checks it.
 * @example defineSkill({ id: "double", description: "Doubles", input: z.number(), run: (task) => task.input * 2 })
 */
export function defineSkill<
  const Id extends string,
  I extends Schema = undefined,
  O extends Schema = undefined,
  D extends boolean = false,
  C = Caller | undefined,
  const R extends Result<O> = Result<O>,
>(skill: SkillDefinition<Id, I, O, D, C, R>): TypedSkill<Id, NoInfer<I>, NoInfer<O>, HandleOf<NoInfer<D>, C>> {
  // The engine gives the handle its `input`, which it has checked with this skill's schema.
  return skill as never;
}

type SkillIn<A> = A extends { skills?: readonly unknown[] } ? NonNullable<A["skills"]>[number] : never;
type SchemaAt<S, K extends string> = K extends keyof S
  ? [NonNullable<S[K]>] extends [never]
    ? undefined
    : NonNullable<S[K]>
  : undefined;

/**
 * By id, what a client sends to each skill of an agent and what it gets back. A side without a schema is `unknown`.
 * @example type Shop = SkillsOf<typeof shop>;
 */
export type SkillsOf<A> = {
  [S in SkillIn<A> as S extends { id: infer Id extends string } ? Id : never]: {
    input: Given<SchemaAt<S, "input">, unknown>;
    output: Checked<SchemaAt<S, "output">, unknown>;
  };
};
