import type { Agent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import { inProcessTransport } from "../bindings/in-process.ts";
import { ForbiddenAddressError } from "../bindings/network/address-policy.ts";
import type { Transport } from "../bindings/transport.ts";
import type { HeaderOptions } from "../client/calls/headers.ts";
import type { Client } from "../client/client.ts";
import type { Limits } from "../engine/settings.ts";
import type { StreamResponse } from "../protocol/schema.ts";
import type { Control } from "../server/control.ts";
import { createHost, type Host, type HostEnvironment } from "../server/host.ts";
import { type Config, configure } from "../server/options.ts";
import { memoryStore } from "../store/memory.ts";
import type { Store } from "../store/ports/index.ts";
import { expireLease } from "../tasks/transitions.ts";
import { HeldTasks } from "./held-tasks.ts";
import { ManualClock } from "./manual-clock.ts";

/** The environment of an agent under test. */
export interface TestOptions extends HeaderOptions {
  /** Where the clock starts. The present by default. */
  now?: Date;
  /** What `task.call` reaches at each address: other agents under test, or any client. No other address is called. */
  peers?: Record<string, Client>;
  limits?: Partial<Limits>;
  /** As for `serve`: without `auth`, every task is listed and any `contextId` has a memory. */
  singleUser?: boolean;
}

/** An entry of the agent's log. A handler's error is in `err`. */
export interface LogEntry {
  readonly level: "info" | "warn" | "error";
  readonly message: string;
  readonly [field: string]: unknown;
}

/** With one process there is nothing to poll for and nobody to take a lease over, so long waits pass in a few steps. */
const RARELY = 24 * 60 * 60 * 1000;
const ORIGIN = "http://agent.test";

/** What is behind `testAgent`: a store and a clock, and one process after another that serves the agent on them. */
export class TestServer {
  readonly clock: ManualClock;
  readonly logs: LogEntry[] = [];
  readonly webhooks: { url: string; event: StreamResponse }[] = [];
  protected readonly store: Store;
  /** The current process. There is none before `start`. */
  protected host!: Host;
  readonly #options: TestOptions;
  readonly #agentId: string;
  readonly #heldTasks: HeldTasks;
  #config: Config;

  constructor(agent: Agent, options: TestOptions, clock = new ManualClock(options.now?.getTime() ?? Date.now())) {
    this.clock = clock;
    this.#heldTasks = new HeldTasks(clock, (taskId) => this.#heldError(taskId));
    this.store = this.#heldTasks.watching(memoryStore({ now: clock.now }));
    this.#options = options;
    this.#config = this.#configOf(agent);
    this.#agentId = idOf(agent);
  }

  /** Starts a process. */
  start(overrides?: Partial<HostEnvironment>): Host {
    const log = (level: LogEntry["level"]) => (fields: object, message: string) =>
      void this.logs.push({ ...fields, level, message });
    this.host = createHost(this.#config, {
      store: this.store,
      clock: this.clock,
      poll: RARELY,
      origin: () => ORIGIN,
      logger: { info: log("info"), warn: log("warn"), error: log("error") },
      outbound: {
        check: async () => {},
        post: async (url, _headers, body) => {
          this.webhooks.push({ url: url.href, event: JSON.parse(body) });
          return 200;
        },
        fetch: () => Promise.reject(new ForbiddenAddressError("testAgent fetches no URL. Send bytes or a data: URL.")),
      },
      connect: async (url) => {
        const peer = this.#options.peers?.[url];
        if (peer) return peer;
        throw new Error(`The agent calls ${url}, which is not among the peers given to testAgent`);
      },
      ...overrides,
    });
    return this.host;
  }

  transport(): Transport {
    return this.#heldTasks.guarding(inProcessTransport(() => this.host.endpoint));
  }

  /** Has the current process do something. */
  call<T>(work: (host: Host) => Promise<T>): Promise<T> {
    return work(this.host);
  }

  signal(...args: Parameters<Control["signal"]>): Promise<void> {
    return this.call((host) => host.control.signal(...args));
  }

  authorize(...args: Parameters<Control["authorize"]>): Promise<void> {
    return this.call((host) => host.control.authorize(...args));
  }

  async callback(url: string, value?: unknown): Promise<void> {
    const text = async (): Promise<string> => JSON.stringify(value) ?? "";
    const header = (name: string): string | undefined => (name === "content-type" ? "application/json" : undefined);
    const request = { method: "POST", text, header, signal: new AbortController().signal };
    const { status, body } = await this.call(async (host) => host.route(request, new URL(url).pathname));
    if (status !== 200) throw new Error(`The callback was refused with ${status}: ${body}`);
  }

  advance(ms: number): Promise<void> {
    return this.clock.advance(ms);
  }

  async crash(next?: Agent): Promise<void> {
    if (next) this.deploy(next);
    // As with the leases below, a test need not wait for the next process to notice.
    await Promise.all([...this.host.mounts.map(({ engine }) => engine.handOver()), this.host.close()]);
    await this.clock.advance(0);
    const limit = Number.MAX_SAFE_INTEGER;
    const leased = await this.store.due({ agent: this.#agentId, leased: true, horizon: RARELY, limit });
    await this.store.commit(leased.map(({ id }) => expireLease(id).change));
    this.start();
    await this.clock.advance(0);
  }

  close(): Promise<void> {
    return this.host.close();
  }

  /** Sets the code of the next process. */
  protected deploy(agent: Agent): void {
    this.#config = this.#configOf(agent);
  }

  #heldError(taskId: string): Error {
    const logged = this.logs.findLast((entry) => entry.taskId === taskId && "reason" in entry);
    const err = logged?.err;
    const thrown = err === undefined ? "" : ` The handler threw ${String(err)}.`;
    return new Error(
      `Task ${taskId} is held, so this call would wait for ever. ${logged?.reason}${thrown} To test a held task, send with returnImmediately and read it with getTask.`,
      { cause: err },
    );
  }

  #configOf(agent: Agent): Config {
    const { limits, singleUser } = this.#options;
    return configure({ ...agent, connect: undefined }, { limits, singleUser, lease: RARELY });
  }
}
