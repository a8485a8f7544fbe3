/** The two schemes whose credential is a JWT access token. They differ only in what the card says. */
import { A2AError } from "../../protocol/errors.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import type { SecurityScheme } from "../../protocol/schema-card.ts";
import {
  type Caller,
  SCHEME_HINTS,
  SCHEME_OPTIONS,
  type Scheme,
  type SchemeOptions,
  type VerifyResult,
} from "../scheme.ts";
import { bearerToken } from "./bearer.ts";
import { CLOCK_TOLERANCE_SECONDS, type Claims, Issuer, type IssuerOptions, openIdMetadataUrl } from "./issuer.ts";
import { isPublicIssuer } from "./public-issuers.ts";

/** The caller of a JWT: its `sub`, its `iss`, and its `scope` or `scp`. */
export interface TokenCaller extends Caller {
  issuer: string;
  scopes: readonly string[];
}

/** Whose tokens count, and what caller each stands for. */
export interface OpenIdConnectOptions<More> extends IssuerOptions, SchemeOptions {
  /** Gives fields to add to the caller or to replace, such as its `tenant`, or `undefined` to refuse the token. */
  caller?: (claims: Claims) => VerifyResult<More>;
  /** Also takes ID tokens. One shows who someone is and not that they may call, so `caller` must decide that. */
  idTokens?: boolean;
}

type Flows = NonNullable<SecurityScheme["oauth2SecurityScheme"]>["flows"];
type Flow<Name extends keyof Flows> = Omit<NonNullable<Flows[Name]>, "scopes"> & { scopes?: Record<string, string> };

/** The same as for `openIdConnect`, with the flow that the card is to state. */
export interface OAuth2Options<More> extends OpenIdConnectOptions<More> {
  /** How a client gets a token. A card has room for one flow in each scheme, so list a scheme for each. */
  flows: { [Name in "clientCredentials" | "authorizationCode" | "deviceCode"]?: Flow<Name> };
  /** The issuer's RFC 8414 metadata, for the card. */
  metadataUrl?: string;
}

const INVALID_TOKEN = 'Bearer error="invalid_token"';

const OPENID_OPTIONS: KnownOptions<OpenIdConnectOptions<object>> = {
  ...SCHEME_OPTIONS,
  issuer: true,
  audience: true,
  jwksUrl: true,
  caller: "function",
  idTokens: "boolean",
};
const FLOW: KnownOptions<Flow<"clientCredentials">> = { tokenUrl: true, refreshUrl: true, scopes: true };
const OAUTH2_OPTIONS: KnownOptions<OAuth2Options<object>> = {
  ...OPENID_OPTIONS,
  metadataUrl: true,
  flows: {
    clientCredentials: FLOW,
    authorizationCode: { ...FLOW, authorizationUrl: true, pkceRequired: "boolean" },
    deviceCode: { ...FLOW, deviceAuthorizationUrl: true },
  },
};

/**
 * Requires a JWT from an OpenID Connect provider, which clients find through its discovery document.
 * @example auth: openIdConnect({ issuer: "https://login.example.com", audience: "https://agent.example.com" })
 */
export function openIdConnect<More extends object = object>(
  options: OpenIdConnectOptions<More>,
): Scheme<TokenCaller & More> {
  checkOptions("openIdConnect", options ?? null, OPENID_OPTIONS, SCHEME_HINTS);
  return tokenScheme("openIdConnect", options, () => ({
    openIdConnectSecurityScheme: {
      description: options.description,
      openIdConnectUrl: openIdMetadataUrl(options.issuer),
    },
  }));
}

/**
 * Requires a JWT from an OAuth 2 server.
 * @example auth: oauth2({ issuer, audience, flows: { clientCredentials: { tokenUrl } } })
 */
export function oauth2<More extends object = object>(options: OAuth2Options<More>): Scheme<TokenCaller & More> {
  checkOptions("oauth2", options ?? null, OAUTH2_OPTIONS, SCHEME_HINTS);
  const { description, metadataUrl: oauth2MetadataUrl } = options;
  const given = Object.entries(options.flows ?? {});
  if (given.length !== 1) throw new TypeError("flows must have one flow. For several, list a scheme for each in auth.");
  const flows = Object.fromEntries(given.map(([name, flow]) => [name, { ...flow, scopes: flow.scopes ?? {} }]));
  return tokenScheme("oauth2", options, () => ({ oauth2SecurityScheme: { description, flows, oauth2MetadataUrl } }));
}

function scopesOf({ scope, scp }: Claims): string[] {
  const granted = scope ?? scp;
  const words = typeof granted === "string" ? granted.split(" ") : granted;
  if (!Array.isArray(words)) return [];
  return words.filter((word): word is string => typeof word === "string" && word !== "");
}

function idTokenRefusal(): A2AError {
  const message = "This is an ID token. Send an access token, or have the agent's operator set idTokens and caller.";
  return new A2AError("UNAUTHENTICATED", message, { challenge: INVALID_TOKEN });
}

function tokenScheme<More extends object>(
  kind: string,
  options: OpenIdConnectOptions<More>,
  declare: () => SecurityScheme,
): Scheme<TokenCaller & More> {
  const tokens = new Issuer(options);
  const { issuer, name = kind, caller: extend, idTokens } = options;
  if (!extend && (idTokens || isPublicIssuer(issuer))) {
    const why = idTokens
      ? "An ID token does not show that its bearer may call"
      : `Anyone can get a token from ${issuer}`;
    throw new TypeError(`${why}. Give ${kind} a caller function, which returns undefined for those who may not.`);
  }
  const takesIdTokens = (): boolean => extend !== undefined && (idTokens ?? tokens.signsOnlyIdTokens);
  return {
    name,
    issuer,
    declaration: declare(),
    challenge: (inbound) => (bearerToken(inbound) === undefined ? "Bearer" : INVALID_TOKEN),
    async verify(inbound) {
      const credential = bearerToken(inbound);
      const token = credential && (tokens.cached(credential) ?? (await tokens.verify(credential)));
      if (!token || token.kind === "other") return undefined;
      if (token.kind === "id" && !takesIdTokens()) throw idTokenRefusal();
      const { claims } = token;
      const more = extend && (await extend(claims));
      if (extend && !more) return undefined;
      const caller = Object.assign({ id: claims.sub, issuer, scopes: scopesOf(claims) }, more);
      return { credential, caller, expiresAt: (claims.exp + CLOCK_TOLERANCE_SECONDS) * 1000 };
    },
  };
}
