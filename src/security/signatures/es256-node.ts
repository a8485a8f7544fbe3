/** `#es256` on Node, whose own functions take about half the processor time of the web's. */
import { createPrivateKey, generateKeyPairSync, hash, sign } from "node:crypto";
import type { Key } from "./keys.ts";

export async function newKey(): Promise<Key> {
  const { privateKey } = generateKeyPairSync("ec", {
    namedCurve: "P-256",
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  return { ...createPrivateKey(privateKey).export({ format: "jwk" }), alg: "ES256", kid: crypto.randomUUID() };
}

/** In base64url. */
export async function sha256(text: string): Promise<string> {
  return hash("sha256", text, "base64url");
}

/** Gives the function that makes a JWT of its claims. */
export async function jwtSigner(jwk: Key, typ: string): Promise<(claims: object) => Promise<string>> {
  const key = createPrivateKey({ key: { ...jwk }, format: "jwk" });
  const encode = (json: object): string => Buffer.from(JSON.stringify(json)).toString("base64url");
  const header = encode({ alg: "ES256", typ, kid: jwk.kid });
  return async (claims) => {
    const input = `${header}.${encode(claims)}`;
    return `${input}.${sign("sha256", Buffer.from(input), { key, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
  };
}
