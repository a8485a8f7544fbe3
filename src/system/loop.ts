import { captureScopes } from "#platform";
import type { Clock } from "./clock.ts";
import type { Logger } from "./logger.ts";

interface LoopOptions {
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Background work that runs again and again, one round at a time, and can be called forward. */
export class Loop {
  readonly #settings: LoopOptions;
  readonly #name: string;
  readonly #round: () => Promise<number>;
  /** Otherwise a round would have those of whoever called it forward, and hand one caller's to another's task. */
  readonly #scopes = captureScopes();
  #running: Promise<void> | undefined;
  #dueAt = Number.POSITIVE_INFINITY;
  #cancel: (() => void) | undefined;
  #failing = false;
  #stopped = false;
  /** Those who wait for the next round to start, and then for its outcome. */
  readonly #waiting: ((round: Promise<unknown> | undefined) => void)[] = [];

  /** @param round Gives the time until the next round. */
  constructor(settings: LoopOptions, name: string, round: () => Promise<number>) {
    this.#settings = settings;
    this.#name = name;
    this.#round = round;
  }

  /** Makes sure that a round starts within `ms`, or as soon after that as the one under way has ended. */
  within(ms: number): void {
    const dueAt = this.#settings.clock.now() + ms;
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    if (!this.#running) this.#arm();
  }

  /** Calls a round forward and gives its outcome. Once the loop is stopped, there is none to wait for. */
  async now(): Promise<void> {
    if (this.#stopped) return;
    this.within(0);
    await new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Resolves once no round is under way. None starts after it. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancel?.();
    for (const tell of this.#waiting.splice(0)) tell(undefined);
    await this.#running;
  }

  #arm(): void {
    this.#cancel?.();
    if (this.#stopped) return;
    const { clock } = this.#settings;
    this.#cancel = clock.after(this.#dueAt - clock.now(), () => {
      this.#dueAt = Number.POSITIVE_INFINITY;
      // The round starts in a later microtask, so that it already counts as running when it calls `within`.
      this.#running = Promise.resolve().then(() => this.#run());
    });
  }

  async #run(): Promise<void> {
    try {
      const round = this.#scopes.runInAsyncScope(this.#round);
      for (const tell of this.#waiting.splice(0)) tell(round);
      this.within(await round);
      this.#failing = false;
    } catch (err) {
      if (!this.#failing) this.#settings.logger.error({ err }, `${this.#name} failed, and will keep trying`);
      this.#failing = true;
      this.within(RETRY_AFTER);
    }
    this.#running = undefined;
    this.#arm();
  }
}

const RETRY_AFTER = 250;
