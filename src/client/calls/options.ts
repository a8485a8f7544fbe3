import type { Duration } from "../../protocol/duration.ts";
import type { KnownOptions } from "../../protocol/options.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import type { TaskPushNotificationConfig } from "../../protocol/schema-requests.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import type { HeaderOptions } from "./headers.ts";

/** How often a call is made when it fails for a passing reason. */
export interface RetryPolicy {
  /** The first one included. 4 by default. */
  attempts?: number;
  /** No attempt starts later than this after the first failure. Ten seconds by default. */
  within?: Duration;
}

/** What a client sets for every call, and one call can set anew. */
export interface RetryOptions {
  /** A call that takes longer, with its retries and to the end of its stream, throws a `DeadlineError`. */
  timeout?: Duration;
  /** With `false`, each request is made once. */
  retry?: RetryPolicy | false;
  /** How long a cut stream or send keeps trying to reach the agent again before it throws. A minute by default. */
  resumeFor?: Duration;
}

/** What any one call can carry. Its headers and extensions are added to the client's. */
export interface CallOptions extends Omit<HeaderOptions, "token">, RetryOptions {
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

/** Where a message belongs, and how it is to be answered. */
export interface MessageOptions {
  /** An earlier reply. The message answers its question or, if it has ended, starts a task in the same context. */
  task?: Task | Message;
  taskId?: string;
  contextId?: string;
  /** A random UUID when left out. Keep it when you retry. */
  messageId?: string;
  /** Other tasks that the message is about. */
  referenceTaskIds?: string[];
  /** The message's metadata. */
  metadata?: Record<string, unknown>;
  /** The metadata of the request, beside its message. */
  requestMetadata?: JsonObject;
  /** Answer once the task exists, not at its end or its next question. */
  returnImmediately?: boolean;
  /** How many of the task's latest messages to return. */
  historyLength?: number;
  /** The media types that you can use. */
  acceptedOutputModes?: string[];
  /** Where the agent is to post the task's events. */
  webhook?: string | URL | TaskPushNotificationConfig;
}

/** What `send` and `stream` take beside the content. */
export interface SendOptions extends MessageOptions, CallOptions {}

export const RETRY_OPTIONS: KnownOptions<RetryOptions> = {
  timeout: true,
  retry: { attempts: true, within: true },
  resumeFor: true,
};

export const CALL_OPTIONS: KnownOptions<CallOptions> = {
  ...RETRY_OPTIONS,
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
export const CONTINUATION = Symbol("continuation");

export interface InvokeOptions extends CallOptions {
  /** With `sentAt`, it repeats a message that was first sent then. */
  [CONTINUATION]?: { readonly sentAt?: number };
}
