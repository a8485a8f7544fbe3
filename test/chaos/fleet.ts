// Three `holdfast serve` processes on one database, kept up as an orchestrator would, and the faults that befall them.
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type Client, connect } from "holdfast-a2a";
import type { Postgres } from "../support/postgres.ts";
import { type Running, startCli } from "../support/process.ts";
import { note, type Version } from "./ledger.ts";
import { until } from "./until.ts";

export type AgentName = "durable" | "plain";

export interface Address {
  readonly url: string;
  readonly clients: Record<AgentName, Client>;
}

/** One process. Callers are sent only to those that are up. */
interface Replica {
  readonly process: Running;
  readonly version: Version;
  state: "starting" | "up" | "paused" | "stopping" | "ended";
  address?: Address;
}

export interface Files {
  readonly ledger: string;
  readonly gate: string;
}

export const LIMITS = { running: 30, queued: 200 };
const LEASE = 1000;
const PAUSE = 2 * LEASE;
/** A replica whose `/healthz` takes this long is killed. */
const PROBE_TIMEOUT = PAUSE + 3 * LEASE;
const AGENTS = ["durable", "plain"].map((name) => fileURLToPath(new URL(`${name}-agent.ts`, import.meta.url)));
const FLAGS = [
  ...["--port", "0", "--lease", `${LEASE}ms`, "--drain", `${LEASE}ms`, "--allow-host", "127.0.0.1"],
  ...Object.entries(LIMITS).flatMap(([name, value]) => ["--limit", `${name}=${value}`]),
];

export class Fleet {
  /** Each replica that ended without being told to. */
  readonly deaths: { pid: number; output: string }[] = [];
  readonly counts = { started: 0, unresponsive: 0 };
  readonly #postgres: Postgres;
  readonly #files: Files;
  readonly #signal: AbortSignal;
  /** The code that is to run in each place, and the process that is there. */
  readonly #versions: Version[] = ["old", "old", "old"];
  readonly #replicas: Replica[] = [];
  readonly #supervisors: Promise<void>[];
  /** No replica starts while the database is away, since it would not stay up. */
  #databaseRestart: Promise<void> | undefined;
  #isClosed = false;

  constructor(postgres: Postgres, files: Files, signal: AbortSignal) {
    this.#postgres = postgres;
    this.#files = files;
    this.#signal = signal;
    this.#supervisors = this.#versions.map((_, place) => this.#supervise(place));
  }

  /** Some replica that is up, unless poison has got them all. */
  address(chance: number): Address | undefined {
    return this.#pick(chance)?.address;
  }

  /** Waits until this many replicas are up. */
  ready(count = this.#versions.length): Promise<void> {
    return until(() => this.#up.length >= count, this.#signal);
  }

  kill(chance: number): void {
    this.#stop(this.#pick(chance), "SIGKILL");
  }

  async pause(chance: number): Promise<void> {
    const replica = this.#pick(chance);
    if (!replica) return;
    const { child } = replica.process;
    replica.state = "paused";
    child.kill("SIGSTOP");
    await sleep(PAUSE);
    if (replica.state !== "paused") return;
    note({ resumed: child.pid ?? 0 }, this.#files.ledger);
    child.kill("SIGCONT");
    replica.state = "up";
  }

  async restartDatabase(crash: boolean): Promise<void> {
    const started = until(() => this.#replicas.every(({ state }) => state !== "starting"), this.#signal);
    this.#databaseRestart = started.then(() => this.#postgres.restart({ crash }));
    await this.#databaseRestart;
  }

  /** Drains one replica after the other, and starts this version in its place. */
  async roll(version: Version): Promise<void> {
    for (const place of this.#versions.keys()) {
      this.#versions[place] = version;
      await until(() => {
        const replica = this.#replicas[place];
        if (replica.state === "up" && replica.version !== version) this.#stop(replica, "SIGTERM");
        return replica.state === "up";
      }, this.#signal);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const replica of this.#replicas) this.#stop(replica, "SIGKILL");
    await Promise.all(this.#supervisors);
  }

  get #up(): Replica[] {
    return this.#replicas.filter(({ state }) => state === "up");
  }

  #pick(chance: number): Replica | undefined {
    return this.#up[Math.floor(chance * this.#up.length)];
  }

  #stop(replica: Replica | undefined, signal: NodeJS.Signals): void {
    if (!replica || replica.state === "ended") return;
    replica.state = "stopping";
    replica.process.child.kill(signal);
  }

  async #supervise(place: number): Promise<void> {
    while (!this.#isClosed) {
      const replica = this.#start(this.#versions[place]);
      this.#replicas[place] = replica;
      void this.#probe(replica);
      const { stderr } = await replica.process.ended;
      if (replica.state !== "stopping")
        this.deaths.push({
          pid: replica.process.child.pid ?? 0,
          output: /.*An exception was not caught.*/.exec(stderr)?.[0] ?? stderr.slice(-2000),
        });
      replica.state = "ended";
      await this.#databaseRestart?.catch(() => {});
    }
  }

  #start(version: Version): Replica {
    const { ledger, gate } = this.#files;
    this.counts.started++;
    const process = startCli(["serve", ...AGENTS, ...FLAGS, "--store", this.#postgres.url], {
      // A process that runs out of memory may leave a core file.
      cwd: dirname(ledger),
      env: { CHAOS_LEDGER: ledger, CHAOS_GATE: gate, CHAOS_VERSION: version, NODE_OPTIONS: "--max-old-space-size=192" },
    });
    return { process, version, state: "starting" };
  }

  /** Puts the replica up once it answers, and kills it once it does so no longer. */
  async #probe(replica: Replica): Promise<void> {
    const listening = await replica.process.printed(/^Listening: (.+)\n/m).catch(() => undefined);
    while (listening && replica.state !== "ended") {
      const signal = AbortSignal.timeout(PROBE_TIMEOUT);
      try {
        replica.address ??= await reach(listening[1], signal);
        if (replica.state === "starting") replica.state = "up";
        await (await fetch(new URL("/healthz", listening[1]), { signal })).text();
      } catch {
        // Any other failure is of a process that is on its way out.
        if (signal.aborted) {
          this.counts.unresponsive++;
          return this.#stop(replica, "SIGKILL");
        }
      }
      await sleep(LEASE / 4);
    }
  }
}

async function reach(url: string, signal: AbortSignal): Promise<Address> {
  const at = (agent: AgentName) => connect(new URL(`/${agent}`, url), { retry: false, breaker: false, signal });
  return { url, clients: { durable: await at("durable"), plain: await at("plain") } };
}
