/** The server's side of each call in api.ts. */
import { checkAgent } from "../conformance/index.ts";
import {
  A2AError,
  type CallOptions,
  ConnectionError,
  checkCard,
  readCard,
  type StreamResponse,
  type Task,
} from "../index.ts";
import { isObject, isStreaming, OPERATION_NAMES } from "../protocol/index.ts";
import { resendRequest } from "../toolkit/index.ts";
import type { AgentAccess, Agents } from "./agents.ts";
import type { CallName, EventOf, FileRequest, ParamsOf, ResultOf } from "./api.ts";
import { browse, findListed } from "./browse.ts";
import { ClientPool } from "./clients.ts";
import { SeenFiles, SeenTasks } from "./seen.ts";
import { WireLog, type WireLogEntry } from "./wire-log.ts";

export interface CallContext<Event = unknown> {
  /** What `visitorOf` makes of the browser's secrets. */
  readonly visitor: string;
  readonly signal: AbortSignal;
  /** Resolves when the page can take more. */
  emit(event: Event): Promise<void>;
}

type CallHandlers = {
  readonly [N in CallName]: (params: ParamsOf<N>, context: CallContext<EventOf<N>>) => Promise<ResultOf<N>>;
};

export interface Handlers {
  readonly calls: CallHandlers;
  file(request: FileRequest, context: Omit<CallContext, "emit">): Promise<Uint8Array>;
  close(): void;
}

const MAX_FILE_BYTES = 100 * 1024 * 1024;

export function createHandlers(agents: Agents): Handlers {
  const log = new WireLog();
  const clients = new ClientPool(log);
  const seenTasks = new SeenTasks();
  const seenFiles = new SeenFiles();
  const loaded = new Set<string>();

  async function relay(
    access: AgentAccess,
    events: AsyncIterable<StreamResponse>,
    begins: boolean,
    { emit }: CallContext<StreamResponse>,
  ): Promise<null> {
    for await (const event of events) {
      seenTasks.note(access, event, begins);
      seenFiles.note(access, event);
      await emit(event);
    }
    return null;
  }

  /** Reads, once, the tasks that the console was told of at its start. */
  async function loadInitialTasks(access: AgentAccess, signal: AbortSignal): Promise<void> {
    if (loaded.has(access.key)) return;
    for (const id of agents.all.get(access.agent)?.tasks ?? []) {
      try {
        const task = await clients.use(access, true, (client) => client.getTask({ id }, { signal }));
        seenTasks.note(access, { task }, true);
      } catch (error) {
        // An agent that is away is asked again with the next list.
        if (error instanceof ConnectionError || (error instanceof A2AError && error.code === "UNAVAILABLE")) return;
      }
    }
    if (!signal.aborted) loaded.add(access.key);
  }

  const calls: CallHandlers = {
    overview: async (_, { visitor }) => agents.overview(visitor),

    browse: (query, context) => browse(agents, query, context),

    listed: ({ agent }, context) => findListed(agents, agent, context),

    async card(target, { visitor, signal }) {
      const access = agents.access(target, visitor);
      const options = { ...access.options, signal, cache: false };
      const reading = await readCard(access.url, options);
      clients.retire();
      return { ...reading, url: String(reading.url), problems: checkCard(reading.json) };
    },

    check(target, { visitor, signal, emit }) {
      const { url, options } = agents.access(target, visitor);
      // A check starts real tasks, so its agent must be one that the user chose.
      if (options.untrustedAddress)
        throw new A2AError("PERMISSION_DENIED", "This agent is not served by the hub. Name it with -a to check it.");
      const { binding, version: _, timeout, ...connecting } = options;
      return checkAgent(url, { ...connecting, bindings: binding && [binding], signal, onResult: emit });
    },

    async call({ operation, request, background, ...target }, { visitor, signal }) {
      if (!OPERATION_NAMES.includes(operation) || isStreaming(operation))
        throw new A2AError("METHOD_NOT_FOUND", `A2A has no unary operation ${JSON.stringify(operation)}`);
      const access = agents.access(target, visitor);
      const reply = await clients.use(access, background, (client) =>
        // Whether the request fits its operation is for the agent to say.
        (client[operation] as (request: object, options: CallOptions) => Promise<unknown>)(request, { signal }),
      );
      if (operation === "sendMessage" && isObject(reply)) seenTasks.note(access, reply, true);
      if (operation === "getTask" || operation === "cancelTask") seenTasks.note(access, { task: reply as Task }, false);
      seenFiles.note(access, reply);
      return reply;
    },

    stream({ request, ...target }, context) {
      const access = agents.access(target, context.visitor);
      const { message, metadata: requestMetadata, configuration = {} } = request;
      const { taskPushNotificationConfig: webhook, historyLength, acceptedOutputModes } = configuration;
      const options = { webhook, historyLength, acceptedOutputModes, requestMetadata, signal: context.signal };
      return clients.use(access, false, (client) => relay(access, client.stream(message, options), true, context));
    },

    follow({ taskId, background, ...target }, context) {
      const access = agents.access(target, context.visitor);
      const { signal } = context;
      return clients.use(access, background, (client) =>
        relay(access, client.follow(taskId, { signal }), false, context),
      );
    },

    async remembered({ agent }, { visitor, signal }) {
      await loadInitialTasks(agents.access({ agent }, visitor), signal);
      return seenTasks.list(agent, visitor);
    },

    async inspect({ agent, taskId }, { visitor }) {
      const { inspect } = agents.get(agent, visitor);
      if (!inspect)
        throw new A2AError("UNSUPPORTED_OPERATION", "Only the process that serves an agent can inspect its tasks");
      const inspection = await inspect(String(taskId));
      seenFiles.note(agents.access({ agent }, visitor), inspection);
      return inspection;
    },

    async wire({ agent }, { visitor, signal, emit }) {
      for await (const summaries of log.watch(agent, visitor, signal)) await emit(summaries);
      return null;
    },

    exchange: async ({ id }, { visitor }) => log.get(id, visitor).exchange,

    async clearWire({ agent }, { visitor }) {
      log.clear(agent, visitor);
      return null;
    },

    async resend({ id, request: changes, credentials, extensions }, { visitor, signal, emit }) {
      const earlier = log.get(id, visitor);
      const access = agents.access({ agent: earlier.summary.agent, credentials, extensions }, visitor);
      let resent = earlier;
      function onEntry(entry: WireLogEntry): void {
        resent = entry;
        void emit(entry.summary.id);
      }
      // An edited header may be a credential, so what comes of it is this visitor's alone.
      const onRequest = log.listener({ ...access, owner: visitor }, { onEntry });
      await resendRequest(access.url, earlier.recorded, { ...access.options, changes, signal, onRequest });
      return resent.exchange;
    },
  };

  return {
    calls,
    async file({ agent, url }, { visitor, signal }) {
      const access = seenFiles.accessTo(agent, url, visitor);
      if (!access) throw new A2AError("PERMISSION_DENIED", "The console fetches only files that the agent has named");
      return clients.use(access, false, (client) => client.download(url, { signal, maxBytes: MAX_FILE_BYTES }));
    },
    close: () => clients.retire(),
  };
}
