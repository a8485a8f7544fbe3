/** `console`, `conformance` and `mcp`. */
import { type Command, Option } from "commander";
import type { PartFlag } from "../calling/parts.ts";
import {
  accessSettings,
  addGroups,
  agentCommand,
  configSetting,
  examples,
  headerSetting,
  serverVariables,
  transportSetting,
} from "./settings.ts";
import { port } from "./values.ts";

export function addConsole(program: Command): void {
  const command = agentCommand(program, "console")
    .description("See and try an agent in a browser")
    .addOption(new Option("--hub <url>", "a hub to browse, in place of -a").conflicts("agentCard"))
    .option("--port <number>", "the port; 0 picks a free one (default: 4110, or a free one)", port)
    .addHelpText("after", examples("console -a localhost:4100", "console --hub hub.example.com --port 8080"))
    .action(async (options) => (await import("../commands/console.ts")).openConsole(options));
  // The hub stands where an agent does, so that a file of another agent's settings gives it no credentials.
  command.on("option:hub", (hub: string) => {
    if (command.getOptionValue("agentCard") === undefined)
      command.setOptionValueWithSource("agentCard", hub, "default");
  });
}

export function addConformance(program: Command): void {
  const parts: PartFlag[] = [];
  const part = (flag: PartFlag["flag"]) => (value: string) => parts.push({ flag, value });
  agentCommand(program, "conformance")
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

export function addMcp(program: Command): void {
  addGroups(program.command("mcp"), accessSettings())
    .description("Give an MCP host agents as tools, over stdio or HTTP")
    .requiredOption("-a, --agent-card <ref...>", "the agents: hosts, URLs, card files or CATALOG#NAME")
    .addOption(transportSetting())
    .addOption(headerSetting())
    .addOption(configSetting())
    .option("--port <number>", "serve HTTP on this port, and not stdio; 0 picks a free one", port)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .addOption(new Option("--access-token <token>", "the bearer token that hosts must send").env("HOLDFAST_MCP_TOKEN"))
    .addHelpText("after", examples("mcp -a localhost:4100", "mcp -a shop.example.com bank.example.com --port 4130"))
    .action(async (options, command) => {
      if (options.port !== undefined) await serverVariables(command, ["HOLDFAST_MCP_TOKEN"]);
      await (await import("../commands/mcp.ts")).serveAgentsAsTools(command.opts());
    });
}
