import type { JsonObject } from "./shape.ts";

/** The gRPC status names that errors use, with their numbers. */
export const GRPC_STATUS = {
  INVALID_ARGUMENT: 3,
  NOT_FOUND: 5,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
} as const;

interface ErrorForms {
  readonly jsonRpc: number;
  readonly grpc: keyof typeof GRPC_STATUS;
  readonly http: number;
  /** JSON-RPC answers most errors with HTTP 200. These keep their status, which proxies and clients act on. */
  readonly transport?: true;
}

/**
 * Every error, in every binding's form (spec §5.4). The key is the `reason` of its ErrorInfo. A2A owns the JSON-RPC
 * codes -32001 to -32099, so the errors for which it names no code share -32000 and differ in their reason.
 */
const table = {
  INVALID_PARAMS: { jsonRpc: -32602, grpc: "INVALID_ARGUMENT", http: 400 },
  INVALID_REQUEST: { jsonRpc: -32600, grpc: "INVALID_ARGUMENT", http: 400 },
  JSON_PARSE: { jsonRpc: -32700, grpc: "INVALID_ARGUMENT", http: 400 },
  INTERNAL: { jsonRpc: -32603, grpc: "INTERNAL", http: 500 },
  TASK_NOT_FOUND: { jsonRpc: -32001, grpc: "NOT_FOUND", http: 404 },
  METHOD_NOT_FOUND: { jsonRpc: -32601, grpc: "UNIMPLEMENTED", http: 404 },
  UNSUPPORTED_OPERATION: { jsonRpc: -32004, grpc: "FAILED_PRECONDITION", http: 400 },
  TASK_NOT_CANCELABLE: { jsonRpc: -32002, grpc: "FAILED_PRECONDITION", http: 400 },
  PUSH_NOTIFICATION_NOT_SUPPORTED: { jsonRpc: -32003, grpc: "FAILED_PRECONDITION", http: 400 },
  CONTENT_TYPE_NOT_SUPPORTED: { jsonRpc: -32005, grpc: "INVALID_ARGUMENT", http: 400 },
  INVALID_AGENT_RESPONSE: { jsonRpc: -32006, grpc: "INTERNAL", http: 500 },
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: { jsonRpc: -32007, grpc: "FAILED_PRECONDITION", http: 400 },
  EXTENSION_SUPPORT_REQUIRED: { jsonRpc: -32008, grpc: "FAILED_PRECONDITION", http: 400 },
  VERSION_NOT_SUPPORTED: { jsonRpc: -32009, grpc: "FAILED_PRECONDITION", http: 400 },
  UNAUTHENTICATED: { jsonRpc: -32000, grpc: "UNAUTHENTICATED", http: 401, transport: true },
  PERMISSION_DENIED: { jsonRpc: -32000, grpc: "PERMISSION_DENIED", http: 403, transport: true },
  TOO_LARGE: { jsonRpc: -32000, grpc: "RESOURCE_EXHAUSTED", http: 413, transport: true },
  RATE_LIMITED: { jsonRpc: -32000, grpc: "RESOURCE_EXHAUSTED", http: 429, transport: true },
  UNAVAILABLE: { jsonRpc: -32000, grpc: "UNAVAILABLE", http: 503, transport: true },
} as const satisfies Record<string, ErrorForms>;

/** What went wrong. It is the same on every binding. */
export type ErrorCode = keyof typeof table;
export const ERRORS: Readonly<Record<ErrorCode, ErrorForms>> = table;

export const ERROR_INFO = "type.googleapis.com/google.rpc.ErrorInfo";
export const BAD_REQUEST = "type.googleapis.com/google.rpc.BadRequest";

export interface A2AErrorOptions {
  /** The request field at fault, such as `message.parts[0].text`. */
  field?: string;
  /** Context for programs, such as the `taskId`. */
  metadata?: Record<string, string>;
  /** Seconds after which the same request may succeed. */
  retryAfter?: number;
  /** The `WWW-Authenticate` value that says how to authenticate. */
  challenge?: string;
  cause?: unknown;
}

/** An error of the protocol. Its message is shown to the other side; its `cause` never is. */
export class A2AError extends Error {
  override readonly name: string = "A2AError";
  readonly code: ErrorCode;
  readonly field?: string;
  readonly metadata?: Record<string, string>;
  readonly retryAfter?: number;
  readonly challenge?: string;

  constructor(code: ErrorCode, message: string, options: A2AErrorOptions = {}) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.code = code;
    this.field = options.field;
    this.metadata = options.metadata;
    this.retryAfter = options.retryAfter;
    this.challenge = options.challenge;
  }
}

/** The error for one bad request field. `problem` continues the sentence that the field's name begins. */
export function invalidField(field: string, problem: string): A2AError {
  return new A2AError("INVALID_PARAMS", `${field} ${problem}`, { field });
}

export function taskNotFound(taskId: string): A2AError {
  return new A2AError("TASK_NOT_FOUND", `Task ${JSON.stringify(taskId)} was not found`, { metadata: { taskId } });
}

/** The error for a task that cannot do what was asked. `why` continues the sentence that the task begins. */
export function taskRefuses(taskId: string, why: string): A2AError {
  return new A2AError("UNSUPPORTED_OPERATION", `Task ${taskId} ${why}`, { metadata: { taskId } });
}

/** The error for an answer to a question that is a guest's. Its mark tells it from a refusal of the credentials. */
export function guestsQuestion(taskId: string): A2AError {
  return new A2AError("PERMISSION_DENIED", `Someone else must answer task ${taskId}. You can follow it or cancel it.`, {
    metadata: { taskId, waitsFor: "guest" },
  });
}

export function isGuestsQuestion({ code, metadata }: A2AError): boolean {
  return code === "PERMISSION_DENIED" && metadata?.waitsFor === "guest";
}

/** The google.rpc details that travel with an error on every binding. */
export function detailsOf({ code, message, field, metadata }: A2AError): JsonObject[] {
  const info = { "@type": ERROR_INFO, reason: code, domain: "a2a-protocol.org", ...(metadata && { metadata }) };
  if (field === undefined) return [info];
  return [info, { "@type": BAD_REQUEST, fieldViolations: [{ field, description: message }] }];
}
