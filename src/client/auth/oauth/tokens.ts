import type { TokenSource } from "../credentials.ts";
import { grants } from "./grants.ts";
import type { TokenStore, Tokens } from "./options.ts";
import { findProvider, type OAuthContext } from "./provider.ts";

/** Renewals under way. Providers accept a refresh token once, so clients that share a store share these too. */
const renewals = new WeakMap<TokenStore, Map<string, Promise<Tokens>>>();

/** Access tokens for one scheme of one agent. */
export async function oauthTokens(context: OAuthContext): Promise<TokenSource> {
  const { oauth, destinations, scopes } = context;
  const provider = await findProvider(context);
  const { refresh, signIn } = grants(provider, context);
  const store: TokenStore = oauth.store ?? new Map();
  const underWay = renewals.get(store) ?? new Map<string, Promise<Tokens>>();
  renewals.set(store, underWay);
  // With the agent and the endpoints in the key, no card can have a token sent to where it has not been before.
  const endpoints = [provider.token_endpoint, provider.refreshUrl];
  const key = JSON.stringify([
    destinations.named.origin + destinations.named.pathname,
    endpoints,
    oauth.clientId,
    scopes.toSorted(),
    oauth.resource,
    oauth.parameters,
  ]);
  let current: Tokens | undefined;

  const isGood = (tokens: Tokens, rejected?: string): boolean =>
    tokens.accessToken !== rejected && Date.now() < (tokens.renewAt ?? Number.POSITIVE_INFINITY);

  async function renew(rejected?: string): Promise<Tokens> {
    const stored = await store.get(key);
    if (stored && isGood(stored, rejected)) return stored;
    let tokens = stored?.refreshToken ? await refresh(stored.refreshToken) : undefined;
    if (stored && !tokens) await store.delete(key);
    tokens ??= await signIn();
    await store.set(key, tokens);
    return tokens;
  }

  return ({ rejected }) => {
    if (current && isGood(current, rejected)) return current.accessToken;
    const renewal = underWay.get(key) ?? renew(rejected).finally(() => underWay.delete(key));
    underWay.set(key, renewal);
    return renewal.then((tokens) => {
      current = tokens;
      return tokens.accessToken;
    });
  };
}
