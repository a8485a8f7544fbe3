/** What the commands' declarations share. Like them, it loads nothing heavy, so that `--help` is quick. */
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Binding } from "../../client/index.ts";

const BINDINGS = new Map<string, Binding>([
  ["jsonrpc", "JSONRPC"],
  ["json-rpc", "JSONRPC"],
  ["http+json", "HTTP+JSON"],
  ["rest", "HTTP+JSON"],
  ["grpc", "GRPC"],
]);

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function collectBinding(name: string, earlier: Binding[] = []): Binding[] {
  const binding = BINDINGS.get(name.toLowerCase());
  if (binding === undefined) throw new InvalidArgumentError("The bindings are jsonrpc, http+json and grpc.");
  return [...earlier, binding];
}

export function format(name: string): string {
  if (!/^(text|json)$/i.test(name)) throw new InvalidArgumentError("The formats are text and json.");
  return name.toLowerCase();
}

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is from 0 to 65535.");
  return Number(text);
}

/** An option that the environment can also give, as `A2ACLI_` and its long name (§7.2). */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`A2ACLI_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  holdfast ${line}`).join("\n")}`;
}

/** A command that talks to an agent. Its action passes its options, which are `AgentFlags`, to `withAgent`. */
export function calling(parent: Command, name: string): Command {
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
