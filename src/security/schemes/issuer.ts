/** Checks JWTs against an issuer's published keys. */

import type { JWTVerifyGetKey, JWTVerifyResult } from "jose";
import { LRUCache } from "lru-cache";
import { secureUrl } from "../../bindings/network/urls.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { ALGORITHMS } from "../signatures/keys.ts";
import { isMultiTenantAddress, signsOnlyIdTokens } from "./public-issuers.ts";
import { type TokenKind, tokenKind } from "./token-kind.ts";

export interface IssuerOptions {
  /** Exactly as tokens have it in `iss`. */
  issuer: string;
  /** What a token for this agent has in `aud` or, at Cognito, in `client_id`. Without it, a token meant for any other service would do. */
  audience: string | readonly string[];
  /** Where the issuer's keys are. Found through its metadata by default. */
  jwksUrl?: string;
}

/** The claims of a verified token. */
export interface Claims {
  readonly sub: string;
  readonly exp: number;
  readonly [claim: string]: unknown;
}

export interface VerifiedToken {
  readonly claims: Claims;
  readonly kind: TokenKind;
}

type Fetch = (url: string, request: RequestInit) => Promise<Response>;

export const CLOCK_TOLERANCE_SECONDS = 5;
const TIMEOUT = 5000;
/** An unknown key id or a failure has the keys fetched again, but strangers cannot make that happen more often. */
const COOLDOWN = 1000;
/** How long keys and verified tokens are remembered, and so half of how long a withdrawn key may still count. */
const CACHE_LIFETIME = 5 * 60_000;
const MAX_CACHED_TOKENS = 10_000;

export function openIdMetadataUrl(issuer: string): string {
  return `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
}

/** By OpenID Connect Discovery, or else by RFC 8414. */
async function discover(issuer: string, fetch: Fetch): Promise<Record<string, unknown>> {
  const { origin, pathname } = new URL(issuer);
  const oauth = `${origin}/.well-known/oauth-authorization-server${pathname.replace(/\/$/, "")}`;
  for (const url of [openIdMetadataUrl(issuer), oauth]) {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT) });
    if (!response.ok) {
      await response.body?.cancel();
      continue;
    }
    const metadata: unknown = await response.json();
    if (isObject(metadata) && metadata.issuer === issuer) return metadata;
    throw new Error(`${url} is about the issuer ${JSON.stringify(Object(metadata).issuer)}, not ${issuer}`);
  }
  throw new Error(`${issuer} publishes no metadata. Check the issuer, or give its jwksUrl.`);
}

export class Issuer {
  readonly #issuer: string;
  readonly #audience: string[];
  readonly #jwksUrl: URL | undefined;
  readonly #verified = new LRUCache<string, VerifiedToken & { until: number }>({ max: MAX_CACHED_TOKENS });
  #signsOnlyIdTokens: boolean;
  #keys: Promise<JWTVerifyGetKey> | undefined;
  #failure: { cause: unknown; until: number } | undefined;

  constructor({ issuer, audience, jwksUrl }: IssuerOptions) {
    this.#issuer = issuer;
    this.#audience = [audience].flat();
    if (typeof issuer !== "string" || issuer === "") throw new TypeError("issuer is required");
    if (this.#audience.length === 0 || this.#audience.some((each) => typeof each !== "string" || each === ""))
      throw new TypeError("audience is required: it is what a token for this agent has in its aud claim");
    if (isMultiTenantAddress(issuer))
      throw new TypeError(`No token has the issuer ${issuer}. Name one tenant, and list a scheme for each in auth.`);
    this.#signsOnlyIdTokens = signsOnlyIdTokens(issuer);
    if (jwksUrl === undefined) secureUrl(issuer, "issuer");
    else this.#jwksUrl = secureUrl(jwksUrl, "jwksUrl");
  }

  /** Known from its name or, once a token has been verified, from its metadata. */
  get signsOnlyIdTokens(): boolean {
    return this.#signsOnlyIdTokens;
  }

  /** A token that was verified lately and has not expired since. */
  cached(token: string): VerifiedToken | undefined {
    const known = this.#verified.get(token);
    return known && known.until > Date.now() ? known : undefined;
  }

  /** `undefined` for a token that is not valid. @throws UNAVAILABLE when the issuer's keys cannot be had. */
  async verify(token: string): Promise<VerifiedToken | undefined> {
    const { decodeJwt, jwtVerify } = await import("jose");
    let result: JWTVerifyResult;
    try {
      // Another issuer's token is no reason to call this one, or to report that it is down.
      if (decodeJwt(token).iss !== this.#issuer) return undefined;
      result = await jwtVerify(token, this.#key, {
        issuer: this.#issuer,
        algorithms: ALGORITHMS,
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      });
    } catch (error) {
      if (error instanceof A2AError) throw error;
      return undefined;
    }
    const { payload, protectedHeader } = result;
    const { sub, exp, cnf, aud, token_use, client_id } = payload;
    // Cognito's access tokens have no audience unless the client asked for one, and are checked by their client instead.
    const addressees = [aud ?? (token_use === "access" ? client_id : undefined)].flat();
    const audience = this.#audience.find((each) => addressees.includes(each));
    if (audience === undefined) return undefined;
    // A token with `cnf` is bound to a key (RFC 7800), and merely bearing it proves nothing.
    if (typeof sub !== "string" || exp === undefined || cnf !== undefined) return undefined;
    const claims = { ...payload, sub, exp };
    const shown = tokenKind(protectedHeader, claims, audience);
    const kind = this.#signsOnlyIdTokens && shown === "access" ? "id" : shown;
    this.#verified.set(token, { claims, kind, until: Math.min(exp * 1000, Date.now() + CACHE_LIFETIME) });
    return { claims, kind };
  }

  readonly #key: JWTVerifyGetKey = async (header, token) => {
    try {
      this.#keys ??= this.#findKeys().catch((error: unknown) => {
        this.#keys = undefined;
        throw error;
      });
      return await (await this.#keys)(header, token);
    } catch (cause) {
      if (/^ERR_JWKS_(NO|MULTIPLE)_MATCHING_KEY/.test(Object(cause).code)) throw cause;
      if (cause !== this.#failure?.cause) this.#failure = { cause, until: Date.now() + COOLDOWN };
      throw new A2AError("UNAVAILABLE", "The agent cannot get the keys of your token's issuer. Try again.", {
        retryAfter: 1,
        cause,
      });
    }
  };

  /** jose's own cooldown starts only after a success. */
  readonly #fetch: Fetch = (url, request) =>
    this.#failure && Date.now() < this.#failure.until ? Promise.reject(this.#failure.cause) : fetch(url, request);

  async #discoverKeys(): Promise<URL> {
    const metadata = await discover(this.#issuer, this.#fetch);
    // So says an issuer of workload identities, such as Kubernetes, which signs a token for any audience.
    if (metadata.token_endpoint === undefined && String(metadata.response_types_supported) === "id_token")
      this.#signsOnlyIdTokens = true;
    return secureUrl(metadata.jwks_uri, "jwks_uri");
  }

  async #findKeys(): Promise<JWTVerifyGetKey> {
    const { createRemoteJWKSet, customFetch } = await import("jose");
    const url = this.#jwksUrl ?? (await this.#discoverKeys());
    return createRemoteJWKSet(url, {
      timeoutDuration: TIMEOUT,
      cooldownDuration: COOLDOWN,
      cacheMaxAge: CACHE_LIFETIME,
      [customFetch]: this.#fetch,
    });
  }
}
