import type { PeerFetch } from "../bindings/peers.ts";
import type { Transport } from "../bindings/transport.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import { unlessAborted } from "../protocol/unless-aborted.ts";
import type { Destinations } from "./addresses.ts";
import type { CredentialOptions, TokenSource } from "./credentials.ts";
import { type HeaderMap, type HeaderOptions, withHeaders } from "./headers.ts";

interface Target {
  readonly card: AgentCard;
  readonly address: URL;
  readonly isGrpc: boolean;
  readonly places: Destinations;
  readonly fetch: PeerFetch;
  /** Aborts when the client closes. */
  readonly signal: AbortSignal;
  /** Shared by an agent's interfaces, so that a person signs in once. */
  readonly session: { tokens?: TokenSource };
}

type Given = CredentialOptions & Pick<HeaderOptions, "headers"> & { signal?: AbortSignal };

/** Prepares the credentials that a card asks for, and signs in if that takes OAuth. */
export async function authorize(
  given: Given,
  { card, address, isGrpc, session, ...surroundings }: Target,
): Promise<{ headers: HeaderMap; wrap(transport: Transport): Transport }> {
  const { token, oauth, signal } = given;
  const own = withHeaders({ headers: given.headers, token: typeof token === "string" ? token : undefined }, {});
  if (!card.securitySchemes && !card.securityRequirements && typeof token !== "function") {
    if (token || given.tls?.cert) surroundings.places.checkCredentials(address);
    return { headers: own, wrap: (transport) => transport };
  }
  const [{ planFor }, { authorized }] = await Promise.all([
    import("./credentials.ts"),
    import("./authorized-transport.ts"),
  ]);
  const plan = planFor(card, given, own, !isGrpc);
  const hasPlan = plan.oauth || plan.query.size > 0 || Object.keys(plan.headers).length > 0;
  if (hasPlan || token || given.tls?.cert) surroundings.places.checkCredentials(address);
  let tokens = typeof token === "function" ? token : undefined;
  if (oauth && plan.oauth) {
    const { oauthTokens } = await import("./oauth/tokens.ts");
    if (!session.tokens) {
      session.tokens = await unlessAborted(oauthTokens({ ...surroundings, ...plan.oauth, oauth }), signal);
      await unlessAborted(session.tokens({}), signal);
    }
    tokens = session.tokens;
  }
  return { headers: { ...own, ...plan.headers }, wrap: (transport) => authorized(transport, plan, tokens) };
}
