import { isObject } from "../../protocol/decode.ts";
import { A2AError, detailsOf, ERRORS, invalidField } from "../../protocol/errors.ts";
import { OPERATION_NAMES, OPERATIONS, type OperationName, PROTOCOL_VERSION } from "../../protocol/operations.ts";
import type { Endpoint } from "../endpoint.ts";
import type { HttpRequest, HttpResponse } from "../http.ts";
import { answer, errorHeaders } from "../http-answer.ts";
import { readJsonBody } from "../json-body.ts";

type RequestId = string | number | null;

const CONTENT_TYPE = "application/json";
const BY_METHOD = new Map(OPERATION_NAMES.map((name) => [OPERATIONS[name].method, name]));
const EARLIER_METHODS = {
  "0.1": /^tasks\/(send|sendSubscribe|pushNotification\/[gs]et)$/,
  "0.3":
    /^(message\/(send|stream)|tasks\/(get|list|cancel|resubscribe|pushNotificationConfig\/(set|get|list|delete))|agent\/getAuthenticatedExtendedCard)$/,
};

/** Answers one JSON-RPC POST (spec §9). It never rejects. */
export async function serveJsonRpc(request: HttpRequest, endpoint: Endpoint): Promise<HttpResponse> {
  let id: RequestId = null;
  try {
    const admitted = await endpoint.admit(request);
    const call = readCall(await readJsonBody(request, endpoint.limits));
    id = readId(call);
    const name = readMethod(call);
    const params = call.params ?? {};
    if (!isObject(params)) throw invalidField("params", "must be an object");
    const opening = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`;
    return await answer(admitted, name, params, {
      contentType: CONTENT_TYPE,
      result: (value) => `${opening}${JSON.stringify(value)}}`,
      failure: (error) => errorBody(endpoint.expose(error), id),
    });
  } catch (thrown) {
    const error = endpoint.expose(thrown);
    const { transport, http } = ERRORS[error.code];
    return { status: transport ? http : 200, headers: errorHeaders(error, CONTENT_TYPE), body: errorBody(error, id) };
  }
}

function errorBody(error: A2AError, id: RequestId): string {
  const code = ERRORS[error.code].jsonRpc;
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: error.message, data: detailsOf(error) } });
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

function readId({ id }: Record<string, unknown>): RequestId {
  if (typeof id === "string" || id === null) return id;
  if (id === undefined) throw invalidRequest("id is required: every A2A call has an answer, so none is a notification");
  if (typeof id !== "number") throw invalidRequest("id must be a string, a number or null");
  // Parsing has already rounded a larger number, and the caller would not recognise the answer.
  if (Math.abs(id) > Number.MAX_SAFE_INTEGER) throw invalidRequest("id is too large a number. Send it as a string.");
  return id;
}

function readMethod({ jsonrpc, method }: Record<string, unknown>): OperationName {
  if (jsonrpc !== "2.0") throw invalidRequest('jsonrpc must be "2.0"');
  if (typeof method !== "string") throw invalidRequest("method must be a string");
  const name = BY_METHOD.get(method);
  if (name !== undefined) return name;
  const version = Object.entries(EARLIER_METHODS).find(([, methods]) => methods.test(method))?.[0];
  if (version === undefined) {
    throw new A2AError("METHOD_NOT_FOUND", `A2A has no method ${JSON.stringify(method.slice(0, 100))}`);
  }
  throw new A2AError(
    "VERSION_NOT_SUPPORTED",
    `${method} is a method of A2A version ${version}, and this agent speaks ${PROTOCOL_VERSION}. Upgrade the client.`,
  );
}
