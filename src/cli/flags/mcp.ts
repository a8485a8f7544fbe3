import { type Command, Option } from "commander";
import { collect, examples, port, setting } from "./shared.ts";

export function addMcp(program: Command): void {
  program
    .command("mcp")
    .description("Give an MCP host agents as tools, over stdio or HTTP")
    .requiredOption("-a, --agent-card <ref...>", "the agents: hosts, URLs or card files")
    .addOption(setting("--bearer <token>", "a bearer token for the agent"))
    .addOption(setting("--api-key <key>", "an API key, sent where the card says"))
    .addOption(setting("--svc-param <name:value>", "an HTTP header or gRPC metadata; repeatable").argParser(collect))
    .option("--allow-host <host>", "another host that may be sent credentials; repeatable", collect)
    .option("--port <number>", "serve HTTP on this port, and not stdio; 0 picks a free one", port)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .addOption(new Option("--access-token <token>", "the bearer token that hosts must send").env("HOLDFAST_MCP_TOKEN"))
    .addHelpText("after", examples("mcp -a localhost:4100", "mcp -a shop.example.com bank.example.com --port 4200"))
    .action(async (options) => (await import("../commands/mcp.ts")).serveAgentsAsTools(options));
}
