import { type Command, Option } from "commander";
import { examples, serverVariables } from "./settings.ts";
import { collect, collectBinding, port } from "./values.ts";

const VARIABLES = ["HOLDFAST_STORE", "HOLDFAST_NATS"];
const WITH_HUB_TOKEN = [...VARIABLES, "HOLDFAST_HUB_TOKEN"];

export function addServe(program: Command): void {
  withListenFlags(
    program.command("serve"),
    4100,
    "answer through this NATS broker; a port then opens only if one is asked for",
  )
    .description("Serve the agents that JavaScript or TypeScript files export by default")
    .argument("[files...]", "the files; with --mcp, a URL, or a program and its arguments after --")
    .option("--allow-host <host>", "a private host that webhooks may call; repeatable", collect)
    .option("--lease <duration>", "how soon a dead process's tasks are taken over (default: 10s)")
    .option("--register <hub>", "announce the agents to a hub, with the token in HOLDFAST_HUB_TOKEN")
    .option("--acp", "also serve the agents under /acp, to clients of IBM's ACP")
    .option("--exec <command>", "serve a shell command, which gets each message on standard input")
    .option("--mcp", "serve an MCP server's tools as an agent's skills")
    .option("--mcp-tool <name>", "a tool to offer; repeatable (default: all)", collect)
    .option("--mcp-env <name[=value]>", "a variable to pass to the program; repeatable", collect)
    .option("--mcp-header <name:value>", "an HTTP header for the URL; repeatable", collect)
    .option("--name <name>", "the name of the agent of --exec or --mcp (default: program, or the MCP server's)")
    .addHelpText(
      "after",
      examples(
        "serve agent.ts",
        "serve a.ts b.ts --host 0.0.0.0 --store postgresql://app@db/a2a",
        'serve --exec "python3 agent.py"',
        "serve --mcp -- node server.js",
      ),
    )
    .action(async (files, { register, mcp }, command) => {
      await serverVariables(command, register === undefined ? VARIABLES : WITH_HUB_TOKEN, mcp ? [] : files);
      await (await import("../commands/serve.ts")).serveFiles(files, command.opts());
    });
}

/** The flags of any command that serves on a port. Their values are `ListenFlags`. */
function withListenFlags(command: Command, defaultPort: number, natsHelp: string): Command {
  return withMetrics(command)
    .option("--port <number>", `the port; 0 picks a free one (default: ${defaultPort})`, port)
    .addOption(new Option("--nats <url>", natsHelp).env("HOLDFAST_NATS"))
    .option("--nats-creds <file>", "the .creds file for that broker")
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
    .option("--drain <duration>", "how long work under way may go on after SIGTERM (default: 10s)")
    .option("--retention <duration>", "how long finished tasks are kept (default: for ever)")
    .option("--audit <level>", "which calls are logged: refusals, all or none (default: refusals)")
    .option("--limit <name=value>", "a limit, such as running=100; repeatable", collect)
    .option("--card-key <file>", "a private key that signs the card; repeatable", collect)
    .addOption(new Option("--config <path>", "a .env file to read in place of the nearest one").env("A2ACLI_CONFIG"));
}

/** The flags of a command that can serve Prometheus metrics. */
function withMetrics(command: Command): Command {
  return command
    .option("--metrics-port <number>", "serve Prometheus metrics at /metrics on this port", port)
    .option("--metrics-host <address>", "the address for that port (default: 127.0.0.1)");
}

export function addHub(program: Command): void {
  withListenFlags(program.command("hub"), 4200, "a NATS broker whose agents to import")
    .description("Serve a registry of agents, and a gateway to them")
    .argument("[config]", "a module that default-exports further options, such as auth and allow")
    .option("--agent <url>", "an agent to register; repeatable", collect)
    .option("--catalog <url>", "a catalog whose agents to import; repeatable", collect)
    .option("--oasf <path|url>", "OASF records to import: a file, a folder or a Directory; repeatable", collect)
    .option("--allow-host <host>", "a private host or range where agents may be; repeatable", collect)
    .option("--trust-key <file|url>", "list only cards signed by this JWK or JWK Set; repeatable", collect)
    .option("--refresh <duration>", "how often cards and catalogs are fetched again (default: 1m)")
    .option("--webhook-host <host>", "a private host that callers' webhooks may call; repeatable", collect)
    .option("--timeout <duration>", "how long an agent may take over a call that waits for no work (default: 30s)")
    .option("--send-timeout <duration>", "how long it may take over a blocking send (default: 10m)")
    .option("--abandon-after <duration>", "how long it may be gone before its unfinished tasks fail (default: 1h)")
    .option("--name <name>", "the catalog's title (default: Holdfast hub)")
    .addHelpText(
      "after",
      examples("hub --agent localhost:4100", "hub hub.config.ts --host 0.0.0.0 --store postgresql://app@db/hub"),
    )
    .action(async (config, _, command) => {
      await serverVariables(command, WITH_HUB_TOKEN, config === undefined ? [] : [config]);
      await (await import("../commands/hub.ts")).runHub(config, command.opts());
    });
}

export function addDev(program: Command): void {
  const command = program
    .command("dev")
    .description("Serve agents on this machine, and reload them when their code changes")
    .argument("<files...>", "the files that export the agents")
    .option("--port <number>", "the port; 0 picks a free one (default: 4100)", port)
    .option("--console-port <number>", "the console's port (default: 4110, or a free one)", port)
    .option("--store <url>", "sqlite:PATH or postgresql://… (default: SQLite in .holdfast/)")
    .option("--allow-host <host>", "a private host that webhooks may call, beside loopback; repeatable", collect)
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .addHelpText("after", examples("dev agent.ts"))
    .action(async (files, options) => (await import("../commands/dev.ts")).develop(files, options));
  withMetrics(command);
}

export function addDemoServer(program: Command): void {
  program
    .command("demo-server")
    .description("Serve an agent that shows every kind of reply, for trying clients")
    .option("--port <number>", "the port; 0 picks a free one (default: 4100)", port)
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .addHelpText("after", examples("demo-server", "demo-server --port 0"))
    .action(async (options) => (await import("../commands/demo-server.ts")).serveDemo(options));
}
