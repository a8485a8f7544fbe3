import { jsonLogger, type Logger } from "../../index.ts";
import { note } from "../output/terminal.ts";

/** A log on standard error: text for a person at a terminal, and otherwise JSON lines. */
export function createLogger(): Promise<Logger> {
  const form = process.stderr.isTTY ? readable : (line: string): string => line.trimEnd();
  return jsonLogger({ write: (line) => note(form(line)) });
}

function readable(line: string): string {
  const { level, time, msg, err, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const head = [new Date(time).toTimeString().slice(0, 8), level.toUpperCase(), msg, ...details].join(" ");
  return err === undefined ? head : `${head}\n${err?.stack || JSON.stringify(err)}`.replaceAll("\n", "\n  ");
}
