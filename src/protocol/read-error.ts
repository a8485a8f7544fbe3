import { isObject } from "./decode.ts";
import { A2AError, type A2AErrorOptions, BAD_REQUEST, ERROR_INFO, ERRORS, type ErrorCode } from "./errors.ts";

/** What a binding found in an agent's error. Any of it may be missing or malformed. */
export interface ReportedError extends Pick<A2AErrorOptions, "retryAfter" | "challenge"> {
  readonly message: unknown;
  readonly details?: unknown;
  readonly jsonRpc?: unknown;
  /** A gRPC status name. */
  readonly grpc?: unknown;
  readonly http?: number;
}

const CODES = Object.keys(ERRORS) as ErrorCode[];

/** The error that an agent meant, judged by the most exact of the forms that it used. */
export function readError({ message, details, jsonRpc, grpc, http, retryAfter, challenge }: ReportedError): A2AError {
  const detail = (type: string): Record<string, unknown> | undefined =>
    Array.isArray(details) ? details.find((item) => isObject(item) && item["@type"] === type) : undefined;
  const info = detail(ERROR_INFO);
  const violations = detail(BAD_REQUEST)?.fieldViolations;
  const field: unknown = Array.isArray(violations) ? violations[0]?.field : undefined;
  const entries = isObject(info?.metadata) ? Object.entries(info.metadata) : undefined;
  const texts = entries?.filter((entry): entry is [string, string] => typeof entry[1] === "string");
  const code =
    CODES.find((name) => name === info?.reason) ??
    CODES.find((name) => !ERRORS[name].transport && ERRORS[name].jsonRpc === jsonRpc) ??
    CODES.find((name) => ERRORS[name].transport && ERRORS[name].http === http) ??
    CODES.find((name) => ERRORS[name].grpc === grpc) ??
    CODES.find((name) => ERRORS[name].http === http) ??
    (http === 502 || http === 504 ? "UNAVAILABLE" : "INTERNAL");
  return new A2AError(code, typeof message === "string" && message ? message : `The agent answered with ${code}`, {
    field: typeof field === "string" ? field : undefined,
    metadata: texts && Object.fromEntries(texts),
    retryAfter,
    challenge,
  });
}
