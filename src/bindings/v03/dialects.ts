/** The table of operations again, for each of the three bindings of A2A 0.3. */
import { type Binding, OPERATIONS, type Operation, type OperationName } from "../../protocol/operations.ts";
import { jsonCard, protoCard } from "./card.ts";
import { between, type Fields, fieldsOf, list, type Mapping, object, same } from "./mapping.ts";
import { JSON_OBJECTS, PROTO_OBJECTS, webhook } from "./objects.ts";
import * as proto from "./schema.ts";

export interface DialectOperation extends Operation {
  readonly params: Mapping;
  readonly result: Mapping;
}

/** How one binding spells 0.3, which has every operation but `listTasks`. */
export interface Dialect {
  readonly binding: Binding;
  readonly operations: Readonly<Partial<Record<OperationName, DialectOperation>>>;
}

/** What a method on the wire stands for. One of 1.0 has no dialect. */
export interface Method {
  readonly name: OperationName;
  readonly dialect?: Dialect;
}

type Changes = Pick<DialectOperation, "params" | "result"> & Partial<Operation>;
type ChangesByOperation = Record<Exclude<OperationName, "listTasks">, Changes>;

function dialect(binding: Binding, table: ChangesByOperation): Dialect {
  const operations = Object.entries(table).map(([name, changes]) => {
    const operation = OPERATIONS[name as OperationName];
    return [name, { ...operation, path: `/v1${operation.path}`, ...changes }];
  });
  return { binding, operations: Object.fromEntries(operations) };
}

export function operationsOf({ operations }: Dialect): [OperationName, DialectOperation][] {
  return Object.entries(operations) as [OperationName, DialectOperation][];
}

const nothing = object({});
const byId = object({ id: same, historyLength: same, metadata: same });

const jsonWebhook = between(
  ({ taskId, pushNotificationConfig }) => ({ taskId, ...fieldsOf(webhook.up(pushNotificationConfig)) }),
  (config) => ({ taskId: config.taskId, pushNotificationConfig: webhook.down(config) }),
);
const jsonWebhooks = list(jsonWebhook);
const jsonWebhookName = object({ taskId: ["id", same], id: ["pushNotificationConfigId", same] });

export const JSON_RPC_03 = dialect("JSONRPC", {
  sendMessage: { method: "message/send", params: JSON_OBJECTS.send, result: JSON_OBJECTS.event },
  sendStreamingMessage: { method: "message/stream", params: JSON_OBJECTS.send, result: JSON_OBJECTS.event },
  getTask: { method: "tasks/get", params: byId, result: JSON_OBJECTS.task },
  cancelTask: { method: "tasks/cancel", params: byId, result: JSON_OBJECTS.task },
  subscribeToTask: { method: "tasks/resubscribe", params: byId, result: JSON_OBJECTS.event },
  createTaskPushNotificationConfig: {
    method: "tasks/pushNotificationConfig/set",
    params: jsonWebhook,
    result: jsonWebhook,
  },
  getTaskPushNotificationConfig: {
    method: "tasks/pushNotificationConfig/get",
    params: jsonWebhookName,
    result: jsonWebhook,
  },
  listTaskPushNotificationConfigs: {
    method: "tasks/pushNotificationConfig/list",
    params: jsonWebhookName,
    result: {
      up: (old) => (Array.isArray(old) ? { configs: jsonWebhooks.up(old) } : old),
      down: (page) => jsonWebhooks.down(fieldsOf(page).configs),
    },
  },
  deleteTaskPushNotificationConfig: {
    method: "tasks/pushNotificationConfig/delete",
    params: jsonWebhookName,
    result: { up: () => ({}), down: () => null },
  },
  getExtendedAgentCard: { method: "agent/getAuthenticatedExtendedCard", params: nothing, result: jsonCard },
});

