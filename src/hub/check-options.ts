import { OAUTH_OPTIONS } from "../client/auth/credentials.ts";
import { CONNECT_OPTIONS, checkBrokerOptions, TRUST_HINTS } from "../client/connect-options.ts";
import { TRUST_OPTIONS } from "../client/discovery/trust.ts";
import { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
import { LISTEN_OPTIONS } from "../server/node/listen-plan.ts";
import { HOST_HINTS, HOST_OPTIONS } from "../server/options.ts";
import { checkHubStore } from "../store/given.ts";
import type { HubOptions, ListedAgent, Upstream } from "./options.ts";

const { token, apiKey, basic, tls, headers, allowHosts, binding, version, breaker } = CONNECT_OPTIONS;
export const UPSTREAM_OPTIONS: KnownOptions<Upstream> = {
  token,
  apiKey,
  basic,
  oauth: OAUTH_OPTIONS,
  tls,
  headers,
  allowHosts,
  binding,
  version,
};

const { acp, lease, ...SHARED } = HOST_OPTIONS;
const OPTIONS: KnownOptions<HubOptions> = {
  ...LISTEN_OPTIONS,
  ...SHARED,
  store: true,
  name: true,
  agents: "list",
  catalogs: "list",
  nats: true,
  oasf: "list",
  auth: true,
  scopes: true,
  allow: "function",
  publishers: true,
  upstream: "function",
  trust: TRUST_OPTIONS,
  refresh: true,
  timeout: true,
  sendTimeout: true,
  abandonAfter: true,
  webhookHosts: "list",
  keepsToSkill: "function",
  namesCaller: "function",
  breaker,
};
const LISTED: KnownOptions<ListedAgent> = { url: true, slug: true, upstream: UPSTREAM_OPTIONS };
const HINTS = { ...HOST_HINTS, ...TRUST_HINTS, access: "A hub's is called allow." };
const LISTED_HINTS = hintFor(Object.keys(UPSTREAM_OPTIONS), "It belongs in upstream.");

/** Those of each agent too, where a mistake would only show later, as an agent that does not answer. */
export function checkHubOptions(options: HubOptions): void {
  checkOptions("a hub", options, OPTIONS, HINTS);
  checkBrokerOptions(options.nats);
  checkHubStore(options.store);
  for (const agent of options.agents ?? [])
    if (typeof agent !== "string") checkOptions("a hub's agent", agent, LISTED, LISTED_HINTS);
}
