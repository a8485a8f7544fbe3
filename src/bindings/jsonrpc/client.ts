import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { ReportedError } from "../../protocol/read-error.ts";
import { type EncodedCall, type HttpTransportOptions, httpTransport } from "../http/transport.ts";
import type { Transport } from "../transport.ts";

/** Calls the agent at `url` over JSON-RPC (spec §9). */
export function jsonRpcTransport(url: URL, options: HttpTransportOptions): Transport {
  const path = url.pathname + url.search;
  let lastId = 0;
  function encode(name: OperationName, params: object): EncodedCall {
    const id = ++lastId;
    const body = stringifyJson({
      jsonrpc: "2.0",
      id,
      method: (options.dialect?.operations[name] ?? OPERATIONS[name]).method,
      params,
    });
    return { method: "POST", path, body, result: (answer) => resultOf(answer, id), error: reported };
  }
  return httpTransport(url.origin, encode, options);
}

function resultOf(answer: Record<string, unknown>, id: number): unknown {
  // An operation that returns nothing may answer with a null result.
  if (answer.id === id || answer.id === String(id)) return answer.result === null ? {} : answer.result;
  throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's reply is not a JSON-RPC response with this call's id");
}

function reported({ code, message, data }: Record<string, unknown>): ReportedError {
  return { jsonRpc: code, message, details: isObject(data) ? data.details : data };
}
