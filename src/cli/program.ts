/** Every command and flag. A command's code is loaded only when it runs, so that `--help` is quick. */
import { Command, InvalidArgumentError, Option } from "commander";
import type { Binding } from "../client/index.ts";
import { manifest } from "./manifest.ts";
import type { PartFlag } from "./parts.ts";

const BINDINGS = new Map<string, Binding>([
  ["jsonrpc", "JSONRPC"],
  ["json-rpc", "JSONRPC"],
  ["http+json", "HTTP+JSON"],
  ["rest", "HTTP+JSON"],
  ["grpc", "GRPC"],
]);

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectBinding(name: string, earlier: Binding[] = []): Binding[] {
  const binding = BINDINGS.get(name.toLowerCase());
  if (binding === undefined) throw new InvalidArgumentError("The bindings are jsonrpc, http+json and grpc.");
  return [...earlier, binding];
}

function format(name: string): string {
  if (!/^(text|json)$/i.test(name)) throw new InvalidArgumentError("The formats are text and json.");
  return name.toLowerCase();
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is from 0 to 65535.");
  return Number(text);
}

/** An option that the environment can also give, as `A2ACLI_` and its long name (§7.2). */
function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`A2ACLI_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  holdfast ${line}`).join("\n")}`;
}

/** A command that talks to an agent. */
function calling(parent: Command, name: string): Command {
  return parent
    .command(name)
    .addOption(setting("-a, --agent-card <ref>", "the agent: a host, a URL or a card file").makeOptionMandatory())
    .addOption(setting("-o, --output <format>", "text or json").argParser(format).default("text"))
    .addOption(
      setting("--transport <binding>", "jsonrpc, http+json or grpc; repeat, best first").argParser(collectBinding),
    )
    .addOption(setting("--bearer <token>", "a bearer token"))
    .addOption(setting("--api-key <key>", "an API key, sent where the card says"))
    .addOption(setting("--svc-param <name:value>", "an HTTP header or gRPC metadata; repeatable").argParser(collect))
    .option("--allow-host <host>", "another host that may be sent credentials; repeatable", collect)
    .addOption(setting("--a2a-version <version>", "the protocol version to speak: 1.0 or 0.3"))
    .addOption(setting("--timeout <duration>", "give up after this long, such as 30s"))
    .option("--insecure", "do not verify TLS certificates")
    .option("--verbose", "also show history, media types and metadata")
    .option("--debug", "show the interface chosen, timing and the causes of errors");
}

function addServe(program: Command): void {
  program
    .command("serve")
    .description("Serve the agents that JavaScript or TypeScript files export by default")
    .argument("<files...>", "the files; with --mcp, a URL, or a program and its arguments after --")
    .option("--port <number>", "the port; 0 picks a free one (default: 4100)", port)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--url <url>", "the public address, behind a proxy")
    .option("--hostname <name>", "a further name that the server answers to; repeatable", collect)
    .option("--allow-anonymous", "let an agent without auth listen beyond loopback")
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .option("--tls-cert <file>", "the server's certificate and its chain, in PEM")
    .option("--tls-key <file>", "the certificate's private key, in PEM")
    .option("--tls-ca <file>", "the authorities whose client certificates count, in PEM")
    .addOption(
      new Option("--store <url>", "memory:, sqlite:PATH or postgresql://… (default: SQLite in .holdfast/)").env(
        "HOLDFAST_STORE",
      ),
    )
    .option("--allow-host <host>", "a private host that webhooks may call; repeatable", collect)
    .option("--binding <binding>", "jsonrpc, http+json or grpc; repeatable (default: all)", collectBinding)
    .option("--no-legacy", "answer A2A 1.0 alone, not 0.3")
    .option("--lease <duration>", "how soon a dead process's tasks are taken over (default: 10s)")
    .option("--drain <duration>", "how long running tasks may go on after SIGTERM (default: 10s)")
    .option("--patience <duration>", "how long a caller may stall in sending or reading (default: 30s)")
    .option("--retention <duration>", "how long finished tasks are kept (default: for ever)")
    .option("--limit <name=value>", "a limit, such as running=100; repeatable", collect)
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
        "serve --mcp -- node server.js",
      ),
    )
    .action(async (files, options) => (await import("./commands/serve.ts")).serveFiles(files, options));
}

function addSend(program: Command): void {
  // One list for the four flags, because their order matters.
  const parts: PartFlag[] = [];
  const part = (flag: PartFlag["flag"]) => (value: string) => parts.push({ flag, value });
  calling(program, "send")
    .description("Send a message, and wait until its task ends or asks a question")
    .argument("[text...]", "what to say; - reads standard input")
    .option("--text <text>", "add a text part", part("text"))
    .option("--file <path|url>", "add a file part", part("file"))
    .option("--data <path|->", "add a data part from a JSON file", part("data"))
    .option("--media-type <type>", "the media type of the part before it", part("media-type"))
    .addOption(setting("--task-id <id>", "answer this task's question"))
    .addOption(setting("--context-id <id>", "start the task in this context"))
    .addOption(setting("--metadata <json>", "the request's metadata, as a JSON object"))
    .option("--stream", "show each event as it comes")
    .addOption(new Option("--async", "return once the task exists").conflicts(["wait", "stream"]))
    .option("--wait", "wait for the task (the default)")
    .addOption(setting("--poll-interval <duration>", "how often to ask when there is no stream").default("2s"))
    .addHelpText("after", examples('send -a localhost:4100 "hello"', "send -a localhost:4100 -o json - < letter.txt"))
    .action(async (words, options) => (await import("./commands/send.ts")).send(words, parts, options));
}

function addCard(program: Command): void {
  calling(program.command("card").description("Read Agent Cards"), "get")
    .description("Show an agent's card")
    .option("--extended", "the card that an authenticated caller sees")
    .option("--validate", "fail if the card lacks anything that A2A requires")
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("card get -a localhost:4100", "card get -a agent.example.com -o json"))
    .action(async (options) => (await import("./commands/card-get.ts")).getCard(options));
}

export function createProgram(): Command {
  const program = new Command("holdfast")
    .description("Serve and call A2A agents")
    .version(manifest.version, "-v, --version")
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", examples("serve agent.ts", 'send -a localhost:4100 "hello"'));
  for (const add of [addServe, addSend, addCard]) add(program);
  return program;
}
