import type { Content } from "../protocol/content.ts";
import type { TaskFold } from "../protocol/fold.ts";
import type { Message, StreamResponse, Task } from "../protocol/schema.ts";
import type { SendOptions } from "./call-options.ts";
import type { Client, Reply } from "./client.ts";
import { fold } from "./resumption.ts";

/** Turns with one agent, one at a time. Each answers the open question, or starts a task in the same context. */
export interface Conversation extends Pick<Client, "send" | "stream"> {
  /** Set by the first reply. */
  readonly contextId: string | undefined;
  /** The latest reply, as far as it was read. Give it as `task` to take the conversation up again. */
  readonly last: Reply | undefined;
}

/** What applies to every turn. `task` or `contextId` takes up an earlier conversation. */
export type ConversationOptions = Omit<SendOptions, "messageId" | "taskId">;

export function conversationWith(client: Pick<Client, "send" | "stream">, standing: ConversationOptions): Conversation {
  let latest = standing.task;
  let streamed: TaskFold | undefined;
  let contextId = standing.contextId ?? latest?.contextId;
  let isBusy = false;
  const last = (): Task | Message | undefined => streamed?.snapshot() ?? latest;

  function begin(options: SendOptions | undefined): SendOptions {
    if (isBusy) throw new TypeError("A conversation takes one turn at a time. Wait for the reply, or start another.");
    isBusy = true;
    latest = last();
    streamed = undefined;
    // A task that was left at work has asked nothing that this turn could answer.
    const isAtWork = latest && "status" in latest && /WORKING|SUBMITTED/.test(latest.status.state);
    return { ...standing, contextId, task: isAtWork ? undefined : latest, ...options };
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
        const reply = await client.send(content, turn);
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
        for await (const event of client.stream(content, turn)) {
          streamed = fold(streamed, event);
          latest = event.message ?? latest;
          contextId = (streamed ?? event.message)?.contextId || contextId;
          yield event;
        }
      } finally {
        isBusy = false;
      }
    },
  };
}
