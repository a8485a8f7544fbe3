/** Runs one scenario: fresh processes for each side, a warm-up, then rounds in turn. */
import type { Profiler } from "node:inspector";
import { Child } from "./child.ts";
import type { LoadCalls, Tally } from "./load/main.ts";
import type { Scenario, Side } from "./scenarios.ts";
import type { Stores } from "./stores.ts";

export interface Plan {
  seconds: number;
  rounds: number;
  warmup: number;
  connections: number;
  profile?: boolean;
}

export interface Round extends Tally {
  /** Microseconds, of all replicas together. PostgreSQL's own are not counted. */
  serverCpu: number;
  loadCpu: number;
}

/** What a file in servers/ answers: it serves on the store, and gives its URL. */
export type ServerCalls = {
  start(setup: Pick<Side, "work" | "via"> & { store: string; broker?: string }): Promise<string>;
};

class Contender {
  readonly rounds: Round[] = [];
  readonly load = new Child<LoadCalls>("load/main.js");
  readonly servers: Child<ServerCalls>[];
  readonly #side: Side;

  constructor(side: Side) {
    this.#side = side;
    this.servers = Array.from({ length: side.replicas ?? 1 }, () => new Child(`servers/${side.server}.js`));
  }

  async start(stores: Stores, connections: number): Promise<void> {
    const { work, via } = this.#side;
    const store = await stores.create(this.#side.store);
    const broker = via === "nats" ? await stores.broker() : undefined;
    const urls = await Promise.all(this.servers.map((server) => server.call("start", { store, work, via, broker })));
    await this.load.call("prepare", { work, urls, connections });
  }

  async run(seconds: number): Promise<Round> {
    const [serverBefore, loadBefore] = await this.#cpu();
    const tally = await this.load.call("run", seconds, seconds);
    const [server, load] = await this.#cpu();
    return { ...tally, serverCpu: server - serverBefore, loadCpu: load - loadBefore };
  }

  async stop(): Promise<void> {
    await this.load.stop();
    await Promise.all(this.servers.map((server) => server.stop()));
  }

  async #cpu(): Promise<[server: number, load: number]> {
    const each = await Promise.all(this.servers.map((server) => server.call("cpu")));
    return [each.reduce((sum, cpu) => sum + cpu), await this.load.call("cpu")];
  }
}

export async function measure(
  scenario: Scenario,
  plan: Plan,
  stores: Stores,
): Promise<{ ours: Round[]; against?: Round[]; profile?: Profiler.Profile }> {
  const ours = new Contender(scenario.ours);
  const against = scenario.against && new Contender(scenario.against);
  const contenders = against ? [ours, against] : [ours];
  const profiled = plan.profile ? (scenario.client ? ours.load : ours.servers[0]) : undefined;
  const probe = profiled as Child | undefined;
  const connections = scenario.latency ? 1 : Math.min(plan.connections, scenario.connections ?? Infinity);
  try {
    await Promise.all(contenders.map((each) => each.start(stores, connections)));
    for (const each of contenders) await each.run(plan.warmup);
    await probe?.call("startProfile");
    for (let round = 0; round < plan.rounds; round++) {
      // Who goes first alternates, so that a drift in the machine's speed favours neither.
      for (const each of round % 2 ? contenders.toReversed() : contenders)
        each.rounds.push(await each.run(plan.seconds));
    }
    return { ours: ours.rounds, against: against?.rounds, profile: await probe?.call("stopProfile") };
  } finally {
    await Promise.all(contenders.map((each) => each.stop()));
  }
}
