/** Checks JWTs against an issuer's published keys. */

import type { JWTPayload, JWTVerifyGetKey } from "jose";
import { LRUCache } from "lru-cache";
import { secureUrl } from "../../bindings/place.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { ALGORITHMS } from "../signatures/keys.ts";

export interface IssuerOptions {
  /** Exactly as tokens have it in `iss`. */
  issuer: string;
  /** What a token for this agent has in `aud`. Without it, a token meant for any other service would do. */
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

type Fetch = (url: string, request: RequestInit) => Promise<Response>;

export const CLOCK_TOLERANCE_SECONDS = 5;
const TIMEOUT = 5000;
/** An unknown key id or a failure has the keys fetched again, but strangers cannot make that happen more often. */
const COOLDOWN = 1000;
/** How long keys and verified tokens are remembered, and so half of how long a withdrawn key may still count. */
const MEMORY = 5 * 60_000;
const REMEMBERED_TOKENS = 10_000;

export function openIdMetadataUrl(issuer: string): string {
  return `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
}

/** By OpenID Connect Discovery, or else by RFC 8414. */
async function discoverKeys(issuer: string, fetch: Fetch): Promise<URL> {
  const { origin, pathname } = new URL(issuer);
  const oauth = `${origin}/.well-known/oauth-authorization-server${pathname.replace(/\/$/, "")}`;
  for (const url of [openIdMetadataUrl(issuer), oauth]) {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT) });
    if (!response.ok) {
      await response.body?.cancel();
      continue;
    }
    const metadata: unknown = await response.json();
    if (isObject(metadata) && metadata.issuer === issuer) return secureUrl(metadata.jwks_uri, "jwks_uri");
    throw new Error(`${url} is about the issuer ${JSON.stringify(Object(metadata).issuer)}, not ${issuer}`);
  }
  throw new Error(`${issuer} publishes no metadata. Check the issuer, or give its jwksUrl.`);
}

export class Issuer {
  readonly #issuer: string;
  readonly #audience: string[];
  readonly #jwksUrl: URL | undefined;
  readonly #verified = new LRUCache<string, { claims: Claims; until: number }>({ max: REMEMBERED_TOKENS });
  #keys: Promise<JWTVerifyGetKey> | undefined;
  #failure: { cause: unknown; until: number } | undefined;

  constructor({ issuer, audience, jwksUrl }: IssuerOptions) {
    this.#issuer = issuer;
    this.#audience = [audience].flat();
    if (typeof issuer !== "string" || issuer === "") throw new TypeError("issuer is required");
    if (this.#audience.length === 0 || this.#audience.some((each) => typeof each !== "string" || each === ""))
      throw new TypeError("audience is required: it is what a token for this agent has in its aud claim");
    if (jwksUrl === undefined) secureUrl(issuer, "issuer");
    else this.#jwksUrl = secureUrl(jwksUrl, "jwksUrl");
  }

  /** The claims of a token that was verified lately and has not expired since. */
  recall(token: string): Claims | undefined {
    const known = this.#verified.get(token);
    return known && known.until > Date.now() ? known.claims : undefined;
  }

  /** `undefined` for a token that is not valid. @throws UNAVAILABLE when the issuer's keys cannot be had. */
  async verify(token: string): Promise<Claims | undefined> {
    const { decodeJwt, jwtVerify } = await import("jose");
    let payload: JWTPayload;
    try {
      // Another issuer's token is no reason to call this one, or to report that it is down.
      if (decodeJwt(token).iss !== this.#issuer) return undefined;
      ({ payload } = await jwtVerify(token, this.#key, {
        issuer: this.#issuer,
        audience: this.#audience,
        algorithms: ALGORITHMS,
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      }));
    } catch (error) {
      if (error instanceof A2AError) throw error;
      return undefined;
    }
    const { sub, exp, cnf } = payload;
    // A token with `cnf` is bound to a key (RFC 7800), and merely bearing it proves nothing.
    if (typeof sub !== "string" || exp === undefined || cnf !== undefined) return undefined;
    const claims = { ...payload, sub, exp };
    this.#verified.set(token, { claims, until: Math.min(exp * 1000, Date.now() + MEMORY) });
    return claims;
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

  async #findKeys(): Promise<JWTVerifyGetKey> {
    const { createRemoteJWKSet, customFetch } = await import("jose");
    const url = this.#jwksUrl ?? (await discoverKeys(this.#issuer, this.#fetch));
    return createRemoteJWKSet(url, {
      timeoutDuration: TIMEOUT,
      cooldownDuration: COOLDOWN,
      cacheMaxAge: MEMORY,
      [customFetch]: this.#fetch,
    });
  }
}
