import type { Duration } from "../../protocol/duration.ts";
import type { KnownOptions } from "../../protocol/options.ts";
import type { MessageOptions } from "../messages/send-request.ts";
import type { HeaderOptions } from "./headers.ts";

/** How often a call is made when it fails for a passing reason. */
export interface RetryPolicy {
  /** The first one included. 4 by default. */
  attempts?: number;
  /** No attempt starts later than this after the first failure. Ten seconds by default. */
  within?: Duration;
}

/** What a client sets for every call, and one call can set anew. */
export interface Patience {
  /** A call that takes longer, with its retries and to the end of its stream, throws a `DeadlineError`. */
  timeout?: Duration;
  /** With `false`, each request is made once. */
  retry?: RetryPolicy | false;
  /** How long a cut stream or send keeps trying to reach the agent again before it throws. A minute by default. */
  resumeFor?: Duration;
}

/** What any one call can carry. Its headers and extensions are added to the client's. */
export interface CallOptions extends Omit<HeaderOptions, "token">, Patience {
  /** Gives up the call, which then throws the signal's reason. A task that it started goes on. */
  signal?: AbortSignal;
  /** Told the extensions that the agent activated, if there are any. */
  onExtensions?: (uris: string[]) => void;
}

/** What `follow` takes beside the task's id. */
export interface FollowOptions extends CallOptions {
  /** Ends also at a question that only a guest can answer, where the task's owner would otherwise wait. */
  stopAtAnyQuestion?: boolean;
}

/** What `send` and `stream` take beside the content. */
export interface SendOptions extends MessageOptions, CallOptions {}

export const PATIENCE_OPTIONS: KnownOptions<Patience> = {
  timeout: true,
  retry: { attempts: true, within: true },
  resumeFor: true,
};

export const CALL_OPTIONS: KnownOptions<CallOptions> = {
  ...PATIENCE_OPTIONS,
  headers: true,
  extensions: "list",
  signal: true,
  onExtensions: "function",
};

export const SEND_OPTIONS: KnownOptions<SendOptions> = {
  ...CALL_OPTIONS,
  task: true,
  taskId: true,
  contextId: true,
  messageId: true,
  referenceTaskIds: "list",
  metadata: true,
  requestMetadata: true,
  returnImmediately: "boolean",
  historyLength: true,
  acceptedOutputModes: "list",
  webhook: true,
};

/** Marks a request that carries on an earlier one. The circuit breaker lets it through. */
export const SEQUEL = Symbol("sequel");

export interface InnerOptions extends CallOptions {
  /** With `sentAt`, it repeats a message that was first sent then. */
  [SEQUEL]?: { readonly sentAt?: number };
}
