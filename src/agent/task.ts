import type { Client, Reply } from "../client/client.ts";
import type { ReceivedFile } from "../client/messages/files.ts";
import type { SkillTypes, UnknownSkills } from "../client/skills/types.ts";
import type { Content } from "../protocol/content.ts";
import type { Artifact, Message, Part, Task, TaskState } from "../protocol/schema.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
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

/** What goes with one event. */
export interface EventOptions {
  /** The metadata of the event that followers and webhooks get. The task does not keep it. */
  eventMetadata?: Record<string, unknown>;
}

/** What `task.progress` takes beside the content. */
export interface ProgressOptions extends EventOptions {
  /** Shows AUTH_REQUIRED until the next status, while the handler waits for a credential that reaches it another way. */
  authRequired?: boolean;
}

/** Describes an artifact, or one chunk of it. */
export interface ChunkOptions extends ArtifactOptions, EventOptions {
  /** Adds the content to the artifact with this `artifactId`, which may be from an earlier turn. */
  append?: boolean;
  /** Whether the artifact is now whole. It is by default, except with `append`. */
  lastChunk?: boolean;
}

/** The bounds of `task.files`. */
export interface FilesOptions {
  /** For all the files together. `limits.messageBytes` by default. */
  maxBytes?: number;
  /** Stops the downloads, as the task's own signal does. In a step, pass the step's. */
  signal?: AbortSignal;
}

/** The chunks of one artifact. */
export type Chunks = AsyncIterable<Content> | Iterable<Content>;

/** Says that the turn is over. Return it from `run`. */
export interface TurnEnd {
  readonly turnEnded: true;
}

/** JSON that the tasks of one caller's context share. It is deleted with the last of them. */
export interface Memory {
  /** Gives `undefined` for no value. A replay reads what the first run read. */
  get<T = Json>(key: string): Promise<T | undefined>;
  /** Like `get`, but records nothing, so a replay may read another value. Do not let it decide which steps run. */
  peek<T = Json>(key: string): Promise<T | undefined>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
}

/** A turn of the conversation, with what only its handler knew. */
export interface EarlierTurn {
  readonly taskId: string;
  /** How it ended, or how it stood when this turn began. */
  readonly state: TaskState;
  /** What began it. */
  readonly message: Message;
  /**
   * In the order in which they were recorded: the last attempt of each of the handler's own steps, the inbox's messages, and
   * the questions that were asked within the turn, with their answers.
   */
  readonly events: readonly (
    | { readonly step: string; readonly value: Json | undefined }
    | { readonly step: string; readonly error: { readonly name: string; readonly message: string } }
    | { readonly message: Message }
    | { readonly question: Message }
    | { readonly answer: Message }
  )[];
  /** The artifacts that it made, each text in one part, and the words that it ended with. */
  readonly output: readonly Part[];
}

/** How much of the conversation `task.earlierTurns` reads. It gives the turns oldest first, in whichever order it read them. */
export interface EarlierTurnsOptions {
  /** Only the turns of this many of the latest tasks: 100 by default. It may be `Infinity`. */
  limit?: number;
  /** Is called with each turn as it is read, from the latest back. The first for which it is true is the last to be read. */
  until?: (turn: EarlierTurn) => boolean;
  /** Reads from the oldest turn on instead. */
  oldestFirst?: boolean;
}

/** What `run` is given. */
export interface TaskHandle<C = Caller | undefined> extends Incoming<C> {
  readonly id: string;
  /** This task's messages and questions, oldest first, ending with `message`. */
  readonly history: readonly Message[];
  /** Aborts when the task is canceled, passes its deadline, or is taken from this process. */
  readonly signal: AbortSignal;
  /** Whether the agent is durable, and so has `step`. For a skill that serves in agents of both kinds. */
  readonly durable: boolean;
  /** Whether the task takes messages while it works. */
  readonly conversational: boolean;
  readonly memory: Memory;

  /**
   * The files of a message as bytes, by default those of `task.message`. A URL is fetched through the outbound guard, at
   * each call: nothing is recorded. So in a durable agent, call it in the step that uses the bytes.
   * @throws FileError when a file cannot be read.
   */
  files(message?: Message, options?: FilesOptions): Promise<ReceivedFile[]>;

  /** The caller's other tasks in this context, oldest first: the latest `limit`, which is 100 by default. */
  earlierTasks(options?: { limit?: number }): Promise<Task[]>;
  /** The turns of those tasks and then this task's own earlier ones, with their steps' results. */
  earlierTurns(options?: EarlierTurnsOptions): Promise<EarlierTurn[]>;
  /**
   * The messages that have come since the last call, perhaps none. If the task would complete with one unread, `run` is
   * called again with it.
   */
  messages(): Promise<Message[]>;
  /** The tasks in `message.referenceTaskIds` that the caller may see. */
  referencedTasks(): Promise<Task[]>;
  /** This task as its last turn left it: the question, the artifacts, the metadata. `undefined` in the first turn. */
  previousTurn(): Promise<Task | undefined>;

  /** Tells followers what is happening. Awaiting it keeps a fast loop from running far ahead of the store. */
  progress(content?: Content, options?: ProgressOptions): Promise<void>;
  /** Adds an artifact, or replaces or extends the one with the given `artifactId`. */
  artifact(content: Content, options?: ChunkOptions): Promise<void>;
  /** Sets these keys of the task's own `metadata`. */
  annotate(metadata: Record<string, unknown>): Promise<void>;
  /** Adds one artifact, chunk by chunk, and gives its whole text. */
  stream(source: Chunks | (() => Chunks | Promise<Chunks>), options?: ArtifactOptions): Promise<string>;

  /**
   * Delegates to the agent at a URL, or behind a client, and gives its completed task or its message. Its questions go
   * to this task's caller, and it is canceled if this task ends first.
   * @throws DelegationError when that task fails, is rejected or is canceled.
   */
  call(
    agent: string | URL | Client,
    content: Content,
    options?: DelegationOptions & { skill?: undefined },
  ): Promise<Reply>;
  /** The same for a skill, whose output it gives. Both sides are checked against the card. */
  call<S extends SkillTypes<S> = UnknownSkills, Id extends keyof S & string = keyof S & string>(
    agent: string | URL | Client<S>,
    input: NoInfer<S[Id]["input"]>,
    options: DelegationOptions & { skill: Id },
  ): Promise<S[Id]["output"]>;

  /** Ends the turn with a question. The answer starts a new turn: `run` is called again. */
  needInput(question: Content | undefined, options?: EventOptions): TurnEnd;
  /** Like `needInput`, for when the caller has to authorize something first. */
  needAuth(question: Content | undefined, options?: EventOptions): TurnEnd;
  /** Ends the task: the agent will not do this. */
  reject(why?: Content, options?: EventOptions): TurnEnd;
  /** Ends the task: it went wrong. Unlike the text of a thrown error, `why` is shown to the caller. */
  fail(why?: Content, options?: EventOptions): TurnEnd;
  /** Ends the task as canceled: the work was called off on the agent's side. */
  cancel(why?: Content, options?: EventOptions): TurnEnd;
  /** Completes the task with a status message, where returning the content would make it an artifact. */
  complete(message?: Content, options?: EventOptions): TurnEnd;
  /**
   * Answers with a bare Message, in an agent with `mayReply: true`. After any other output the caller knows of the
   * task, and this is `complete`.
   */
  reply(message: Content): TurnEnd;
}
