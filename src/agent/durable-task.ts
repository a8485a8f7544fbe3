import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Content } from "../protocol/content.ts";
import type { Duration } from "../protocol/duration.ts";
import type { Message } from "../protocol/schema.ts";
import type { Json } from "../protocol/shape.ts";
import type { Caller } from "../security/scheme.ts";
import type { ModelUsage } from "../telemetry/model-usage.ts";
import type { ArtifactOptions, Chunks, TaskHandle, TurnEnd } from "./task.ts";

export type { ModelUsage };

/** What a step's function is given. */
export interface StepContext {
  /** A UUID that is the same on every attempt and every replay of this step. Use it as an idempotency key. */
  readonly key: string;
  /** Starts at 1. */
  readonly attempt: number;
  /** Aborts with the task's signal, and at the step's `timeout`. */
  readonly signal: AbortSignal;
  /**
   * Streams a chunk into the turn's answer, one artifact that all its steps share. If this attempt fails or is cut, its
   * chunks are taken back. Awaiting it keeps a fast loop from running far ahead of the store.
   */
  readonly emit: (chunk: Content) => Promise<void>;
  /** Records a call of a model with this attempt, for `inspect` and telemetry. The caller never sees it. */
  readonly usage: (usage: ModelUsage) => void;
}

/** How often, and for how long, `task.step` tries. */
export interface StepOptions {
  /** How many more attempts follow a failure. None by default. */
  retries?: number;
  /** The wait before the first retry, which then doubles up to an hour. One second by default. An error's `Retry-After` lengthens it. */
  backoff?: Duration;
  /** How long one attempt may take before it fails with a `TimeoutError`. */
  timeout?: Duration;
  /** Whether an error is worth another attempt. It gets the error as it was thrown. Every error is by default. */
  // biome-ignore lint/suspicious/noExplicitAny: as in `catch`, so that `(error) => error.code !== "closed"` compiles
  retryIf?: (error: any) => boolean | Promise<boolean>;
  /**
   * Is called after each pause between two attempts, with the number of the next. It is part of the code around the step: it
   * may use the task's verbs, and a replay calls it again.
   */
  beforeRetry?: (attempt: number) => unknown;
  /** At most `max` steps with this `key` run at once, on all replicas and in all agents that share the store. */
  limit?: { key: string; max: number };
  /**
   * Lets `work` use the task's verbs, such as `ask`, `sleep` and `step`, unless it has a `limit`. After a wait it is called
   * again from its top, as `run` is, so a side effect before a wait belongs in a step of its own.
   */
  nested?: boolean;
}

/** How `task.patched` is retired. */
export interface PatchOptions {
  /** The old code is gone. Tasks that come here from now on can go on under code that no longer has this call. */
  deprecated?: boolean;
}

type Bytes = Uint8Array | ArrayBuffer;
/** What JSON leaves out of an object. */
type Dropped = symbol | CallableFunction | NewableFunction;

/** What JSON makes of a `T`. Where a type cannot tell, as with a getter, `toJson` throws. */
type AsJson<T> = unknown extends T
  ? T
  : T extends Bytes
    ? string
    : T extends { toJSON(...key: never[]): infer Written }
      ? Copied<Written>
      : Copied<T>;

type Copied<T> = unknown extends T
  ? T
  : // biome-ignore lint/suspicious/noConfusingVoidType: a step may return nothing
    T extends string | number | boolean | null | undefined | void
    ? T
    : T extends bigint
      ? never
      : T extends Dropped
        ? undefined
        : T extends readonly unknown[]
          ? CopiedArray<T>
          : { [K in keyof T as CopiedKey<K, T[K]>]: AsJson<T[K]> };

type CopiedKey<K, Value> = K extends symbol
  ? never
  : unknown extends Value
    ? K
    : [Value] extends [undefined]
      ? K
      : [Value] extends [Dropped | undefined]
        ? never
        : K;

