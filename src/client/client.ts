import type { Content } from "../protocol/content.ts";
import type { OperationName, RequestOf, ResponseOf, StreamingName } from "../protocol/operations.ts";
import type { Artifact, Message, StreamResponse, Task } from "../protocol/schema.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";
import type { CallOptions, FollowOptions, SendOptions } from "./calls/options.ts";
import type { ReceivedFile } from "./messages/files.ts";
import type { SkillOptions, SkillTypes, UnknownSkills } from "./skills/types.ts";

type Without<T, Other> = T & { [K in Exclude<keyof Other, keyof T>]?: undefined };

/** A Task or a Message. The fields of both can be read, and `if (reply.status)` tells them apart. */
export type Reply = Without<Task, Message> | Without<Message, Task>;

type OperationResult<N extends OperationName> = N extends StreamingName
  ? AsyncGenerator<StreamResponse, void, undefined>
  : Promise<ResponseOf<N>>;

export type Operations = {
  [N in OperationName]: Partial<RequestOf<N>> extends RequestOf<N>
    ? (request?: RequestOf<N>, options?: CallOptions) => OperationResult<N>
    : (request: RequestOf<N>, options?: CallOptions) => OperationResult<N>;
};

/** One agent, ready to be called: `send`, `stream`, and the eleven operations under the spec's names. */
export interface Client<S extends SkillTypes<S> = UnknownSkills> extends Operations {
  readonly card: AgentCard;
  /** What the `trust` policy made of the card's signatures. */
  readonly signature: CardSignature;
  /** The entry of the card that calls go to. It changes when that one cannot be reached. */
  readonly interface: AgentInterface;
  /** What the client was connected with. */
  readonly url: string;
  /** Says something, and waits until the task ends or asks a question. */
  send(content: Content | Message, options?: SendOptions): Promise<Reply>;
  /**
   * Says something when the loop begins, and gives each event. It outlasts a cut connection, with no gap and no repeat,
   * and polls an agent that cannot stream. Leaving the loop does not cancel the task.
   */
  stream(content: Content | Message, options?: SendOptions): AsyncGenerator<StreamResponse, void, undefined>;
  /**
   * Like `stream`, for a task that exists: the task as it stands, then its events until it ends or asks a question.
   * For the task's owner it goes on past a question that only a guest can answer.
   */
  follow(taskId: string, options?: FollowOptions): AsyncGenerator<StreamResponse, void, undefined>;
  /**
   * Calls a skill and gives its output. Both sides are checked against the card. Without an output schema, a result
   * that has a file is given as all its Parts.
   * @throws SkillError when the task fails, or asks a question that `onQuestion` does not answer.
   */
  skill<Id extends keyof S & string>(id: Id, input: S[Id]["input"], options?: SkillOptions): Promise<S[Id]["output"]>;
  /** Keeps the ids from turn to turn. `options` apply to every turn. */
  conversation(options?: ConversationOptions): Conversation;
  /** The files in a reply as bytes, whether they came inline, in chunks or as a URL to `download`. */
  files(source: Task | Message | Artifact, options?: Pick<CallOptions, "signal">): Promise<ReceivedFile[]>;
  /** Reads the file at a Part's `url`: behind the guard, without credentials, within `messageBytes` and five minutes. */
  download(url: string, options?: Pick<CallOptions, "signal"> & { maxBytes?: number }): Promise<Uint8Array>;
  /** Frees connections. An idle client never keeps a process alive, so calling this is optional. */
  close(): void;
}

/**
 * Turns with one agent, one at a time. Each answers the open question, or starts a task in the same context. If the
 * question has gone meanwhile, one turn throws, and `last` then shows how its task stands.
 */
export interface Conversation extends Pick<Client, "send" | "stream"> {
  /** Set by the first reply. */
  readonly contextId: string | undefined;
  /** The latest reply, as far as it was read. Give it as `task` to take the conversation up again. */
  readonly last: Reply | undefined;
}

/** What applies to every turn. `task` or `contextId` takes up an earlier conversation. */
export type ConversationOptions = Omit<SendOptions, "messageId" | "taskId">;
