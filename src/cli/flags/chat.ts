import type { Command } from "commander";
import { examples } from "./examples.ts";
import { calling, setting } from "./settings.ts";

export function addChat(program: Command): void {
  calling(program, "chat")
    .description("Talk with an agent, turn by turn")
    .addOption(setting("--context-id <id>", "go on in this context"))
    .addOption(setting("--task-id <id>", "begin with this task's question"))
    .addHelpText("after", examples("chat -a localhost:4100", "chat -a localhost:4100 < turns.txt"))
    .action(async (options) => (await import("../commands/chat.ts")).chat(options));
}
