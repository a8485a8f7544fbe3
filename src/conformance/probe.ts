/** What the checks of one interface work with. It remembers every exchange, and all that has to be cleaned up. */

import { NATS_BINDING } from "../bindings/nats/broker.ts";
import { ConnectionError } from "../bindings/transport.ts";
import { backoffDelay } from "../protocol/backoff.ts";
import { A2AError, type ErrorCode } from "../protocol/errors.ts";
import { OPERATIONS, type OperationName, type ResponseOf } from "../protocol/operations.ts";
import { type Message, type Part, StreamResponse, type Task } from "../protocol/schema.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { isSettled, isTerminal } from "../protocol/states.ts";
import { pause } from "../protocol/unless-aborted.ts";
import { failUnless, Skip, SkipAll, skipUnless } from "./assertions.ts";
import { type RawClient, type RawExchange, type RequestOverrides, stateOf, tryDecode } from "./raw-client.ts";

export interface ProbeOptions {
  readonly card: AgentCard;
  readonly entry: AgentInterface;
  readonly parts: readonly Part[];
  readonly webhookUrl: string;
  readonly wait: number;
  readonly hasCertificate: boolean;
  readonly signal: AbortSignal;
  /** A finished task of each interface so far. */
  readonly finished: { entry: AgentInterface; task: Task }[];
}

export interface Decoded<T> {
  readonly value: T;
  readonly exchange: RawExchange;
}

export const codeOf = ({ error }: RawExchange): ErrorCode | undefined =>
  error instanceof A2AError ? error.code : undefined;
export const freshId = (): string => crypto.randomUUID();
export const isSend = (name: OperationName): boolean => name.startsWith("send");

/** What a correct agent may say to a valid message that it has no use for. */
const DECLINES = /^(CONTENT_TYPE_NOT_SUPPORTED|INVALID_PARAMS|PERMISSION_DENIED|UNAUTHENTICATED)$/;

export class Probe {
  readonly options: ProbeOptions;
  readonly binding: string;
  readonly exchanges: RawExchange[] = [];
  /** The requests that had to be refused. Their replies may echo what was invalid, so their shapes are not judged. */
  readonly invalidOnPurpose = new Set<RawExchange>();
  /** Whether each task that we started was last seen running. */
  readonly tasks = new Map<string, boolean>();
  readonly webhooks = new Set<{ taskId: string; id: string }>();
  readonly messageIds = new Set<string>();
  readonly #client: RawClient;
  readonly #made = new Map<string, Promise<Decoded<Task>>>();
  #timeouts = 0;

  constructor(client: RawClient, options: ProbeOptions) {
    this.#client = client;
    this.options = options;
    const binding = options.entry.protocolBinding.toUpperCase();
    // Its frames carry JSON-RPC, whose rules hold.
    this.binding = binding === NATS_BINDING.toUpperCase() ? "JSONRPC" : binding;
  }

  message(fields: Partial<Message> = {}): Message {
    const messageId = freshId();
    this.messageIds.add(messageId);
    return { messageId, role: "ROLE_USER", parts: [...this.options.parts], ...fields };
  }

