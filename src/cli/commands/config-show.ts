import type { Command } from "commander";
import { withoutUser } from "../../client/discovery/addresses.ts";
import { loginFile } from "../calling/logins.ts";
import { Setting } from "../flags/settings.ts";
import { printJson } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";
import { SECRETS, sourceOf } from "../settings/resolve.ts";

export function showConfig(command: Command): void {
  const settings = command.options
    .filter((option) => option instanceof Setting)
    .map((option) => {
      const value: unknown = command.getOptionValue(option.attributeName()) ?? (option.isBoolean() ? false : null);
      const shown =
        value !== null && SECRETS.has(option.name())
          ? "[hidden]"
          : typeof value === "string"
            ? withoutUser(value)
            : value;
      return [option.variable, { value: shown, source: sourceOf(command, option) }] as const;
    });
  if (command.getOptionValue("output") === "json")
    return printJson({ settings: Object.fromEntries(settings), logins: loginFile() });
  const form = new TextForm();
  for (const [name, { value, source }] of settings) form.field(name, `${value ?? "unset"} (${source})`);
  form.field("Logins", loginFile());
}
