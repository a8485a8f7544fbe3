/** One chat's side of A2A: what it sends, which tasks it follows, and what it cancels. */
import type { ChatRequestOptions, UIMessageChunk } from "ai";
import {
  A2AError,
  type CallOptions,
  type Client,
  isInterrupted,
  type JsonObject,
  type Message,
  questionOf,
  type StreamResponse,
  sendRequest,
  type Task,
  textOf,
} from "../../client/index.ts";
import { isObject, jsonEqual, stateInWords, toJson } from "../../protocol/index.ts";
import { AttachedView } from "./attached-view.ts";
import { ChatTask, taskIn } from "./chat-task.ts";
import { contextOf, rememberContext } from "./context-ids.ts";
import { earlierTasks } from "./earlier-tasks.ts";
import { idInChat, noteFor } from "./notes.ts";
import { agentPartsOf } from "./parts.ts";
import { asAnswer, clickedVerdict } from "./questions.ts";
import { StreamView } from "./stream-view.ts";
import type { AgentUIMessage, ChatHelpers } from "./types.ts";
import type { Turn, View } from "./view.ts";

type Events = AsyncIterable<StreamResponse>;

export interface ChatRequest extends ChatRequestOptions {
  readonly abortSignal?: AbortSignal | undefined;
}

export interface SendRequest extends ChatRequest {
  readonly messages: AgentUIMessage[];
  readonly messageId: string | undefined;
  readonly trigger: "submit-message" | "regenerate-message";
}

const NO_LONGER_ASKED = "The agent no longer asks the question that this answers";

function failureOf({ fold: { status }, hasEnded }: ChatTask): Error | undefined {
  if (!hasEnded || status.state === "TASK_STATE_COMPLETED") return undefined;
  return new Error(textOf(status.message) || `The task ended as ${stateInWords(status.state)}`);
}

export class ChatSession {
  /** The transport of the latest render sets it. */
  connect: () => Promise<Client>;
  readonly id: string;
  readonly #chat: ChatHelpers | undefined;
  readonly #view: View;
  /** Oldest first. */
  readonly #tasks = new Map<string, ChatTask>();
  readonly #followers = new Map<ChatTask, AbortController>();
  #contextId: string | undefined;
  #call: Pick<CallOptions, "headers"> = {};
  /** Loads, sends and cancels take effect in the order in which the user asked for them. */
  #queue: Promise<unknown> = Promise.resolve();
  /** A message whose send failed, and which may have arrived all the same. */
  #unconfirmed: Message | undefined;
  /** Why a cancel failed. Only a request can give `useChat` an error, so the next resume throws it. */
  #cancelError: unknown;

  /** @param chat Given if the chat is attached. */
  constructor(id: string, connect: () => Promise<Client>, chat?: ChatHelpers) {
    this.id = id;
    this.connect = connect;
    this.#chat = chat;
    const onAbort = (): void => this.#stopFollowing();
    this.#view = chat ? new AttachedView(chat, onAbort) : new StreamView(onAbort);
  }

  get isAttached(): boolean {
    return this.#chat !== undefined;
  }

  send(request: SendRequest): ReadableStream<UIMessageChunk> {
    const { messages, messageId, trigger, abortSignal } = request;
    const named = trigger === "submit-message" ? messages.find(({ id }) => id === messageId) : undefined;
    const approving = named?.role === "assistant" ? named : undefined;
    const turn: Turn = {};
    const stream = this.#view.open(turn, abortSignal, approving);
    const delivered = this.#inOrder(request, (client) => this.#deliver(client, request, turn, approving));
    // The user must hear of a message that was not delivered, even if a later one has taken its turn.
    delivered.catch((error: unknown) => this.#view.end(this.#view.turn ?? turn, error));
    return stream;
  }

  /** Shows the conversation as the agent has it, and gives a stream if its latest task needs one. */
  async resume(request: ChatRequest): Promise<ReadableStream<UIMessageChunk> | null> {
    const { abortSignal: signal } = request;
    const cancelError = this.#cancelError;
    this.#cancelError = undefined;
    if (cancelError) throw cancelError;
    if (this.#view.turn) return this.#view.open(this.#view.turn, signal);
    const { client, tasks } = await this.#inOrder(request, async (client) => {
      const tasks = await this.#load(client, signal);
      this.#stopFollowing();
      this.#view.showEarlier(tasks);
      return { client, tasks };
    });
    signal?.throwIfAborted();
    const latest = tasks.at(-1);
    const turn = this.#view.turn ?? (latest?.goesOnAlone ? { task: latest } : undefined);
    for (const task of tasks)
      if (task.goesOnAlone && !this.#followers.has(task))
        void this.#follow(client, turn?.task === task ? turn : { task });
    if (turn) return this.#view.open(turn, signal);
    if (!latest) return null;
    return this.#view.showSettled(
      latest,
      latest.fold.status.state === "TASK_STATE_CANCELED" ? undefined : failureOf(latest),
    );
  }

