/** What the page can ask for. */
import { withFileRead } from "../client/discovery/card-file.ts";
import { readCardOn } from "../client/discovery/discover.ts";
import { checkAgent } from "../conformance/index.ts";
import { A2AError, type CallOptions, ConnectionError, checkCard, type StreamResponse, type Task } from "../index.ts";
import { isObject } from "../protocol/decode.ts";
import { isStreaming, OPERATION_NAMES } from "../protocol/operations.ts";
import type { Access, Agents } from "./agents.ts";
import type { CallName, EventOf, FileRequest, ParamsOf, ResultOf } from "./api.ts";
import { browse, findListed } from "./browse.ts";
import { Clients } from "./clients.ts";
import { resend } from "./resend.ts";
import { Sightings } from "./sightings.ts";
import { platformOf } from "./tap.ts";
import { WireLog } from "./wire-log.ts";

export interface Asking<Event = unknown> {
  /** What `visitorOf` makes of the browser's secrets. */
  readonly visitor: string;
  readonly signal: AbortSignal;
  /** Resolves when the page can take more. */
  emit(event: Event): Promise<void>;
}

type Answers = {
  readonly [N in CallName]: (params: ParamsOf<N>, asking: Asking<EventOf<N>>) => Promise<ResultOf<N>>;
};

export interface Desk {
  readonly answers: Answers;
  file(request: FileRequest, asking: Omit<Asking, "emit">): Promise<Uint8Array>;
  close(): void;
}

const MOST_FILE_BYTES = 100 * 1024 * 1024;

export function createDesk(agents: Agents): Desk {
  const log = new WireLog();
  const clients = new Clients(log);
  const sightings = new Sightings();
  const introduced = new Set<string>();

  async function relay(
    access: Access,
    events: AsyncIterable<StreamResponse>,
    begins: boolean,
    { emit }: Asking<StreamResponse>,
  ): Promise<null> {
    for await (const event of events) {
      sightings.note(access, event, begins);
      sightings.noteFiles(access, event);
      await emit(event);
    }
    return null;
  }

  /** Reads, once, the tasks that the console was told of at its start. */
  async function introduce(access: Access, signal: AbortSignal): Promise<void> {
    if (introduced.has(access.key)) return;
    for (const id of agents.all.get(access.agent)?.tasks ?? []) {
      try {
        const task = await clients.use(access, true, (client) => client.getTask({ id }, { signal }));
        sightings.note(access, { task }, true);
      } catch (error) {
        // An agent that is away is asked again with the next list.
        if (error instanceof ConnectionError || (error instanceof A2AError && error.code === "UNAVAILABLE")) return;
      }
    }
    if (!signal.aborted) introduced.add(access.key);
  }

  const answers: Answers = {
    overview: async (_, { visitor }) => agents.overview(visitor),

    browse: (query, asking) => browse(agents, query, asking),

    listed: ({ agent }, asking) => findListed(agents, agent, asking),

    async card(target, { visitor, signal }) {
      const access = agents.access(target, visitor);
      const options = { ...access.options, signal, cache: false };
      const reading = await readCardOn(platformOf(access), await withFileRead(access.url), options);
      clients.retire();
      return { ...reading, url: String(reading.url), problems: checkCard(reading.json) };
    },

    check(target, { visitor, signal, emit }) {
      const { url, options, isFromPeer } = agents.access(target, visitor);
      // The check takes its address for the user's own, and would pass the outbound guard.
      if (isFromPeer)
        throw new A2AError("PERMISSION_DENIED", "This agent is not served by the hub. Name it with -a to check it.");
      const { binding, version: _, timeout, ...reaching } = options;
      return checkAgent(url, { ...reaching, bindings: binding && [binding], signal, onResult: emit });
    },

    async call({ operation, request, background, ...target }, { visitor, signal }) {
      if (!OPERATION_NAMES.includes(operation) || isStreaming(operation))
        throw new A2AError("METHOD_NOT_FOUND", `A2A has no unary operation ${JSON.stringify(operation)}`);
      const access = agents.access(target, visitor);
      const reply = await clients.use(access, background, (client) =>
        // Whether the request fits its operation is for the agent to say.
        (client[operation] as (request: object, options: CallOptions) => Promise<unknown>)(request, { signal }),
      );
      if (operation === "sendMessage" && isObject(reply)) sightings.note(access, reply, true);
      if (operation === "getTask" || operation === "cancelTask") sightings.note(access, { task: reply as Task }, false);
      sightings.noteFiles(access, reply);
      return reply;
    },

    stream({ request, ...target }, asking) {
      const access = agents.access(target, asking.visitor);
      const { message, metadata: requestMetadata, configuration = {} } = request;
      const { taskPushNotificationConfig: webhook, historyLength, acceptedOutputModes } = configuration;
      const options = { webhook, historyLength, acceptedOutputModes, requestMetadata, signal: asking.signal };
      return clients.use(access, false, (client) => relay(access, client.stream(message, options), true, asking));
    },

    follow({ taskId, background, ...target }, asking) {
      const access = agents.access(target, asking.visitor);
      const { signal } = asking;
      return clients.use(access, background, (client) =>
        relay(access, client.follow(taskId, { signal }), false, asking),
      );
    },

    async remembered({ agent }, { visitor, signal }) {
      await introduce(agents.access({ agent }, visitor), signal);
      return sightings.tasks(agent, visitor);
    },

    async inspect({ agent, taskId }, { visitor }) {
      const { inspect } = agents.get(agent, visitor);
      if (!inspect)
        throw new A2AError("UNSUPPORTED_OPERATION", "Only the process that serves an agent has its insides");
      const insides = await inspect(String(taskId));
      sightings.noteFiles(agents.access({ agent }, visitor), insides);
      return insides;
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

    resend({ id, request, credentials, extensions }, { visitor, signal, emit }) {
      const earlier = log.get(id, visitor).exchange;
      const { agent, binding, version } = earlier;
      const access = agents.access({ agent, binding, version, credentials, extensions }, visitor);
      // An edited header may be a credential, so what comes of it is this visitor's alone.
      return resend({ ...access, owner: visitor }, earlier, request, { log, signal, onId: emit });
    },
  };

  return {
    answers,
    async file({ agent, url }, { visitor, signal }) {
      const access = sightings.accessTo(agent, url, visitor);
      if (!access) throw new A2AError("PERMISSION_DENIED", "The console fetches only files that the agent has named");
      return clients.use(access, false, (client) => client.download(url, { signal, maxBytes: MOST_FILE_BYTES }));
    },
    close: () => clients.retire(),
  };
}
