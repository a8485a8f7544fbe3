/** Runs a command's work against an agent, and turns whatever goes wrong into a Failure. */
import type { AgentSource, CardReading, Client, ConnectOptions, OAuthOptions } from "../client/index.ts";
import { connect, readCard } from "../client/node.ts";
import { toMilliseconds } from "../protocol/duration.ts";
import { A2AError } from "../protocol/errors.ts";
import { agentFailure } from "./agent-failure.ts";
import { type AgentFlags, connectOptions } from "./connection.ts";
import { Failure, given } from "./failure.ts";
import { savedLogin } from "./logins.ts";
import { exitWithReader, note } from "./terminal.ts";

export { type AgentFlags, connectOptions, headersFrom } from "./connection.ts";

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

/** What a reference stands for: itself, or the entry that it names in a catalog. */
export async function agentSource(flags: AgentFlags, signal?: AbortSignal): Promise<AgentSource> {
  return /\.json#./i.test(flags.agentCard) ? (await import("./catalog.ts")).entryOf(flags, signal) : flags.agentCard;
}

interface Attempt {
  readonly source: AgentSource;
  readonly options: ConnectOptions & Call;
  client?: Client;
}

async function attempt(flags: AgentFlags, work: (attempt: Attempt) => Promise<void>): Promise<void> {
  const { timeout } = flags;
  const signal = timeout ? AbortSignal.timeout(durationFlag("--timeout", timeout)) : new AbortController().signal;
  exitWithReader();
  let state: Attempt | undefined;
  try {
    const options = { ...(await connectOptions(flags)), signal };
    if (flags.debug) options.interceptors = [(await import("./wire-log.ts")).logWire(() => state?.client)];
    state = { source: await agentSource(flags, signal), options };
    await work(state);
  } catch (cause) {
    if (signal.aborted) throw new Failure("TIMEOUT", `Gave up after ${timeout}`);
    const { token, apiKey, basic, oauth, tls } = state?.options ?? {};
    const hasCredentials = Boolean(token || apiKey || basic || oauth || tls?.cert || flags.svcParam);
    throw agentFailure(cause, { client: state?.client, hasCredentials });
  } finally {
    state?.client?.close();
  }
}

/** The place of a card gets the bearer token only once it has asked for credentials (§12.4). */
async function cardFirst<T>(options: ConnectOptions, read: (options: ConnectOptions) => Promise<T>): Promise<T> {
  const { token } = options;
  if (typeof token !== "string" || !token) return read(options);
  let shown = "";
  try {
    return await read({ ...options, token: () => shown });
  } catch (error) {
    if (!(error instanceof A2AError && /^(UNAUTHENTICATED|PERMISSION_DENIED)$/.test(error.code))) throw error;
    return await read(options);
  } finally {
    shown = token;
  }
}

/** Reads the card and runs `work`, within `--timeout`. It throws nothing but a Failure. */
export function withCard(flags: AgentFlags, work: (reading: CardReading) => unknown): Promise<void> {
  return attempt(flags, async ({ source, options }) => {
    await work(await cardFirst(options, (each) => readCard(source, each)));
  });
}

/**
 * Connects and runs `work`, all within `--timeout`. It throws nothing but a Failure.
 * @param oauth A way to sign in, in place of the saved login.
 */
export function withAgent(
  flags: AgentFlags,
  work: (client: Client, call: Call) => Promise<void>,
  oauth?: OAuthOptions,
): Promise<void> {
  return attempt(flags, async (state) => {
    const { source, options } = state;
    if (oauth) options.oauth = oauth;
    else if (!(options.token || options.apiKey || options.basic))
      Object.assign(options, await savedLogin(source, options));
    // A version before 1.0 is spoken only when it is asked for (§13.2).
    options.version ??= flags.a2aVersion?.startsWith("0.") ? "0.3" : "1.0";
    const client = await cardFirst(options, (each) => open(source, flags, each));
    state.client = client;
    const { protocolBinding, protocolVersion, url } = client.interface;
    if (flags.debug) (await import("./wire-log.ts")).debug(`using ${protocolBinding} ${protocolVersion} at ${url}`);
    if (
      flags.apiKey &&
      !Object.values(client.card.securitySchemes ?? {}).some((scheme) => scheme.apiKeySecurityScheme)
    ) {
      note("Warning: The card names no place for an API key, so it is not sent.");
    }
    await work(client, { signal: options.signal });
  });
}

/** Takes the first preferred binding that the card offers, or else the card's own favourite (§13.1). */
async function open(source: AgentSource, { transport = [] }: AgentFlags, options: ConnectOptions): Promise<Client> {
  for (const binding of transport) {
    try {
      return await connect(source, { ...options, binding });
    } catch (error) {
      if (!(error instanceof A2AError && /^(UNSUPPORTED_OPERATION|VERSION_NOT_SUPPORTED)$/.test(error.code)))
        throw error;
    }
  }
  return connect(source, options);
}
