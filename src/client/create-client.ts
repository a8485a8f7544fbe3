import type { BoundedFetch } from "../bindings/http/bounded-fetch.ts";
import { eachOf, type Transport } from "../bindings/transport.ts";
import type { TaskFold } from "../protocol/fold.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { isStreaming, OPERATION_NAMES, type OperationName } from "../protocol/operations.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import { declaredRepeats, type Repeats } from "../protocol/repeats.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";
import type { Breaker } from "./calls/breaker.ts";
import { streamWithDeadline, withDeadline } from "./calls/deadline.ts";
import { Failover } from "./calls/failover.ts";
import { type HeaderOptions, withHeaders } from "./calls/headers.ts";
import { type Interceptor, intercepted } from "./calls/interceptors.ts";
import { invokerOf } from "./calls/invoker.ts";
import {
  CALL_OPTIONS,
  type CallOptions,
  type FollowOptions,
  type RetryOptions,
  SEND_OPTIONS,
} from "./calls/options.ts";
import type { Client, Operations, Reply } from "./client.ts";
import { clientLimits } from "./connect-options.ts";
import { unverifiedSignature } from "./discovery/no-trust-policy.ts";
import { conversationWith } from "./messages/conversation.ts";
import { sendRequest } from "./messages/send-request.ts";
import { senderOf } from "./messages/sender.ts";

interface ClientParts {
  card: AgentCard;
  failover: Failover;
  signature?: CardSignature;
  /** The interface's when left out. */
  url?: string;
  limits?: Partial<WireLimits>;
  defaults: RetryOptions;
  breaker?: Breaker;
  /** The first is the outermost. */
  interceptors?: readonly Interceptor[];
  /** Without it, no file can be downloaded. */
  fetch?: BoundedFetch;
  hasResponseTimeout?: boolean;
  repeatsNow?: () => Promise<Repeats | undefined>;
}

/** A client over one transport that has no network to recover from, such as an agent in this process. */
export function createClient(
  options: HeaderOptions & Pick<ClientParts, "card" | "url" | "limits"> & { transport: Transport },
): Client {
  const { card, transport, url, limits } = options;
  const [entry] = card.supportedInterfaces;
  if (entry === undefined) throw new TypeError(`The card of ${JSON.stringify(card.name)} lists no interface`);
  const failover = new Failover({ entry, transport, headers: withHeaders(options) });
  return clientOf({ card, failover, url, limits, defaults: { retry: false } });
}

export function clientOf(parts: ClientParts): Client {
  const { card, failover, defaults, interceptors = [] } = parts;
  const limits = clientLimits(parts.limits);
  const repeats = declaredRepeats(card);
  const invoker = interceptors.reduceRight(intercepted, invokerOf({ ...parts, limits, repeats }));
  const sender = senderOf({ ...parts, invoker, repeats, streams: card.capabilities.streaming === true });

  function operation(name: OperationName) {
    if (isStreaming(name)) {
      return (request: object = {}, options: CallOptions = {}) => {
        checkOptions(name, options, CALL_OPTIONS);
        return streamWithDeadline(options, defaults, (call) =>
          eachOf(invoker.stream(name, request, call), call.signal),
        );
      };
    }
    return async (request: object = {}, options: CallOptions = {}) => {
      checkOptions(name, options, CALL_OPTIONS);
      return await withDeadline(options, defaults, (call) => invoker.unary(name, request, call));
    };
  }
  const operations = Object.fromEntries(OPERATION_NAMES.map((name) => [name, operation(name)])) as Operations;

  const client: Client = {
    ...operations,
    card,
    signature: parts.signature ?? unverifiedSignature(card),
    get interface() {
      return failover.current.entry;
    },
    url: parts.url ?? failover.current.entry.url,
    async send(content, options = {}) {
      checkOptions("send", options, SEND_OPTIONS);
      const request = sendRequest(content, options);
      const { task, message } = await withDeadline(options, defaults, (call) => sender.send(request, call));
      // `readReply` has seen one of the two.
      return (task ?? message) as Reply;
    },
    stream(content, options = {}) {
      checkOptions("stream", options, SEND_OPTIONS);
      const request = sendRequest(content, options);
      return streamWithDeadline(options, defaults, (call) => sender.stream(request, call));
    },
    follow(taskId, options = {}) {
      checkOptions("follow", options, { ...CALL_OPTIONS, stopAtAnyQuestion: true });
      return streamWithDeadline(options, defaults, (call) => {
        const outlasts = call.stopAtAnyQuestion ? undefined : ownerCheck(client, call);
        return sender.follow(taskId, call, outlasts);
      });
    },
    skill: async (...call) => (await import("./skills/call-skill.ts")).callSkill(client, ...call),
    conversation(options = {}) {
      checkOptions("conversation", options, SEND_OPTIONS);
      return conversationWith(client, options);
    },
    async files(source, options) {
      checkOptions("files", options, { signal: true } satisfies KnownOptions<typeof options>);
      const { filesOf } = await import("./messages/files.ts");
      return filesOf(source, async (url) => ({ bytes: await client.download(url, options) }));
    },
    async download(url, options = {}) {
      checkOptions("download", options, { signal: true, maxBytes: true } satisfies KnownOptions<typeof options>);
      const { signal, maxBytes = limits.messageBytes } = options;
      return (await import("./messages/files.ts")).download(parts.fetch, url, { signal, maxBytes });
    },
    close: () => failover.close(),
  };
  return client;
}

/** Tells whether this caller owns a task that waits for a guest, and so cannot answer. A yes is remembered. */
function ownerCheck(
  client: Client,
  { stopAtAnyQuestion: _, ...call }: FollowOptions,
): (task: TaskFold) => Promise<boolean> {
  let isOwner = false;
  return async (task) => {
    const { waitsForOthers } = await import("../protocol/guest-question.ts");
    isOwner ||= await waitsForOthers(task, (request) => client.listTasks(request, call));
    call.signal?.throwIfAborted();
    return isOwner;
  };
}
