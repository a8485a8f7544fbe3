/** `init`, `completion` and `config`. */
import { Argument, type Command, Option } from "commander";
import { examples, Setting } from "./settings.ts";

export function addInit(program: Command): void {
  program
    .command("init")
    .description("Write a project with an agent and its test")
    .argument("[folder]", "where to write it", ".")
    .addOption(
      new Option("--template <name>", "the kind of agent; ai-sdk has a model, and a tool that needs approval")
        .choices(["basic", "ai-sdk"])
        .default("basic"),
    )
    .addHelpText("after", examples("init my-agent", "init claims --template ai-sdk"))
    .action(async (folder, flags) => (await import("../commands/init.ts")).initProject(folder, flags));
}

export function addCompletion(program: Command): void {
  program
    .command("completion")
    .description("Print a completion script for a shell")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .addHelpText(
      "after",
      examples("completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/holdfast.fish"),
    )
    .action(async (shell) => (await import("../commands/completion.ts")).completion(shell, program));
}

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
