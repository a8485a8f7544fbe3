import { OAUTH_OPTIONS } from "../client/auth/credentials.ts";
import { CONNECT_OPTIONS, type ConnectOptions, checkBrokerOptions } from "../client/connect-options.ts";
import { TRUST_OPTIONS } from "../client/discovery/trust.ts";
import { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
import type { ConsoleAgent } from "./agents.ts";
import type { ConsoleOptions } from "./serve.ts";

const connect: KnownOptions<ConnectOptions> = { ...CONNECT_OPTIONS, oauth: OAUTH_OPTIONS, trust: TRUST_OPTIONS };
const OPTIONS: KnownOptions<ConsoleOptions> = { port: true, hub: { url: true, connect } };
const AGENT: KnownOptions<ConsoleAgent> = { url: true, name: true, connect, inspect: "function", tasks: "list" };
const HINTS = hintFor(Object.keys(connect), "It belongs in an agent's connect.");

/** The console connects only when a page asks, which is too late to hear of a mistake. */
export function checkConsoleOptions(agents: readonly ConsoleAgent[], options: ConsoleOptions): void {
  checkOptions("serveConsole", options, OPTIONS, HINTS);
  for (const agent of agents) checkOptions("the console's agent", agent, AGENT, HINTS);
  for (const each of [...agents, options.hub]) checkBrokerOptions(each?.connect?.nats);
}
