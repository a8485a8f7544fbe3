import { sha256 } from "#es256";
import type { InboundCall } from "../bindings/endpoint.ts";
import { isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import { toJson } from "../protocol/json.ts";
import { type AuthPolicy, scopeRefusal } from "./policy.ts";
import type { Caller, Combination, Proof, Scheme } from "./scheme.ts";

/** A shorter credential can be part of an honest value by chance, such as of a user's name. */
const MIN_DISTINCT_LENGTH = 16;

/** An authenticated caller, and the scheme that vouches for it. */
export interface Identity {
  readonly scheme: Pick<Scheme, "name" | "issuer">;
  readonly caller: Caller;
  /** The caller's id may hold a short credential, so it must stay out of logs. */
  readonly secret?: boolean;
  /** When its first credential expires, in milliseconds since 1970. */
  readonly expiresAt?: number;
}

/**
 * The identity under the first alternative that the call satisfies with the agent's scopes or, failing that, without
 * them. `undefined` when it satisfies none.
 * @throws what a verifier threw, if no other alternative lets the call in.
 */
export async function authenticate(policy: AuthPolicy, inbound: InboundCall): Promise<Identity | undefined> {
  let withoutScopes: Identity | undefined;
  const failures: unknown[] = [];
  for (const all of policy.alternatives) {
    try {
      const identity = await satisfy(all, inbound);
      if (identity && !scopeRefusal(policy, identity.caller)) return identity;
      withoutScopes ??= identity;
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return withoutScopes;
}

/** The 401, with a challenge for each scheme. */
export function unauthenticated(schemes: readonly Scheme<unknown>[], inbound: InboundCall): A2AError {
  const challenges = schemes.map(({ challenge }) => (typeof challenge === "string" ? challenge : challenge(inbound)));
  return new A2AError("UNAUTHENTICATED", "This agent needs valid credentials. Its card says which kind.", {
    challenge: [...new Set(challenges)].join(", "),
  });
}

async function satisfy(all: Combination["all"], inbound: InboundCall): Promise<Identity | undefined> {
  let caller: Caller | undefined;
  let secret = false;
  let expiresAt = Infinity;
  for (const scheme of all) {
    const proof = await scheme.verify(inbound);
    const next = proof && callerOf(proof);
    if (!next) return undefined;
    const { credential = "" } = proof;
    if (credential.length >= MIN_DISTINCT_LENGTH && next.id.includes(credential))
      next.id = next.id.replaceAll(credential, await sha256(credential));
    next.scheme = scheme.name;
    if (caller?.tenant !== undefined && next.tenant !== undefined && caller.tenant !== next.tenant) return undefined;
    caller = caller ? mergeCallers(caller, next) : next;
    secret ||= credential !== "" && caller.id.includes(credential);
    expiresAt = Math.min(expiresAt, proof.expiresAt ?? Infinity);
  }
  return caller && { scheme: all[0], caller, secret, expiresAt };
}

/** The first scheme's fields win, and the scopes of both count. */
function mergeCallers(first: Caller, next: Caller): Caller {
  const merged = { ...next, ...first };
  if (first.scopes && next.scopes) merged.scopes = [...new Set([...first.scopes, ...next.scopes])];
  return merged;
}

function callerOf({ caller, credential }: Proof<unknown>): Caller | undefined {
  const isBareValue = caller === true || (typeof caller === "string" && caller !== "");
  const idType = typeof Object(caller).id;
  if (isBareValue || (idType !== "string" && idType !== "undefined"))
    throw new TypeError('A verifier gives a caller whose id is a string, such as { id: "alice" }, or undefined');
  // A lookup such as `callers[token]` finds a function or an empty object for the token "constructor" or "__proto__".
  if (!isObject(caller) || typeof caller.id !== "string" || caller.id === "") return undefined;
  const { id, tenant, scopes } = caller;
  if (tenant !== undefined && (typeof tenant !== "string" || tenant === ""))
    throw new TypeError("A caller's tenant must be a string that is not empty, or undefined");
  // A string would grant every scope that is a piece of it.
  if (scopes !== undefined && !Array.isArray(scopes)) throw new TypeError("A caller's scopes must be an array");
  const kept: Caller = { ...withoutCredential(caller, credential), id };
  if (tenant !== undefined) kept.tenant = tenant;
  return kept;
}

/** A short credential is dropped only under a key such as `token` or `password`. */
function withoutCredential(caller: object, credential: string | undefined): object {
  // A promise from a forgotten await would become an empty object and pass for true, and a getter would pass for false.
  toJson(caller, "caller");
  const json = JSON.stringify(caller);
  if (credential === undefined || json.length < credential.length) return JSON.parse(json);
  const leaks = (key: string, value: unknown): boolean =>
    typeof value === "string" &&
    value.includes(credential) &&
    (credential.length >= MIN_DISTINCT_LENGTH || /token|key|secret|password|credential|authorization/i.test(key));
  return JSON.parse(json, (key, value) => (leaks(key, value) ? undefined : value));
}
