import type { HttpClient } from "../../bindings/http/client.ts";
import { fetchClient } from "../../bindings/http/fetch-client.ts";
import { secureUrl } from "../../bindings/network/urls.ts";
import { decodeReply } from "../../protocol/decode.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import { parseUrl } from "../../protocol/url.ts";
import { canonicalCard, prunedCard } from "./canonical-card.ts";
import { fetchKeySet } from "./key-set.ts";
import { ALGORITHMS, type Key, publicKey } from "./keys.ts";
import { MAX_SIGNATURES, PRUNED } from "./sign-card.ts";

/** What is known of who wrote a card. Only `verified` says anything. */
export type CardSignature =
  | { readonly status: "verified"; readonly key: Key; readonly keyUrl?: string }
  | { readonly status: "unverifiable"; readonly reason: string }
  | { readonly status: "absent" };

/** Whose signatures count. */
export interface TrustedKeys {
  /** Pinned public keys. */
  keys?: readonly Key[];
  /** The URLs of JWK Sets. Every key in them is trusted. */
  keyUrls?: readonly string[];
}

export interface KeySources extends TrustedKeys {
  /** Whether the key set that a signature names for itself is in a trusted place. */
  readonly trusts?: (jku: URL) => boolean;
  readonly http: HttpClient;
  readonly signal?: AbortSignal;
}

type Signature = NonNullable<AgentCard["signatures"]>[number];
const MAX_KEYS_PER_KID = 8;

/**
 * Checks a card against keys that you trust (spec §8.4.3). One good signature is enough. A key that the card names for
 * itself is not used.
 * @param card The card's JSON as it arrived, with any fields that Holdfast does not know.
 */
export function verifyCard(
  card: unknown,
  options: TrustedKeys & { fetch?: typeof globalThis.fetch; signal?: AbortSignal },
): Promise<CardSignature> {
  checkOptions("verifyCard", options, {
    keys: "list",
    keyUrls: "list",
    fetch: "function",
    signal: true,
  } satisfies KnownOptions<typeof options>);
  const { keys, signal } = options;
  const keyUrls = options.keyUrls?.map((url) => secureUrl(url, "keyUrls").href);
  return verifyWith(card, { keys, keyUrls, signal, http: fetchClient(options.fetch ?? fetch) });
}

export async function verifyWith(json: unknown, sources: KeySources): Promise<CardSignature> {
  const sets = new Map<string, Promise<Key[]>>();
  const load = (url: URL): Promise<Key[]> => {
    const set = sets.get(url.href) ?? fetchKeySet(sources.http, url, sources.signal);
    sets.set(url.href, set);
    return set;
  };
  const problems = new Set<string>();
  const addProblem = (problem: unknown): undefined =>
    void problems.add(problem instanceof Error ? problem.message : String(problem));
  try {
    const { signatures } = decodeReply(AgentCard, json);
    if (!signatures) return { status: "absent" };
    const { base64url } = await import("jose");
    async function check(text: string, onProblem: typeof addProblem): Promise<CardSignature | undefined> {
      const payload = base64url.encode(text);
      for (const signature of signatures?.slice(0, MAX_SIGNATURES) ?? []) {
        const verified = await verifyOne(signature, payload, sources, load, onProblem).catch(onProblem);
        if (verified) return verified;
      }
      return undefined;
    }
    const whole = await canonicalCard(json);
    const verified = await check(whole, addProblem);
    if (verified) return verified;
    const pruned = await prunedCard(whole);
    const matchesPruned = pruned !== whole && (await check(pruned, () => undefined));
    if (matchesPruned)
      addProblem(
        "It leaves out what is empty in the security fields, such as a requirement without scopes, as the official SDKs do",
      );
  } catch (error) {
    addProblem(error);
  }
  sources.signal?.throwIfAborted();
  return { status: "unverifiable", reason: [...problems].join(". ") };
}

async function verifyOne(
  { protected: encoded, signature }: Signature,
  payload: string,
  { keys = [], keyUrls = [], trusts }: KeySources,
  load: (url: URL) => Promise<Key[]>,
  addProblem: (problem: unknown) => undefined,
): Promise<CardSignature | undefined> {
  const { decodeProtectedHeader, flattenedVerify } = await import("jose");
  // The unprotected header is left out: anyone can write it.
  const jws = { protected: encoded, signature, payload };
  const { kid, jku, crit, [PRUNED]: isPruned } = decodeProtectedHeader(jws);
  if (isPruned) return undefined;
  if (typeof kid !== "string" || crit) return addProblem("A signature has no kid, or has critical extensions");
  const name = JSON.stringify(kid.slice(0, 100));
  const own = typeof jku === "string" && parseUrl(jku) && trusts?.(new URL(jku)) ? [jku] : [];
  let tried = false;
  for (const keyUrl of [undefined, ...keyUrls, ...own]) {
    const set = keyUrl === undefined ? keys : ((await load(new URL(keyUrl)).catch(addProblem)) ?? []);
    const candidates = set.filter((key) => (key.kid ?? kid) === kid).slice(0, MAX_KEYS_PER_KID);
    for (const key of candidates.map(publicKey)) {
      tried = true;
      if (await flattenedVerify(jws, key, { algorithms: ALGORITHMS }).catch(() => false))
        return { status: "verified", key, keyUrl };
    }
  }
  return addProblem(
    tried ? `The signature by key ${name} does not match the card` : `The key ${name} is not a trusted one`,
  );
}
