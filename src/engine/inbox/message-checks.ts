import type { Side } from "../../agent/schemas.ts";
import { modesOf } from "../../agent/skill-modes.ts";
import type { AnySkill } from "../../agent/skills.ts";
import { QUESTION_KEY } from "../../protocol/content.ts";
import { A2AError, invalidField, taskRefuses } from "../../protocol/errors.ts";
import { accepts, mediaTypeOf, overlaps } from "../../protocol/media-types.ts";
import type { Message } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import { asksGuest, isInterrupted, isTerminal, stateInWords } from "../../protocol/states.ts";
import { tagOf } from "../../protocol/structured-input.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Core } from "../core.ts";
import { isSelector } from "./selection.ts";

/** Each may become a turn. */
const UNREAD_LIMIT = 100;

/** The modes of a skill or, with none selected, of the agent and the skills that it may come to serve. `undefined` is any. */
function modesFor({ agent }: Core, skill: AnySkill | undefined, side: Side): readonly string[] | undefined {
  const defaults = agent[`${side}Modes`];
  if (skill) return modesOf(skill, side) ?? defaults;
  if (!defaults) return undefined;
  const skills: readonly AnySkill[] = agent.skills ?? [];
  return [...defaults, ...skills.flatMap((each) => (agent.run && each.run ? [] : (modesOf(each, side) ?? [])))];
}

/** @param asked The question that the message answers. One that asks for text or data takes it, whatever the modes. */
export function checkInputModes(
  core: Core,
  { parts }: Message,
  skill: AnySkill | undefined,
  asked?: "structured" | "menu",
): void {
  // Beside a typed skill's data, other parts are context, and only modes that someone declared restrict them.
  if (skill?.input && !skill.inputModes && !core.agent.inputModes) return;
  const own = modesFor(core, skill, "input");
  if (!own) return;
  const context = skill?.input ? ["text/plain", ...(skill.inputModes ?? core.agent.inputModes ?? [])] : [];
  const modes = [...new Set([...own, ...context, ...(asked ? ["text/plain", "application/json"] : [])])];
  const index = parts.findIndex((part) => !accepts(modes, mediaTypeOf(part)) && !(skill && isSelector(part)));
  if (index < 0) return;
  const field = `message.parts[${index}]`;
  throw new A2AError(
    "CONTENT_TYPE_NOT_SUPPORTED",
    `${field} is of a media type that ${nameOf(skill)} does not take. It takes ${modes.join(", ")}.`,
    { field },
  );
}

/** Refuses to start work whose result the caller could not use. */
export function checkOutputModes(core: Core, { configuration }: SendMessageRequest, skill: AnySkill | undefined): void {
  const wanted = configuration?.acceptedOutputModes;
  if (!wanted?.length) return;
  const modes = modesFor(core, skill, "output");
  if (!modes || overlaps(modes, wanted)) return;
  const field = "configuration.acceptedOutputModes";
  throw new A2AError(
    "CONTENT_TYPE_NOT_SUPPORTED",
    `${field} has no media type that ${nameOf(skill)} gives. It gives ${modes.join(", ")}.`,
    { field },
  );
}

const nameOf = (skill: AnySkill | undefined): string => (skill ? `the skill ${skill.id}` : "this agent");

export function questionIsClosed(taskId: string): A2AError {
  return taskRefuses(taskId, "no longer asks that question: it has been answered at the agent that it came from.");
}

/** Refuses a message for a task that has ended, or is in another context. */
export function checkOpen({ id, state, contextId }: TaskRecord, message: Message): void {
  if (message.contextId !== undefined && message.contextId !== contextId)
    throw invalidField("message.contextId", `is not the context of task ${id}`);
  if (isTerminal(state))
    throw taskRefuses(id, `has ended as ${stateInWords(state)}. To go on, send its contextId without a taskId.`);
}

/**
 * Whether an owner's message is an answer, and so not for the inbox: the task is asking the owner, or the message says
 * that it answers a question. A late "yes" must be refused, and not taken for a new request.
 */
export function isAnswer({ state, outOfBand, fold }: TaskRecord, { parts, metadata }: Message): boolean {
  if (isInterrupted(state) && !outOfBand && !asksGuest(fold.status)) return true;
  if (parts.some((part) => tagOf(part, "structured_input"))) return true;
  const id = metadata?.[QUESTION_KEY];
  if (id === undefined || (outOfBand && id === fold.status.message?.messageId)) return false;
  const message = fold.history.findLast(({ messageId }) => messageId === id);
  return !asksGuest({ state: "TASK_STATE_INPUT_REQUIRED", message });
}

/** Refuses a message for an inbox that is full. */
export function checkRoomInInbox({ id, inbox, size }: TaskRecord, { logBytes }: Core["limits"]): void {
  if ((inbox?.size ?? 0) >= UNREAD_LIMIT) throw taskRefuses(id, `has ${UNREAD_LIMIT} messages that it has not read`);
  if (size > logBytes) throw taskRefuses(id, `has a log larger than limits.logBytes of ${logBytes}`);
}

/** Refuses an answer that its task is not waiting for. */
export function checkAnswer(record: TaskRecord, message: Message): void {
  const { id, state } = record;
  if (!isInterrupted(state)) throw taskRefuses(id, "is working. Wait for it to ask a question or to end.");
  if (record.outOfBand) throw taskRefuses(id, "waits for a credential that arrives out of band, not for a message.");
  if (record.awaits !== undefined && record.journal.ended.has(record.awaits)) throw questionIsClosed(id);
  const question = message.metadata?.[QUESTION_KEY];
  if (question !== undefined && question !== record.fold.status.message?.messageId) {
    throw taskRefuses(id, "has moved on to another question than the one that this message answers.");
  }
}
