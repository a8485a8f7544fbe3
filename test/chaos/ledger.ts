// What handlers did, kept outside the engine: one file that every process appends to, so its lines have one order.
import { appendFileSync, readFileSync } from "node:fs";

export type Version = "old" | "new";

export type Note =
  /** A step's function began. */
  | { ran: string; job: number; key: string; result: string }
  /** The function of a step with a limit has ended. */
  | { left: string; job: number; result: string }
  /** A handler was given a step's result. */
  | { saw: string; job: number; result: string }
  /** A task is about to kill this process. */
  | { poisoned: string; job: number }
  /** A paused process is about to go on. */
  | { resumed: number };

export type Line = Note & { pid: number; version?: Version };

export function note(what: Note, file = process.env.CHAOS_LEDGER ?? ""): void {
  appendFileSync(file, `${JSON.stringify({ ...what, pid: process.pid, version: process.env.CHAOS_VERSION })}\n`);
}

export function readLedger(file: string): Line[] {
  return JSON.parse(`[${readFileSync(file, "utf8").trim().replaceAll("\n", ",")}]`);
}
