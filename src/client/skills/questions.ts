/** Sending a message, and answering the questions that its task asks. */

import type { Content } from "../../protocol/content.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { KnownOptions } from "../../protocol/options.ts";
import type { Message, StreamResponse, Task } from "../../protocol/schema.ts";
import { answerPart, type Question, questionOf } from "../../protocol/structured-input.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { CALL_OPTIONS, type CallOptions, SEND_OPTIONS, type SendOptions } from "../calls/options.ts";
import type { Client } from "../client.ts";
import type { GivenAnswer, SkillOptions } from "./types.ts";

/** An agent that keeps asking, and a program that keeps answering, would never stop. */
const MAX_QUESTIONS = 50;

/** Those of `options` that a table has, for passing them on to a function that takes fewer. */
export function pickOptions<T>(known: KnownOptions<T>, options: NoInfer<T>): Partial<T> {
  const picked: Partial<T> = {};
  for (const key in known) if (options[key] !== undefined) picked[key] = options[key];
  return picked;
}

async function outcomeOf(events: AsyncIterable<StreamResponse>, { onEvent }: SkillOptions): Promise<Task | Message> {
  let task: TaskFold | undefined;
  let message: Message | undefined;
  for await (const event of events) {
    task = fold(task, event);
    message = event.message ?? message;
    await onEvent?.(event);
  }
  const outcome = task?.snapshot() ?? message;
  if (!outcome) throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's stream ended without a task or a message");
  return outcome;
}

function contentOf(question: Question, { value, by }: GivenAnswer): Content {
  return question.schema === undefined ? (value as Content) : answerPart(question, value, { by });
}

/**
 * Sends what `opening` gives, or takes up the task `resume`. It answers questions with `onQuestion`, and gives the reply
 * once the task ends or a question stays unanswered.
 */
export async function sendAndAnswer(
  client: Client,
  opening: () => Promise<Content>,
  options: SkillOptions & { task?: Task },
): Promise<Task | Message> {
  const { resume, onEvent, onQuestion, signal } = options;
  async function say(content: Content, how: typeof options): Promise<Task | Message> {
    const send = pickOptions<SendOptions>(SEND_OPTIONS, how);
    // The fields that a reply lacks are typed as undefined, but are not there.
    return onEvent
      ? outcomeOf(client.stream(content, send), how)
      : ((await client.send(content, send)) as Task | Message);
  }
  function follow(taskId: string): Promise<Task | Message> {
    const call = pickOptions<CallOptions>(CALL_OPTIONS, options);
    return outcomeOf(client.follow(taskId, { ...call, stopAtAnyQuestion: true }), options);
  }
  let reply = resume ? await follow(resume) : await say(await opening(), options);
  for (let asked = 0; "status" in reply && onQuestion && asked < MAX_QUESTIONS; asked++) {
    const question = questionOf(reply);
    if (!question) break;
    const answer = await unlessAborted(Promise.resolve(onQuestion(question, reply)), signal);
    if (!answer) break;
    const firstOnly = { messageId: undefined, metadata: undefined, webhook: undefined };
    reply = await say(contentOf(question, answer), { ...options, ...firstOnly, task: reply });
  }
  return reply;
}
