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

/** The flags of a command that can serve Prometheus metrics. */
export function withMetrics(command: Command): Command {
  return command
    .option("--metrics-port <number>", "serve Prometheus metrics at /metrics on this port", port)
    .option("--metrics-host <address>", "the address for that port (default: 127.0.0.1)");
}

export function count(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

/** An option that the environment or a `.env` file can also give (§7.2). settings.ts resolves it. */
export class Setting extends Option {
  readonly variable: string = `A2ACLI_${this.name().toUpperCase().replaceAll("-", "_")}`;
  /** Commander would check this before the files are read. */
  needed = false;

  override makeOptionMandatory(needed = true): this {
    this.needed = needed;
    return this;
  }
}

export function setting(flags: string, description: string): Setting {
  const option = new Setting(flags, description);
  option.description += ` [${option.variable}]`;
  return option;
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  holdfast ${line}`).join("\n")}`;
}

export function outputSetting(): Setting {
  return setting("-o, --output <format>", "text or json").argParser(format).default("text");
}

export function pollSetting(): Setting {
  return setting("--poll-interval <duration>", "the longest pause between polls").default("2s");
}

export function configSetting(): Setting {
  return setting("--config <path>", "a .env file to read in place of the nearest one");
}

/**
 * Most calls are over before V8's optimizers repay their work on the module loader and on undici's WebAssembly parser.
 * A command that lasts gets the optimizer of JavaScript back.
 */
function startQuickly(): void {
  if (process.versions.bun ?? process.versions.deno) return;
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--no-opt --no-wasm-dynamic-tiering --no-wasm-tier-up");
  setTimeout(setFlagsFromString, 500, "--opt").unref();
}

export function headerSetting(): Setting {
  return setting("--svc-param <name:value>", "an HTTP header or gRPC metadata; repeatable").argParser(collect);
}

/** Credentials and trust, by their titles in the help. */
export function accessSettings(): Record<string, Setting[]> {
  return {
    "Credentials (a flag shows in ps and in shell history, so prefer its variable):": [
      setting("--bearer <token>", "a bearer token"),
      setting("--api-key <key>", "an API key, sent where the card says"),
      setting("--basic <user:password>", "for HTTP Basic"),
      setting("--tls-cert <file>", "a client certificate, in PEM"),
      setting("--tls-key <file>", "its private key, in PEM"),
      setting("--tls-passphrase <text>", "the passphrase of that key"),
    ],
    "Trust:": [
      setting("--tls-ca <file>", "a private certificate authority, in PEM"),
      setting("--trust-key <file|url>", "require a card signed by this JWK or JWK Set; repeatable").argParser(collect),
      setting("--allow-host <host>", "another host that may be sent credentials; repeatable").argParser(collect),
      setting("--insecure", "do not verify TLS certificates (default: verify)"),
    ],
  };
}

export function addGroups(command: Command, groups: Record<string, Option[]>): Command {
  for (const [title, options] of Object.entries(groups)) {
    for (const option of options) command.addOption(option.helpGroup(title));
  }
  return command;
}

/** A command that talks to an agent. Its action passes its options, which are `AgentFlags`, to `withAgent`. */
export function calling(parent: Command, name: string): Command {
  const command = parent.command(name).hook("preAction", startQuickly);
  const groups = {
    "The agent:": [
      setting("-a, --agent-card <ref>", "a host, a URL, a card file, or CATALOG#NAME").makeOptionMandatory(),
      setting(
        "--transport <binding>",
        "jsonrpc, http+json or grpc; repeat, best first (default: the card's order)",
      ).argParser(collectBinding),
      setting("--a2a-version <version>", "the protocol version: 1.0, or 0.3 for an old agent (default: 1.0)"),
      setting("--extension <uri>", "an extension to activate; repeatable").argParser(collect),
      headerSetting(),
      setting("--timeout <duration>", "give up after this long, such as 30s (default: never)"),
    ],
    ...accessSettings(),
    "Output and settings:": [
      outputSetting(),
      setting("--verbose", "also show history, media types and metadata (default: concise)"),
      setting("--debug", "log timing, the wire's messages and the causes of errors"),
      configSetting(),
    ],
  };
  return addGroups(command, groups);
}
