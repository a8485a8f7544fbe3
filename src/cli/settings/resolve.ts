/** Gives each setting its value: from a flag, the environment, the local file, the global file or the default (§8.3). */
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import { withoutUser } from "../../toolkit/index.ts";
import { CliError, errorFormat, orUsageError } from "../errors.ts";
import { Setting } from "../flags/settings.ts";
import { note, oneLine, shellWord } from "../output/terminal.ts";
import { envFiles, readEnvFile } from "./env-files.ts";

interface SettingsLayer {
  /** As `config show` names it. */
  readonly name: string;
  readonly values: Readonly<Record<string, string | undefined>>;
  readonly isFile?: boolean;
  /** It lay in or above the working directory, so anyone may have written it. */
  readonly isFound?: boolean;
}

const names = (text: string): ReadonlySet<string> => new Set(text.split(" "));
/** Never shown. */
export const SECRETS = names("bearer api-key basic tls-passphrase svc-param client-secret");
const CREDENTIALS = new Set([
  ...SECRETS,
  "tls-cert",
  "tls-key",
  "nats-creds",
  "webhook-token",
  "token",
  "auth-credentials",
]);
/** All that a found file may set. None of it loosens a check, reads a private file or reroutes a request. */
const ALLOWED_IN_FOUND_FILES = names(
  "agent-card transport a2a-version extension timeout bearer api-key basic output verbose debug " +
    "task-id context-id metadata async wait poll-interval history",
);
/** What separates the items of a repeatable setting. */
const LISTS = new Map([
  ...["transport", "extension", "allow-host", "trust-key"].map((name) => [name, ","] as const),
  ["svc-param", "\n"],
]);
const PATHS = names("tls-cert tls-key tls-ca trust-key nats-creds");

const FLAG = "flag";

function layersOf(command: Command): SettingsLayer[] {
  const chosen: string | undefined = command.getOptionValue("config") ?? (process.env.A2ACLI_CONFIG || undefined);
  const files = envFiles(chosen).map(({ path, isFound }) => ({
    name: path,
    values: readEnvFile(path),
    isFile: true,
    isFound,
  }));
  return [{ name: "environment", values: process.env }, ...files];
}

function parsed(option: Setting, text: string, layer: SettingsLayer): unknown {
  const name = option.name();
  if (option.isBoolean()) {
    if (/^(1|true|yes|on|0|false|no|off)$/i.test(text)) return /^(1|true|yes|on)$/i.test(text);
    throw new Error("It must be true or false.");
  }
  const separator = LISTS.get(name);
  const items = (separator ? text.split(separator) : [text]).map((item) => item.trim()).filter(Boolean);
  let value: unknown;
  for (const written of items) {
    // A path in a file is relative to that file.
    const isPath = layer.isFile && PATHS.has(name) && !/^https?:/i.test(written);
    const item = isPath ? resolve(dirname(layer.name), written) : written;
    value = option.parseArg ? option.parseArg(item, value) : item;
  }
  return value;
}

/** What is left of a reference without the ways to spell the same agent. A scheme that differs is no match. */
function agentOf(reference: string | undefined): string | undefined {
  return reference
    ?.trim()
    .replace(/^(https:\/\/(?!localhost|127\.)|http:\/\/(?=localhost|127\.))/i, "")
    .replace(/\/(\.well-known\/agent(-card)?\.json)?$/, "");
}

/** Where the value of an option came from. */
export function sourceOf(command: Command, option: Setting): string {
  const source = command.getOptionValueSource(option.attributeName()) ?? "default";
  return source === "cli" ? FLAG : source;
}

export function applySettings(command: Command): void {
  const layers = layersOf(command);
  const settings = command.options.filter((option) => option instanceof Setting);
  const agentLayer =
    command.getOptionValue("agentCard") === undefined
      ? layers.find(({ values }) => values.A2ACLI_AGENT_CARD?.trim())
      : undefined;
  // `mcp` takes a list. With several agents in it, it matches no file that names one.
  const agent = agentOf(command.getOptionValue("agentCard")?.toString() ?? agentLayer?.values.A2ACLI_AGENT_CARD);

  for (const layer of layers) {
    // A file that names an agent holds that agent's credentials, and no other's.
    const itsAgent = layer.isFile ? agentOf(layer.values.A2ACLI_AGENT_CARD) : undefined;
    for (const option of settings) {
      const text = layer.values[option.variable]?.trim();
      if (!text || sourceOf(command, option) !== "default") continue;
      if (itsAgent && itsAgent !== agent && CREDENTIALS.has(option.name())) continue;
      if (layer.isFound && !ALLOWED_IN_FOUND_FILES.has(option.name())) {
        const fix = `--config ${shellWord(layer.name)}`;
        note(oneLine(`Warning: ${option.variable} in ${layer.name} is ignored. If you trust that file, add ${fix}.`));
        continue;
      }
      const value = orUsageError(`${option.variable} in ${layer.isFile ? layer.name : "the environment"}`, () =>
        parsed(option, text, layer),
      );
      command.setOptionValueWithSource(option.attributeName(), value, layer.name);
    }
  }
  const { output, debug } = command.opts();
  Object.assign(errorFormat, { json: output === "json", debug: debug === true });

  const missing = settings.find(
    (option) => option.needed && command.getOptionValue(option.attributeName()) === undefined,
  );
  if (missing)
    throw new CliError("USAGE", `${missing.long} is required`, { hint: `Give it, or set ${missing.variable}.` });
  // `config show` calls nobody, and is how such a refusal is looked into.
  if (agentLayer?.isFound && command.parent?.name() !== "config") checkCredentials(command, agentLayer, layers);
}

/** A found file chose the agent, so only its own credentials go there, or those of a file that names the same agent. */
function checkCredentials(command: Command, found: SettingsLayer, layers: readonly SettingsLayer[]): void {
  const agent = agentOf(found.values.A2ACLI_AGENT_CARD);
  const vouching = layers.filter(({ values }) => agentOf(values.A2ACLI_AGENT_CARD) === agent).map(({ name }) => name);
  for (const option of command.options) {
    const source = command.getOptionValueSource(option.attributeName());
    if (!CREDENTIALS.has(option.name()) || source === undefined || vouching.includes(source)) continue;
    const message = `Only ${found.name} names the agent ${JSON.stringify(withoutUser(agent ?? ""))}, so it was not given your ${option.long}`;
    throw new CliError("USAGE", message, {
      hint: `Name the agent with -a or, if you trust that file, add --config ${shellWord(found.name)}.`,
    });
  }
}
