/** Runs a command's work against an agent, and turns whatever goes wrong into a CliError. */
import {
  A2AError,
  type AgentSource,
  type CardReading,
  type Client,
  type ConnectOptions,
  connect,
  type OAuthOptions,
  readCard,
} from "../../client/node.ts";
import { toMilliseconds } from "../../protocol/index.ts";
import { CliError, orUsageError } from "../errors.ts";
import { note } from "../output/terminal.ts";
import { agentError } from "./agent-errors.ts";
import { type AgentFlags, connectOptions } from "./connection.ts";
import { debug, logRequest } from "./debug-log.ts";
import { savedLogin } from "./logins.ts";

/** What each call to the agent has to carry. */
export interface CallSettings {
  readonly signal: AbortSignal;
  readonly headers?: Record<string, string>;
}

/** A timer fires at once if it is set for longer. */
const LONGEST_TIMER = 2 ** 31 - 1;

export function durationFlag(flag: string, text: string): number {
  const milliseconds = orUsageError(flag, () => toMilliseconds(text, "it"));
  return Math.min(milliseconds, LONGEST_TIMER);
}

/** What a reference stands for: itself, or the entry that it names in a catalog. */
export async function agentSource(flags: AgentFlags, signal?: AbortSignal): Promise<AgentSource> {
  if (!/\.json#./i.test(flags.agentCard)) return flags.agentCard;
  const { entryOf } = await import("./catalog.ts");
  return entryOf(flags, signal);
}

const CARD_HINT =
  "A card's address is sent the token only if it asks with WWW-Authenticate: Bearer. " +
  "If this one does not, save the card in a file and give that to -a.";

/** How far a command has come, which decides how its error is classified. */
interface Progress {
  readonly source: AgentSource;
  readonly options: ConnectOptions & CallSettings;
  client?: Client;
}

async function withErrorsClassified(flags: AgentFlags, work: (progress: Progress) => Promise<void>): Promise<void> {
  const { timeout } = flags;
  const signal = timeout ? AbortSignal.timeout(durationFlag("--timeout", timeout)) : new AbortController().signal;
  let progress: Progress | undefined;
  try {
    const options = { ...(await connectOptions(flags)), signal };
    if (flags.debug) options.onRequest = logRequest;
    progress = { source: await agentSource(flags, signal), options };
    await work(progress);
  } catch (cause) {
    if (signal.aborted) throw new CliError("TIMEOUT", `Gave up after ${timeout}`);
    const failure = agentError(cause, progress?.options, progress?.client);
    if (failure.kind === "AUTH_FAILED" && flags.bearer && !flags.trustKey && !progress?.client)
      failure.hint ??= CARD_HINT;
    throw failure;
  } finally {
    progress?.client?.close();
  }
}

/** Reads the card and runs `work`, within `--timeout`. It throws nothing but a CliError. */
export function withCard(flags: AgentFlags, work: (reading: CardReading) => unknown): Promise<void> {
  return withErrorsClassified(flags, async ({ source, options }) => {
    await work(await readCard(source, options));
  });
}

/**
 * Connects and runs `work`, all within `--timeout`. It throws nothing but a CliError.
 * @param oauth A way to sign in, in place of the saved login.
 */
export function withAgent(
  flags: AgentFlags,
  work: (client: Client, call: CallSettings) => Promise<void>,
  oauth?: OAuthOptions,
): Promise<void> {
  return withErrorsClassified(flags, async (progress) => {
    const { source, options } = progress;
    Object.assign(options, oauth ? { oauth } : await savedLogin(source, options));
    // A version before 1.0 is spoken only when it is asked for (§13.2).
    options.version ??= flags.a2aVersion?.startsWith("0.") ? "0.3" : "1.0";
    const client = await connectPreferring(source, flags, options);
    progress.client = client;
    const { protocolBinding, protocolVersion, url } = client.interface;
    if (flags.debug) debug(`using ${protocolBinding} ${protocolVersion} at ${url}`);
    const schemes = Object.values(client.card.securitySchemes ?? {});
    if (flags.apiKey && !schemes.some((scheme) => scheme.apiKeySecurityScheme)) {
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
