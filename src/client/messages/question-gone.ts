/** Loaded only when a conversation's answer comes too late. */
import { A2AError } from "../../protocol/errors.ts";
import type { Task } from "../../protocol/schema.ts";
import { isInterrupted, stateInWords } from "../../protocol/states.ts";

/** The error for an answer to a question that its task no longer asks. `task` is how it stands, if the agent has it. */
export function questionGone(taskId: string, task: Task | undefined, cause: A2AError | undefined): A2AError {
  const state = task?.status.state;
  const next =
    state && isInterrupted(state)
      ? "It has asked another, which is in the conversation's `last`. The next message answers that one."
      : `${state ? `It is now ${stateInWords(state)}` : "The agent no longer has it"}. The next message starts a new task.`;
  return new A2AError(
    task ? "UNSUPPORTED_OPERATION" : "TASK_NOT_FOUND",
    `Task ${taskId} no longer waits at the question that this message answers. ${next}`,
    { metadata: { taskId }, cause },
  );
}
