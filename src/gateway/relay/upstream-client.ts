import { ForbiddenAddressError } from "../../bindings/network/address-policy.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { CircuitOpenError } from "../../client/calls/breaker.ts";
import { DeadlineError } from "../../client/calls/deadline.ts";
import { hadNoEffect } from "../../client/calls/retries.ts";
import type { Client } from "../../client/client.ts";
import { A2AError, type ErrorCode, isGuestsQuestion } from "../../protocol/errors.ts";
import type { GatewayContext } from "../context.ts";
import type { GatewayAgent } from "../directory.ts";

/** How long a failure to connect stands for all calls, and how often an agent's failures are logged. */
const PAUSE = 1000;
/** Refusals of what the gateway did, which a caller could do nothing about. */
const GATEWAY_FAULTS: readonly ErrorCode[] = [
  "UNAUTHENTICATED",
  "PERMISSION_DENIED",
  "VERSION_NOT_SUPPORTED",
  "METHOD_NOT_FOUND",
];
/** The agent may have begun before it answered so. */
const MAY_HAVE_RUN: readonly ErrorCode[] = ["INTERNAL", "UNAVAILABLE", "INVALID_AGENT_RESPONSE", "TOO_LARGE"];

/** Whether the agent is known to have done nothing with a request that failed so. */
export function wasRefused(error: unknown): boolean {
  return error instanceof A2AError ? !MAY_HAVE_RUN.includes(error.code) : hadNoEffect(error);
}

/**
 * The gateway's client of one agent. It carries the gateway's credentials, and nothing of a caller's request but its
 * content.
 */
export class UpstreamClient {
  readonly agent: GatewayAgent;
  readonly #gateway: GatewayContext;
  readonly #timeout: number;
  readonly #hide: (text: string) => string;
  readonly #required: string[];
  #client: Promise<Client> | undefined;
  #waiting = 0;
  #users = 0;
  #onIdle: (() => void) | undefined;
  #quietUntil = 0;
  #isClosed = false;

  constructor(gateway: GatewayContext, agent: GatewayAgent, timeout: number, hide: (text: string) => string) {
    this.agent = agent;
    this.#gateway = gateway;
    this.#timeout = timeout;
    this.#hide = hide;
    const { extensions = [] } = agent.card.capabilities;
    this.#required = extensions.filter(({ required }) => required).flatMap(({ uri }) => uri || []);
  }

  /** Those of a caller's extensions that the client does not send anyway. */
  optional(extensions: readonly string[]): string[] | undefined {
    return extensions.length === 0 ? undefined : extensions.filter((uri) => !this.#required.includes(uri));
  }

  /** Runs `work`, unless too many calls are waiting for this agent. */
  async use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    if (this.#waiting >= this.#gateway.config.limits.running)
      throw new A2AError("RATE_LIMITED", "Too many calls are waiting for this agent. Try again.", { retryAfter: 1 });
    this.#waiting++;
    this.#users++;
    try {
      return await work(await (this.#client ?? this.#connect()));
    } finally {
      this.#waiting--;
      this.#release();
    }
  }

  /** Keeps the client open for a stream, until the function that it gives is called. */
  hold(): () => void {
    this.#users++;
    return () => this.#release();
  }

  /** Takes what a call to the agent threw, and throws what the caller is told. */
  readonly fail = (error: unknown): never => {
    if (error instanceof A2AError && (!GATEWAY_FAULTS.includes(error.code) || isGuestsQuestion(error))) {
      const { code, message, field, retryAfter, metadata } = error;
      const hidden = metadata && Object.entries(metadata).map(([key, value]) => [key, this.#hide(value)]);
      throw new A2AError(code, this.#hide(message), {
        field,
        retryAfter,
        metadata: hidden && Object.fromEntries(hidden),
      });
    }
    const now = this.#gateway.clock.now();
    if (now >= this.#quietUntil && !(error instanceof CircuitOpenError)) {
      this.#quietUntil = now + PAUSE;
      this.#gateway.logger.warn({ err: error, agent: this.agent.slug }, "A call to an agent failed");
    }
    if (error instanceof A2AError)
      throw new A2AError("INTERNAL", "The agent refused the hub, not you. The hub's log has the cause.");
    if (error instanceof ForbiddenAddressError)
      throw new A2AError(
        "UNSUPPORTED_OPERATION",
        "The hub may not call this agent's address. Its operator can allow it with --allow-host (allowHosts).",
      );
    // A gateway that is closing cuts its own calls, and another replica may take them.
    if (error instanceof ConnectionError && error.lasting && !this.#isClosed)
      throw new A2AError(
        "INTERNAL",
        "The hub cannot call this agent until its operator acts. The hub's log has the cause.",
      );
    const why = error instanceof DeadlineError ? "The agent did not answer in time" : "The hub cannot reach the agent";
    throw new A2AError("UNAVAILABLE", `${why}. Try again.`, { retryAfter: 1 });
  };

  /** Whether a call is waiting for its answer. */
  get isBusy(): boolean {
    return this.#waiting > 0;
  }

  /** Closes once the last call and stream have ended. */
  retire(onClosed: () => void): void {
    this.#onIdle = () => {
      this.close();
      onClosed();
    };
    if (this.#users === 0) this.#onIdle();
  }

  close(): void {
    this.#isClosed = true;
    this.#client?.then(
      (client) => client.close(),
      () => {},
    );
  }

  #release(): void {
    if (--this.#users === 0) this.#onIdle?.();
  }

  #connect(): Promise<Client> {
    const { upstreams, options, clock } = this.#gateway;
    const signal = AbortSignal.timeout(this.#timeout);
    // Callers retry, and a retry here would multiply theirs.
    const how = { signal, retry: false, breaker: options.breaker, extensions: this.#required } as const;
    this.#client = upstreams.connect(this.agent, how).catch((error: unknown) => {
      clock.after(PAUSE, () => {
        this.#client = undefined;
      });
      return this.fail(error);
    });
    return this.#client;
  }
}
