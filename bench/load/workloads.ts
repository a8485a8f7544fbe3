/** The work that scenarios name. It goes over JSON-RPC unless its name says otherwise. */
import { randomBytes, randomUUID } from "node:crypto";
import type { Binding, ListTasksResponse, Part, StreamResponse, Task } from "holdfast-a2a";
import { listen, onBody } from "../loopback.ts";
import { Connection } from "./connection.ts";
import { sendAcp, sendMcp, streamRest } from "./interfaces.ts";
import { Caller, echoText, sendRequest } from "./json-rpc.ts";
import { addressOf, cardOf, check, checkCompleted, type Operation, streamCheck, type Workload } from "./operation.ts";
import { search } from "./search.ts";

const TURNS = 50;
const STEPS = 10;
const PAGE = 50;

type Task03 = Pick<Task, "artifacts"> & { kind?: string; status?: { state: string } };
type Stored = { id: string; contextId: string; text: string };
type Open = (caller: Caller, index: number) => Operation | Promise<Operation>;

/** Gives each caller a connection of its own. `prepare` runs once. */
function overJsonRpc(prepare: (url: URL) => Open | Promise<Open>): Workload {
  return async ({ urls }) => {
    const url = await addressOf(urls, "JSONRPC");
    const open = await prepare(url);
    return (index) => open(new Caller(url), index);
  };
}

function streams(chunks: number): Workload {
  const checkStream = streamCheck(chunks);
  return overJsonRpc(() => (caller) => async () => void checkStream(await caller.stream(`stream ${chunks}`)));
}

/** Sends rows as data to a skill, which gives them back. */
function rowsTo(skillId: "typed" | "plain", length: number): Workload {
  const rows = JSON.stringify(Array.from({ length }, (_, count) => ({ sku: `X-${count}`, count })));
  return overJsonRpc(() => (caller) => async () => {
    const id = randomUUID();
    const message = `{"messageId":"${id}","role":"ROLE_USER","metadata":{"skillId":"${skillId}"},"parts":[{"data":{"id":"${id}","rows":${rows}}}]}`;
    const { task } = await caller.call<{ task?: Task }>("SendMessage", `{"message":${message}}`);
    const data = Object(task?.artifacts?.[0]?.parts[0]?.data);
    check(data.id === id && data.rows.length === length, "the rows back", task);
  });
}

/** Stores finished tasks. */
async function fill(url: URL, contexts: number, tasksInEach: number): Promise<Stored[]> {
  const stored: Stored[] = [];
  async function fillContext(): Promise<void> {
    const caller = new Caller(url);
    const contextId = randomUUID();
    for (let count = 0; count < tasksInEach; count++) {
      const text = echoText();
      const { id } = await caller.complete(text, { message: `,"contextId":"${contextId}"` });
      stored.push({ id, contextId, text });
    }
  }
  await Promise.all(Array.from({ length: contexts }, fillContext));
  return stored;
}

function roundOf<T>(items: readonly T[]): () => T {
  let next = 0;
  return () => items[next++ % items.length] as T;
}

/** Lists the first page of each context in turn. 120 such pages are more than a server keeps folded. */
function lists(contexts: number): Workload {
  return overJsonRpc(async (url) => {
    const contextIds = [...new Set((await fill(url, contexts, PAGE * 2)).map(({ contextId }) => contextId))];
    const next = roundOf(contextIds);
    return (caller) => async () => {
      const contextId = next();
      const page = await caller.call<ListTasksResponse>("ListTasks", `{"contextId":"${contextId}","pageSize":${PAGE}}`);
      const right = page.tasks.filter((task) => task.contextId === contextId && task.history?.length);
      check(right.length === PAGE && page.totalSize === PAGE * 2, "a full page of the context", page);
    };
  });
}

