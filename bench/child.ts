/** Both ends of a call from the benchmark to a process that it started. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Profiler } from "node:inspector";
import { Session } from "node:inspector/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** Longer than any call needs, beyond the seconds of load that it asks for. */
const PATIENCE = 120_000;

type Calls = Record<string, (input: never) => unknown>;

let session: Session;

/** What every child answers. */
const PROBES = {
  /** Microseconds of CPU so far, on all threads. */
  cpu(): number {
    const { user, system } = process.cpuUsage();
    return user + system;
  },
  /** After collecting all garbage. */
  async memory(): Promise<NodeJS.MemoryUsage> {
    const collector = new Session();
    collector.connect();
    await collector.post("HeapProfiler.collectGarbage");
    // Freed pages go back to the system on another thread.
    await sleep(100);
    collector.disconnect();
    return process.memoryUsage();
  },
  async startProfile(): Promise<void> {
    session = new Session();
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: 250 });
    await session.post("Profiler.start");
  },
  stopProfile: async (): Promise<Profiler.Profile> => (await session.post("Profiler.stop")).profile,
};

type All<C> = C & typeof PROBES;

/** The child's end. A call that throws ends the process, which prints the error. */
export function answer(calls: Calls): void {
  const all: Calls = { ...PROBES, ...calls };
  process.on("message", async ({ name, input }: { name: string; input: never }) => {
    process.send?.({ output: await all[name]?.(input) });
  });
  process.on("disconnect", () => process.exit());
  process.send?.({});
}

/** The parent's end. It takes one call at a time. */
export class Child<C extends Calls = Record<never, never>> {
  readonly #process: ChildProcess;
  readonly #ended: Promise<never>;
  readonly #ready: Promise<unknown>;

  constructor(file: string, env: NodeJS.ProcessEnv = {}) {
    this.#process = fork(new URL(file, import.meta.url), {
      env: { ...process.env, NODE_ENV: "production", ...env },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.#ended = once(this.#process, "exit").then(([code, signal]) => {
      throw new Error(`${file} ended with ${signal ?? `code ${code}`}`);
    });
    this.#ready = this.#next(0);
    this.#ready.catch(() => {});
  }

  async call<N extends keyof All<C>>(
    name: N,
    input?: Parameters<All<C>[N]>[0],
    seconds = 0,
  ): Promise<Awaited<ReturnType<All<C>[N]>>> {
    await this.#ready;
    // If the child is gone, its exit is the better error.
    this.#process.send({ name, input }, () => {});
    return (await this.#next(seconds)).output as Awaited<ReturnType<All<C>[N]>>;
  }

  async stop(): Promise<void> {
    this.#process.kill("SIGKILL");
    await this.#ended.catch(() => {});
  }

  async #next(seconds: number): Promise<{ output?: unknown }> {
    const signal = AbortSignal.timeout(PATIENCE + Math.ceil(seconds * 1000));
    const [message] = await Promise.race([this.#ended, once(this.#process, "message", { signal })]);
    return message;
  }
}
