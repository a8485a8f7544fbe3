import { Argument, type Command } from "commander";
import { examples } from "./examples.ts";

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
