/** What the two halves of the gRPC binding agree on. */
import type { IncomingHttpHeaders } from "node:http2";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { Dialect } from "../v03/dialects.ts";

export const EXTENSIONS_KEY = "a2a-extensions";
/** Both halves read compressed messages, and send none. */
export const CONTENT = { "content-type": "application/grpc", "grpc-accept-encoding": "identity,deflate,gzip" };
/** Calls are bounded one by one. Node's own caps would fail those that are within their limits. */
export const SESSION_OPTIONS = { maxSessionMemory: 2 ** 32 - 1, maxSendHeaderBlockLength: 2 ** 32 - 1 };

export function pathOf(name: OperationName, dialect?: Dialect): string {
  const form = dialect?.operations[name];
  return form ? `/a2a.v1.A2AService/${form.method}` : `/lf.a2a.v1.A2AService/${OPERATIONS[name].method}`;
}

/** Node joins the repeats of every header but `set-cookie`. */
export const headerOf = (headers: IncomingHttpHeaders, name: string): string | undefined => headers[name]?.toString();
