// Every job of a run, and the callers who are still at theirs.
import { setTimeout as sleep } from "node:timers/promises";
import { type Job, KINDS, type Order, type Setting, seeThrough } from "./caller.ts";

/** The time over which the tasks that meet one fault arrive. */
export const WAVE = 600;
const CUSTOMERS = 8;

export class Traffic {
  readonly jobs: Job[] = [];
  readonly unfinished = new Set<Job>();
  /** What went wrong for a caller, and is not seen in its task. */
  readonly errors: string[] = [];
  readonly setting: Setting;
  readonly #random: () => number;
  readonly #receiver: string;

  constructor(setting: Setting, random: () => number, receiver: string) {
    this.setting = setting;
    this.#random = random;
    this.#receiver = receiver;
  }

  /** Sends the usual tasks of the usual callers. Every kind has its turn. */
  wave(count: number): Job[] {
    return Array.from({ length: count }, (_, index) => {
      const caller = `customer-${Math.floor(this.#random() * CUSTOMERS)}`;
      const hasWebhook = this.#random() < 0.25;
      const kind = KINDS[index % KINDS.length];
      // Those that share a limit come together, so that they compete for it when the fault strikes.
      return this.send({ kind, caller }, { hasWebhook, after: WAVE * (kind === "limited" ? 0.25 : this.#random()) });
    });
  }

  send(order: Order, { hasWebhook = false, after = 0 } = {}): Job {
    const number = this.jobs.length;
    const webhook = hasWebhook ? `${this.#receiver}/${number}` : undefined;
    const job: Job = { ...order, job: number, webhook, acknowledged: new Set(), refused: new Set() };
    this.jobs.push(job);
    this.unfinished.add(job);
    void sleep(after)
      .then(() => seeThrough(this.setting, job))
      .catch((error) => this.setting.signal.aborted || this.errors.push(`job ${number} (${job.kind}) got ${error}`))
      .finally(() => this.unfinished.delete(job));
    return job;
  }
}
