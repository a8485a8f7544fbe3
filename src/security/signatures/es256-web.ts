/** `#es256` where there is only Web Crypto. */
import type { Key } from "./keys.ts";

export { generateKey as newKey } from "./keys.ts";

export async function sha256(text: string): Promise<string> {
  const { base64url } = await import("jose");
  return base64url.encode(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))));
}

export async function jwtSigner(jwk: Key, typ: string): Promise<(claims: object) => Promise<string>> {
  const { importJWK, SignJWT } = await import("jose");
  const key = await importJWK(jwk, "ES256");
  return (claims) => new SignJWT({ ...claims }).setProtectedHeader({ alg: "ES256", typ, kid: jwk.kid }).sign(key);
}
