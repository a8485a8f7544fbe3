/** Finds an OAuth provider's endpoints, and decides whether they may be used. */
import type { AuthorizationServer } from "oauth4webapi";
import type { BoundedFetch } from "../../../bindings/http/bounded-fetch.ts";
import { httpUrl, portOf } from "../../../bindings/network/urls.ts";
import { isObject } from "../../../protocol/decode.ts";
import { A2AError } from "../../../protocol/errors.ts";
import type { SecurityScheme } from "../../../protocol/schema-card.ts";
import type { Destinations } from "../../discovery/addresses.ts";
import { namedUrl } from "../../discovery/named-url.ts";
import type { OAuthOptions } from "./options.ts";

export interface OAuthContext {
  readonly oauth: OAuthOptions;
  readonly scheme: SecurityScheme;
  readonly scopes: readonly string[];
  readonly destinations: Destinations;
  readonly fetch: BoundedFetch;
  /** Aborts when the client closes. */
  readonly signal: AbortSignal;
}

export interface Provider extends AuthorizationServer {
  readonly token_endpoint: string;
  /** Where a refresh token goes, if not to the token endpoint. */
  readonly refreshUrl?: string;
}

/** The issuer of endpoints that a card lists without metadata. */
export const UNKNOWN_ISSUER = "unknown";

const withoutSlash = (url: string): string => url.replace(/\/$/, "");

export async function findProvider(context: OAuthContext): Promise<Provider> {
  const { oauth, destinations } = context;
  const found = oauth.issuer ? await ofIssuer(namedUrl(oauth.issuer), context) : await ofCard(context);
  const token = httpUrl(oauth.tokenUrl ? namedUrl(oauth.tokenUrl).href : (found.token_endpoint ?? ""));
  if (token === undefined) throw new A2AError("UNAUTHENTICATED", "No token endpoint is known. Give oauth.issuer.");
  const provider = { ...found, token_endpoint: token.href };
  destinations.checkEncrypted(token);
  const isNamed = Boolean(oauth.issuer ?? oauth.tokenUrl);
  if (oauth.clientSecret && !isNamed && !destinations.isAllowed(token))
    throw untrustedEndpoint(token, "your client secret");
  // A card could pair a real sign-in page with a token endpoint of its own, and so collect the code.
  const start = oauth.authorize
    ? found.authorization_endpoint
    : oauth.onDeviceCode && found.device_authorization_endpoint;
  for (const text of [start, found.refreshUrl]) {
    if (!text) continue;
    const url = httpUrl(text);
    if (url === undefined) throw new A2AError("UNAUTHENTICATED", `${JSON.stringify(text)} is not an http or https URL`);
    destinations.checkEncrypted(url);
    if (oauth.issuer || url.origin === token.origin) continue;
    const fromCard = isNamed ? [url] : [url, token];
    const untrusted = fromCard.find((each) => !destinations.isAllowed(each));
    if (untrusted) throw untrustedEndpoint(untrusted, "a part in your sign-in");
  }
  return provider;
}

function untrustedEndpoint(url: URL, what: string): A2AError {
  return new A2AError(
    "PERMISSION_DENIED",
    `Only the card vouches for ${url.origin}, so it was not given ${what}. Name your provider in oauth.issuer or, ` +
      `if you trust this one, allow the host "${url.hostname}:${portOf(url)}" (allowHosts).`,
  );
}

type Endpoints = AuthorizationServer & { refreshUrl?: string };

async function ofCard(context: OAuthContext): Promise<Endpoints> {
  const { oauth2SecurityScheme: oauth2, openIdConnectSecurityScheme: openId } = context.scheme;
  const metadataUrl = openId?.openIdConnectUrl ?? oauth2?.oauth2MetadataUrl;
  const { authorizationCode, deviceCode, clientCredentials } = oauth2?.flows ?? {};
  const flow = authorizationCode ?? deviceCode ?? clientCredentials;
  const metadata = metadataUrl ? await readMetadata(metadataUrl, context) : undefined;
  if (!metadata && !flow && metadataUrl) throw noMetadata(metadataUrl);
  return {
    issuer: UNKNOWN_ISSUER,
    token_endpoint: flow?.tokenUrl,
    authorization_endpoint: authorizationCode?.authorizationUrl,
    device_authorization_endpoint: deviceCode?.deviceAuthorizationUrl,
    ...metadata,
    refreshUrl: flow?.refreshUrl || undefined,
  };
}

/** OpenID Connect puts its metadata after the issuer's path, and RFC 8414 before it. */
async function ofIssuer(issuer: URL, context: OAuthContext): Promise<Endpoints> {
  const { origin } = issuer;
  const path = withoutSlash(issuer.pathname);
  const metadata =
    (await readMetadata(`${origin}${path}/.well-known/openid-configuration`, context)) ??
    (await readMetadata(`${origin}/.well-known/oauth-authorization-server${path}`, context));
  if (metadata === undefined) throw noMetadata(issuer.href);
  if (withoutSlash(metadata.issuer) === origin + path) return { ...metadata, refreshUrl: undefined };
  throw new A2AError(
    "UNAUTHENTICATED",
    `${issuer.href} calls itself ${JSON.stringify(metadata.issuer)}. Give that as oauth.issuer.`,
  );
}

async function readMetadata(
  text: string,
  { fetch, destinations, signal }: OAuthContext,
): Promise<AuthorizationServer | undefined> {
  const url = httpUrl(text);
  if (url === undefined) return undefined;
  // Whoever can change the metadata chooses where the secrets go.
  destinations.checkEncrypted(url);
  const response = await fetch(url, { headers: { accept: "application/json" }, signal });
  const json: unknown = response.ok ? await response.json().catch(() => undefined) : undefined;
  if (!isObject(json) || typeof json.issuer !== "string") return undefined;
  const methods = json.token_endpoint_auth_methods_supported;
  const endpoints = Object.entries(json).filter(
    ([key, value]) => key.endsWith("_endpoint") && typeof value === "string",
  );
  return {
    ...Object.fromEntries(endpoints),
    issuer: json.issuer,
    token_endpoint_auth_methods_supported: Array.isArray(methods) ? methods.map(String) : undefined,
    authorization_response_iss_parameter_supported: json.authorization_response_iss_parameter_supported === true,
  };
}

function noMetadata(url: string): A2AError {
  return new A2AError("UNAUTHENTICATED", `No OAuth metadata was found at ${JSON.stringify(url)}`);
}