  /** Stops the chat's request, and cancels its latest task. */
  readonly stop = async (): Promise<void> => {
    const stopped = this.#chat?.stop();
    try {
      await this.#inOrder({}, async (client) => {
        const task = this.#latest;
        if (!task || task.hasEnded) return;
        await this.#cancel(client, task);
        await this.#view.draw(task);
      });
    } catch (error) {
      await stopped;
      if (this.#view.turn) throw error;
      this.#cancelError = error;
      await this.#chat?.resumeStream();
    }
    await stopped;
  };

  get #latest(): ChatTask | undefined {
    return [...this.#tasks.values()].at(-1);
  }

  #inOrder<T>({ headers, trigger }: Partial<SendRequest>, work: (client: Client) => Promise<T>): Promise<T> {
    const done = this.#queue.then(async () => {
      const client = await this.connect();
      // An attached chat's `stop` and resumes take no headers, so they go on with those of the last message.
      if (headers || trigger || !this.isAttached) this.#call = { headers: Object.fromEntries(new Headers(headers)) };
      this.#contextId ??= contextOf(client.url, this.id);
      return work(client);
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Takes in the first event of a stream, or a task that was read. @param sent The message that it answers. */
  #see(event: StreamResponse, sent?: Message): ChatTask {
    const start = taskIn(event);
    const task = this.#tasks.get(start.id) ?? new ChatTask({ id: start.id, status: { state: "TASK_STATE_WORKING" } });
    if (sent) task.fold.history.push(sent);
    task.apply(event.message ? { task: start } : event);
    this.#tasks.delete(start.id);
    this.#tasks.set(start.id, task);
    return task;
  }

  async #load(client: Client, signal?: AbortSignal): Promise<ChatTask[]> {
    const tasks = await earlierTasks(client, this.#contextId, this.#view.lastTaskId(), { ...this.#call, signal });
    return tasks.map((task) => this.#see({ task }));
  }

  /** Resolves once the agent has the message. Until then nothing gives it up, so that an unmount does not lose it. */
  async #deliver(client: Client, request: SendRequest, turn: Turn, approving?: AgentUIMessage): Promise<void> {
    const said = approving ?? request.messages.findLast(({ role }) => role === "user");
    if (!said) throw new TypeError("The chat has no message of the user's to send");
    const question = (approving ?? request.messages.findLast(({ role }) => role === "assistant"))?.metadata;
    // The tasks that a regenerated or edited message began may be from before this page was loaded.
    const isRedone = !approving && (request.trigger === "regenerate-message" || request.messageId === said.id);
    if (isRedone && this.#tasks.size === 0 && !this.#unconfirmed) await this.#load(client);
    const isSentAgain = !approving && (await this.#rewind(client, said.id));
    const asking = question?.questionId && !isSentAgain ? await this.#task(client, question.taskId) : undefined;
    const follower = new AbortController();
    try {
      const isOpen = asking !== undefined && isInterrupted(asking.fold.status.state) && !asking.waitsForGuest;
      if (isOpen ? asking.fold.status.message?.messageId !== question?.questionId : approving)
        throw new Error(NO_LONGER_ASKED);
      const message = await this.#messageFor(said, isOpen ? asking : undefined);
      const requestMetadata = request.body && (toJson(request.body) as JsonObject);
      this.#unconfirmed = message;
      const events = client.stream(message, { ...this.#call, requestMetadata, signal: follower.signal });
      const { value: first } = await events.next();
      if (!first) throw new Error("The agent ended its stream without an answer");
      this.#unconfirmed = undefined;
      this.#adoptContext(client, taskIn(first));
      turn.task = this.#see(first, message);
      this.#view.changed(turn.task);
      if (request.abortSignal?.aborted) follower.abort();
      void this.#follow(client, turn, { events, follower });
    } catch (error) {
      // The question may have been answered in another tab. If it is still open, its buttons come back.
      if (asking && !this.#followers.has(asking)) await this.#refresh(client, asking);
      const isClosed = asking !== undefined && asking.fold.status.message?.messageId !== question?.questionId;
      const hasArrived = asking?.fold.history.some(({ messageId }) => messageId === this.#unconfirmed?.messageId);
      const isRefused = error instanceof A2AError && isClosed && !hasArrived;
      throw isRefused ? new Error(NO_LONGER_ASKED, { cause: error }) : error;
    }
  }

  /** A second try at the very same message keeps its id, so that an agent that did get the first runs it once. */
  async #messageFor(said: AgentUIMessage, asking: ChatTask | undefined): Promise<Message> {
    const parts = said.role === "user" ? await agentPartsOf(said.parts) : clickedVerdict(said);
    const question = asking && questionOf(asking.fold);
    const own = said.role === "user" && isObject(said.metadata) ? said.metadata : undefined;
    const { message } = sendRequest(question ? asAnswer(question, parts) : parts, {
      task: asking?.fold.snapshot(0),
      contextId: this.#contextId,
      metadata: { ...own, ...noteFor(said.id, this.#latest, asking) },
    });
    const before = this.#unconfirmed;
    return before && jsonEqual({ ...message, messageId: before.messageId }, before) ? before : message;
  }

  #adoptContext(client: Client, { contextId }: Task): void {
    if (!contextId || contextId === this.#contextId) return;
    this.#contextId = contextId;
    rememberContext(client.url, this.id, contextId);
  }

  /** If the agent has had this message, the user regenerates or edits it. The work from there on is then canceled. */
  async #rewind(client: Client, id: string): Promise<boolean> {
    const tasks = [...this.#tasks.values()];
    const from = tasks.findIndex(({ fold }) => fold.history.some((message) => idInChat(message) === id));
    if (from < 0) return false;
    for (const task of tasks.slice(from)) {
      this.#followers.get(task)?.abort();
      this.#view.forget(task);
      if (!task.hasEnded) await this.#cancel(client, task);
    }
    return true;
  }

  async #task(client: Client, id: string): Promise<ChatTask> {
    return this.#tasks.get(id) ?? this.#see({ task: await client.getTask({ id }, this.#call) });
  }

  async #refresh(client: Client, task: ChatTask): Promise<void> {
    const now = await client.getTask({ id: task.fold.id }, { ...this.#call, retry: false }).catch(() => undefined);
    if (now) task.apply({ task: now });
    await this.#view.draw(task);
    if (task.goesOnAlone) void this.#follow(client, { task });
  }

  async #cancel(client: Client, task: ChatTask): Promise<void> {
    const { id } = task.fold;
    this.#followers.get(task)?.abort();
    const canceled = await client.cancelTask({ id }, this.#call).catch(async (error: unknown) => {
      if (!(error instanceof A2AError) || error.code !== "TASK_NOT_CANCELABLE") throw error;
      task.apply({ task: await client.getTask({ id }, this.#call) });
      if (!task.hasEnded) throw error;
    });
    if (canceled) task.apply({ task: canceled });
  }

  /** Reads a task until it ends or asks the user, and then ends its turn. */
  async #follow(client: Client, turn: Turn, sent?: { events: Events; follower: AbortController }): Promise<void> {
    const { task } = turn;
    if (!task) return;
    const follower = sent?.follower ?? new AbortController();
    const { signal } = follower;
    this.#followers.get(task)?.abort();
    this.#followers.set(task, follower);
    const read = async (events: Events): Promise<void> => {
      for await (const event of events) {
        signal.throwIfAborted();
        task.apply(event);
        this.#view.changed(task);
      }
    };
    let error: unknown;
    try {
      if (sent) await read(sent.events);
      if (!sent || task.waitsForGuest) await read(client.follow(task.fold.id, { ...this.#call, signal }));
      error = failureOf(task);
    } catch (thrown) {
      error = thrown;
    }
    if (this.#followers.get(task) === follower) this.#followers.delete(task);
    if (!signal.aborted) await this.#view.end(turn, error);
  }

  #stopFollowing(): void {
    for (const follower of this.#followers.values()) follower.abort();
    this.#followers.clear();
  }
}
