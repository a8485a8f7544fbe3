import { type Command, Option } from "commander";
import { examples } from "./examples.ts";
import {
  accessSettings,
  addGroups,
  configSetting,
  headerSetting,
  serverVariables,
  transportSetting,
} from "./settings.ts";
import { port } from "./values.ts";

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
