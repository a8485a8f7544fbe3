// What handlers did, kept outside the engine: one file that every process appends to, so its lines have one order.
import { appendFileSync, readFileSync } from "node:fs";

/** A step's function began, a handler was given a step's result, or a paused process is about to go on. */
export type Note =
  | { ran: string; job: number; key: string; result: string }
  | { saw: string; job: number; result: string }
  | { resumed: number };

export type Line = Note & { pid: number };

export function note(what: Note, file = process.env.CHAOS_LEDGER ?? ""): void {
  appendFileSync(file, `${JSON.stringify({ ...what, pid: process.pid })}\n`);
}

export function readLedger(file: string): Line[] {
  return JSON.parse(`[${readFileSync(file, "utf8").trim().replaceAll("\n", ",")}]`);
}
