import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { canonicalCard, prunedCard } from "./canonical-card.ts";
import { type Key, signingKey } from "./keys.ts";

/** What `signCard` takes beside the keys. */
export interface SignOptions {
  /** Where the public keys are published. The signatures name it as their `jku`. */
  keyUrl?: string;
}

/** In the protected header of a signature that covers only the `prunedCard`. Our own check passes over it. */
export const PRUNED = "urn:holdfast:pruned";

/**
 * The card with a signature by each private key (spec §8.4.2), in place of any that it had. Where the official SDKs
 * leave out part of its security fields, each key also signs what they read.
 */
export async function signCard<Card extends AgentCard>(
  card: Card,
  keys: Key | readonly Key[],
  options: SignOptions = {},
): Promise<Card> {
  checkOptions("signCard", options, { keyUrl: true } satisfies KnownOptions<SignOptions>);
  const signers = await signingKeys(keys);
  const { FlattenedSign } = await import("jose");
  const whole = await canonicalCard(card);
  const signatures = [...new Set([whole, await prunedCard(whole)])].flatMap((text) =>
    signers.map(async (key) => {
      const header = {
        alg: key.alg,
        typ: "JOSE",
        kid: key.kid,
        jku: options.keyUrl,
        ...(text !== whole && { [PRUNED]: true }),
      };
      const jws = await new FlattenedSign(new TextEncoder().encode(text)).setProtectedHeader(header).sign(key);
      return { protected: jws.protected, signature: jws.signature };
    }),
  );
  return { ...card, signatures: await Promise.all(signatures) };
}

/** A verifier looks no further, so that a card cannot buy much work. */
export const MAX_SIGNATURES = 8;

/** @throws TypeError unless these keys can sign a card. */
export async function signingKeys(keys: Key | readonly Key[]): Promise<(Key & { alg: string; kid: string })[]> {
  const all = [keys].flat();
  if (all.length === 0 || all.length > MAX_SIGNATURES)
    throw new TypeError(`A card is signed with 1 to ${MAX_SIGNATURES} keys, not ${all.length}`);
  return Promise.all(all.map(signingKey));
}
