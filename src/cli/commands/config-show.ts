import type { Command } from "commander";
import { withoutUser } from "../../toolkit/index.ts";
import { loginFile } from "../calling/logins.ts";
import { Setting } from "../flags/settings.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { SECRETS, sourceOf } from "../settings/resolve.ts";

function shownValue(option: Setting, value: unknown): unknown {
  if (value !== null && SECRETS.has(option.name())) return "[hidden]";
  return typeof value === "string" ? withoutUser(value) : value;
}

export function showConfig(command: Command): void {
  const settings = command.options
    .filter((option) => option instanceof Setting)
    .map((option) => {
      const value: unknown = command.getOptionValue(option.attributeName()) ?? (option.isBoolean() ? false : null);
      return [option.variable, { value: shownValue(option, value), source: sourceOf(command, option) }] as const;
    });
  if (command.getOptionValue("output") === "json")
    return printJson({ settings: Object.fromEntries(settings), logins: loginFile() });
  const out = new FieldPrinter();
  for (const [name, { value, source }] of settings) out.field(name, `${value ?? "unset"} (${source})`);
  out.field("Logins", loginFile());
}
