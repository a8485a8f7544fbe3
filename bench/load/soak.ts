/** The process that offers the soak's load: first as fast as it is served, then at a rate that ignores the answers. */
import { setTimeout as sleep } from "node:timers/promises";
import { answer } from "../child.ts";
import { listen, onBody } from "../loopback.ts";
import { percentile } from "../median.ts";
import { Caller } from "./json-rpc.ts";
import { isKept, Mix } from "./mix.ts";
import { addressOf } from "./operation.ts";

/** In milliseconds. */
export interface Times {
  count: number;
  median: number;
  p99: number;
}

export interface Offered {
  served: Times;
  refused: Times;
  /** How long after it was due each job was sent. That is the load's own doing, and is part of the times above. */
  late: Times;
  /** Jobs that found every connection taken. */
  unsent: number;
  /** Jobs that ended in anything but a checked reply or a refusal, with the first such error. */
  failed: number;
  failure?: string;
}

/** Every connection gets a call within this long, so that the server does not close it. */
const ROTATION_SECONDS = 30;

// Most errors here are refusals, by the thousand.
Error.stackTraceLimit = 0;

/** Notes its latest answer, so that the refusal of a job's second call is timed without the first. */
class TimedCaller extends Caller {
  answeredAt = 0;

  override async call<T>(method: string, params: string): Promise<T> {
    const result = await super.call<T>(method, params);
    this.answeredAt = performance.now();
    return result;
  }
}

let mix: Mix;
/** A load balancer's kept-alive connections: the one that was freed last is used first. */
const idle: TimedCaller[] = [];

const isRefusal = (error: unknown): boolean => error instanceof Error && error.message.startsWith("HTTP 503");
const timesOf = (all: number[]): Times => ({
  count: all.length,
  median: percentile(all, 50),
  p99: percentile(all, 99),
});

const calls = {
  async connect({ url, connections }: { url: string; connections: number }): Promise<void> {
    mix = new Mix(await listen((request, response) => onBody(request, () => response.end())));
    const address = await addressOf([url], "JSONRPC");
    while (idle.length < connections) {
      const callers = Array.from({ length: Math.min(200, connections - idle.length) }, () => new TimedCaller(address));
      await Promise.all(callers.map((caller) => caller.call("ListTasks", "{}")));
      idle.push(...callers);
    }
  },

  /** Jobs served a second, after a warm-up as long, to callers that each wait for their answer. */
  async capacity({ callers, seconds }: { callers: number; seconds: number }): Promise<number> {
    const from = performance.now() + seconds * 1000;
    const until = from + seconds * 1000;
    let served = 0;
    async function repeat(caller: Caller): Promise<void> {
      while (performance.now() < until) {
        try {
          await mix.next(caller);
          if (performance.now() >= from && performance.now() < until) served++;
        } catch (error) {
          if (!isRefusal(error)) throw error;
          await sleep(100);
        }
      }
    }
    await Promise.all(idle.slice(0, callers).map(repeat));
    return served / seconds;
  },

  /** Each job is timed from when it was due. At the end it kills the process `server`, with jobs under way. */
  async offer({ rate, seconds, server }: { rate: number; seconds: number; server: number }): Promise<Offered> {
    const served: number[] = [];
    const refused: number[] = [];
    const late: number[] = [];
    const trouble: Omit<Offered, "served" | "refused" | "late"> = { unsent: 0, failed: 0 };
    async function run(caller: TimedCaller, dueAt: number): Promise<void> {
      try {
        await mix.next(caller);
        served.push(performance.now() - dueAt);
      } catch (error) {
        if (isRefusal(error)) refused.push(performance.now() - Math.max(dueAt, caller.answeredAt));
        else if (trouble.failed++ === 0) trouble.failure = String(error);
      }
      idle.push(caller);
    }
    const stalestEvery = Math.max(1, Math.floor((rate * ROTATION_SECONDS) / idle.length));
    const start = performance.now();
    for (let job = 0; job < rate * seconds; job++) {
      const dueAt = start + (job * 1000) / rate;
      while (performance.now() < dueAt) await sleep(1);
      late.push(performance.now() - dueAt);
      const caller = job % stalestEvery === 0 ? idle.shift() : idle.pop();
      if (caller) void run(caller, dueAt);
      else trouble.unsent++;
    }
    // The server would have ended those jobs by the time that millions of numbers are sorted.
    process.kill(server, "SIGKILL");
    return { served: timesOf(served), refused: timesOf(refused), late: timesOf(late), ...trouble };
  },

  /** Asks the server at `url` for every task that was ever acknowledged. */
  async audit(url: string): Promise<{ acknowledged: number; lost: number }> {
    const address = await addressOf([url], "JSONRPC");
    const unchecked = mix.ledger.values();
    let lost = 0;
    async function work(): Promise<void> {
      const caller = new Caller(address);
      for (const told of unchecked) if (!(await isKept(caller, told).catch(() => false))) lost++;
    }
    await Promise.all(Array.from({ length: 32 }, work));
    return { acknowledged: mix.ledger.length, lost };
  },
};

export type SoakCalls = typeof calls;
answer(calls);
