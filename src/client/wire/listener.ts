/** What `connect`'s option `onRequest` is told. Every text has `[hidden]` in the place of a credential. */
import type { Binding, OperationName, Version } from "../../protocol/operations.ts";

/** The operation of A2A that a request carries. */
export interface RecordedCall {
  readonly operation: OperationName;
  readonly binding: Binding | "NATS";
  readonly version: Version;
}

/** One request as it left. A retry or a resumption is one of its own. */
export interface RecordedRequest {
  /** `POST` for gRPC. */
  readonly method: string;
  /** For gRPC, the path is `/service/Method`. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  /** For gRPC, the message as JSON. Only a call has its body recorded. */
  readonly body?: string;
  /** The body is longer than the 65,536 characters that are given. */
  readonly truncated?: true;
  /** Absent from a request for a card, a token, a key or a file. */
  readonly call?: RecordedCall;
}

/** The head of an HTTP response. gRPC has none. */
export interface RecordedResponse {
  readonly status: number;
  /** Only those that matter to A2A and to caching. */
  readonly headers: Readonly<Record<string, string>>;
}

/** The body of a response, or one event of its stream. Only those of a call and of a card are recorded. */
export interface RecordedMessage {
  readonly body: string;
  readonly truncated?: true;
  /** The whole body, parsed, with nothing hidden. `undefined` if it is not JSON, or nests too deep. */
  readonly json: unknown;
  /** The name that the stream gave this event. */
  readonly event?: string;
  /** Whether it should hold the operation's result: it is whole and within the limits, and no status or name says otherwise. */
  readonly isResult: boolean;
}

/** Is told what comes of one request. */
export interface ResponseListener {
  onResponse?(response: RecordedResponse): void;
  onMessage?(message: RecordedMessage): void;
  /** Called once. There is no `error` if the request succeeded, or if its caller gave it up. */
  onEnd?(error?: unknown): void;
}

/** @param hide Hides this request's credentials in any other text, such as an error's message. */
// biome-ignore lint/suspicious/noConfusingVoidType: with `undefined`, a listener that only logs would need a return
export type RequestListener = (request: RecordedRequest, hide: (text: string) => string) => ResponseListener | void;
