// Three `holdfast serve` processes on one database, and the faults that befall them.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type Client, connect } from "holdfast-a2a";
import type { Postgres } from "../support/postgres.ts";
import { type Running, serveCli } from "../support/process.ts";
import { note } from "./ledger.ts";

export type AgentName = "durable" | "plain";
export type Fault = "kill" | "pause" | "restart";

interface Replica {
  readonly process: Running;
  readonly clients: Record<AgentName, Client>;
}

const LEASE = 1000;
const AGENTS = ["durable", "plain"].map((name) => fileURLToPath(new URL(`${name}-agent.ts`, import.meta.url)));

export class Fleet {
  /** The output of each replica that ended without being killed. */
  readonly deaths: string[] = [];
  readonly #postgres: Postgres;
  readonly #ledger: string;
  readonly #up = new Set<Replica>();
  /** Replicas that are paused, or are being replaced. */
  readonly #healing = new Set<Promise<void>>();

  constructor(postgres: Postgres, ledger: string) {
    this.#postgres = postgres;
    this.#ledger = ledger;
  }

  async start(): Promise<void> {
    await Promise.all([this.#add(), this.#add(), this.#add()]);
  }

  /** A client of some replica that is neither dead nor paused. */
  client(agent: AgentName, chance: number): Client {
    return this.#pick(chance).clients[agent];
  }

  /** Waits until `fault` would leave one replica standing, and none that is starting without its database. */
  async readyFor(fault: Fault): Promise<void> {
    while (this.#healing.size > (fault === "restart" ? 0 : 1)) await Promise.race(this.#healing);
  }

  async inflict(fault: Fault, chance: number): Promise<void> {
    if (fault === "restart") return this.#postgres.restart({ crash: chance < 0.5 });
    const replica = this.#pick(chance);
    this.#up.delete(replica);
    const healing = fault === "kill" ? this.#replace(replica) : this.#pause(replica);
    this.#healing.add(healing);
    // A failure stays in the set, for `readyFor` to throw.
    healing.then(
      () => this.#healing.delete(healing),
      () => {},
    );
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#healing);
    const replicas = [...this.#up];
    this.#up.clear();
    await Promise.all(replicas.map((replica) => replica.process.kill()));
  }

  #pick(chance: number): Replica {
    const replica = [...this.#up][Math.floor(chance * this.#up.size)];
    if (!replica) throw new Error("No replica is running");
    return replica;
  }

  async #add(): Promise<void> {
    const flags = ["--store", this.#postgres.url, "--lease", `${LEASE}ms`, "--allow-host", "127.0.0.1"];
    const process = await serveCli([...AGENTS, ...flags], { env: { CHAOS_LEDGER: this.#ledger } });
    const at = (agent: AgentName) => connect(new URL(`/${agent}`, process.url), { retry: false, breaker: false });
    const replica = { process, clients: { durable: await at("durable"), plain: await at("plain") } };
    this.#up.add(replica);
    void process.ended.then(({ stderr }) => this.#up.delete(replica) && this.deaths.push(stderr.slice(-2000)));
  }

  async #replace(replica: Replica): Promise<void> {
    await replica.process.kill();
    await this.#add();
  }

  async #pause(replica: Replica): Promise<void> {
    const { child } = replica.process;
    child.kill("SIGSTOP");
    await sleep(2 * LEASE);
    note({ resumed: child.pid ?? 0 }, this.#ledger);
    child.kill("SIGCONT");
    this.#up.add(replica);
  }
}
