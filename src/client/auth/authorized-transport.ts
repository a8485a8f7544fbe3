import type { OutboundCall, Transport } from "../../bindings/transport.ts";
import { A2AError } from "../../protocol/errors.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { withHeaders } from "../calls/headers.ts";
import type { Plan, TokenSource } from "./credentials.ts";

const isRefusal = (error: unknown): error is A2AError => error instanceof A2AError && error.code === "UNAUTHENTICATED";

function withHint(error: A2AError, hint: string): A2AError {
  return new A2AError(error.code, `${error.message.replace(/\.$/, "")}. ${hint}`, { ...error, cause: error });
}

/** `transport` with the credentials that are not fixed headers. A refused token is replaced, and the call made once more. */
export function authorized(transport: Transport, plan: Plan, tokens: TokenSource | undefined): Transport {
  const { unmet } = plan;
  const query = plan.query.toString() || undefined;
  if (!tokens && !query && !unmet) return transport;

  async function tokenFor({ headers, signal }: OutboundCall, rejected?: string): Promise<string | undefined> {
    return tokens && !headers.authorization ? unlessAborted(tokens({ rejected }), signal) : undefined;
  }

  function carrying(outbound: OutboundCall, token: string | undefined): OutboundCall {
    return { ...outbound, query, headers: token ? withHeaders({ token }, outbound.headers) : outbound.headers };
  }

  /** The token to try after `error`. Throws if there is none. */
  async function replacement(error: unknown, outbound: OutboundCall, token: string | undefined): Promise<string> {
    if (!isRefusal(error)) throw error;
    if (unmet) throw withHint(error, unmet);
    const next = token && (await tokenFor(outbound, token));
    if (!next || next === token) throw error;
    return next;
  }

  function failAgain(error: unknown): never {
    if (!plan.oauth || !isRefusal(error)) throw error;
    throw withHint(error, "It refused a new token too. Check that oauth.resource is the audience that it expects.");
  }

  return {
    async unary(name, request, outbound) {
      const token = await tokenFor(outbound);
      try {
        return await transport.unary(name, request, carrying(outbound, token));
      } catch (error) {
        const again = carrying(outbound, await replacement(error, outbound, token));
        return transport.unary(name, request, again).catch(failAgain);
      }
    },
    async *stream(name, request, outbound) {
      const token = await tokenFor(outbound);
      let hasBegun = false;
      try {
        for await (const batch of transport.stream(name, request, carrying(outbound, token))) {
          hasBegun = true;
          yield batch;
        }
      } catch (error) {
        if (hasBegun) throw error;
        const again = carrying(outbound, await replacement(error, outbound, token));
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
