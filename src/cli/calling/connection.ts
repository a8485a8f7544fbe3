/** From the flags that every calling command shares to the options of `connect`. */
import type { ConnectOptions, RegistryOptions, TrustPolicy } from "../../client/node.ts";
import { isObject } from "../../protocol/index.ts";
import { CliError } from "../errors.ts";
import { readBytes, readJson } from "../input.ts";
import { note } from "../output/terminal.ts";
import { hide } from "../secrets.ts";

export interface AgentFlags {
  agentCard: string;
  output: "text" | "json";
  transport?: NonNullable<ConnectOptions["binding"]>[];
  a2aVersion?: string;
  extension?: string[];
  svcParam?: string[];
  timeout?: string;
  config?: string;
  bearer?: string;
  apiKey?: string;
  basic?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsPassphrase?: string;
  tlsCa?: string;
  natsCreds?: string;
  trustKey?: string[];
  allowHost?: string[];
  insecure?: boolean;
  verbose?: boolean;
  debug?: boolean;
  stream?: boolean;
}

/** What `connect` and `readCard` take, for a command that needs more than `withAgent`. It has no saved login. */
export async function connectOptions(flags: Partial<AgentFlags>): Promise<ConnectOptions> {
  const { bearer, apiKey, a2aVersion, svcParam = [] } = flags;
  for (const secret of [bearer, apiKey, flags.tlsPassphrase]) hide(secret);
  if (flags.insecure) {
    note(
      "Warning: --insecure turns off TLS verification. Anyone on the way can read and change this call, and take its credentials.",
    );
    process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
  }
  const version = (["1.0", "0.3"] as const).find((each) => each === a2aVersion);
  return {
    version,
    token: bearer,
    cardMustAsk: true,
    cache: false,
    apiKey,
    basic: flags.basic === undefined ? undefined : basicOf(flags.basic),
    headers: { ...(a2aVersion && !version && { "a2a-version": a2aVersion }), ...headersFrom("--svc-param", svcParam) },
    extensions: flags.extension,
    allowHosts: flags.allowHost,
    nats: flags.natsCreds === undefined ? undefined : { creds: await readBytes(flags.natsCreds) },
    tls: await tlsOf(flags),
    trust: flags.trustKey && (await trustOf(flags.trustKey)),
  };
}

/** The part of `connect`'s options that a hub or a catalog takes. */
export function registryOptions({ token, headers, tls, allowHosts, nats, timeout }: ConnectOptions): RegistryOptions {
  return { token, headers, tls, allowHosts, nats, timeout };
}

export function headersFrom(flag: string, parameters: readonly string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const parameter of parameters) {
    const [, name, value] = /^([^:]+):(.*)$/.exec(parameter) ?? [];
    if (name === undefined || value === undefined) throw new CliError("USAGE", `${flag} must be name:value`);
    const key = name.trim().toLowerCase();
    // The credential is the last word of `Authorization: Basic …`, and each value of a cookie.
    const beforeSecret = key === "cookie" ? /^[^=]*=/ : /^\S+\s+/;
    if (!key.startsWith("a2a-")) {
      for (const item of value.split(";")) hide(item.trim().replace(beforeSecret, ""));
    }
    headers.set(key, headers.has(key) ? `${headers.get(key)}, ${value}` : value);
  }
  return Object.fromEntries(headers);
}

function basicOf(text: string): ConnectOptions["basic"] {
  const [, username, password] = /^([^:]*):(.*)$/s.exec(text) ?? [];
  if (username === undefined || password === undefined) throw new CliError("USAGE", "--basic must be user:password");
  // Some services take a key as the user, with no password.
  hide(password || username);
  hide(Buffer.from(text).toString("base64"));
  return { username, password };
}

async function tlsOf({ tlsCa, tlsCert, tlsKey, tlsPassphrase }: Partial<AgentFlags>): Promise<ConnectOptions["tls"]> {
  if ((tlsCa ?? tlsCert ?? tlsKey) === undefined) return undefined;
  const [ca, cert, key] = await Promise.all(
    [tlsCa, tlsCert, tlsKey].map((path) => (path === undefined ? path : readBytes(path))),
  );
  return { ca, cert, key, passphrase: tlsPassphrase };
}

async function trustOf(sources: readonly string[]): Promise<TrustPolicy> {
  const keyUrls = sources.filter((source) => /^https?:\/\//i.test(source));
  const keys = [];
  for (const path of sources.filter((source) => !keyUrls.includes(source))) {
    const json = await readJson(path);
    const listed: unknown[] = isObject(json) && Array.isArray(json.keys) ? json.keys : [json];
    for (const key of listed) {
      if (!isObject(key) || typeof key.kty !== "string")
        throw new CliError("USAGE", `${path} is not a JWK or a JWK Set`);
      keys.push(key);
    }
  }
  return { keys, keyUrls };
}