/** The part goes in with the message, and comes back once, in the artifact. */
function echoes(part: Part): Workload {
  const additions = { parts: `,${JSON.stringify(part)}`, request: `,"configuration":{"historyLength":0}` };
  return overJsonRpc(() => (caller) => async () => {
    const task = await caller.complete(echoText(), additions);
    const back = task.artifacts?.[0]?.parts[1];
    check(back?.raw === part.raw && back?.text === part.text, "the part back", task);
  });
}

function files(bytes: number): Workload {
  return (setup) =>
    echoes({ raw: randomBytes(bytes).toString("base64"), mediaType: "application/octet-stream" })(setup);
}

function texts(length: number): Workload {
  return (setup) => echoes({ text: "".padEnd(length, 'A line of prose, with a "quote" in it.\n') })(setup);
}

/** Has the agent put a question, and gives the members of a message that answers it. */
async function ask(caller: Caller, message: string): Promise<string> {
  const text = `ask ${randomUUID()}`;
  const { task } = await caller.call<{ task?: Task }>("SendMessage", sendRequest(text, { message }));
  const asked = task?.status.state === "TASK_STATE_INPUT_REQUIRED";
  check(asked && task.status.message?.parts[0]?.text === text, "the question", task);
  return `,"taskId":"${task.id}","contextId":"${task.contextId}"`;
}

/** A real client is loaded only by the processes that use it. */
function fromClients(name: "ourCalls" | "ourEvents" | "officialCalls" | "officialEvents", binding?: Binding): Workload {
  return async (setup) => (await import("./clients.ts"))[name](binding)(setup);
}

