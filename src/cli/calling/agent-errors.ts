import { A2AError, type Client, ConnectionError, type ConnectOptions, type ErrorCode } from "../../client/node.ts";
import { ERRORS } from "../../protocol/index.ts";
import { hasCredentials } from "../../toolkit/index.ts";
import { CliError, messageOf } from "../errors.ts";
import { shellWord } from "../output/terminal.ts";

/**
 * What the client threw, as the specification classifies it (§11.4).
 * @param client Is there once the card was read.
 */
export function agentError(cause: unknown, options?: ConnectOptions, client?: Client): CliError {
  if (cause instanceof CliError) return cause;
  const message = inFlags(messageOf(cause));
  if (cause instanceof ConnectionError) {
    if (cause.credentials === "refused") return new CliError("AUTH_FAILED", message, { cause });
    const hint = "Give a login as in nats://user:password@broker, --nats-creds, or --tls-cert and --tls-key.";
    if (cause.credentials) return new CliError("CREDENTIALS_MISSING", message, { hint, cause });
    // Without a cause from the network, the host answered and had no card.
    return new CliError(client || cause.cause ? "UNREACHABLE" : "CARD_NOT_FOUND", message, { cause });
  }
  if (!(cause instanceof A2AError)) {
    return new CliError(cause instanceof TypeError && !client ? "USAGE" : "INTERNAL", message, { cause });
  }
  const { code } = cause;
  if (code === "UNAUTHENTICATED" && !hasCredentials(options)) {
    const hint = "Set A2ACLI_BEARER, A2ACLI_API_KEY or A2ACLI_BASIC, or sign in with holdfast auth login.";
    return new CliError("CREDENTIALS_MISSING", message, { hint, cause });
  }
  if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED") {
    return new CliError("AUTH_FAILED", message, { cause });
  }
  if (!client && code === "INVALID_AGENT_RESPONSE") return new CliError("CARD_INVALID", message, { cause });
  const protocol = { name: nameOf(code), code: client ? codeOn(client, code) : null };
  return new CliError("INTERNAL", message, { protocol, hint: hintFor(code, client), cause });
}

/** Gives the answer of a hub or a catalog. It throws nothing but a CliError. */
export function fromRegistry<T>(options: ConnectOptions, asking: Promise<T>): Promise<T> {
  return asking.catch((cause: unknown) => {
    const isMistaken = cause instanceof A2AError && /^(METHOD_NOT_FOUND|INVALID_PARAMS)$/.test(cause.code);
    throw isMistaken ? new CliError("USAGE", cause.message, { cause }) : agentError(cause, options);
  });
}

/** The client's messages name its options. */
const FLAGS: readonly [option: string, flag: string][] = [
  ["--allow-host (allowHosts)", "--allow-host"],
  ["(allowHosts)", "with --allow-host"],
  ["(oauth or token)", "(holdfast auth login, or --bearer)"],
  ["(token)", "(--bearer)"],
  ["(apiKey)", "(--api-key)"],
  ["(basic)", "(--basic)"],
  ["(tls)", "(--tls-cert)"],
  ["(headers)", "(--svc-param)"],
  ["Give oauth a clientSecret, onDeviceCode or authorize.", "Run holdfast auth login again."],
  ["Pass `token` or `headers`.", "Give --basic."],
  ["oauth.issuer", "--issuer"],
  ["tls.ca", "--tls-ca"],
  ["tls.cert", "--tls-cert"],
  ["tls.key", "--tls-key"],
];

function inFlags(message: string): string {
  return FLAGS.reduce((text, [option, flag]) => text.replaceAll(option, flag), message);
}

function hintFor(code: ErrorCode, client: Client | undefined): string {
  if (code === "VERSION_NOT_SUPPORTED" && !client) return "For an agent older than 1.0, add --a2a-version 0.3.";
  const required = client?.card.capabilities.extensions?.filter((extension) => extension.required) ?? [];
  if (code === "EXTENSION_SUPPORT_REQUIRED" && required.length > 0) {
    return `If your message follows them, add ${required.map(({ uri = "" }) => `--extension ${shellWord(uri)}`).join(" ")}`;
  }
  return "Add --debug to see the agent's error in full.";
}

/** `TASK_NOT_FOUND` is `TaskNotFoundError`. */
function nameOf(code: ErrorCode): string {
  const words = code.split("_").map((word) => (word === "JSON" ? word : word[0] + word.slice(1).toLowerCase()));
  return `${words.join("")}Error`;
}

function codeOn(client: Client, code: ErrorCode): string | number {
  const { jsonRpc, grpc, http } = ERRORS[code];
  const binding = client.interface.protocolBinding.toUpperCase();
  return binding === "JSONRPC" ? jsonRpc : binding === "GRPC" ? grpc : http;
}
