/** The ways to get tokens from a provider. */

import * as oauth4 from "oauth4webapi";
import { httpUrl } from "../../../bindings/network/urls.ts";
import { ConnectionError } from "../../../bindings/transport.ts";
import { truncate } from "../../../protocol/characters.ts";
import { isObject } from "../../../protocol/decode.ts";
import { A2AError } from "../../../protocol/errors.ts";
import { pause } from "../../../protocol/unless-aborted.ts";
import type { OAuthOptions, Tokens } from "./options.ts";
import { type OAuthContext, type Provider, UNKNOWN_ISSUER } from "./provider.ts";

const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const EARLY_SECONDS = 30;

export interface Grants {
  /** Gives `undefined` if the provider no longer accepts the refresh token. */
  refresh(refreshToken: string): Promise<Tokens | undefined>;
  signIn(): Promise<Tokens>;
}

const refusalOf = (error: unknown): string | undefined =>
  error instanceof oauth4.ResponseBodyError ? error.error : undefined;

export function grants(
  provider: Provider,
  { oauth, scheme, scopes, destinations, fetch, signal }: OAuthContext,
): Grants {
  // Never from the card, which could name another service and then show it the token.
  const agent = destinations.named.origin + destinations.named.pathname.replace(/(\/\.well-known\/[^/]+|\/)$/, "");
  const { clientSecret, resource = agent } = oauth;
  if (!oauth.scopes) checkCardScopes(scopes, resource || agent);
  const parameters = { ...(resource && { resource }), ...oauth.parameters };
  const client = { client_id: oauth.clientId };
  const methods = provider.token_endpoint_auth_methods_supported;
  const withSecret =
    methods?.includes("client_secret_basic") === false ? oauth4.ClientSecretPost : oauth4.ClientSecretBasic;
  const clientAuth = clientSecret ? withSecret(clientSecret) : oauth4.None();
  const httpOptions: oauth4.HttpRequestOptions<"POST", URLSearchParams> = {
    // `findProvider` has decided where clear text is acceptable.
    [oauth4.allowInsecureRequests]: true,
    [oauth4.customFetch]: (url, { method, headers, body }) =>
      fetch(url, { method, headers, body: String(body), signal }),
  };

  function authorizationParameters(forPerson: boolean): Record<string, string> {
    const all = new Set([...(forPerson && scheme.openIdConnectSecurityScheme ? ["openid"] : []), ...scopes]);
    return { ...(all.size > 0 && { scope: [...all].join(" ") }), ...parameters };
  }

  async function grant(type: string, fields: Record<string, string>, at = provider): Promise<Tokens> {
    const response = await oauth4.genericTokenEndpointRequest(at, client, clientAuth, type, fields, httpOptions);
    // The library would report these as a refusal of the credentials.
    if (response.status >= 500 || response.status === 429)
      throw new ConnectionError(`${at.token_endpoint} answered with HTTP ${response.status}`);
    const given = await oauth4.processGenericTokenEndpointResponse(at, client, await withoutIdToken(response));
    const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = given;
    const renewAt = seconds && Date.now() + (seconds - Math.min(EARLY_SECONDS, seconds / 2)) * 1000;
    return { accessToken, refreshToken, renewAt };
  }

  async function byDevice(show: NonNullable<OAuthOptions["onDeviceCode"]>): Promise<Tokens> {
    if (!provider.device_authorization_endpoint) throw flowNotOffered("device code");
    const response = await oauth4.deviceAuthorizationRequest(
      provider,
      client,
      clientAuth,
      authorizationParameters(true),
      httpOptions,
    );
    const device = await oauth4.processDeviceAuthorizationResponse(provider, client, response);
    const verificationUri = httpUrl(device.verification_uri)?.href;
    if (verificationUri === undefined)
      throw new A2AError("UNAUTHENTICATED", "The provider's sign-in page is no web page");
    const until = Date.now() + device.expires_in * 1000;
    const verificationUriComplete = httpUrl(device.verification_uri_complete ?? "")?.href;
    await show({ userCode: device.user_code, verificationUri, verificationUriComplete });
    // RFC 8628 §3.5: five seconds unless told otherwise, and five more whenever asked to slow down.
    let interval = Math.min(Math.max(device.interval ?? 5, 1), 60);
    while (Date.now() < until) {
      try {
        return await grant(DEVICE_GRANT, { ...parameters, device_code: device.device_code });
      } catch (error) {
        if (refusalOf(error) === "slow_down" || error instanceof ConnectionError) interval += 5;
        else if (refusalOf(error) !== "authorization_pending") throw error;
      }
      await pause(interval * 1000, signal);
    }
    throw new A2AError("UNAUTHENTICATED", "The device code expired before it was approved");
  }

  async function byCode(authorize: NonNullable<OAuthOptions["authorize"]>): Promise<Tokens> {
    const redirect_uri = oauth.redirectUri;
    if (!redirect_uri) throw new TypeError("oauth.authorize needs oauth.redirectUri");
    if (!provider.authorization_endpoint) throw flowNotOffered("authorization code");
    const code_verifier = oauth4.generateRandomCodeVerifier();
    const state = oauth4.generateRandomState();
    const code_challenge = await oauth4.calculatePKCECodeChallenge(code_verifier);
    const query = {
      ...authorizationParameters(true),
      ...client,
      redirect_uri,
      state,
      code_challenge,
      code_challenge_method: "S256",
      response_type: "code",
    };
    const url = new URL(provider.authorization_endpoint);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    const answer = new URL(await authorize(url, signal), redirect_uri).searchParams;
    if (provider.issuer === UNKNOWN_ISSUER) answer.delete("iss");
    const code = oauth4.validateAuthResponse(provider, client, answer, state).get("code") ?? "";
    return grant("authorization_code", { ...parameters, code, code_verifier, redirect_uri });
  }

  async function signIn(): Promise<Tokens> {
    if (oauth.authorize) return byCode(oauth.authorize);
    if (oauth.onDeviceCode) return byDevice(oauth.onDeviceCode);
    if (clientSecret) return grant("client_credentials", authorizationParameters(false));
    throw new A2AError(
      "UNAUTHENTICATED",
      "You are not signed in. Give oauth a clientSecret, onDeviceCode or authorize.",
    );
  }

  async function refresh(refresh_token: string): Promise<Tokens> {
    const at = { ...provider, token_endpoint: provider.refreshUrl ?? provider.token_endpoint };
    const tokens = await grant("refresh_token", { ...parameters, refresh_token }, at);
    return { ...tokens, refreshToken: tokens.refreshToken ?? refresh_token };
  }

  /** The library's errors hold the provider's whole answer, tokens included, so they are not kept as a cause. */
  function explain(error: unknown): never {
    let reason: string;
    if (error instanceof oauth4.ResponseBodyError || error instanceof oauth4.AuthorizationResponseError) {
      reason = [error.error, error.error_description].filter(Boolean).join(": ");
    } else if (error instanceof oauth4.OperationProcessingError || error instanceof oauth4.UnsupportedOperationError) {
      reason = error.message;
    } else throw error;
    const { origin } = new URL(provider.token_endpoint);
    throw new A2AError("UNAUTHENTICATED", `${origin} gave no token: ${JSON.stringify(truncate(reason, 200))}`);
  }

  return {
    signIn: () => signIn().catch(explain),
    refresh: (token) =>
      refresh(token).catch((error) => (refusalOf(error) === "invalid_grant" ? undefined : explain(error))),
  };
}