export const WORKLOADS = {
  send: overJsonRpc(() => (caller) => async () => void (await caller.complete(echoText()))),

  async send03({ urls }) {
    const url = await addressOf(urls, "JSONRPC");
    return () => {
      const caller = new Caller(url, undefined, "0.3");
      return async () => {
        const text = echoText();
        const message = `{"kind":"message","messageId":"${randomUUID()}","role":"user","parts":[{"kind":"text","text":"${text}"}]}`;
        const task = await caller.call<Task03>(
          "message/send",
          `{"message":${message},"configuration":{"blocking":true}}`,
        );
        const done = task.kind === "task" && task.status?.state === "completed";
        check(done && task.artifacts?.[0]?.parts[0]?.text === text, "the text back, in 0.3", task);
        return undefined;
      };
    };
  },

  /** Each caller has a token of its own, and keeps it, as an OAuth client does. */
  async sendJwt({ urls }) {
    const [url, card] = [await addressOf(urls, "JSONRPC"), await cardOf(urls)];
    const metadata = card.securitySchemes?.openIdConnect?.openIdConnectSecurityScheme?.openIdConnectUrl;
    check(metadata, "a card with OpenID Connect", card);
    return async () => {
      const caller = new Caller(url, await (await fetch(new URL("/token", metadata))).text());
      return async () => void (await caller.complete(echoText()));
    };
  },

  async sendRest({ urls }) {
    const { href } = await addressOf(urls, "HTTP+JSON");
    return () => {
      const connection = new Connection(new URL(`${href.replace(/\/$/, "")}/message:send`));
      return async () => {
        const text = echoText();
        checkCompleted(JSON.parse(await connection.post(sendRequest(text))).task, text);
      };
    };
  },

  sendGrpc: async (setup) => (await import("./grpc.ts")).sendGrpc(setup),
  streamGrpc: async (setup) => (await import("./grpc.ts")).streamGrpc(setup),
  fileGrpc: async (setup) => (await import("./grpc.ts")).fileGrpc(setup),
  async getGrpc(setup) {
    const next = roundOf(await fill(await addressOf(setup.urls, "JSONRPC"), 5, 100));
    return (await import("./grpc.ts")).getGrpc(next)(setup);
  },
  streamRest,
  sendAcp,
  sendMcp,

  sendSkill: rowsTo("typed", 1),
  sendData: rowsTo("plain", 1),
  sendSkill1k: rowsTo("typed", 1000),
  sendData1k: rowsTo("plain", 1000),

  stream5: streams(5),
  stream100: streams(100),
  stream1k: streams(1000),
  stream10k: streams(10_000),

  get: overJsonRpc(async (url) => {
    const next = roundOf(await fill(url, 5, 100));
    return (caller) => async () => {
      const { id, text } = next();
      checkCompleted(await caller.call<Task>("GetTask", `{"id":"${id}"}`), text);
    };
  }),

  getLong: overJsonRpc(() => async (caller) => {
    let message = "";
    for (let turn = 1; turn < TURNS; turn++) message = await ask(caller, message);
    const text = echoText();
    const { id } = await caller.complete(text, { message });
    return async () => {
      const task = await caller.call<Task>("GetTask", `{"id":"${id}"}`);
      checkCompleted(task, text);
      check(task.history?.length === 2 * TURNS - 1, "every message and question", task.history?.length);
    };
  }),

  list: lists(5),
  listCold: lists(300),

  text4k: texts(4000),
  text200k: texts(200_000),
  file50k: files(50_000),
  file: files(1_000_000),
  file8m: files(8_000_000),

  /** One operation is one turn. The callers start at different turns, so any round has histories of every length. */
  turns: overJsonRpc(() => async (caller, index) => {
    let turn = 0;
    let message = "";
    const operation: Operation = async () => {
      if (++turn === TURNS) {
        const { history = [] } = await caller.complete(echoText(), { message });
        check(history.length === 2 * TURNS - 1, "every message and question", history.length);
        turn = 0;
        message = "";
        return;
      }
      message = await ask(caller, message);
    };
    while (turn < (index * 37) % TURNS) await operation();
    return operation;
  }),

  question: overJsonRpc(() => (caller) => async () => {
    const { task } = await caller.call<{ task?: Task }>("SendMessage", sendRequest(`ask ${randomUUID()}`));
    check(task?.status.state === "TASK_STATE_INPUT_REQUIRED", "a question", task);
    await caller.complete(echoText(), { message: `,"taskId":"${task.id}"` });
  }),

  /** One operation is a task whose webhook has been told of its artifact and its end, however many calls that takes. */
  webhooks: overJsonRpc(() => async (caller) => {
    let hear: (event: StreamResponse) => void;
    const receiver = await listen((request, response) =>
      onBody(request, (body) => {
        response.end();
        hear(JSON.parse(body));
      }),
    );
    const request = `,"configuration":{"taskPushNotificationConfig":{"url":"${receiver}"}}`;
    return async () => {
      const text = echoText();
      let delivered = false;
      const ended = new Promise<string>((resolve) => {
        hear = ({ artifactUpdate, statusUpdate }) => {
          delivered ||= artifactUpdate?.artifact.parts[0]?.text === text;
          if (statusUpdate?.status.state === "TASK_STATE_COMPLETED") resolve(statusUpdate.taskId);
        };
      });
      const { id } = await caller.complete(text, { request });
      check((await ended) === id && delivered, "the artifact and then the end at the webhook", { id, delivered });
    };
  }),

  steps: overJsonRpc(() => (caller) => async () => {
    await caller.complete(`steps ${STEPS}`);
    return { count: STEPS };
  }),

  search,
  follow: async (setup) => (await import("./clients.ts")).follow(setup),
  ourCalls: fromClients("ourCalls"),
  ourEvents: fromClients("ourEvents"),
  officialCalls: fromClients("officialCalls"),
  officialEvents: fromClients("officialEvents"),
  ourCallsRest: fromClients("ourCalls", "HTTP+JSON"),
  ourEventsRest: fromClients("ourEvents", "HTTP+JSON"),
  officialCallsRest: fromClients("officialCalls", "HTTP+JSON"),
  officialEventsRest: fromClients("officialEvents", "HTTP+JSON"),
  ourCallsGrpc: fromClients("ourCalls", "GRPC"),
  ourEventsGrpc: fromClients("ourEvents", "GRPC"),
  officialCallsGrpc: fromClients("officialCalls", "GRPC"),
  officialEventsGrpc: fromClients("officialEvents", "GRPC"),
} satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof WORKLOADS;
