/** What several commands declare alike. Most of it is settings: flags that the environment or a `.env` file can give too. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { collect, collectTransport, format } from "./values.ts";

/** An option that the environment or a `.env` file can also give (§7.2). settings/ resolves it. */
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

export function transportSetting(): Setting {
  return setting(
    "--transport <binding>",
    "jsonrpc, http+json, grpc or nats; repeat, best first (default: the card's order)",
  ).argParser(collectTransport);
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
      setting("--nats-creds <file>", "the .creds file for a NATS broker"),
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
export function agentCommand(parent: Command, name: string): Command {
  const command = parent.command(name);
  // Before any hook of the program's, since those load the client.
  parent.hook("preSubcommand", (_, chosen) => {
    if (chosen === command) startQuickly();
  });
  const groups = {
    "The agent:": [
      setting("-a, --agent-card <ref>", "a host, a URL, a card file, or CATALOG#NAME").makeOptionMandatory(),
      transportSetting(),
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

/** A command that asks a hub or a catalog. Neither has a card, to be signed or to say where a key or a password goes. */
export function withRegistryFlags(command: Command): Command {
  const usable = (option: Setting): boolean => !["api-key", "basic", "trust-key"].includes(option.name());
  const groups = Object.entries(accessSettings()).map(([title, options]) => [title, options.filter(usable)]);
  return addGroups(command.addOption(headerSetting()), {
    ...Object.fromEntries(groups),
    "Output and settings:": [outputSetting(), configSetting()],
  });
}

/** A command about a card, which may be named by a bare word as well. */
export function cardCommand(parent: Command, name: string): Command {
  const command = agentCommand(parent, name);
  return command.argument("[ref]", "the same as -a", (ref) => {
    if (command.getOptionValue("agentCard") !== undefined)
      throw new InvalidArgumentError("-a names the agent already.");
    command.setOptionValueWithSource("agentCard", ref, "cli");
    return ref;
  });
}

/** For a command that serves: takes these variables from `.env` files too. `modules` are the files of code that it runs. */
export async function serverVariables(command: Command, variables: string[], modules: string[] = []): Promise<void> {
  (await import("../settings/server-variables.ts")).applyServerVariables(command, variables, modules);
}

/** The end of a command's help. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  holdfast ${line}`).join("\n")}`;
}
