import type { ChatTransport, UIMessage, UIMessageChunk } from "ai";
import { type AgentSource, type Client, type ConnectOptions, connect } from "../../client/index.ts";
import { type ChatRequest, ChatSession, type SendRequest } from "./session.ts";
import type { ChatHelpers } from "./types.ts";

/** By a chat's `stop`, which is the same on every render. So a session lasts as long as its chat, and no longer. */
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
   * cannot take text back, load messages, or tell `stop` from an unmount.
   */
  attach<Chat extends Pick<ChatHelpers, "id" | "resumeStream" | "stop"> & { setMessages: unknown }>(chat: Chat): Chat {
    // The page's type for its messages is its own word for what the transport puts into them.
    const session = sessions.get(chat.stop) ?? new ChatSession(chat as ChatHelpers, this.#connect);
    session.connect = this.#connect;
    sessions.set(chat.stop, session);
    if (this.#chats.get(chat.id)?.deref() !== session) {
      for (const [id, known] of this.#chats) if (!known.deref()) this.#chats.delete(id);
      this.#chats.set(chat.id, new WeakRef(session));
    }
    return { ...chat, stop: session.stop };
  }

  async sendMessages(
    request: Omit<SendRequest, "messages"> & { chatId: string; messages: object[] },
  ): Promise<ReadableStream<UIMessageChunk>> {
    return this.#session(request.chatId).send(request as SendRequest);
  }

  async reconnectToStream(request: ChatRequest & { chatId: string }): Promise<ReadableStream<UIMessageChunk> | null> {
    return this.#session(request.chatId).resume(request);
  }

  #session(chatId: string): ChatSession {
    const session = this.#chats.get(chatId)?.deref();
    if (!session) throw new TypeError("This chat is not attached. Write transport.attach(useChat({ transport })).");
    return session;
  }
}
