import type { InboundCall } from "../bindings/endpoint.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { SecurityScheme } from "../protocol/schema-card.ts";

/** Who is calling. It is stored with the task, as JSON and without the credential that proved it. */
export interface Caller {
  /** Stable, and unique under its scheme and tenant. Tasks belong to it. */
  id: string;
  /** The tenant that it belongs to. Its requests cannot name another. */
  tenant?: string;
  /** What it may do, as the `scopes` of the agent and of its skills name it. */
  scopes?: readonly string[];
  /** The name of the scheme that vouches for it, which Holdfast fills in. Equal ids under two are two callers. */
  scheme?: string;
}

/** What an application's check of a credential gives: its caller, or `undefined` to refuse it. */
export type VerifyResult<C> = C | undefined | Promise<C | undefined>;

/** A caller, and the secret that it showed, if any. */
export interface Proof<C> {
  readonly caller: C;
  readonly credential?: string;
  /** When it stops counting, in milliseconds since 1970. */
  readonly expiresAt?: number;
}

/** One way to authenticate. The same declaration goes on the card and is enforced on every binding. */
export interface Scheme<C = Caller> {
  /** Its key in the card's `securitySchemes`. Callers belong to it: renaming it makes them strangers to their tasks. */
  readonly name: string;
  /** Who vouches for its callers, where that is not the application. Callers belong to it as they do to `name`. */
  readonly issuer?: string;
  readonly declaration: SecurityScheme;
  /** The `WWW-Authenticate` value of a refusal. */
  readonly challenge: string | ((inbound: InboundCall) => string);
  /** `undefined` when the call has no valid credential of this kind. */
  verify(inbound: InboundCall): Promise<Proof<C> | undefined>;
}

/** What every scheme takes. */
export interface SchemeOptions {
  /** The scheme's key on the card: its function's name by default. Renaming it makes callers strangers to their tasks. */
  name?: string;
  /** For the card, such as where to get a credential. */
  description?: string;
}

export const SCHEME_OPTIONS: KnownOptions<SchemeOptions> = { name: true, description: true };
export const SCHEME_HINTS = { scopes: "Give it beside auth, not inside it." };

/** For a scheme that leaves a credential to the application. What was given as `verify` may be a secret, and is not shown. */
export function checkScheme(
  kind: string,
  takes: string,
  verify: unknown,
  options: unknown,
  known = SCHEME_OPTIONS,
): void {
  if (typeof verify !== "function")
    throw new TypeError(
      `${kind} takes a function first, as in ${kind}((${takes}) => …). It gives a caller with an id, or undefined to refuse.`,
    );
  checkOptions(kind, options, known, SCHEME_HINTS);
}

/** Schemes that a call must all satisfy. */
export interface Combination<C = Caller> {
  readonly all: readonly [Scheme<unknown>, ...Scheme<unknown>[]];
  /** Only carries the type. */
  readonly caller?: C;
}

export type Requirement<C = Caller> = Scheme<C> | Combination<C>;
/** One requirement, or alternatives of which a call must meet one. */
export type Auth<C = Caller> = Requirement<C> | readonly Requirement<C>[];
/** The callers that a requirement lets in. */
export type CallerOf<R> = R extends Scheme<infer C> ? C : R extends Combination<infer C> ? C : never;

/**
 * Requires every one of these schemes. The first says who the caller is; the others add fields and scopes to it.
 * @example auth: allOf(openIdConnect({ issuer, audience }), mutualTls())
 */
export function allOf<A, B, C = unknown>(
  first: Scheme<A>,
  second: Scheme<B>,
  ...more: Scheme<C>[]
): Combination<A & Omit<B & C, keyof A>> {
  return { all: [first, second, ...more] };
}

/** The proof of a secret that the application has looked up. */
export async function proofOf<C>(credential: string, result: VerifyResult<C>): Promise<Proof<C> | undefined> {
  const caller = await result;
  return caller ? { caller, credential } : undefined;
}