/** The ids in a resource name, such as `tasks/7/pushNotificationConfigs/a`. */
function idsIn(name: unknown): { taskId?: string; id?: string } {
  const [task = "", id] = (typeof name === "string" ? name : "").split(/\/pushNotificationConfigs(?:\/|$)/);
  return { taskId: task.replace(/^tasks\//, ""), id };
}

const nameOf = ({ taskId, id }: Fields): string => `tasks/${taskId ?? ""}/pushNotificationConfigs/${id ?? ""}`;
const taskId: Mapping = { up: (name) => idsIn(name).taskId, down: (id) => `tasks/${id}` };
const taskName = object({ id: ["name", taskId], historyLength: same });
const webhookName = between(
  ({ name }) => idsIn(name),
  (ids) => ({ name: nameOf(ids) }),
);
const protoWebhook = between(
  ({ name, pushNotificationConfig }) => ({ ...idsIn(name), ...fieldsOf(webhook.up(pushNotificationConfig)) }),
  (config) => ({ name: nameOf(config), pushNotificationConfig: webhook.down(config) }),
);
const creation = between(
  (old) => {
    const config = fieldsOf(protoWebhook.up(old.config ?? old));
    return { ...config, taskId: old.taskId ?? idsIn(old.parent).taskId, id: config.id || old.configId };
  },
  (config) => ({ parent: taskId.down(config.taskId ?? ""), configId: config.id, config: protoWebhook.down(config) }),
);

const send = { request: proto.SendMessageRequest, params: PROTO_OBJECTS.send };
const takesTaskName = { request: proto.NamingRequest, params: taskName };
const takesWebhookName = { request: proto.NamingRequest, params: webhookName };
const givesEvent = { response: proto.StreamResponse, result: PROTO_OBJECTS.event };
const givesTask = { response: proto.Task, result: PROTO_OBJECTS.task };
const givesWebhook = { response: proto.Webhook, result: protoWebhook };
const givesWebhooks = {
  response: proto.ListWebhooksResponse,
  result: object({ configs: list(protoWebhook), nextPageToken: same }),
};
const page = { pageSize: same, pageToken: same };

export const GRPC_03 = dialect("GRPC", {
  sendMessage: { ...send, ...givesEvent },
  sendStreamingMessage: { ...send, ...givesEvent },
  getTask: { ...takesTaskName, ...givesTask },
  cancelTask: { ...takesTaskName, ...givesTask },
  subscribeToTask: { method: "TaskSubscription", ...takesTaskName, ...givesEvent },
  createTaskPushNotificationConfig: { request: proto.CreateWebhookRequest, params: creation, ...givesWebhook },
  getTaskPushNotificationConfig: { ...takesWebhookName, ...givesWebhook },
  listTaskPushNotificationConfigs: {
    method: "ListTaskPushNotificationConfig",
    request: proto.ListWebhooksRequest,
    params: object({ taskId: ["parent", taskId], ...page }),
    ...givesWebhooks,
  },
  deleteTaskPushNotificationConfig: { ...takesWebhookName, result: nothing },
  getExtendedAgentCard: { method: "GetAgentCard", params: nothing, response: proto.AgentCard, result: protoCard },
});

/** What a path or a query holds is spelled as in 1.0. */
const inUrl = { params: object({ id: same, taskId: same, historyLength: same, ...page }) };

export const REST_03 = dialect("HTTP+JSON", {
  sendMessage: { ...send, ...givesEvent },
  sendStreamingMessage: { ...send, ...givesEvent },
  getTask: { ...inUrl, ...givesTask },
  cancelTask: { ...inUrl, ...givesTask },
  subscribeToTask: { verbs: ["GET", "POST"], ...inUrl, ...givesEvent },
  createTaskPushNotificationConfig: {
    request: proto.CreateWebhookBody,
    params: between(creation.up, (config) => ({ ...fieldsOf(creation.down(config)), taskId: config.taskId })),
    ...givesWebhook,
  },
  getTaskPushNotificationConfig: { ...inUrl, ...givesWebhook },
  listTaskPushNotificationConfigs: { ...inUrl, ...givesWebhooks },
  deleteTaskPushNotificationConfig: { ...inUrl, result: nothing },
  // The Python SDK reads the JSON schema's card here, and the JavaScript SDK can read that too.
  getExtendedAgentCard: { path: "/v1/card", params: nothing, result: jsonCard },
});
