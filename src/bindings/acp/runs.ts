/** A task, seen as a run. */
import { textOf } from "../../protocol/content.ts";
import { NOT_FOR_OWNER } from "../../protocol/guest-question.ts";
import type { Message, Task, TaskState } from "../../protocol/schema.ts";
import { isTerminal, stateInWords } from "../../protocol/states.ts";
import { questionOf } from "../../protocol/structured-input.ts";
import { idPrefixAt, instantOfId } from "../../protocol/uuid-time.ts";
import { agentMessage, artifactMessage } from "./messages.ts";
import { type AcpMessage, type AcpRun, UUID } from "./wire.ts";

export const STATUS: Record<TaskState, AcpRun["status"]> = {
  TASK_STATE_UNSPECIFIED: "created",
  TASK_STATE_SUBMITTED: "created",
  TASK_STATE_WORKING: "in-progress",
  TASK_STATE_INPUT_REQUIRED: "awaiting",
  TASK_STATE_AUTH_REQUIRED: "awaiting",
  TASK_STATE_COMPLETED: "completed",
  TASK_STATE_CANCELED: "cancelled",
  TASK_STATE_FAILED: "failed",
  TASK_STATE_REJECTED: "failed",
};

export function toRun(agent: string, task: Task): AcpRun {
  const { id, contextId = "", status } = task;
  const { state, message } = status;
  const run: AcpRun = {
    run_id: id,
    agent_name: agent,
    // Clients refuse any other id, and a task that began in A2A may have one.
    session_id: UUID.test(contextId) ? contextId : undefined,
    status: STATUS[state],
    output: outputOf(agent, task),
    created_at: createdAt(id),
    finished_at: isTerminal(state) ? status.timestamp : undefined,
  };
  if (run.status === "awaiting") {
    // ACP has no way to say whom a run awaits, and the guest reads the same run.
    const notice = questionOf(task)?.needsGuest ? [{ text: `${NOT_FOR_OWNER}\n` }] : [];
    run.await_request = {
      type: "message",
      message: agentMessage(agent, [...notice, ...(message?.parts ?? [{ text: "" }])]),
    };
  }
  if (run.status === "failed") {
    run.error = {
      code: state === "TASK_STATE_REJECTED" ? "invalid_input" : "server_error",
      message: textOf(message) || `The run ended as ${stateInWords(state)}`,
      data: { state },
    };
  }
  return run;
}

/** A message for each artifact, and one for the last words of a task that completed. */
function outputOf(agent: string, { artifacts = [], status }: Task): AcpMessage[] {
  const output = artifacts.filter(({ parts }) => parts.length > 0).map((each) => artifactMessage(agent, each));
  if (status.state === "TASK_STATE_COMPLETED" && status.message) output.push(agentMessage(agent, status.message.parts));
  return output;
}

/** ACP has no answer without a run, so a bare Message stands as one that is over. Nothing is stored under its id. */
export function taskOfReply(message: Message): Task {
  // The message's own id may be any text that the agent chose.
  const id = `${idPrefixAt(Date.now())}-7${crypto.randomUUID().slice(15)}`;
  const { contextId } = message;
  return { id, contextId, status: { state: "TASK_STATE_COMPLETED", message, timestamp: createdAt(id) } };
}

/** The engine's ids are UUIDv7, which begin with their time. */
function createdAt(id: string): string {
  return new Date(instantOfId(id)).toISOString();
}
