import type { ChatTransport, UIMessage, UIMessageChunk } from "ai";
import { type AgentSource, type Client, type ConnectOptions, connect } from "../../client/index.ts";
import { type ChatRequest, ChatSession, type SendRequest } from "./session.ts";
import type { ChatHelpers } from "./types.ts";

/**
 * By an attached chat's `stop`, which is the same on every render, or else by the messages that it has sent. So a session
 * lasts as long as its chat, and no longer, also where each render makes a new transport.
 */
const sessions = new WeakMap<object, ChatSession>();

const isClient = (agent: AgentSource | Client): agent is Client =>
  typeof agent === "object" && "stream" in agent && typeof agent.stream === "function";

/**
 * Lets the AI SDK's `useChat` talk to an A2A agent.
 * @example const { messages, sendMessage, stop } = transport.attach(useChat({ id, transport, resume: true }));
 */
export class AgentChatTransport implements ChatTransport<UIMessage> {
  readonly resumeStreamIsReplay = true;
  readonly #connect: () => Promise<Client>;
  readonly #chats = new Map<string, WeakRef<ChatSession>>();

  /** Takes what `connect` takes, and connects on first use. Or it takes a client. */
  constructor(agent: AgentSource | Client, options?: ConnectOptions) {
    let connecting: Promise<Client> | undefined;
    this.#connect = async () => {
      if (isClient(agent)) return agent;
      connecting ??= connect(agent, options).catch((error: unknown) => {
        connecting = undefined;
        throw error;
      });
      return connecting;
    };
  }

  /**
   * Takes `useChat`'s result on each render, and gives it back with a `stop` that cancels the task. A transport alone
   * cannot take text back, load earlier messages, or tell `stop` from an unmount.
   */
  attach<Chat extends Pick<ChatHelpers, "id" | "resumeStream" | "stop"> & { setMessages: unknown }>(chat: Chat): Chat {
    // The page's type for its messages is its own word for what the transport puts into them.
    const session = sessions.get(chat.stop) ?? new ChatSession(chat.id, this.#connect, chat as ChatHelpers);
    sessions.set(chat.stop, this.#use(session));
    return { ...chat, stop: session.stop };
  }

  async sendMessages(
    request: Omit<SendRequest, "messages"> & { chatId: string; messages: object[] },
  ): Promise<ReadableStream<UIMessageChunk>> {
    const { chatId, messages } = request;
    const named = this.#chats.get(chatId)?.deref();
    const sender = messages.map((message) => sessions.get(message)).findLast((session) => session?.id === chatId);
    const session = this.#use(named?.isAttached ? named : (sender ?? named ?? new ChatSession(chatId, this.#connect)));
    const last = messages.at(-1);
    if (last && !session.isAttached) sessions.set(last, session);
    return session.send(request as SendRequest);
  }

  async reconnectToStream(request: ChatRequest & { chatId: string }): Promise<ReadableStream<UIMessageChunk> | null> {
    const { chatId } = request;
    return this.#use(this.#chats.get(chatId)?.deref() ?? new ChatSession(chatId, this.#connect)).resume(request);
  }

  /** Makes it the session of its chat's id. */
  #use(session: ChatSession): ChatSession {
    session.connect = this.#connect;
    if (this.#chats.get(session.id)?.deref() !== session) {
      for (const [id, known] of this.#chats) if (!known.deref()) this.#chats.delete(id);
      this.#chats.set(session.id, new WeakRef(session));
    }
    return session;
  }
}