/** A tuple keeps its shape. An array loses any property beside its items, such as the `index` of a match. */
type CopiedArray<T extends readonly unknown[]> = T[number][] extends T
  ? Item<T[number]>[]
  : keyof T extends keyof unknown[] | `${number}`
    ? { [K in keyof T]: Item<T[K]> }
    : Item<T[number]>[];

// biome-ignore lint/suspicious/noConfusingVoidType: `Promise.all` gives arrays of void
type Item<T> = unknown extends T ? T : T extends undefined | void ? null : AsJson<T>;

/** A step's result as the journal gives it back: bytes stay bytes, and anything else has been through JSON. */
export type Recorded<T> = unknown extends T ? T : T extends Bytes ? Uint8Array : AsJson<T>;

/** Who may answer `task.ask`, and for how long. */
export interface AskOptions {
  /** Takes only an answer that the client says a person gave. That keeps a model from answering, but proves nothing. */
  from?: "person";
  /** Asks someone whom the agent's `access` lets answer, such as an approver. The task's owner cannot answer. */
  to?: "guest";
  /** More of a question to a guest, which the task's owner cannot read. */
  confidential?: Content;
  /** How long to wait for a valid answer before throwing a `TimeoutError`. */
  timeout?: Duration;
}

/** An answer in full. */
export interface Answer<T, C> {
  readonly value: T;
  readonly message: Message;
  /** Who answered. */
  readonly caller: C;
}

/** How `task.waitFor` is ended from outside, and when it gives up. */
export interface WaitOptions {
  /** How long to wait before throwing a `TimeoutError`. */
  timeout?: Duration;
  /** Runs once, as a step, with a secret URL. The first POST to it ends the wait, with the body as the value. */
  callback?: (url: string, step: StepContext) => unknown;
  /**
   * Shows the task as AUTH_REQUIRED with this message, and treats the value as a credential: it comes from
   * `server.authorize` or the URL, and is kept in memory only.
   */
  auth?: string | ((url: string) => Content);
}

/** What `run` is given in an agent with `durable: true`. */
export interface DurableTaskHandle<C = Caller | undefined> extends TaskHandle<C> {
  /** Runs `work` and records its result or its error. A replay gets the record. It runs at least once. */
  step<T>(name: string, work: (step: StepContext) => T, options?: StepOptions): Promise<Recorded<Awaited<T>>>;
  /** Streams an artifact as a step: a replay gets the recorded text, and `source` is not called again. */
  stream(source: () => Chunks | Promise<Chunks>, options?: ArtifactOptions): Promise<string>;

  /** Asks the caller. With `details`, gives the whole answer and who gave it. */
  ask<T = string>(
    question: Content,
    schema: StandardSchemaV1<unknown, T> | undefined,
    options: AskOptions & { details: true },
  ): Promise<Answer<T, C>>;
  /** Asks the caller, and gives the answer's text or, with a schema, its checked value. A wrong answer asks again. */
  ask<T = string>(question: Content, schema?: StandardSchemaV1<unknown, T>, options?: AskOptions): Promise<NoInfer<T>>;

  /** Waits for a length of time or until a date. The task needs no memory meanwhile. */
  sleep(time: Duration | Date): Promise<void>;
  /** Waits for `server.signal(task.id, name, value)` or a callback, and gives the value. */
  waitFor<T = Json>(name: string, options?: WaitOptions): Promise<T>;

  /**
   * Tells new tasks from those that went past this point before the change with this name was deployed. It is false for
   * those, and the same on every replay.
   * @example if (await task.patched("audit")) await task.step("audit", audit);
   */
  patched(name: string, options?: PatchOptions): Promise<boolean>;

  /**
   * Calls `run` again for the same message, with an empty journal and `state` as `continuedWith`. Return it from a loop
   * that runs for months, so that the journal stays short.
   */
  continueAsNew(state?: unknown): TurnEnd;
  /** What `continueAsNew` was given, if it began this call of `run`. */
  readonly continuedWith: Json | undefined;
}

/** A step or a wait ran out of time. */
export class TimeoutError extends Error {
  override readonly name: string = "TimeoutError";
}
