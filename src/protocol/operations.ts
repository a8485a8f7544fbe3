import { StreamResponse, Task } from "./schema.ts";
import { AgentCard } from "./schema-card.ts";
import * as wire from "./schema-requests.ts";
import type { Infer, MessageShape } from "./shape.ts";

/** The version of A2A that everything behind the bindings speaks. */
export const PROTOCOL_VERSION = "1.0";

/** The versions that the edge speaks, the favourite first. */
export const VERSIONS = [PROTOCOL_VERSION, "0.3"] as const;
/** A version of A2A. `"0.3"` includes 0.2. */
export type Version = (typeof VERSIONS)[number];

/** A standard way to carry A2A, by the name that a card gives it. */
export type Binding = "JSONRPC" | "HTTP+JSON" | "GRPC";

export interface Operation {
  /** The name of the JSON-RPC and the gRPC method. */
  readonly method: string;
  readonly request: MessageShape;
  readonly response: MessageShape;
  readonly streams?: true;
  /** The REST verbs; a client uses the first. */
  readonly verbs: readonly ("GET" | "POST" | "DELETE")[];
  /** The REST path, with request fields in braces. */
  readonly path: string;
}

const webhooks = "/tasks/{taskId}/pushNotificationConfigs";

const table = {
  sendMessage: {
    method: "SendMessage",
    request: wire.SendMessageRequest,
    response: wire.SendMessageResponse,
    verbs: ["POST"],
    path: "/message:send",
  },
  sendStreamingMessage: {
    method: "SendStreamingMessage",
    request: wire.SendMessageRequest,
    response: StreamResponse,
    streams: true,
    verbs: ["POST"],
    path: "/message:stream",
  },
  getTask: { method: "GetTask", request: wire.GetTaskRequest, response: Task, verbs: ["GET"], path: "/tasks/{id}" },
  listTasks: {
    method: "ListTasks",
    request: wire.ListTasksRequest,
    response: wire.ListTasksResponse,
    verbs: ["GET"],
    path: "/tasks",
  },
  cancelTask: {
    method: "CancelTask",
    request: wire.CancelTaskRequest,
    response: Task,
    verbs: ["POST"],
    path: "/tasks/{id}:cancel",
  },
  // The spec's prose says POST and its proto says GET.
  subscribeToTask: {
    method: "SubscribeToTask",
    request: wire.SubscribeToTaskRequest,
    response: StreamResponse,
    streams: true,
    verbs: ["POST", "GET"],
    path: "/tasks/{id}:subscribe",
  },
  createTaskPushNotificationConfig: {
    method: "CreateTaskPushNotificationConfig",
    request: wire.TaskPushNotificationConfig,
    response: wire.TaskPushNotificationConfig,
    verbs: ["POST"],
    path: webhooks,
  },
  getTaskPushNotificationConfig: {
    method: "GetTaskPushNotificationConfig",
    request: wire.TaskPushNotificationConfigRequest,
    response: wire.TaskPushNotificationConfig,
    verbs: ["GET"],
    path: `${webhooks}/{id}`,
  },
  listTaskPushNotificationConfigs: {
    method: "ListTaskPushNotificationConfigs",
    request: wire.ListTaskPushNotificationConfigsRequest,
    response: wire.ListTaskPushNotificationConfigsResponse,
    verbs: ["GET"],
    path: webhooks,
  },
  deleteTaskPushNotificationConfig: {
    method: "DeleteTaskPushNotificationConfig",
    request: wire.TaskPushNotificationConfigRequest,
    response: wire.Empty,
    verbs: ["DELETE"],
    path: `${webhooks}/{id}`,
  },
  getExtendedAgentCard: {
    method: "GetExtendedAgentCard",
    request: wire.GetExtendedAgentCardRequest,
    response: AgentCard,
    verbs: ["GET"],
    path: "/extendedAgentCard",
  },
} as const satisfies Record<string, Operation>;

type Table = typeof table;
export type OperationName = keyof Table;
export type StreamingName = { [N in OperationName]: Table[N] extends { streams: true } ? N : never }[OperationName];
export type UnaryName = Exclude<OperationName, StreamingName>;
export type RequestOf<N extends OperationName> = Infer<Table[N]["request"]>;
export type ResponseOf<N extends OperationName> = Infer<Table[N]["response"]>;

/** The eleven operations. Both halves of every binding are driven by this table. */
export const OPERATIONS: Readonly<Record<OperationName, Operation>> = table;
export const OPERATION_NAMES = Object.keys(table) as readonly OperationName[];

export function isStreaming(name: OperationName): name is StreamingName {
  return OPERATIONS[name].streams === true;
}

/**
 * The eleven operations as one interface. The engine and the client both implement it. Requests are already valid,
 * and failures are `A2AError`s. `C` is what one call carries beside its request.
 */
export type Service<C> = {
  [N in OperationName]: (
    request: RequestOf<N>,
    call: C,
  ) => N extends StreamingName ? AsyncIterable<StreamResponse> : Promise<ResponseOf<N>>;
};

/** Checks the versions that a server or an agent is to answer. */
export function checkVersions(versions: readonly Version[]): void {
  if (
    !Array.isArray(versions) ||
    !versions.includes(PROTOCOL_VERSION) ||
    versions.some((each) => !VERSIONS.includes(each))
  )
    throw new TypeError('versions must be ["1.0"] or ["1.0", "0.3"]');
}
