/** The credentials for a card that asks for some. A page loads this only for such a card. */
import type { BoundedFetch } from "../../bindings/http/bounded-fetch.ts";
import type { OutboundCall, Transport } from "../../bindings/transport.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { type HeaderMap, type HeaderOptions, withHeaders } from "../calls/headers.ts";
import type { Destinations } from "../discovery/addresses.ts";
import { type CredentialOptions, type CredentialPlan, planCredentials, type TokenSource } from "./credentials.ts";

export interface AuthTarget {
  readonly card: AgentCard;
  readonly address: URL;
  readonly isGrpc: boolean;
  readonly destinations: Destinations;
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

/** @param own The headers that the caller gave. */
export async function signIn(
  given: GivenCredentials,
  { card, address, isGrpc, session, ...context }: AuthTarget,
  own: HeaderMap,
): Promise<Authorization> {
  const { token, oauth, signal } = given;
  const plan = planCredentials(card, given, own, !isGrpc);
  const hasPlan = plan.oauth || plan.query.size > 0 || Object.keys(plan.headers).length > 0;
  if (hasPlan || token || given.tls?.cert) context.destinations.checkCredentials(address);
  let tokens = typeof token === "function" ? token : undefined;
  if (oauth && plan.oauth) {
    const { oauthTokens } = await import("./oauth/tokens.ts");
    if (!session.tokens) {
      session.tokens = await unlessAborted(oauthTokens({ ...context, ...plan.oauth, oauth }), signal);
      await unlessAborted(session.tokens({}), signal);
    }
    tokens = session.tokens;
  }
  return { headers: { ...own, ...plan.headers }, wrap: (transport) => authorized(transport, plan, tokens) };
}

const isUnauthenticated = (error: unknown): error is A2AError =>
  error instanceof A2AError && error.code === "UNAUTHENTICATED";

function withHint(error: A2AError, hint: string): A2AError {
  return new A2AError(error.code, `${error.message.replace(/\.$/, "")}. ${hint}`, { ...error, cause: error });
}

/**
 * `transport` with the credentials that are not fixed headers. A refused token is replaced, and the call made once
 * more.
 */
function authorized(transport: Transport, plan: CredentialPlan, tokens: TokenSource | undefined): Transport {
  const { unmet } = plan;
  const query = plan.query.toString() || undefined;
  if (!tokens && !query && !unmet) return transport;

  async function tokenFor({ headers, signal }: OutboundCall, rejected?: string): Promise<string | undefined> {
    return tokens && !headers.authorization ? unlessAborted(tokens({ rejected }), signal) : undefined;
  }

  function withToken(outbound: OutboundCall, token: string | undefined): OutboundCall {
    return { ...outbound, query, headers: token ? withHeaders({ token }, outbound.headers) : outbound.headers };
  }

  /** The token to try after `error`. Throws if there is none. */
  async function replacement(error: unknown, outbound: OutboundCall, token: string | undefined): Promise<string> {
    if (!isUnauthenticated(error)) throw error;
    if (unmet) throw withHint(error, unmet);
    const next = token && (await tokenFor(outbound, token));
    if (!next || next === token) throw error;
    return next;
  }

  function failAgain(error: unknown): never {
    if (!plan.oauth || !isUnauthenticated(error)) throw error;
    throw withHint(error, "It refused a new token too. Check that oauth.resource is the audience that it expects.");
  }

  return {
    async unary(name, request, outbound) {
      const token = await tokenFor(outbound);
      try {
        return await transport.unary(name, request, withToken(outbound, token));
      } catch (error) {
        const again = withToken(outbound, await replacement(error, outbound, token));
        return transport.unary(name, request, again).catch(failAgain);
      }
    },
    async *stream(name, request, outbound) {
      const token = await tokenFor(outbound);
      let hasBegun = false;
      try {
        for await (const batch of transport.stream(name, request, withToken(outbound, token))) {
          hasBegun = true;
          yield batch;
        }
      } catch (error) {
        if (hasBegun) throw error;
        const again = withToken(outbound, await replacement(error, outbound, token));
        try {
          yield* transport.stream(name, request, again);
        } catch (second) {
          failAgain(second);
        }
      }
    },
    close: () => transport.close?.(),
  };
}
