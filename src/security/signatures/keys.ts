import type { JWK } from "jose";

/** A JSON Web Key (RFC 7517). A private one has `d`. */
export type Key = JWK;

/** Asymmetric ones only: whoever can check a shared secret's signature can also forge it. */
export const ALGORITHMS = [
  ...["ES256", "ES384", "ES512", "EdDSA", "Ed25519"],
  ...["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
];

const BY_CURVE: Readonly<Record<string, string>> = {
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
  Ed25519: "EdDSA",
};
const PUBLIC_MEMBERS = ["kty", "crv", "x", "y", "n", "e", "kid", "alg", "use"];

/** Makes a private key, named by its thumbprint. It is plain JSON: keep it as a secret. */
export async function generateKey(alg: "ES256" | "EdDSA" | "RS256" = "ES256"): Promise<Key> {
  const { exportJWK, generateKeyPair } = await import("jose");
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  return signingKey({ ...(await exportJWK(privateKey)), alg });
}

/** The half of a key that may be published. */
export function publicKey(key: Key): Key {
  return Object.fromEntries(Object.entries(key).filter(([name]) => PUBLIC_MEMBERS.includes(name)));
}

/**
 * `key` with its `alg` and `kid` filled in.
 * @throws TypeError if it cannot sign. The error holds nothing of the key.
 */
export async function signingKey(key: Key): Promise<Key & { alg: string; kid: string }> {
  const { calculateJwkThumbprint, importJWK } = await import("jose");
  const alg = key?.alg ?? BY_CURVE[key?.crv ?? ""] ?? "RS256";
  if (!key?.d || !ALGORITHMS.includes(alg) || !(await importJWK(key, alg).catch(() => false)))
    throw new TypeError("A signing key must be a private EC, Ed25519 or RSA key in JWK form, as generateKey() makes");
  return { ...key, alg, kid: key.kid || (await calculateJwkThumbprint(key)) };
}
