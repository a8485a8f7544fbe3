/** What is measured. A new scenario is a row here; new work for it goes in load/workloads.ts. */
import type { WorkloadName } from "./load/workloads.ts";

export type StoreKind = "memory" | "sqlite" | "postgres";

/** One contender: a server, and the work that it is given. */
export interface Side {
  /** `bare` is `node:http` with canned replies. `hub` and `mcp` lead to a Holdfast agent in memory in another process. */
  readonly server: "holdfast" | "official" | "bare" | "registry" | "hub" | "mcp";
  readonly store: StoreKind;
  readonly work: WorkloadName;
  /** How a Holdfast agent is reached, if not on a port of its own. */
  readonly via?: "nats" | "fetch";
  /** Server processes on the one store. One by default. */
  readonly replicas?: number;
}

export interface Scenario {
  readonly name: string;
  readonly ours: Side;
  /** What `ours` is divided by. */
  readonly against?: Side;
  /** The least ratio of rates. For a latency it is the greatest ratio or, with nothing to divide by, milliseconds. */
  readonly target?: number;
  /** Compares the median time that one caller waits, in place of the rate of many. */
  readonly latency?: boolean;
  /** The target of this latency is what `ours` adds to the other side, in milliseconds. */
  readonly added?: boolean;
  /** A cap on callers at once, where one operation from each would outlast a round many times over. */
  readonly connections?: number;
  /** The process under test is the one that makes the calls. */
  readonly client?: boolean;
  /** Runs only with `--all`, or when it is named. */
  readonly extra?: boolean;
}

const holdfast = (work: WorkloadName, store: StoreKind = "memory"): Side => ({ server: "holdfast", store, work });
const official = (work: WorkloadName, store: StoreKind = "memory"): Side => ({ server: "official", store, work });
const bare = (work: WorkloadName): Side => ({ server: "bare", store: "memory", work });
const hub = (store: StoreKind): Side => ({ server: "hub", store, work: "send" });

function versus(name: string, target: number | undefined, ours: Side, against = official(ours.work)): Scenario {
  return { name, target, ours, against };
}

function onEachStore(
  name: string,
  target: number | undefined,
  work: WorkloadName,
  more: Partial<Scenario> = {},
): Scenario[] {
  return (["memory", "sqlite", "postgres"] as const).map((store) => ({
    ...versus(`${name}, ${store}`, target, holdfast(work, store), official(work, store)),
    ...more,
    extra: store === "postgres",
  }));
}

/** The other interfaces. A row that has no counterpart in the official SDK is set against our own JSON-RPC. */
const INTERFACES: readonly Scenario[] = [
  versus("stream of 100 over REST, memory", undefined, holdfast("streamRest")),
  versus("stream of 100 over gRPC, memory", 1, holdfast("streamGrpc")),
  versus("GetTask over gRPC, memory", 1, holdfast("getGrpc")),
  { ...versus("1 MB file over gRPC, 8 at once, memory", 1, holdfast("fileGrpc")), connections: 8 },
  ...[
    versus("client over REST, calls", undefined, bare("ourCallsRest"), bare("officialCallsRest")),
    versus("client over REST, stream events", undefined, bare("ourEventsRest"), bare("officialEventsRest")),
    versus("client over gRPC, calls", 1, bare("ourCallsGrpc"), bare("officialCallsGrpc")),
    versus("client over gRPC, stream events", 1, bare("ourEventsGrpc"), bare("officialEventsGrpc")),
  ].map((scenario) => ({ ...scenario, client: true })),
  versus(
    "send over NATS against our JSON-RPC",
    undefined,
    { ...holdfast("ourCalls"), via: "nats" },
    holdfast("ourCalls"),
  ),
  versus("send over ACP against our JSON-RPC", undefined, holdfast("sendAcp"), holdfast("send")),
  versus("send over MCP against our JSON-RPC", undefined, { ...holdfast("sendMcp"), server: "mcp" }, holdfast("send")),
  versus(
    "send to the fetch handler against our JSON-RPC",
    undefined,
    { ...holdfast("send"), via: "fetch" },
    holdfast("send"),
  ),
];