  /** Gives an exchange in which the agent said something, be it an error. */
  async call(name: OperationName, request: object, overrides: RequestOverrides = {}): Promise<RawExchange> {
    const { signal, wait } = this.options;
    let exchange = await this.#client.call(name, request, overrides, signal);
    for (let tries = 0; codeOf(exchange) === "RATE_LIMITED" && exchange.error instanceof A2AError; tries++) {
      if (tries === 3) throw new SkipAll("unreachable", "The agent keeps refusing calls as too many");
      await pause(Math.min(wait, (exchange.error.retryAfter ?? 1) * 1000), signal);
      exchange = await this.#client.call(name, request, overrides, signal);
    }
    this.#remember(exchange);
    signal.throwIfAborted();
    const isFirst = this.exchanges.length === 1;
    if (exchange.end === "timeout" && exchange.replies.length === 0) {
      const silence = `${OPERATIONS[name].method} was not answered within ${wait} ms`;
      // An agent that replies with a Message may rightly take its time, but one that never replies is unchecked.
      const hasReplied = this.exchanges.some((each) => isSend(each.name) && each.end !== "timeout");
      skipUnless(!(isSend(name) && hasReplied), silence);
      if (isFirst || isSend(name) || ++this.#timeouts > 1) throw new SkipAll("timeout", silence);
      failUnless(false, exchange, silence);
    }
    if (exchange.error instanceof ConnectionError) {
      if (isFirst || exchange.error.unsent) throw new SkipAll("unreachable", exchange.error.message);
      failUnless(false, exchange, exchange.error.message);
    }
    if (exchange.end === "left" && exchange.replies.length === 0)
      throw new SkipAll("unreachable", `The reply to ${OPERATIONS[name].method} is too large to check`);
    return exchange;
  }

  /** The first reply of an exchange that had to succeed. */
  read<N extends OperationName>(name: N, exchange: RawExchange): Decoded<ResponseOf<N>> {
    const declined = isSend(name) && DECLINES.test(codeOf(exchange) ?? "");
    skipUnless(!declined, `The agent declines the message (${exchange.error?.message}). Give one that it takes.`);
    skipUnless(codeOf(exchange) !== "PERMISSION_DENIED", `These credentials do not permit ${OPERATIONS[name].method}`);
    failUnless(!exchange.error, exchange, `A valid request failed: ${exchange.error?.message}`);
    failUnless(exchange.replies.length > 0, exchange, "The stream closed without an event");
    const value = tryDecode(OPERATIONS[name].response, exchange.replies[0]);
    skipUnless(value, "The reply cannot be read: see the check of shapes");
    return { value: value as ResponseOf<N>, exchange };
  }

  async ask<N extends OperationName>(
    name: N,
    request: object,
    overrides?: RequestOverrides,
  ): Promise<Decoded<ResponseOf<N>>> {
    return this.read(name, await this.call(name, request, overrides));
  }

  /** Fails unless the error is one of `codes`, the first of which is the usual one. */
  async refuses(codes: ErrorCode[], name: OperationName, request: object, overrides?: RequestOverrides): Promise<void> {
    const exchange = await this.call(name, request, { firstEventOnly: true, ...overrides });
    this.invalidOnPurpose.add(exchange);
    const code = codeOf(exchange);
    if (codes.some((each) => each === code)) return;
    skipUnless(code !== "PERMISSION_DENIED", `These credentials do not permit ${OPERATIONS[name].method}`);
    // An agent that declines our message anyway may give that reason first.
    if (isSend(name) && DECLINES.test(code ?? ""))
      await this.start().catch((error: unknown) => {
        if (error instanceof Skip && error.message.startsWith("The agent declines")) throw error;
      });
    failUnless(false, exchange, `${code ? `The error is ${code}` : "It was accepted"}, where ${codes[0]} is due`);
  }

  /** A new task, as it stands at once. */
  async start(fields?: Partial<Message>): Promise<Decoded<Task>> {
    const request = { message: this.message(fields), configuration: { returnImmediately: true } };
    const { value, exchange } = await this.ask("sendMessage", request);
    skipUnless(value.task?.id, "The agent replies with a Message, and starts no task");
    return { value: value.task, exchange };
  }

  /** One task for all the checks that only look at it, once it has settled or the wait is over. */
  sample(): Promise<Decoded<Task>> {
    return this.#once("sample", async () => {
      const { id } = (await this.start()).value;
      const until = Date.now() + this.options.wait;
      for (let polls = 0; ; polls++) {
        const seen = await this.ask("getTask", { id });
        if (isSettled(seen.value.status.state) || Date.now() >= until) return seen;
        await pause(backoffDelay({ initial: 20, max: 1000 }, polls), this.options.signal);
      }
    });
  }

  /** A task that has ended, by our cancelling it if need be. */
  ended(): Promise<Decoded<Task>> {
    return this.#once("ended", async () => {
      const sample = await this.sample();
      if (isTerminal(sample.value.status.state)) return sample;
      const { id } = (await this.start()).value;
      await this.call("cancelTask", { id });
      const seen = await this.ask("getTask", { id });
      skipUnless(isTerminal(seen.value.status.state), "No task came to an end");
      return seen;
    });
  }

  /** Only the first check to ask is failed for a fault on the way. */
  #once(key: string, make: () => Promise<Decoded<Task>>): Promise<Decoded<Task>> {
    const made = this.#made.get(key);
    if (made) return made.catch((error: Error) => Promise.reject(new Skip(error.message)));
    const making = make();
    this.#made.set(key, making);
    return making;
  }

  #remember(exchange: RawExchange): void {
    this.exchanges.push(exchange);
    const { name, replies } = exchange;
    for (const json of replies) {
      const event = tryDecode(StreamResponse, name === "getTask" || name === "cancelTask" ? { task: json } : json);
      const id = event?.task?.id ?? event?.statusUpdate?.taskId;
      if (id && (isSend(name) || this.tasks.has(id))) this.tasks.set(id, !isTerminal(stateOf(event)));
    }
  }
}
