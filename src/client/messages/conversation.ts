import type { Content } from "../../protocol/content.ts";
import { A2AError, type ErrorCode } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { Message, StreamResponse, Task } from "../../protocol/schema.ts";
import { isInterrupted, sameQuestion } from "../../protocol/states.ts";
import type { SendOptions } from "../calls/options.ts";
import type { Client, Conversation, ConversationOptions, Reply } from "../client.ts";
import { isMessage } from "./send-request.ts";

/** How agents turn down a message to a task that has moved on. Only the first two are the spec's. */
const REJECTIONS: readonly ErrorCode[] = [
  "UNSUPPORTED_OPERATION",
  "TASK_NOT_FOUND",
  "INVALID_PARAMS",
  "INVALID_REQUEST",
];

const isRejection = (error: unknown): error is A2AError => error instanceof A2AError && REJECTIONS.includes(error.code);

export function conversationWith(
  client: Pick<Client, "send" | "stream" | "getTask">,
  defaults: ConversationOptions,
): Conversation {
  let latest = defaults.task;
  let streamed: TaskFold | undefined;
  let contextId = defaults.contextId ?? latest?.contextId;
  let isBusy = false;
  /** An answer that failed, and may have arrived all the same. The next message may be another try at it. */
  let unconfirmed: { readonly asked: Task; readonly messageId: string | undefined } | undefined;
  const last = (): Task | Message | undefined => streamed?.snapshot() ?? latest;

  function begin(options: SendOptions | undefined): SendOptions {
    if (isBusy) throw new TypeError("A conversation takes one turn at a time. Wait for the reply, or start another.");
    isBusy = true;
    latest = last();
    streamed = undefined;
    // A task that was left at work has asked nothing that this turn could answer.
    const isAtWork = latest && "status" in latest && /WORKING|SUBMITTED/.test(latest.status.state);
    return { ...defaults, contextId, task: unconfirmed?.asked ?? (isAtWork ? undefined : latest), ...options };
  }

  /** Reads the task. If its question has gone, goes on from how it stands, and gives the error that says so. */
  async function catchUp(asked: Task, turn: SendOptions, cause?: A2AError): Promise<A2AError | undefined> {
    const { historyLength, headers, extensions, signal, timeout, retry } = turn;
    let task: Task | undefined;
    try {
      task = await client.getTask({ id: asked.id, historyLength }, { headers, extensions, signal, timeout, retry });
      if (sameQuestion(task.status, asked.status)) return undefined;
    } catch (error) {
      if (!isRejection(error)) throw error;
      if (error.code !== "TASK_NOT_FOUND") return undefined;
    }
    const { questionGone } = await import("./question-gone.ts");
    latest = task;
    unconfirmed = undefined;
    return questionGone(asked.id, task, cause);
  }

  /** Not every agent checks which question a message answers. The very same message may be repeated, though. */
  async function check(content: Content | Message, turn: SendOptions): Promise<void> {
    const asked = askedIn(turn);
    const isRepeat = unconfirmed?.messageId !== undefined && unconfirmed.messageId === idOf(content, turn);
    if (asked && asked === unconfirmed?.asked && !isRepeat) {
      const gone = await catchUp(asked, turn);
      if (gone) throw gone;
    }
    unconfirmed = undefined;
  }

  /** Gives what to throw for a turn that failed. */
  async function failed(error: unknown, content: Content | Message, turn: SendOptions): Promise<unknown> {
    const asked = askedIn(turn);
    if (!asked) return error;
    unconfirmed = { asked, messageId: idOf(content, turn) };
    if (streamed || !isRejection(error)) return error;
    return (await catchUp(asked, turn, error).catch(() => undefined)) ?? error;
  }

  return {
    get contextId() {
      return contextId;
    },
    get last() {
      return last() as Reply | undefined;
    },
    async send(content: Content | Message, options?: SendOptions) {
      const turn = begin(options);
      try {
        await check(content, turn);
        const reply = await client.send(content, turn).catch(async (error: unknown) => {
          throw await failed(error, content, turn);
        });
        // The fields that a reply lacks are typed as undefined, but are not there.
        latest = reply as Task | Message;
        contextId = reply.contextId || contextId;
        return reply;
      } finally {
        isBusy = false;
      }
    },
    async *stream(content: Content | Message, options?: SendOptions): AsyncGenerator<StreamResponse, void, undefined> {
      const turn = begin(options);
      try {
        await check(content, turn);
        try {
          for await (const event of client.stream(content, turn)) {
            streamed = fold(streamed, event);
            latest = event.message ?? latest;
            contextId = (streamed ?? event.message)?.contextId || contextId;
            yield event;
          }
        } catch (error) {
          throw await failed(error, content, turn);
        }
      } finally {
        isBusy = false;
      }
    },
  };
}

/** The task whose question a turn answers. */
function askedIn({ task, taskId }: SendOptions): Task | undefined {
  const asks = task && "status" in task && isInterrupted(task.status.state);
  return asks && (taskId ?? task.id) === task.id ? task : undefined;
}

function idOf(content: Content | Message, { messageId }: SendOptions): string | undefined {
  return messageId ?? (isMessage(content) ? content.messageId : undefined);
}
