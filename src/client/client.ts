import type { BoundedFetch } from "../bindings/http/bounded-fetch.ts";
import { ConnectionError, eachOf, type Transport } from "../bindings/transport.ts";
import type { Content } from "../protocol/content.ts";
import { WIRE_LIMITS, type WireLimits } from "../protocol/limits.ts";
import {
  isStreaming,
  OPERATION_NAMES,
  type OperationName,
  type RequestOf,
  type ResponseOf,
  type StreamingName,
} from "../protocol/operations.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import { declaredRepeats, type Repeats } from "../protocol/repeats.ts";
import type { Artifact, Message, StreamResponse, Task } from "../protocol/schema.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";
import type { Breaker } from "./calls/breaker.ts";
import { callerOf } from "./calls/caller.ts";
import { inTime, streamInTime } from "./calls/deadline.ts";
import { type HeaderOptions, withHeaders } from "./calls/headers.ts";
import { type Interceptor, intercepted } from "./calls/interceptors.ts";
import {
  CALL_OPTIONS,
  type CallOptions,
  type FollowOptions,
  type Patience,
  SEND_OPTIONS,
  type SendOptions,
} from "./calls/options.ts";
import { Routes } from "./calls/routes.ts";
import { unchecked } from "./discovery/no-trust-policy.ts";
import { type Conversation, type ConversationOptions, conversationWith } from "./messages/conversation.ts";
import type { ReceivedFile } from "./messages/files.ts";
import { sendRequest } from "./messages/send-request.ts";
import { sendingOf } from "./messages/sending.ts";
import type { SkillOptions, SkillTypes, UnknownSkills } from "./skills/types.ts";

type Without<T, Other> = T & { [K in Exclude<keyof Other, keyof T>]?: undefined };

/** A Task or a Message. The fields of both can be read, and `if (reply.status)` tells them apart. */
export type Reply = Without<Task, Message> | Without<Message, Task>;

type Outcome<N extends OperationName> = N extends StreamingName
  ? AsyncGenerator<StreamResponse, void, undefined>
  : Promise<ResponseOf<N>>;

type Operations = {
  [N in OperationName]: Partial<RequestOf<N>> extends RequestOf<N>
    ? (request?: RequestOf<N>, options?: CallOptions) => Outcome<N>
    : (request: RequestOf<N>, options?: CallOptions) => Outcome<N>;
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

interface ClientParts {
  card: AgentCard;
  routes: Routes;
  signature?: CardSignature;
  /** The interface's when left out. */
  url?: string;
  limits?: Partial<WireLimits>;
  usual: Patience;
  breaker?: Breaker;
  /** The first is the outermost. */
  interceptors?: readonly Interceptor[];
  /** Without it, no file can be downloaded. */
  fetch?: BoundedFetch;
  cutsSilence?: boolean;
  repeatsNow?: () => Promise<Repeats | undefined>;
}

/** A task gathers many messages and artifacts, so a reply may be several times the size of the largest request. */
export function clientLimits(given: Partial<WireLimits> = {}): WireLimits {
  const { messageBytes = 8 * WIRE_LIMITS.messageBytes, nesting = WIRE_LIMITS.nesting } = given;
  return { messageBytes, nesting, idLength: given.idLength ?? WIRE_LIMITS.idLength };
}

/** A client over one transport that has no network to recover from, such as an agent in this process. */
export function createClient(
  options: HeaderOptions & Pick<ClientParts, "card" | "url" | "limits"> & { transport: Transport },
): Client {
  const { card, transport, url, limits } = options;
  const [entry] = card.supportedInterfaces;
  if (entry === undefined) throw new TypeError(`The card of ${JSON.stringify(card.name)} lists no interface`);
  const routes = new Routes({ entry, transport, headers: withHeaders(options) });
  return clientOf({ card, routes, url, limits, usual: { retry: false } });
}

export function clientOf(parts: ClientParts): Client {
  const { card, routes, usual, interceptors = [] } = parts;
  const limits = clientLimits(parts.limits);
  const repeats = declaredRepeats(card);
  const caller = interceptors.reduceRight(intercepted, callerOf({ ...parts, limits, repeats }));
  const sending = sendingOf({ ...parts, caller, repeats, streams: card.capabilities.streaming === true });

  const operations = Object.fromEntries(
    OPERATION_NAMES.map((name) => [
      name,
      isStreaming(name)
        ? (request: object = {}, options: CallOptions = {}) => {
            checkOptions(name, options, CALL_OPTIONS);
            return streamInTime(options, usual, (call) => eachOf(caller.stream(name, request, call), call.signal));
          }
        : async (request: object = {}, options: CallOptions = {}) => {
            checkOptions(name, options, CALL_OPTIONS);
            return await inTime(options, usual, (call) => caller.unary(name, request, call));
          },
    ]),
  ) as Operations;

  const client: Client = {
    ...operations,
    card,
    signature: parts.signature ?? unchecked(card),
    get interface() {
      return routes.current.entry;
    },
    url: parts.url ?? routes.current.entry.url,
    async send(content, options = {}) {
      checkOptions("send", options, SEND_OPTIONS);
      const request = sendRequest(content, options);
      const { task, message } = await inTime(options, usual, (call) => sending.send(request, call));
      // `readReply` has seen one of the two.
      return (task ?? message) as Reply;
    },
    stream(content, options = {}) {
      checkOptions("stream", options, SEND_OPTIONS);
      const request = sendRequest(content, options);
      return streamInTime(options, usual, (call) => sending.stream(request, call));
    },
    follow(taskId, options = {}) {
      checkOptions("follow", options, { ...CALL_OPTIONS, stopAtAnyQuestion: true });
      return streamInTime(options, usual, (call) =>
        sending.follow(taskId, call, async (task) =>
          (await import("./messages/ownership.ts")).outlastsQuestion(client, task, call),
        ),
      );
    },
    skill: async (...call) => (await import("./skills/call-skill.ts")).callSkill(client, ...call),
    conversation(options = {}) {
      checkOptions("conversation", options, SEND_OPTIONS);
      return conversationWith(client, options);
    },
    async files(source, options) {
      checkOptions("files", options, { signal: true } satisfies KnownOptions<typeof options>);
      return (await import("./messages/files.ts")).filesOf(source, (url) => client.download(url, options));
    },
    async download(url, options = {}) {
      checkOptions("download", options, { signal: true, maxBytes: true } satisfies KnownOptions<typeof options>);
      const { signal, maxBytes = limits.messageBytes } = options;
      if (!parts.fetch) throw new TypeError("This client has no network to download from");
      const response = await parts.fetch(url, { signal, follow: true, maxBytes, seconds: 300 });
      if (!response.ok) throw new ConnectionError(`${new URL(url).origin} answered with HTTP ${response.status}`);
      return new Uint8Array(await response.arrayBuffer());
    },
    close: () => routes.close(),
  };
  return client;
}
