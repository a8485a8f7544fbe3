/** The client's edge for A2A 0.3 and 0.2. Its user sees 1.0. It is loaded when such an agent is first met. */
import { decodeReply } from "../../protocol/decode.ts";
import { A2AError, type ErrorCode } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import { type OperationName, PROTOCOL_VERSION } from "../../protocol/operations.ts";
import type { OutboundCall, Transport } from "../transport.ts";
import { type Dialect, type DialectOperation, GRPC_03, JSON_RPC_03, REST_03 } from "./dialects.ts";
import { type Fields, fieldsOf } from "./mapping.ts";

export { jsonCard, oldInterfaces } from "./card.ts";

export const DIALECTS = [JSON_RPC_03, REST_03, GRPC_03];

/** Asked for no length, some agents give no history, where 1.0 gives all of it. */
const ALL_HISTORY = 2 ** 31 - 1;

/** A transport that takes and gives 1.0, over one that was opened with `dialect`. */
export function dialectTransport(dialect: Dialect, transport: Transport, limits: WireLimits): Transport {
  function operationOf(name: OperationName): DialectOperation {
    const operation = dialect.operations[name];
    if (operation) return operation;
    throw new A2AError("UNSUPPORTED_OPERATION", `The agent speaks a version of A2A before 1.0, which has no ${name}`);
  }

  function toOld(name: OperationName, request: object): Fields {
    const { historyLength = ALL_HISTORY } = fieldsOf(request);
    return fieldsOf(operationOf(name).params.down(name === "getTask" ? { ...request, historyLength } : request));
  }

  function fromOld(name: OperationName, reply: unknown, request: object): unknown {
    const { response, result } = operationOf(name);
    const isProtoJson = dialect.binding === "HTTP+JSON" && name !== "getExtendedAgentCard";
    const old = isProtoJson ? decodeReply(response, reply, limits) : reply;
    let current: unknown;
    try {
      current = result.up(old);
    } catch (error) {
      throw error instanceof A2AError ? new A2AError("INVALID_AGENT_RESPONSE", error.message) : error;
    }
    const { historyLength } = fieldsOf(fieldsOf(request).configuration ?? request);
    if (typeof historyLength === "number") truncateHistory(fieldsOf(fieldsOf(current).task ?? current), historyLength);
    return current;
  }

  return {
    async unary(name, request, outbound) {
      const params = toOld(name, request);
      const call = (fields: Fields): Promise<unknown> => transport.unary(name, fields, withOldHeaders(outbound));
      const reply = await call(params)
        .catch((error: unknown) => {
          // Over REST the 1.x JavaScript SDK takes only a new webhook's `config`, which the Python SDK would refuse.
          const wantsConfig = error instanceof A2AError && error.message.endsWith("missing pushNotificationConfig");
          if (!wantsConfig || dialect !== REST_03 || !params.config) throw error;
          return call({ ...fieldsOf(params.config), taskId: params.taskId });
        })
        .catch((error: unknown) => {
          throw withExactCode(error, name, dialect);
        });
      return fromOld(name, reply, request);
    },
    async *stream(name, request, outbound) {
      const params = toOld(name, request);
      try {
        for await (const batch of transport.stream(name, params, withOldHeaders(outbound))) {
          for (const event of batch) {
            yield [fromOld(name, event, request)];
            if (fieldsOf(fieldsOf(event).statusUpdate ?? event).final === true) return;
          }
        }
      } catch (error) {
        throw withExactCode(error, name, dialect);
      }
    },
    close: () => transport.close?.(),
  };
}

/** Agents read a length of 0 as no limit, and some pass over the length in a send. */
function truncateHistory(task: Fields, length: number): void {
  if (Array.isArray(task.history)) task.history = length > 0 ? task.history.slice(-length) : [];
}

/** No version header means 0.3, and an old agent's rules for web pages may not allow one. */
function withOldHeaders(outbound: OutboundCall): OutboundCall {
  const { "a2a-version": version, "a2a-extensions": extensions, ...rest } = outbound.headers;
  const headers: Record<string, string> = rest;
  if (version && version !== PROTOCOL_VERSION) headers["a2a-version"] = version;
  if (extensions) headers["x-a2a-extensions"] = extensions;
  return { ...outbound, headers };
}

/** The Python SDK begins a gRPC status's message with these. */
const NAMED: Readonly<Record<string, ErrorCode>> = {
  TaskNotCancelableError: "TASK_NOT_CANCELABLE",
  PushNotificationNotSupportedError: "PUSH_NOTIFICATION_NOT_SUPPORTED",
  UnsupportedOperationError: "UNSUPPORTED_OPERATION",
  ContentTypeNotSupportedError: "CONTENT_TYPE_NOT_SUPPORTED",
  InvalidAgentResponseError: "INVALID_AGENT_RESPONSE",
};

/** 0.3's gRPC errors have no details, and one status stands for several errors. The operation tells which. */
function grpcCode({ code, message }: A2AError, name: OperationName): ErrorCode {
  const named = NAMED[/^\w+Error(?=: )/.exec(message)?.[0] ?? ""];
  if (named) return named;
  if (code === "UNSUPPORTED_OPERATION" && name === "cancelTask") return "TASK_NOT_CANCELABLE";
  if (code === "UNSUPPORTED_OPERATION" && name === "getExtendedAgentCard") return "EXTENDED_AGENT_CARD_NOT_CONFIGURED";
  return code === "METHOD_NOT_FOUND" && name.includes("PushNotification") ? "PUSH_NOTIFICATION_NOT_SUPPORTED" : code;
}

/** The Python SDK refuses a cancel over REST with a 409 and a message, and no code. */
function httpCode({ code, message }: A2AError, name: OperationName): ErrorCode {
  const refused = name === "cancelTask" && code === "INTERNAL" && message.includes("cannot be canceled");
  return refused ? "TASK_NOT_CANCELABLE" : code;
}

function withExactCode(error: unknown, name: OperationName, { binding }: Dialect): unknown {
  if (!(error instanceof A2AError)) return error;
  const code = binding === "GRPC" ? grpcCode(error, name) : httpCode(error, name);
  const options = { ...error, cause: error };
  if (code !== "METHOD_NOT_FOUND") return code === error.code ? error : new A2AError(code, error.message, options);
  const message = `The agent does not offer ${name} in A2A 0.3, in which its card says to call it (${error.message})`;
  return new A2AError("UNSUPPORTED_OPERATION", message, options);
}
