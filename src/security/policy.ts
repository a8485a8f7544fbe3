/** What an agent requires of its callers, in the one form that both the card and the guards are made from. */
import { A2AError } from "../protocol/errors.ts";
import type { SecurityRequirement, SecurityScheme } from "../protocol/schema-card.ts";
import type { Auth, Caller, Combination, Requirement, Scheme } from "./scheme.ts";

export interface AuthPolicy {
  /** A call satisfies every scheme of one of these. The first scheme of each says who the caller is. */
  readonly alternatives: readonly Combination["all"][];
  /** Each scheme once. */
  readonly schemes: readonly Scheme<unknown>[];
  /** What every call needs. */
  readonly scopes: readonly string[];
}

export interface AuthRequirements {
  readonly auth?: Auth<unknown>;
  readonly scopes?: readonly string[];
}

/** `undefined` for an agent that is open to all. @throws when the declaration could not be enforced as written. */
export function policyOf({ auth, scopes = [] }: AuthRequirements): AuthPolicy | undefined {
  checkScopes(scopes);
  if (auth === undefined) {
    if (scopes.length > 0) throw new TypeError("scopes need auth, which says what scopes a caller has");
    return undefined;
  }
  const alternatives = [auth].flat().map((each): Combination["all"] => (isCombination(each) ? each.all : [each]));
  const schemes = [...new Set(alternatives.flat())];
  if (schemes.length === 0 || schemes.some((scheme) => typeof scheme?.verify !== "function")) {
    throw new TypeError("auth must be a scheme, such as bearer((token) => …), or a list of schemes");
  }
  const repeated = schemes.find((scheme, index) => schemes.findIndex(({ name }) => name === scheme.name) < index);
  if (repeated) throw new TypeError(`two schemes are called "${repeated.name}". Give one of them another name.`);
  return { alternatives, schemes, scopes };
}

function isCombination(requirement: Requirement<unknown>): requirement is Combination<unknown> {
  return "all" in Object(requirement);
}

/** The characters of RFC 6749 §3.3, which are also safe inside a challenge's quotes. */
export function checkScopes(scopes: unknown): void {
  if (Array.isArray(scopes) && scopes.every((scope) => typeof scope === "string" && /^[!#-[\]-~]+$/.test(scope)))
    return;
  throw new TypeError('scopes must be a list of words without spaces or quotes, such as ["orders:write"]');
}

/** The card's `securitySchemes`. An OAuth flow lists every scope that is asked for, described or not. */
export function declarationsOf({ schemes }: AuthPolicy, scopes: readonly string[]): Record<string, SecurityScheme> {
  const named = Object.fromEntries(scopes.map((scope) => [scope, scope]));
  return Object.fromEntries(
    schemes.map(({ name, declaration }) => {
      const copy = structuredClone(declaration);
      for (const flow of Object.values(copy.oauth2SecurityScheme?.flows ?? {}))
        if (flow) flow.scopes = { ...named, ...flow.scopes };
      return [name, copy];
    }),
  );
}

/** `securityRequirements`, with the scopes beside the scheme that a client can ask for them. */
export function requirementsOf(policy: AuthPolicy, more: readonly string[] = []): SecurityRequirement[] {
  const list = [...new Set([...policy.scopes, ...more])];
  return policy.alternatives.map((all) => {
    const granting = all.find(({ issuer }) => issuer !== undefined) ?? all[0];
    return { schemes: Object.fromEntries(all.map((scheme) => [scheme.name, scheme === granting ? { list } : {}])) };
  });
}

/** The refusal of a caller who lacks the policy's scopes or `more`. */
export function scopeRefusal(
  policy: AuthPolicy,
  caller: Caller | undefined,
  more: readonly string[] = [],
): A2AError | undefined {
  const lacks = (scope: string): boolean => !caller?.scopes?.includes(scope);
  if (!policy.scopes.some(lacks) && !more.some(lacks)) return undefined;
  const needed = [...new Set([...policy.scopes, ...more])];
  const takesTokens = policy.schemes.some(({ issuer, challenge }) => issuer !== undefined || challenge === "Bearer");
  return new A2AError("PERMISSION_DENIED", `Your credentials lack these scopes: ${needed.filter(lacks).join(", ")}`, {
    challenge: takesTokens ? `Bearer error="insufficient_scope", scope="${needed.join(" ")}"` : undefined,
    metadata: { scope: needed.join(" ") },
  });
}
