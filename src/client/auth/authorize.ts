import type { BoundedFetch } from "../../bindings/http/bounded-fetch.ts";
import type { Transport } from "../../bindings/transport.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { type HeaderMap, type HeaderOptions, withHeaders } from "../calls/headers.ts";
import type { Destinations } from "../discovery/addresses.ts";
import type { CredentialOptions, TokenSource } from "./credentials.ts";

export interface Target {
  readonly card: AgentCard;
  readonly address: URL;
  readonly isGrpc: boolean;
  readonly places: Destinations;
  readonly fetch: BoundedFetch;
  /** Aborts when the client closes. */
  readonly signal: AbortSignal;
  /** Shared by an agent's interfaces, so that a person signs in once. */
  readonly session: { tokens?: TokenSource };
}

export type GivenCredentials = CredentialOptions & Pick<HeaderOptions, "headers"> & { signal?: AbortSignal };

export interface Authorization {
  readonly headers: HeaderMap;
  wrap(transport: Transport): Transport;
}

/** Prepares the credentials that a card asks for, and signs in if that takes OAuth. */
export async function authorize(given: GivenCredentials, target: Target): Promise<Authorization> {
  const { token } = given;
  const { card, address, places } = target;
  const own = withHeaders({ headers: given.headers, token: typeof token === "string" ? token : undefined }, {});
  if (!card.securitySchemes && !card.securityRequirements && typeof token !== "function") {
    if (token || given.tls?.cert) places.checkCredentials(address);
    return { headers: own, wrap: (transport) => transport };
  }
  return (await import("./sign-in.ts")).signIn(given, target, own);
}
