/** Runs a command's work against an agent, and turns whatever goes wrong into a Failure. */
import type { AgentSource, CardReading, Client, ConnectOptions, OAuthOptions } from "../../client/index.ts";
import { connect, readCard } from "../../client/platforms/node.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { A2AError } from "../../protocol/errors.ts";
import { Failure, given } from "../failure.ts";
import { note } from "../output/terminal.ts";
import { agentFailure } from "./agent-failure.ts";
import { type AgentFlags, connectOptions } from "./connection.ts";
import { debug, logRequest } from "./debug-log.ts";
import { savedLogin } from "./logins.ts";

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

const CARD_HINT =
  "A card's address is sent the token only if it asks with WWW-Authenticate: Bearer. " +
  "If this one does not, save the card in a file and give that to -a.";

interface Attempt {
  readonly source: AgentSource;
  readonly options: ConnectOptions & Call;
  client?: Client;
}

async function attempt(flags: AgentFlags, work: (attempt: Attempt) => Promise<void>): Promise<void> {
  const { timeout } = flags;
  const signal = timeout ? AbortSignal.timeout(durationFlag("--timeout", timeout)) : new AbortController().signal;
  let state: Attempt | undefined;
  try {
    const options = { ...(await connectOptions(flags)), signal };
    if (flags.debug) options.onRequest = logRequest;
    state = { source: await agentSource(flags, signal), options };
    await work(state);
  } catch (cause) {
    if (signal.aborted) throw new Failure("TIMEOUT", `Gave up after ${timeout}`);
    const failure = agentFailure(cause, state?.options, state?.client);
    if (failure.kind === "AUTH_FAILED" && flags.bearer && !flags.trustKey && !state?.client) failure.hint ??= CARD_HINT;
    throw failure;
  } finally {
    state?.client?.close();
  }
}

/** Reads the card and runs `work`, within `--timeout`. It throws nothing but a Failure. */
export function withCard(flags: AgentFlags, work: (reading: CardReading) => unknown): Promise<void> {
  return attempt(flags, async ({ source, options }) => {
    await work(await readCard(source, options));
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
    Object.assign(options, oauth ? { oauth } : await savedLogin(source, options));
    // A version before 1.0 is spoken only when it is asked for (§13.2).
    options.version ??= flags.a2aVersion?.startsWith("0.") ? "0.3" : "1.0";
    const client = await connectPreferring(source, flags, options);
    state.client = client;
    const { protocolBinding, protocolVersion, url } = client.interface;
    if (flags.debug) debug(`using ${protocolBinding} ${protocolVersion} at ${url}`);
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
export async function connectPreferring(
  source: AgentSource,
  { transport = [] }: Pick<AgentFlags, "transport">,
  options: ConnectOptions,
): Promise<Client> {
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
