import { type Command, Option } from "commander";
import { collect, collectBinding, examples, port, withMetrics } from "./shared.ts";

export function addServe(program: Command): void {
  const command = listening(program.command("serve"), 4100)
    .description("Serve the agents that JavaScript or TypeScript files export by default")
    .argument("[files...]", "the files; with --mcp, a URL, or a program and its arguments after --")
    .option("--allow-host <host>", "a private host that webhooks may call; repeatable", collect)
    .option("--lease <duration>", "how soon a dead process's tasks are taken over (default: 10s)")
    .option("--drain <duration>", "how long running tasks may go on after SIGTERM (default: 10s)")
    .option("--retention <duration>", "how long finished tasks are kept (default: for ever)")
    .option("--register <hub>", "announce the agents to a hub, with the token in HOLDFAST_HUB_TOKEN")
    .option("--exec <command>", "serve a shell command, which gets each message on standard input")
    .option("--exec-name <name>", "that agent's name (default: program)")
    .option("--mcp", "serve an MCP server's tools as an agent's skills")
    .option("--mcp-tool <name>", "a tool to offer; repeatable (default: all)", collect)
    .option("--mcp-env <name[=value]>", "a variable to pass to the program; repeatable", collect)
    .option("--mcp-header <name:value>", "an HTTP header for the URL; repeatable", collect)
    .option("--mcp-name <name>", "the agent's name (default: the MCP server's)")
    .addHelpText(
      "after",
      examples(
        "serve agent.ts",
        "serve a.ts b.ts --host 0.0.0.0 --store postgresql://app@db/a2a",
        'serve --exec "python3 agent.py"',
        "serve --mcp -- node server.js",
      ),
    )
    .action(async (files, options) => (await import("../commands/serve.ts")).serveFiles(files, options));
  withMetrics(command);
}

/** The flags of any command that serves on a port. Their values are `ListenFlags`. */
export function listening(command: Command, defaultPort: number): Command {
  return command
    .option("--port <number>", `the port; 0 picks a free one (default: ${defaultPort})`, port)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--url <url>", "the public address, behind a proxy")
    .option("--hostname <name>", "a further name that the server answers to; repeatable", collect)
    .option("--allow-anonymous", "listen beyond loopback without auth")
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .option("--tls-cert <file>", "the server's certificate and its chain, in PEM")
    .option("--tls-key <file>", "the certificate's private key, in PEM")
    .option("--tls-ca <file>", "the authorities whose client certificates count, in PEM")
    .addOption(
      new Option("--store <url>", "memory:, sqlite:PATH or postgresql://… (default: SQLite in .holdfast/)").env(
        "HOLDFAST_STORE",
      ),
    )
    .option("--binding <binding>", "jsonrpc, http+json or grpc; repeatable (default: all)", collectBinding)
    .option("--no-legacy", "answer A2A 1.0 alone, not 0.3")
    .option("--patience <duration>", "how long a caller may stall in sending or reading (default: 30s)")
    .option("--limit <name=value>", "a limit, such as running=100; repeatable", collect)
    .option("--card-key <file>", "a private key that signs the card; repeatable", collect);
}
