import type { Clock } from "../system/clock.ts";

interface Timer {
  readonly at: number;
  readonly callback: () => void;
}

/** Time that stands still until it is advanced. A timer that is already due fires by itself. */
export class ManualClock implements Clock {
  readonly shortWait = 0;
  #now: number;
  readonly #timers = new Set<Timer>();
  #queued = 0;

  constructor(now: number) {
    this.#now = now;
  }

  readonly now = (): number => this.#now;

  after(ms: number, callback: () => void): () => void {
    const timer = { at: this.#now + ms, callback };
    this.#timers.add(timer);
    if (ms <= 0) this.soon(() => this.#fire(timer));
    return () => this.#timers.delete(timer);
  }

  soon(callback: () => void): void {
    this.#queued++;
    setImmediate(() => {
      this.#queued--;
      callback();
    });
  }

  /** Whether the engine has nothing left to do at this instant. */
  get isIdle(): boolean {
    return this.#queued === 0;
  }

  async idle(): Promise<void> {
    do await new Promise(setImmediate);
    while (!this.isIdle);
  }

  /** Moves on by `ms`, and awaits `pause` at each timer on the way. By default that lasts until the engine is idle. */
  async advance(ms: number, pause: () => Promise<void> = () => this.idle()): Promise<void> {
    const end = this.#now + ms;
    for (;;) {
      await pause();
      let next: Timer | undefined;
      for (const timer of this.#timers) if (timer.at <= end && timer.at < (next?.at ?? end + 1)) next = timer;
      this.#now = Math.max(this.#now, next?.at ?? end);
      if (!next) return;
      this.#fire(next);
    }
  }

  #fire(timer: Timer): void {
    if (this.#timers.delete(timer)) timer.callback();
  }
}
