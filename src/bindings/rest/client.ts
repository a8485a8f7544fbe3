import { isObject } from "../../protocol/decode.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { ReportedError } from "../../protocol/read-error.ts";
import { type EncodedCall, type HttpTransportOptions, httpTransport } from "../http/transport.ts";
import type { Transport } from "../transport.ts";
import { writePath } from "./routes.ts";

/** Calls the agent at `url` over HTTP+JSON (spec §11). */
export function restTransport(url: URL, options: HttpTransportOptions): Transport {
  const base = url.pathname.replace(/\/$/, "");
  function encode(name: OperationName, request: object): EncodedCall {
    const operation = options.dialect?.operations[name] ?? OPERATIONS[name];
    const [method = "POST"] = operation.verbs;
    const { path, rest } = writePath(operation, request);
    const body = method === "POST" ? stringifyJson(rest) : undefined;
    const search = body === undefined ? withFields(url.search, rest) : url.search;
    return { method, path: base + path + search, body, result: (answer) => answer, error: reported };
  }
  return httpTransport(url.origin, encode, options);
}

function withFields(search: string, fields: Record<string, unknown>): string {
  const query = new URLSearchParams(search);
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined && value !== null) query.set(name, String(value));
  }
  const text = query.toString();
  return text && `?${text}`;
}

function reported({ code, status, message, details, data }: Record<string, unknown>): ReportedError {
  // 0.3 gives JSON-RPC's error object.
  if (typeof code === "number" && code < 0) return { jsonRpc: code, message, details: isObject(data) && data.details };
  return { http: typeof code === "number" ? code : undefined, grpc: status, message, details };
}
