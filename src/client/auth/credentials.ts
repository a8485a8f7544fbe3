/** Matches what the user gave to what a card requires (spec §7.3). */
import { toBase64 } from "#base64";
import { A2AError } from "../../protocol/errors.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import type { AgentCard, SecurityScheme } from "../../protocol/schema-card.ts";
import type { OAuthOptions } from "./oauth/options.ts";

/** Gives a bearer token before each call. `rejected` is one that the agent has just refused. */
export type TokenSource = (request: { readonly rejected?: string }) => string | Promise<string>;

export interface CredentialOptions {
  /** Sent as `Authorization: Bearer`, whatever the card says. */
  token?: string | TokenSource;
  /** Sent where the card says. For a card that requires several, an object with each under its scheme's name. */
  apiKey?: string | Readonly<Record<string, string>>;
  /** For HTTP Basic authentication, if the card offers it. */
  basic?: { readonly username: string; readonly password: string };
  /** Signs in with OAuth or OpenID Connect, and renews the token. */
  oauth?: OAuthOptions;
  /** On Node: a private CA, and a client certificate with its key, as PEM. */
  tls?: { ca?: string | Uint8Array; cert?: string | Uint8Array; key?: string | Uint8Array; passphrase?: string };
}

/** Apart from the table of `connect`, so that a page loads it only for an agent that asks for credentials. */
export const OAUTH_OPTIONS: KnownOptions<OAuthOptions> = {
  clientId: true,
  clientSecret: true,
  issuer: true,
  tokenUrl: true,
  scopes: "list",
  resource: true,
  parameters: true,
  onDeviceCode: "function",
  authorize: "function",
  redirectUri: true,
  store: true,
};

/** What every call has to carry, beside the user's own token and headers. */
export interface CredentialPlan {
  readonly headers: Record<string, string>;
  readonly query: URLSearchParams;
  oauth?: { readonly scheme: SecurityScheme; readonly scopes: readonly string[] };
  /** What to add to the agent's refusal, if nothing given meets the card. */
  readonly unmet?: string;
}

type RequiredSchemes = [name: string, scheme: SecurityScheme, scopes: readonly string[]][];

/** Plans for the first alternative that can be met. `headers` are the user's, which may meet a scheme too. */
export function planCredentials(
  card: AgentCard,
  given: CredentialOptions,
  headers: Readonly<Record<string, string>>,
  hasQuery: boolean,
): CredentialPlan {
  checkOptions("oauth", given.oauth, OAUTH_OPTIONS);
  const required = (card.securityRequirements ?? []).map(({ schemes = {} }) => schemes);
  const isOpen = required.length === 0 || required.some((schemes) => Object.keys(schemes).length === 0);
  const declared = new Map(Object.entries(card.securitySchemes ?? {}));
  // An open agent may still want credentials, for a skill or for its extended card.
  const optional = [
    ...card.skills.flatMap((skill) => skill.securityRequirements ?? []).map(({ schemes = {} }) => schemes),
    ...[...declared.keys()].map((name) => ({ [name]: { list: [] } })),
  ];
  const alternatives = [...required, ...(isOpen ? optional : [])]
    .map(
      (schemes): RequiredSchemes =>
        Object.entries(schemes).map(([name, { list = [] }]) => [name, declared.get(name) ?? {}, list]),
    )
    .filter((requirement) => requirement.length > 0);
  for (const requirement of alternatives) {
    const plan: CredentialPlan = { headers: {}, query: new URLSearchParams() };
    if (requirement.every((entry) => satisfy(entry, plan, given, headers, hasQuery))) return plan;
  }
  const nothing = { headers: {}, query: new URLSearchParams() };
  if (isOpen) return nothing;
  const wanted = alternatives.map((requirement) => requirement.map(([, scheme]) => describe(scheme)).join(" and "));
  const unmet = `${JSON.stringify(card.name)} requires ${[...new Set(wanted)].join(", or ")}.`;
  if (given.apiKey || given.basic || given.oauth)
    throw new A2AError("UNAUTHENTICATED", `The credentials given do not meet the card. ${unmet}`);
  return { ...nothing, unmet };
}

