import { type Caller, checkScheme, proofOf, type Scheme, type SchemeOptions, type VerifyResult } from "../scheme.ts";

const utf8 = new TextDecoder();
const BASIC = /^Basic +((?:[a-z\d+/]{4})*(?:[a-z\d+/]{2}(?:==)?|[a-z\d+/]{3}=?)?)$/i;

/**
 * Requires HTTP Basic authentication (RFC 7617), in UTF-8. `verify` gives the caller, or `undefined` to refuse.
 * @example auth: basic((user, password) => accounts.check(user, password))
 */
export function basic<C extends Caller>(
  verify: (user: string, password: string) => VerifyResult<C>,
  options: SchemeOptions = {},
): Scheme<C & Caller> {
  checkScheme("basic", "user, password", verify, options);
  const { name = "basic", description } = options;
  return {
    name,
    declaration: { httpAuthSecurityScheme: { scheme: "Basic", description } },
    challenge: 'Basic realm="agent", charset="UTF-8"',
    async verify(inbound) {
      const encoded = BASIC.exec(inbound.header("authorization") ?? "")?.[1] ?? "";
      const pair = utf8.decode(Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0)));
      const colon = pair.indexOf(":");
      if (colon < 0) return undefined;
      const [user, password] = [pair.slice(0, colon), pair.slice(colon + 1)];
      // Without a password, the user's name is the secret.
      return pair === ":" ? undefined : proofOf(password || user, verify(user, password));
    },
  };
}
