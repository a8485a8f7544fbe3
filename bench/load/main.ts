/** The process that makes the calls: each caller starts its next operation when its last one has been checked. */
import { answer } from "../child.ts";
import { median, percentile } from "../median.ts";
import type { Operation } from "./operation.ts";
import { WORKLOADS, type WorkloadName } from "./workloads.ts";

export interface Tally {
  operations: number;
  /** Until the last operation that began in the round has ended. */
  seconds: number;
  medianMs: number;
  p99Ms: number;
}

let callers: Operation[] = [];

const calls = {
  async prepare({
    work,
    urls,
    connections,
  }: {
    work: WorkloadName;
    urls: string[];
    connections: number;
  }): Promise<void> {
    const open = await WORKLOADS[work]({ urls });
    callers = await Promise.all(Array.from({ length: connections }, (_, index) => open(index)));
  },

  async run(seconds: number): Promise<Tally> {
    const start = performance.now();
    const times: number[] = [];
    let operations = 0;
    async function repeat(operation: Operation): Promise<void> {
      let now = performance.now();
      do {
        const before = now;
        const outcome = await operation();
        now = performance.now();
        operations += outcome?.count ?? 1;
        times.push(...(outcome?.times ?? [now - before]));
      } while (now - start < seconds * 1000);
    }
    await Promise.all(callers.map(repeat));
    return {
      operations,
      seconds: (performance.now() - start) / 1000,
      medianMs: median(times),
      p99Ms: percentile(times, 99),
    };
  },
};

export type LoadCalls = typeof calls;
answer(calls);
