/** From the flags that every calling command shares to a connected client. */
import { A2AError, type AgentCard, type Binding, type Client, type ConnectOptions } from "../client/index.ts";
import { connect } from "../client/node.ts";
import { toMilliseconds } from "../protocol/duration.ts";
import { agentFailure } from "./agent-failure.ts";
import { Failure, given, hide, redacted } from "./failure.ts";
import { exitWithReader, note, oneLine } from "./terminal.ts";

export interface AgentFlags {
  agentCard: string;
  output: "text" | "json";
  transport?: Binding[];
  bearer?: string;
  apiKey?: string;
  svcParam?: string[];
  allowHost?: string[];
  a2aVersion?: string;
  timeout?: string;
  insecure?: boolean;
  verbose?: boolean;
  debug?: boolean;
  stream?: boolean;
}

/** What each call to the agent has to carry. */
export interface Call {
  readonly signal: AbortSignal;
  readonly headers?: Record<string, string>;
}

/** A timer fires at once if it is set for longer. */
const LONGEST_TIMER = 2 ** 31 - 1;

export function durationFlag(flag: string, text: string): number {
  return Math.min(
    LONGEST_TIMER,
    given(flag, () => toMilliseconds(text, "it")),
  );
}

/** What `connect` and `readCard` take, for a command that needs more than `withAgent`. */
export async function connectOptions(flags: AgentFlags): Promise<ConnectOptions> {
  hide(flags.bearer);
  hide(flags.apiKey);
  if (flags.insecure) {
    note("Warning: --insecure turns off TLS verification, so anyone on the way can read and change this call.");
    process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
  }
  const version = (["1.0", "0.3"] as const).find((each) => each === flags.a2aVersion);
  return { version, token: flags.bearer, headers: headersOf(flags), allowHosts: flags.allowHost };
}

/** Connects and runs `work`, all within `--timeout`. It throws nothing but a Failure. */
export async function withAgent(flags: AgentFlags, work: (client: Client, call: Call) => Promise<void>): Promise<void> {
  const { bearer, apiKey, timeout } = flags;
  const signal = timeout ? AbortSignal.timeout(durationFlag("--timeout", timeout)) : new AbortController().signal;
  const debug = (text: string): unknown =>
    flags.debug && note(oneLine(redacted(`Debug: ${Math.round(performance.now())} ms: ${text}`)));
  exitWithReader();
  let client: Client | undefined;
  try {
    client = await open(flags, { ...(await connectOptions(flags)), signal });
    const { protocolBinding, protocolVersion, url } = client.interface;
    debug(`using ${protocolBinding} ${protocolVersion} at ${url}`);
    await work(client, { signal, headers: apiKey ? apiKeyHeader(client.card, apiKey) : undefined });
    debug("done");
  } catch (cause) {
    if (signal.aborted) throw new Failure("TIMEOUT", `Gave up after ${timeout}`);
    throw agentFailure(cause, { client, hasCredentials: Boolean(bearer || apiKey || flags.svcParam) });
  } finally {
    client?.close();
  }
}

/** Takes the first preferred binding that the card offers, or else the card's own favourite (§13.1). */
async function open({ agentCard, transport = [] }: AgentFlags, options: ConnectOptions): Promise<Client> {
  for (const binding of transport) {
    try {
      return await connect(agentCard, { ...options, binding });
    } catch (error) {
      if (!(error instanceof A2AError && error.code === "UNSUPPORTED_OPERATION")) throw error;
    }
  }
  return connect(agentCard, options);
}

function headersOf({ svcParam = [], a2aVersion }: AgentFlags): Record<string, string> {
  return headersFrom("--svc-param", [...(a2aVersion ? [`a2a-version:${a2aVersion}`] : []), ...svcParam]);
}

export function headersFrom(flag: string, parameters: readonly string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const parameter of parameters) {
    const [, name, value] = /^([^:]+):(.*)$/.exec(parameter) ?? [];
    if (name === undefined || value === undefined) throw new Failure("USAGE", `${flag} must be name:value`);
    // The last word is the credential in `Authorization: Basic …`. A short one would blot out ordinary words.
    hide(/\S{8,}$/.exec(value.trim())?.[0]);
    const key = name.trim().toLowerCase();
    headers.set(key, headers.has(key) ? `${headers.get(key)}, ${value}` : value);
  }
  return Object.fromEntries(headers);
}

function apiKeyHeader(card: AgentCard, key: string): Record<string, string> {
  for (const { apiKeySecurityScheme: scheme } of Object.values(card.securitySchemes ?? {})) {
    if (scheme?.location.toLowerCase() === "header") return { [scheme.name]: key };
    if (scheme?.location.toLowerCase() === "cookie") return { cookie: `${scheme.name}=${key}` };
  }
  throw new Failure("USAGE", `The card of ${JSON.stringify(card.name)} names no header or cookie for an API key`, {
    hint: "See its schemes with holdfast card get.",
  });
}
