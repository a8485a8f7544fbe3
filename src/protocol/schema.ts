/** The objects of A2A 1.0.1 that make up a task. Each name is both a shape and the type of its JSON. */
import {
  bool,
  bytes,
  choice,
  enumOf,
  type Infer,
  id,
  listOf,
  message,
  plain,
  required,
  string,
  struct,
  timestamp,
  value,
} from "./shape.ts";

export const TaskState = enumOf(
  "TASK_STATE_UNSPECIFIED",
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_REJECTED",
  "TASK_STATE_AUTH_REQUIRED",
);
/** Where a task stands. */
export type TaskState = Infer<typeof TaskState>;

export const Part = message({
  text: choice(1, string),
  /** A file's bytes, in base64. */
  raw: choice(2, bytes),
  /** Where a file can be fetched. */
  url: choice(3, string),
  data: choice(4, value),
  metadata: plain(5, struct),
  filename: plain(6, string),
  mediaType: plain(7, string),
});
/** One piece of content. It has exactly one of `text`, `raw`, `url` and `data`. */
export interface Part extends Infer<typeof Part> {}

export const Message = message({
  /** Chosen by the sender. A retry keeps it. */
  messageId: required(1, id),
  contextId: plain(2, id),
  /** The task that this message continues. */
  taskId: plain(3, id),
  role: required(4, enumOf("ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT")),
  parts: required(5, listOf(Part)),
  metadata: plain(6, struct),
  /** The URIs of the extensions that shaped this message. */
  extensions: plain(7, listOf(string)),
  /** Other tasks that this message is about. */
  referenceTaskIds: plain(8, listOf(id)),
});
/** What one side says to the other. */
export interface Message extends Infer<typeof Message> {}

export const Artifact = message({
  /** Unique within its task. */
  artifactId: required(1, id),
  name: plain(2, string),
  description: plain(3, string),
  parts: required(4, listOf(Part)),
  metadata: plain(5, struct),
  extensions: plain(6, listOf(string)),
});
/** A result of a task. */
export interface Artifact extends Infer<typeof Artifact> {}

export const TaskStatus = message({
  state: required(1, TaskState),
  /** Progress, a question, or the reason for the end. */
  message: plain(2, Message),
  timestamp: plain(3, timestamp),
});
/** A task's state, and what the agent said on entering it. */
export interface TaskStatus extends Infer<typeof TaskStatus> {}

export const Task = message({
  id: required(1, id),
  /** The conversation that this task is part of. */
  contextId: plain(2, id),
  status: required(3, TaskStatus),
  artifacts: plain(4, listOf(Artifact)),
  /** Oldest first. */
  history: plain(5, listOf(Message)),
  metadata: plain(6, struct),
});
/** A piece of work, as it stood at one moment. */
export interface Task extends Infer<typeof Task> {}

export const TaskStatusUpdateEvent = message({
  taskId: required(1, id),
  contextId: required(2, id),
  status: required(3, TaskStatus),
  metadata: plain(4, struct),
});
/** A task has a new status. */
export interface TaskStatusUpdateEvent extends Infer<typeof TaskStatusUpdateEvent> {}

export const TaskArtifactUpdateEvent = message({
  taskId: required(1, id),
  contextId: required(2, id),
  artifact: required(3, Artifact),
  /** The parts extend the artifact of this id. Otherwise they replace it. */
  append: plain(4, bool),
  lastChunk: plain(5, bool),
  metadata: plain(6, struct),
});
/** A task has a new artifact, or more of one. */
export interface TaskArtifactUpdateEvent extends Infer<typeof TaskArtifactUpdateEvent> {}

export const StreamResponse = message({
  task: choice(1, Task),
  message: choice(2, Message),
  statusUpdate: choice(3, TaskStatusUpdateEvent),
  artifactUpdate: choice(4, TaskArtifactUpdateEvent),
});
/** One event of a stream, or the body of one webhook call. Exactly one key is set. */
export interface StreamResponse extends Infer<typeof StreamResponse> {}
