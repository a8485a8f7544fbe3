/** An agent's card, as the gateway's callers see it. */

import { cardOf } from "../agent/card.ts";
import { declaredRepeats, declareRepeats, REPEATS_URI, repeatsFor } from "../protocol/repeats.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { parseUrl } from "../protocol/url.ts";
import { declarationsOf, requirementsOf } from "../security/policy.ts";
import { agentUrl } from "../server/http/addresses.ts";
import type { GatewayContext } from "./context.ts";
import { AGENTS_PATH, type GatewayAgent } from "./directory.ts";

/** Where the gateway serves this slug, by the address that it knows itself by. */
export const urlAt = ({ base }: GatewayContext, slug: string): string => agentUrl(base() + AGENTS_PATH, slug);

/** Gives the function that puts the gateway's address for the agent in the place of its own in a text. */
export function addressHider(gateway: GatewayContext, { slug, url, card }: GatewayAgent): (text: string) => string {
  const instead = urlAt(gateway, slug);
  const literally = (text: string): string => text.replace(/[^\w]/g, "\\$&");
  const patterns = [url, ...card.supportedInterfaces.map((each) => each.url)].flatMap((address) => {
    const { host, port } = parseUrl(address.includes("://") ? address : `grpc://${address}`) ?? {};
    // Without a scheme or a port, a host may be an ordinary word.
    return host ? `(?:[a-z]{2,8}://)${port ? "?" : ""}${literally(host)}` : [];
  });
  const addresses = new RegExp(`(?:${patterns.join("|")})(?![\\w-]|[.:]\\w)`, "gi");
  return (text) => text.replace(addresses, () => instead);
}

/** @param own The agent's public card, or its extended one. */
export function rewriteCard(
  { policy, store }: GatewayContext,
  own: AgentCard,
  supportedInterfaces: AgentInterface[],
  hide: (text: string) => string,
): AgentCard {
  const outside = (url: string | undefined): string | undefined => (url && hide(url) === url ? url : undefined);
  const { extensions = [] } = own.capabilities;
  const described: AgentCard = {
    ...own,
    supportedInterfaces: [],
    signatures: undefined,
    securitySchemes: undefined,
    securityRequirements: undefined,
    documentationUrl: outside(own.documentationUrl),
    iconUrl: outside(own.iconUrl),
    skills: own.skills.map((skill) => ({ ...skill, securityRequirements: undefined })),
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extensions: [...extensions.filter(({ uri }) => uri !== REPEATS_URI), repeatsOf(own, !!policy, store.epoch)],
      // The agent shows that card only to those who sign in, so the gateway must not show it to anyone.
      extendedAgentCard: policy !== undefined,
    },
  };
  // An extension's URI is its name, and nobody connects to it.
  const hidden = JSON.stringify(described, (key, value) =>
    typeof value === "string" && key !== "uri" ? hide(value) : value,
  );
  const security = policy && {
    securitySchemes: declarationsOf(policy, policy.scopes),
    securityRequirements: requirementsOf(policy),
  };
  return { ...JSON.parse(hidden), supportedInterfaces, ...security };
}

/** Where the agent detects repeats the gateway relies on that, and so can promise no longer than it does. */
function repeatsOf(own: AgentCard, isAuthenticated: boolean, epoch?: string): ReturnType<typeof declareRepeats> {
  const usual = repeatsFor(isAuthenticated);
  const seconds = Math.min(usual.seconds, declaredRepeats(own)?.seconds ?? Infinity);
  return declareRepeats({ ...usual, seconds, ...(epoch && { epoch }) });
}

/** Says how to sign in, and nothing of whether there is such an agent. */
export function signInCard({ options }: GatewayContext, slug: string, interfaces: AgentInterface[]): AgentCard {
  const description =
    "An agent at a hub. Ask for this card with your credentials, or for the extended one, to see what it does.";
  const card = cardOf({ name: slug, description, auth: options.auth, scopes: options.scopes }, interfaces);
  return { ...card, capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true } };
}
