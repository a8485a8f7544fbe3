import { randomUUID } from "node:crypto";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { listen } from "./loopback.ts";

/** An issuer of RS256 tokens, which gives a new subject's at `/token`. Gives the options of a scheme that trusts it. */
export async function startIssuer(): Promise<{ issuer: string; audience: string; jwksUrl: string }> {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const audience = "bench";
  const token = (): Promise<string> =>
    new SignJWT({ iss: issuer, aud: audience, sub: randomUUID(), scope: "read write" })
      .setProtectedHeader({ alg: "RS256" })
      .setExpirationTime("1h")
      .sign(privateKey);
  const issuer = await listen(async ({ url }, response) => response.end(url === "/token" ? await token() : keys));
  return { issuer, audience, jwksUrl: `${issuer}/keys` };
}