/**
 * At Google, Entra ID and Cognito a scope that is a URL chooses the service that the token is for, whatever `resource`
 * says.
 */
function checkCardScopes(scopes: readonly string[], resource: string): void {
  const own = `${httpUrl(resource)?.origin ?? resource.replace(/\/$/, "")}/`;
  const foreign = scopes.flatMap((scope) => scope.split(/\s+/)).find((it) => it.includes("://") && !it.startsWith(own));
  if (foreign === undefined) return;
  throw new A2AError(
    "PERMISSION_DENIED",
    `The card asks for the scope ${JSON.stringify(foreign.slice(0, 200))}, which may give the agent a token for another ` +
      "service. If it should have that token, name the scope in oauth.scopes (--scope).",
  );
}

/** Only the access token is used. An ID token would be checked against an issuer that a card need not state. */
async function withoutIdToken(response: Response): Promise<Response> {
  const json: unknown = await response
    .clone()
    .json()
    .catch(() => undefined);
  return isObject(json) ? Response.json({ ...json, id_token: undefined }, { status: response.status }) : response;
}

function flowNotOffered(flow: string): A2AError {
  return new A2AError(
    "UNAUTHENTICATED",
    `The provider is not known to offer the ${flow} flow. Give oauth.issuer, or use another.`,
  );
}
