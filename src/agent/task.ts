import type { Client, Reply } from "../client/client.ts";
import type { Content } from "../protocol/content.ts";
import type { Artifact, Message, Task } from "../protocol/schema.ts";
import type { JsonObject } from "../protocol/shape.ts";
import type { Caller } from "../security/scheme.ts";
import type { DelegationOptions } from "./call.ts";

/** What a message brings with it. */
export interface Incoming<C = Caller | undefined> {
  /** The conversation. */
  readonly contextId: string;
  /** The message that started this turn. */
  readonly message: Message;
  /** The text parts of `message`, one to a line. */
  readonly text: string;
  /** Who sent `message`. It is `undefined` for an agent without `auth`. */
  readonly caller: C;
  /** The URIs of the agent's extensions that the caller activated. */
  readonly extensions: readonly string[];
  /** The request's metadata. The message has its own. */
  readonly metadata: JsonObject;
  /** The media types that the caller can use. Empty means any. */
  readonly acceptedOutputModes: readonly string[];
}

/** Describes an artifact. */
export type ArtifactOptions = Partial<Omit<Artifact, "parts">>;

/** The chunks of one artifact. */
export type Chunks = AsyncIterable<Content> | Iterable<Content>;

/** Says that the turn is over. Return it from `run`. */
export interface TurnEnd {
  readonly turnEnded: true;
}

/** What `run` is given. */
export interface TaskHandle<C = Caller | undefined> extends Incoming<C> {
  readonly id: string;
  /** This task's messages and questions, oldest first, ending with `message`. */
  readonly history: readonly Message[];
  /** Aborts when the task is canceled, passes its deadline, or is taken from this process. */
  readonly signal: AbortSignal;

  /** The caller's other tasks in this context, oldest first: the latest `limit`, at most 100. */
  earlierTasks(options?: { limit?: number }): Promise<Task[]>;
  /** The tasks in `message.referenceTaskIds` that the caller may see. */
  referencedTasks(): Promise<Task[]>;

  /** Tells followers what is happening. Awaiting it keeps a fast loop from running far ahead of the store. */
  progress(content: Content): Promise<void>;
  /** Adds an artifact, or replaces the one with the given `artifactId`. */
  artifact(content: Content, options?: ArtifactOptions): Promise<void>;
  /** Adds one artifact, chunk by chunk, and gives its whole text. */
  stream(source: Chunks | (() => Chunks | Promise<Chunks>), options?: ArtifactOptions): Promise<string>;

  /**
   * Delegates to the agent at a URL, or behind a client, and gives its completed task or its message. Its questions go
   * to this task's caller, and it is canceled if this task ends first.
   * @throws DelegationError when that task fails, is rejected or is canceled.
   */
  call(agent: string | URL | Client, content: Content, options?: DelegationOptions): Promise<Reply>;

  /** Ends the turn with a question. The answer starts a new turn: `run` is called again. */
  needInput(question: Content): TurnEnd;
  /** Like `needInput`, for when the caller has to authorize something first. */
  needAuth(question: Content): TurnEnd;
  /** Ends the task: the agent will not do this. */
  reject(why?: Content): TurnEnd;
  /** Ends the task: it went wrong. Unlike the text of a thrown error, `why` is shown to the caller. */
  fail(why?: Content): TurnEnd;
}
