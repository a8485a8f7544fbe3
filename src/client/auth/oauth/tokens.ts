import type { TokenSource } from "../credentials.ts";
import { grants } from "./grants.ts";
import type { TokenStore, Tokens } from "./options.ts";
import { findProvider, type Setting } from "./provider.ts";

/** Renewals under way. Providers accept a refresh token once, so clients that share a store share these too. */
const renewals = new WeakMap<TokenStore, Map<string, Promise<Tokens>>>();

/** Access tokens for one scheme of one agent. */
export async function oauthTokens(setting: Setting): Promise<TokenSource> {
  const { oauth, places, scopes } = setting;
  const provider = await findProvider(setting);
  const { refresh, signIn } = grants(provider, setting);
  const store: TokenStore = oauth.store ?? new Map();
  const underWay = renewals.get(store) ?? new Map<string, Promise<Tokens>>();
  renewals.set(store, underWay);
  // With the agent and the endpoints in the key, no card can have a token sent to where it has not been before.
  const endpoints = [provider.token_endpoint, provider.refreshUrl];
  const key = JSON.stringify([
    places.named.origin + places.named.pathname,
    endpoints,
    oauth.clientId,
    scopes.toSorted(),
    oauth.resource,
    oauth.parameters,
  ]);
  let held: Tokens | undefined;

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
    if (held && isGood(held, rejected)) return held.accessToken;
    const renewal = underWay.get(key) ?? renew(rejected).finally(() => underWay.delete(key));
    underWay.set(key, renewal);
    return renewal.then((tokens) => {
      held = tokens;
      return tokens.accessToken;
    });
  };
}
