import type { Command } from "commander";
import type { PartFlag } from "../calling/parts.ts";
import { examples } from "./examples.ts";
import { calling } from "./settings.ts";

export function addConformance(program: Command): void {
  const parts: PartFlag[] = [];
  const part = (flag: PartFlag["flag"]) => (value: string) => parts.push({ flag, value });
  calling(program, "conformance")
    .description("Check an agent against A2A 1.0, on every binding of its card. This starts real tasks")
    .option("--text <text>", "what each message says (default: a greeting)", part("text"))
    .option("--data <path|->", "a data part for each message, from a JSON file", part("data"))
    .option("--file <path|url>", "a file part for each message", part("file"))
    .option("--webhook-url <url>", "what to register as a webhook (default: a name under .invalid)")
    .option("--patience <duration>", "how long to wait for one answer, or for a task to settle", "10s")
    .option("--strict", "fail for a broken SHOULD too")
    .addHelpText(
      "after",
      examples("conformance -a localhost:4100", "conformance -a agent.example.com --transport grpc -o json"),
    )
    .action(async (options) => (await import("../commands/conformance.ts")).checkConformance(parts, options));
}
