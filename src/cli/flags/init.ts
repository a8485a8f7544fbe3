import type { Command } from "commander";
import { examples } from "./examples.ts";

export function addInit(program: Command): void {
  program
    .command("init")
    .description("Write a project with an agent and its test")
    .argument("[folder]", "where to write it", ".")
    .addHelpText("after", examples("init my-agent"))
    .action(async (folder) => (await import("../commands/init.ts")).initProject(folder));
}
