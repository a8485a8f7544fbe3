import { setTimeout as sleep } from "node:timers/promises";

/** Waits until `condition` holds. Rejects once `signal` aborts. */
export async function until(condition: () => boolean, signal: AbortSignal): Promise<void> {
  while (!condition()) await sleep(20, undefined, { signal });
}
