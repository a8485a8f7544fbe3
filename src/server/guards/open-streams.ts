import type { Limits } from "../../engine/settings.ts";
import { A2AError } from "../../protocol/errors.ts";

/** Counts the streams that a process holds open. */
export class OpenStreams {
  readonly #limits: Limits;
  readonly #byCaller = new Map<string, number>();
  #total = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /**
   * Counts a stream until the returned function is called or `signal` aborts. Callers without a key cannot be told
   * apart, so only the total holds for them.
   * @throws RATE_LIMITED for a caller with too many, and UNAVAILABLE when the process has.
   */
  open(caller: string, signal: AbortSignal): () => void {
    const { streams, streamsPerCaller } = this.#limits;
    const held = this.#byCaller.get(caller) ?? 0;
    if (caller !== "" && held >= streamsPerCaller)
      throw new A2AError("RATE_LIMITED", `You have ${held} streams open. Close one first.`, { retryAfter: 1 });
    if (this.#total >= streams)
      throw new A2AError("UNAVAILABLE", "The server has no room for another stream. Try again.", { retryAfter: 1 });
    this.#byCaller.set(caller, held + 1);
    this.#total++;
    let open = true;
    const close = (): void => {
      if (!open) return;
      open = false;
      signal.removeEventListener("abort", close);
      this.#total--;
      const left = (this.#byCaller.get(caller) ?? 1) - 1;
      if (left > 0) this.#byCaller.set(caller, left);
      else this.#byCaller.delete(caller);
    };
    if (signal.aborted) close();
    else signal.addEventListener("abort", close);
    return close;
  }
}
