// A flood's tasks keep their places until the run lets them go, which it does through a file.
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Lets the jobs with a lower number end. */
export function openGate(file: string, below: number): void {
  writeFileSync(file, String(below));
}

export async function passGate(job: number, signal: AbortSignal): Promise<void> {
  while (job >= Number(readFileSync(process.env.CHAOS_GATE ?? "", "utf8"))) await sleep(50, undefined, { signal });
}