/** Whether the credentials meet one scheme. Adds to `plan` what has to be sent for it. */
function satisfy(
  [name, scheme, scopes]: RequiredSchemes[number],
  plan: CredentialPlan,
  given: CredentialOptions,
  headers: Readonly<Record<string, string>>,
  hasQuery: boolean,
): boolean {
  const { apiKeySecurityScheme: keyScheme, httpAuthSecurityScheme: http } = scheme;
  if (scheme.mtlsSecurityScheme) return given.tls?.cert !== undefined;
  if (keyScheme) {
    const { apiKey = {} } = given;
    const key = (typeof apiKey === "string" ? apiKey : new Map(Object.entries(apiKey)).get(name))?.trim();
    // gRPC has no query, so such a key goes in the metadata.
    const location = hasQuery
      ? keyScheme.location.toLowerCase()
      : keyScheme.location.toLowerCase().replace("query", "header");
    const header = location === "cookie" ? location : keyScheme.name.toLowerCase();
    if (!key) return location !== "query" && Object.hasOwn(headers, header);
    if (location === "query") plan.query.set(keyScheme.name, key);
    else if (location === "header" && header !== "host") plan.headers[header] = key;
    else if (location === "cookie")
      plan.headers.cookie = withCookie(plan.headers.cookie ?? headers.cookie, keyScheme.name, key);
    else return false;
    return true;
  }
  if (http?.scheme.toLowerCase() === "basic" && given.basic) {
    const { username, password } = given.basic;
    if (username.includes(":")) throw new TypeError("A user name for basic authentication cannot hold a colon");
    const bytes = new TextEncoder().encode(`${username}:${password}`);
    plan.headers.authorization = `Basic ${toBase64(bytes)}`;
    return true;
  }
  const isOAuth = Boolean(scheme.oauth2SecurityScheme ?? scheme.openIdConnectSecurityScheme);
  const authScheme = isOAuth ? "bearer" : http?.scheme.toLowerCase();
  if (authScheme === "bearer" && given.token) return true;
  if (authScheme && headers.authorization?.toLowerCase().startsWith(`${authScheme} `)) return true;
  const { oauth } = given;
  if (!oauth || !(isOAuth || (authScheme === "bearer" && (oauth.issuer ?? oauth.tokenUrl)))) return false;
  plan.oauth = { scheme, scopes: oauth.scopes ?? scopes };
  return offersFlow(scheme, oauth);
}

/** A scheme lists one flow, so a card that offers several has a scheme for each. */
function offersFlow({ oauth2SecurityScheme: listed }: SecurityScheme, oauth: OAuthOptions): boolean {
  if (!listed || listed.oauth2MetadataUrl || oauth.issuer) return true;
  const { authorizationCode, deviceCode, clientCredentials } = listed.flows;
  if (oauth.authorize) return Boolean(authorizationCode);
  if (oauth.onDeviceCode) return Boolean(deviceCode);
  return Boolean(oauth.clientSecret ? (clientCredentials ?? oauth.tokenUrl) : (deviceCode ?? authorizationCode));
}

function withCookie(others: string | undefined, name: string, value: string): string {
  if (/[;\s]/.test(name + value)) throw new TypeError("An API key in a cookie cannot hold a semicolon or a space");
  return `${others ? `${others}; ` : ""}${name}=${value}`;
}

function describe(scheme: SecurityScheme): string {
  const { apiKeySecurityScheme: key, httpAuthSecurityScheme: http, oauth2SecurityScheme: oauth2 } = scheme;
  if (key) return "an API key (apiKey)";
  if (scheme.mtlsSecurityScheme) return "a client certificate (tls)";
  if (oauth2) return `OAuth by ${Object.keys(oauth2.flows).join()} (oauth or token)`;
  if (scheme.openIdConnectSecurityScheme) return "OpenID Connect (oauth or token)";
  if (http?.scheme.toLowerCase() === "bearer") return "a bearer token (token)";
  if (http?.scheme.toLowerCase() === "basic") return "a user name and password (basic)";
  return http ? `HTTP ${JSON.stringify(http.scheme)} authentication (headers)` : "a scheme that it does not define";
}