export const SCENARIOS: readonly Scenario[] = [
  versus("ceiling: bare node:http", undefined, bare("send")),
  versus("send JSON-RPC, memory", 5, holdfast("send")),
  versus("send REST, memory", 5, holdfast("sendRest")),
  versus("send gRPC, memory", 2, holdfast("sendGrpc")),
  versus("send JSON-RPC in A2A 0.3, memory", 2, holdfast("send03")),
  versus("send with a JWT against ours without, memory", 0.8, holdfast("sendJwt"), holdfast("send")),
  versus("send to a typed skill against a plain one, memory", undefined, holdfast("sendSkill"), holdfast("sendData")),
  versus(
    "1,000 rows to a typed skill against a plain one, memory",
    undefined,
    holdfast("sendSkill1k"),
    holdfast("sendData1k"),
  ),
  versus("send, sqlite against memory", 2, holdfast("send", "sqlite")),
  versus("send with a JWT, sqlite against memory without", undefined, holdfast("sendJwt", "sqlite"), official("send")),
  versus("send, sqlite", 12, holdfast("send", "sqlite"), official("send", "sqlite")),
  versus("send, postgres", 8, holdfast("send", "postgres"), official("send", "postgres")),
  versus("stream of 100, memory", 20, holdfast("stream100")),
  versus("stream of 100, sqlite against memory", 10, holdfast("stream100", "sqlite")),
  { ...versus("stream of 10,000 over 1,000, memory", 12, holdfast("stream10k"), holdfast("stream1k")), latency: true },
  ...onEachStore("GetTask", 2, "get"),
  ...onEachStore("ListTasks", 2, "list"),
  ...onEachStore("ListTasks, pages not seen lately", 2, "listCold"),
  ...onEachStore("1 MB file, 8 at once", 2, "file", { connections: 8 }),
  ...[
    ...onEachStore("4 kB of text", undefined, "text4k"),
    ...onEachStore("200 kB of text, 8 at once", undefined, "text200k", { connections: 8 }),
    ...onEachStore("50 kB file", undefined, "file50k"),
    ...onEachStore("8 MB file, 2 at once", undefined, "file8m", { connections: 2 }),
    ...onEachStore("stream of 5", undefined, "stream5"),
    ...onEachStore("polls of a 50-turn task, 8 at once", undefined, "getLong", { connections: 8 }),
  ]
    .filter(({ ours }) => ours.store !== "postgres")
    .map((scenario) => ({ ...scenario, extra: true })),
  ...onEachStore("turns of a 50-turn task", 2, "turns"),
  ...onEachStore("tasks told by webhook", 2, "webhooks"),
  { ...versus("ceiling: one caller, bare node:http", undefined, bare("send")), latency: true },
  ...onEachStore("one caller", 0.5, "send", { latency: true }),
  versus("durable steps, sqlite against sends in memory", 4, holdfast("steps", "sqlite"), official("send")),
  {
    name: "event to another replica, postgres",
    target: 25,
    ours: { ...holdfast("follow", "postgres"), replicas: 2 },
    latency: true,
  },
  ...(["memory", "sqlite"] as const).flatMap((store) => [
    versus(`gateway on ${store} against direct sends in memory`, 1.5, hub(store)),
    {
      ...versus(`gateway on ${store}, one caller, against ours direct`, 1, hub(store), holdfast("send")),
      latency: true,
      added: true,
    },
  ]),
  ...(["sqlite", "postgres"] as const).map(
    (store): Scenario => ({
      name: `search of 10,000 cards, ${store}`,
      target: 20,
      ours: { server: "registry", store, work: "search" },
      latency: true,
    }),
  ),
  { ...versus("client calls", 3, bare("ourCalls"), bare("officialCalls")), client: true },
  { ...versus("client stream events", 3, bare("ourEvents"), bare("officialEvents")), client: true },
  ...INTERFACES.map((scenario) => ({ ...scenario, extra: true })),
];
