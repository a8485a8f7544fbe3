import type { PeerFetch } from "../bindings/peers.ts";
import { ConnectionError, type Departure, type Transport } from "../bindings/transport.ts";
import type { Content } from "../protocol/content.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { WIRE_LIMITS, type WireLimits } from "../protocol/limits.ts";
import {
  isStreaming,
  OPERATION_NAMES,
  type OperationName,
  type RequestOf,
  type ResponseOf,
  type StreamingName,
  type UnaryName,
} from "../protocol/operations.ts";
import type { Message, StreamResponse, Task } from "../protocol/schema.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";
import { type HeaderOptions, holdsCredentials, withHeaders } from "./headers.ts";
import { explained, readEvents, readReply } from "./replies.ts";
import { type Resumption, resumed } from "./resumption.ts";
import { type MessageOptions, sendRequest } from "./send-request.ts";

/** What any one call can carry. Its headers and extensions are added to the client's. */
export interface CallOptions extends Omit<HeaderOptions, "token"> {
  /** Gives up the call, which then throws the signal's reason. A task that it started goes on. */
  signal?: AbortSignal;
  /** Told the extensions that the agent activated, if there are any. */
  onExtensions?: (uris: string[]) => void;
}

export interface FollowOptions extends CallOptions {
  /** How long a cut stream keeps trying to reach the agent again before it throws. A minute by default. */
  resumeFor?: Duration;
}

export interface SendOptions extends MessageOptions, FollowOptions {}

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
export interface Client extends Operations {
  readonly card: AgentCard;
  /** What the `trust` policy made of the card's signatures. */
  readonly signature: CardSignature;
  /** The entry of the card that calls go to. */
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
  /** Like `stream`, for a task that exists: the task as it stands, then its events until it ends or asks a question. */
  follow(taskId: string, options?: FollowOptions): AsyncGenerator<StreamResponse, void, undefined>;
  /** Reads the file at a Part's `url`: behind the guard, without credentials, within `messageBytes` and five minutes. */
  download(url: string, options?: Pick<CallOptions, "signal">): Promise<Uint8Array>;
  /** Frees connections. An idle client never keeps a process alive, so calling this is optional. */
  close(): void;
}

export interface ClientOptions extends HeaderOptions {
  card: AgentCard;
  signature?: CardSignature;
  transport: Transport;
  /** The card's first when left out. */
  interface?: AgentInterface;
  /** The interface's when left out. */
  url?: string;
  limits?: Partial<WireLimits>;
  /** Without it, no file can be downloaded. */
  fetch?: PeerFetch;
  /** Throws if the transport leads where credentials may not go. */
  checkCredentials?: () => void;
}

/** A task gathers many messages and artifacts, so a reply may be several times the size of the largest request. */
export function clientLimits(given: Partial<WireLimits> = {}): WireLimits {
  const { messageBytes = 8 * WIRE_LIMITS.messageBytes, nesting = WIRE_LIMITS.nesting } = given;
  return { messageBytes, nesting, idLength: given.idLength ?? WIRE_LIMITS.idLength };
}

/** A client over any transport. */
export function createClient(options: ClientOptions): Client {
  const { card, transport, checkCredentials } = options;
  const chosen = options.interface ?? card.supportedInterfaces[0];
  if (chosen === undefined) throw new TypeError(`The card of ${JSON.stringify(card.name)} lists no interface`);
  const { tenant } = chosen;
  const limits = clientLimits(options.limits);
  const standing = withHeaders(options);
  if (holdsCredentials(standing)) checkCredentials?.();

  function departure({ signal, onExtensions, headers, extensions }: CallOptions): Departure {
    if (!headers && !extensions) return { headers: standing, signal, onExtensions };
    const merged = withHeaders({ headers, extensions }, standing);
    if (holdsCredentials(merged)) checkCredentials?.();
    return { headers: merged, signal, onExtensions };
  }

  function addressed(request: { tenant?: string }): object {
    return tenant && !request.tenant ? { ...request, tenant } : request;
  }

  async function unary(name: UnaryName, request: object, call: CallOptions): Promise<unknown> {
    try {
      return readReply(name, await transport.unary(name, addressed(request), departure(call)), limits);
    } catch (error) {
      throw explained(error);
    }
  }

  const operations = Object.fromEntries(
    OPERATION_NAMES.map((name) => [
      name,
      (request: object = {}, call: CallOptions = {}) =>
        isStreaming(name)
          ? readEvents(() => transport.stream(name, addressed(request), departure(call)), limits)
          : unary(name, request, call),
    ]),
  ) as Operations;

  const streams = card.capabilities.streaming === true;

  function resumption(call: FollowOptions): Resumption {
    return {
      subscribe: streams ? (id) => operations.subscribeToTask({ id }, call) : undefined,
      get: (id) => operations.getTask({ id }, call),
      patience: toMilliseconds(call.resumeFor ?? 60_000, "resumeFor"),
      signal: call.signal,
    };
  }

  async function* sendOnce(content: Content | Message, call: SendOptions): AsyncIterable<StreamResponse> {
    yield await operations.sendMessage(sendRequest(content, { ...call, returnImmediately: true }), call);
  }

  return {
    ...operations,
    card,
    signature:
      options.signature ??
      (card.signatures ? { status: "unverifiable", reason: "No key is trusted" } : { status: "absent" }),
    interface: chosen,
    url: options.url ?? chosen.url,
    async send(content, call = {}) {
      const { task, message } = await operations.sendMessage(sendRequest(content, call), call);
      // `readReply` has seen one of the two.
      return (task ?? message) as Reply;
    },
    stream: (content, call = {}) =>
      resumed(
        streams ? operations.sendStreamingMessage(sendRequest(content, call), call) : sendOnce(content, call),
        resumption(call),
      ),
    follow: (taskId, call = {}) => resumed(taskId, resumption(call)),
    async download(url, { signal } = {}) {
      if (!options.fetch) throw new TypeError("This client has no network to download from");
      const response = await options.fetch(url, { signal, follow: true, maxBytes: limits.messageBytes, seconds: 300 });
      if (!response.ok) throw new ConnectionError(`${new URL(url).origin} answered with HTTP ${response.status}`);
      return new Uint8Array(await response.arrayBuffer());
    },
    close: () => transport.close?.(),
  };
}
