/** The requests and responses of A2A 1.0.1's operations. */
import { Message, Task, TaskState } from "./schema.ts";
import {
  bool,
  choice,
  explicit,
  type Infer,
  id,
  int32,
  listOf,
  message,
  plain,
  required,
  string,
  struct,
  timestamp,
} from "./shape.ts";

export const TaskPushNotificationConfig = message({
  tenant: plain(1, id),
  /** Made by the agent when left out. */
  id: plain(2, id),
  taskId: plain(3, id),
  url: required(4, string),
  /** Comes back in the `X-A2A-Notification-Token` header of each call. */
  token: plain(5, string),
  /** Comes back in the `Authorization` header of each call. */
  authentication: plain(6, message({ scheme: required(1, string), credentials: plain(2, string) })),
});
/** A webhook: where an agent posts the events of one task. */
export interface TaskPushNotificationConfig extends Infer<typeof TaskPushNotificationConfig> {}

export const SendMessageConfiguration = message({
  /** The media types that the caller can use. */
  acceptedOutputModes: plain(1, listOf(string)),
  taskPushNotificationConfig: plain(2, TaskPushNotificationConfig),
  /** How many of the latest messages to return. */
  historyLength: explicit(3, int32),
  /** Answer once the task exists, not at its end or its next question. */
  returnImmediately: plain(4, bool),
});
/** How a send is to be answered. */
export interface SendMessageConfiguration extends Infer<typeof SendMessageConfiguration> {}

export const SendMessageRequest = message({
  tenant: plain(1, id),
  message: required(2, Message),
  configuration: plain(3, SendMessageConfiguration),
  metadata: plain(4, struct),
});
/** A message, with how it is to be answered. */
export interface SendMessageRequest extends Infer<typeof SendMessageRequest> {}

export const SendMessageResponse = message({ task: choice(1, Task), message: choice(2, Message) });
/** Exactly one key is set. */
export interface SendMessageResponse extends Infer<typeof SendMessageResponse> {}

export const GetTaskRequest = message({ tenant: plain(1, id), id: required(2, id), historyLength: explicit(3, int32) });
/** Names a task to read, and how many of its latest messages to include. */
export interface GetTaskRequest extends Infer<typeof GetTaskRequest> {}

export const ListTasksRequest = message({
  tenant: plain(1, id),
  contextId: plain(2, id),
  status: plain(3, TaskState),
  /** From 1 to 100; 50 when left out. */
  pageSize: explicit(4, int32),
  pageToken: plain(5, string),
  historyLength: explicit(6, int32),
  /** Only tasks whose status is this recent or more. */
  statusTimestampAfter: plain(7, timestamp),
  includeArtifacts: explicit(8, bool),
});
/** Which tasks to list, and which page of them. */
export interface ListTasksRequest extends Infer<typeof ListTasksRequest> {}

export const ListTasksResponse = message({
  /** Latest status first. */
  tasks: required(1, listOf(Task)),
  /** Empty on the last page. */
  nextPageToken: required(2, string),
  pageSize: required(3, int32),
  /** The matches on all pages together. */
  totalSize: required(4, int32),
});
/** One page of tasks. */
export interface ListTasksResponse extends Infer<typeof ListTasksResponse> {}

export const CancelTaskRequest = message({ tenant: plain(1, id), id: required(2, id), metadata: plain(3, struct) });
/** Names a task to cancel. */
export interface CancelTaskRequest extends Infer<typeof CancelTaskRequest> {}

export const SubscribeToTaskRequest = message({ tenant: plain(1, id), id: required(2, id) });
/** Names an unfinished task to follow. */
export interface SubscribeToTaskRequest extends Infer<typeof SubscribeToTaskRequest> {}

export const TaskPushNotificationConfigRequest = message({
  tenant: plain(1, id),
  taskId: required(2, id),
  id: required(3, id),
});
/** Names one webhook, to get it or to delete it. */
export interface TaskPushNotificationConfigRequest extends Infer<typeof TaskPushNotificationConfigRequest> {}

export const ListTaskPushNotificationConfigsRequest = message({
  taskId: required(1, id),
  pageSize: plain(2, int32),
  pageToken: plain(3, string),
  tenant: plain(4, id),
});
/** Names the task whose webhooks are to be listed. */
export interface ListTaskPushNotificationConfigsRequest extends Infer<typeof ListTaskPushNotificationConfigsRequest> {}

// The spec leaves both fields optional. Stating them as required makes a reader fill in `[]` and `""`.
export const ListTaskPushNotificationConfigsResponse = message({
  configs: required(1, listOf(TaskPushNotificationConfig)),
  nextPageToken: required(2, string),
});
/** One page of a task's webhooks. */
export interface ListTaskPushNotificationConfigsResponse
  extends Infer<typeof ListTaskPushNotificationConfigsResponse> {}

export const GetExtendedAgentCardRequest = message({ tenant: plain(1, id) });
/** Asks for the card that an authenticated caller sees. */
export interface GetExtendedAgentCardRequest extends Infer<typeof GetExtendedAgentCardRequest> {}

export const Empty = message({});
/** The answer to a call that gives nothing. */
export type Empty = Record<never, never>;
