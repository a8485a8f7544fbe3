import { QUESTION_KEY } from "../protocol/content.ts";
import { A2AError, invalidField } from "../protocol/errors.ts";
import { accepts, mediaTypeOf } from "../protocol/media-types.ts";
import type { Message } from "../protocol/schema.ts";
import { isInterrupted, isTerminal, stateInWords } from "../protocol/states.ts";
import type { Core } from "./core.ts";
import { RECALL_LIMIT } from "./recall.ts";
import type { TaskRecord } from "./record.ts";

/** Refuses a message that this agent cannot take, whatever its task. */
export function checkMessage({ agent }: Core, message: Message): void {
  if ((message.referenceTaskIds?.length ?? 0) > RECALL_LIMIT) {
    throw invalidField("message.referenceTaskIds", `must have at most ${RECALL_LIMIT} items`);
  }
  if (!agent.inputModes) return;
  const modes = [...agent.inputModes, ...(agent.skills ?? []).flatMap((skill) => skill.inputModes ?? [])];
  for (const [index, part] of message.parts.entries()) {
    if (accepts(modes, mediaTypeOf(part))) continue;
    const field = `message.parts[${index}]`;
    throw new A2AError(
      "CONTENT_TYPE_NOT_SUPPORTED",
      `${field} is of a media type that this agent does not take. It takes ${modes.join(", ")}.`,
      { field },
    );
  }
}

/** Refuses a message that its task is not waiting for. */
export function checkAnswer(record: TaskRecord, message: Message): void {
  const { id, state } = record;
  if (message.contextId !== undefined && message.contextId !== record.contextId) {
    throw invalidField("message.contextId", `is not the context of task ${id}`);
  }
  const refuse = (why: string): A2AError =>
    new A2AError("UNSUPPORTED_OPERATION", `Task ${id} ${why}`, { metadata: { taskId: id } });
  if (isTerminal(state))
    throw refuse(`has ended as ${stateInWords(state)}. To go on, send its contextId without a taskId.`);
  if (!isInterrupted(state)) throw refuse("is working. Wait for it to ask a question or to end.");
  if (record.outOfBand) throw refuse("waits for a credential that arrives out of band, not for a message.");
  const question = message.metadata?.[QUESTION_KEY];
  if (question !== undefined && question !== record.fold.status.message?.messageId) {
    throw refuse("has moved on to another question than the one that this message answers.");
  }
}
