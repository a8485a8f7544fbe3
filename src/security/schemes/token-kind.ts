/** Tells an access token from the other JWTs that an issuer signs with the same keys. Few providers label theirs. */

type Fields = Readonly<Record<string, unknown>>;

/** `other` is a refresh token, a logout token, or anything else that lets nobody in. */
export type TokenKind = "access" | "id" | "other";

/** What access tokens say of their grant: RFC 9068, then Entra ID, Okta and Auth0. */
const GRANT_CLAIMS = ["scope", "client_id", "scp", "appid", "azpacr", "cid", "gty"];

/** @param audience The value in the token that names this agent. */
export function tokenKind(header: Fields, claims: Fields, audience: string): TokenKind {
  const labelled = labelledKind(header, claims);
  if (labelled) return labelled;
  const has = (claim: string): boolean => claims[claim] !== undefined;
  if (has("at_hash") || has("c_hash")) return "id";
  if (GRANT_CLAIMS.some(has)) return "access";
  // Only now, since some providers copy the nonce to their access tokens.
  if (has("nonce")) return "id";
  // An ID token is addressed to the client that asked for it, and an access token to a resource, which is a URI (RFC 8707).
  if (has("azp") && ![claims.aud].flat().includes(claims.azp)) return "access";
  return URL.canParse(audience) && audience !== claims.azp ? "access" : "id";
}

function labelledKind({ typ }: Fields, claims: Fields): TokenKind | undefined {
  // RFC 8725 §3.11
  const [, type] = /^(?:application\/)?(.+)\+jwt$/.exec(String(typ).toLowerCase()) ?? [];
  if (type === "at") return "access";
  if (type === "id_token") return "id";
  if (type !== undefined) return "other";
  // A logout token, or another security event (RFC 8417).
  if (claims.events !== undefined) return "other";
  // Cognito has token_use, and Keycloak typ.
  const label = String(claims.token_use ?? claims.typ).toLowerCase();
  if (label === "access" || label === "bearer") return "access";
  if (label === "id") return "id";
  return ["refresh", "offline", "logout"].includes(label) ? "other" : undefined;
}
