import { truncate } from "../../protocol/characters.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError, detailsOf, ERRORS, invalidField } from "../../protocol/errors.ts";
import { longNumericId, parseJson } from "../../protocol/json-numbers.ts";
import { isStreaming, OPERATION_NAMES, OPERATIONS, PROTOCOL_VERSION } from "../../protocol/operations.ts";
import { memoized } from "../../protocol/shared-encodings.ts";
import { writeReply } from "../../protocol/write-json.ts";
import type { Endpoint } from "../endpoint.ts";
import { readJsonBody } from "../http/json-body.ts";
import type { HttpRequest, HttpResponse } from "../http/server.ts";
import { answer, errorEvent, errorHeaders, STREAM_HEADERS } from "../http/server.ts";
import { type Dialect, JSON_RPC_03, type Method, operationsOf } from "../v03/dialects.ts";
import { errorObject03 } from "../v03/errors.ts";
import { dialectHandler } from "../v03/server.ts";

const CONTENT_TYPE = "application/json";
/** The versions have no method's name in common, so the name tells which one a call is in. */
const BY_METHOD = new Map<string, Method>([
  ...OPERATION_NAMES.map((name) => [OPERATIONS[name].method, { name }] as const),
  ...operationsOf(JSON_RPC_03).map(([name, { method }]) => [method, { name, dialect: JSON_RPC_03 }] as const),
]);
const METHODS_01 = /^tasks\/(send|sendSubscribe|pushNotification\/[gs]et)$/;

/** Answers one JSON-RPC POST (spec §9). It never rejects. */
export async function serveJsonRpc(request: HttpRequest, endpoint: Endpoint): Promise<HttpResponse> {
  /** As JSON, since the caller must get back the very digits that it sent. */
  let id = "null";
  let method: Method | undefined;
  try {
    const admitted = await endpoint.admit(request);
    let longId: string | undefined;
    const body = await readJsonBody(request, endpoint.limits, (text) => {
      const json = parseJson(text);
      longId = longNumericId(json, text);
      return json;
    });
    const call = readCall(body);
    id = longId ?? JSON.stringify(readId(call));
    method = readMethod(call);
    const { name, dialect } = method;
    const params = call.params ?? {};
    if (!isObject(params)) throw invalidField("params", "must be an object");
    // The SDKs of 0.3 answer a call without an id as if it were null, and its conformance suite counts on that.
    if (call.id === undefined && !dialect)
      throw invalidRequest("id is required: every A2A call has an answer, so none is a notification");
    const opening = `{"jsonrpc":"2.0","id":${id},"result":`;
    return await answer(dialect ? dialectHandler(dialect, admitted, endpoint.limits) : admitted, name, params, {
      contentType: CONTENT_TYPE,
      result: (value) => `${opening}${memoized(value, writeReply)}}`,
      failure: (error) => errorBody(endpoint.expose(error), id, dialect),
    });
  } catch (thrown) {
    const error = endpoint.expose(thrown);
    const { transport, http } = ERRORS[error.code];
    const body = errorBody(error, id, method?.dialect);
    // The 0.3 SDKs read the answer to a streaming method only as a stream.
    if (method?.dialect && isStreaming(method.name) && !transport)
      return { status: 200, headers: { ...STREAM_HEADERS }, body: errorEvent(body) };
    return { status: transport ? http : 200, headers: errorHeaders(error, CONTENT_TYPE), body };
  }
}

function errorBody(error: A2AError, id: string, dialect: Dialect | undefined): string {
  const reported = dialect
    ? errorObject03(error)
    : { code: ERRORS[error.code].jsonRpc, message: error.message, data: detailsOf(error) };
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify(reported)}}`;
}

function invalidRequest(message: string): A2AError {
  return new A2AError("INVALID_REQUEST", message);
}

function readCall(body: unknown): Record<string, unknown> {
  if (isObject(body)) return body;
  if (body === undefined) throw new A2AError("JSON_PARSE", "The request has no body");
  if (Array.isArray(body)) throw invalidRequest("A2A has no batches. Send each call in a request of its own.");
  throw invalidRequest("The request must be a JSON object");
}

function readId({ id = null }: Record<string, unknown>): string | number | null {
  if (typeof id === "string" || id === null) return id;
  if (typeof id !== "number") throw invalidRequest("id must be a string, a number or null");
  // It has a fraction or an exponent, so parsing has rounded it, and the caller would not recognise the answer.
  if (Math.abs(id) > Number.MAX_SAFE_INTEGER) throw invalidRequest("id is too large a number. Send it as a string.");
  return id;
}

function readMethod({ jsonrpc, method }: Record<string, unknown>): Method {
  if (jsonrpc !== "2.0") throw invalidRequest('jsonrpc must be "2.0"');
  if (typeof method !== "string") throw invalidRequest("method must be a string");
  const known = BY_METHOD.get(method);
  if (known !== undefined) return known;
  if (!METHODS_01.test(method)) {
    throw new A2AError("METHOD_NOT_FOUND", `A2A has no method ${JSON.stringify(truncate(method, 100))}`);
  }
  throw new A2AError(
    "VERSION_NOT_SUPPORTED",
    `${method} is a method of A2A version 0.1, and this agent speaks ${PROTOCOL_VERSION}. Upgrade the client.`,
  );
}
