/** What is measured. A new scenario is a row here; new work for it goes in load/workloads.ts. */
import type { WorkloadName } from "./load/workloads.ts";

export type StoreKind = "memory" | "sqlite" | "postgres";

/** One contender: a server, and the work that it is given. */
export interface Side {
  /** `bare` is `node:http` with canned replies. `hub` is a gateway, to a Holdfast agent in memory in another process. */
  readonly server: "holdfast" | "official" | "bare" | "registry" | "hub";
  readonly store: StoreKind;
  readonly work: WorkloadName;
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
  /** Runs only with `--all`. */
  readonly extra?: boolean;
}

const holdfast = (work: WorkloadName, store: StoreKind = "memory"): Side => ({ server: "holdfast", store, work });
const official = (work: WorkloadName, store: StoreKind = "memory"): Side => ({ server: "official", store, work });
const bare = (work: WorkloadName): Side => ({ server: "bare", store: "memory", work });
const hub = (store: StoreKind): Side => ({ server: "hub", store, work: "send" });

function versus(name: string, target: number | undefined, ours: Side, against = official(ours.work)): Scenario {
  return { name, target, ours, against };
}

function onEachStore(name: string, target: number, work: WorkloadName, more: Partial<Scenario> = {}): Scenario[] {
  return (["memory", "sqlite", "postgres"] as const).map((store) => ({
    ...versus(`${name}, ${store}`, target, holdfast(work, store), official(work, store)),
    ...more,
    extra: store === "postgres",
  }));
}

export const SCENARIOS: readonly Scenario[] = [
  versus("ceiling: bare node:http", undefined, bare("send")),
  versus("send JSON-RPC, memory", 5, holdfast("send")),
  versus("send REST, memory", 5, holdfast("sendRest")),
  versus("send gRPC, memory", 2.5, holdfast("sendGrpc")),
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
  versus("send, sqlite", 12, holdfast("send", "sqlite"), official("send", "sqlite")),
  versus("send, postgres", 8, holdfast("send", "postgres"), official("send", "postgres")),
  versus("stream of 100, memory", 20, holdfast("stream100")),
  versus("stream of 100, sqlite against memory", 10, holdfast("stream100", "sqlite")),
  { ...versus("stream of 10,000 over 1,000, memory", 12, holdfast("stream10k"), holdfast("stream1k")), latency: true },
  ...onEachStore("GetTask", 2, "get"),
  ...onEachStore("ListTasks", 2, "list"),
  ...onEachStore("1 MB file, 8 at once", 2, "file", { connections: 8 }),
  ...onEachStore("turns of a 50-turn task", 2, "turns"),
  ...onEachStore("tasks told by webhook", 2, "webhooks"),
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
];
