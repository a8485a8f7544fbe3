import { stringifyJson } from "../../protocol/index.ts";
import { print } from "./terminal.ts";

export function printJson(value: unknown, { compact = false }: { compact?: boolean } = {}): void {
  print(`${stringifyJson(value, compact ? undefined : 2)}\n`);
}
