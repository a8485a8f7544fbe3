/** The credentials for a card that asks for some. A page loads this only for such a card. */
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import type { HeaderMap } from "../calls/headers.ts";
import type { Authorization, GivenCredentials, Target } from "./authorize.ts";
import { authorized } from "./authorized-transport.ts";
import { planFor } from "./credentials.ts";

/** @param own The headers that the caller gave. */
export async function signIn(
  given: GivenCredentials,
  { card, address, isGrpc, session, ...surroundings }: Target,
  own: HeaderMap,
): Promise<Authorization> {
  const { token, oauth, signal } = given;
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
