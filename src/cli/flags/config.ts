import type { Command } from "commander";
import { examples } from "./examples.ts";
import { Setting } from "./settings.ts";

function settingsOf(command: Command): Setting[] {
  return [...command.options.filter((option) => option instanceof Setting), ...command.commands.flatMap(settingsOf)];
}

/** It takes the settings of the commands before it, so it is added last. */
export function addConfig(program: Command): void {
  const settings = settingsOf(program);
  const show = program
    .command("config")
    .description("Inspect settings")
    .addHelpText("after", examples("config show"))
    .command("show")
    .description("Show each setting's value, and where it came from")
    .addHelpText("after", examples("config show", "config show --config staging.env -o json"))
    .action(async () => (await import("../commands/config-show.ts")).showConfig(show));
  for (const option of settings) {
    if (show.options.some(({ long }) => long === option.long)) continue;
    show.addOption(Object.assign(new Setting(option.flags), option, { needed: false }));
  }
}
