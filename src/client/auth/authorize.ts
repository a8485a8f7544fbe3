import { withHeaders } from "../calls/headers.ts";
import type { Authorization, AuthTarget, GivenCredentials } from "./sign-in.ts";

/** Prepares the credentials that a card asks for, and signs in if that takes OAuth. */
export async function authorize(given: GivenCredentials, target: AuthTarget): Promise<Authorization> {
  const { token } = given;
  const { card, address, destinations } = target;
  const own = withHeaders({ headers: given.headers, token: typeof token === "string" ? token : undefined }, {});
  if (!card.securitySchemes && !card.securityRequirements && typeof token !== "function") {
    if (token || given.tls?.cert) destinations.checkCredentials(address);
    return { headers: own, wrap: (transport) => transport };
  }
  return (await import("./sign-in.ts")).signIn(given, target, own);
}
