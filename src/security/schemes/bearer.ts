import type { InboundCall } from "../../bindings/endpoint.ts";
import { type Caller, checkScheme, proofOf, type Scheme, type SchemeOptions, type VerifyResult } from "../scheme.ts";

/**
 * Requires `Authorization: Bearer TOKEN`. `verify` gives the token's caller, or `undefined` to refuse it.
 * @example auth: bearer((token) => callers.get(token))
 */
export function bearer<C extends Caller>(
  verify: (token: string) => VerifyResult<C>,
  options: SchemeOptions = {},
): Scheme<C & Caller> {
  checkScheme("bearer", "token", verify, options);
  const { name = "bearer", description } = options;
  return {
    name,
    declaration: { httpAuthSecurityScheme: { scheme: "Bearer", description } },
    challenge: "Bearer",
    async verify(inbound) {
      const token = bearerToken(inbound);
      return token === undefined ? undefined : proofOf(token, verify(token));
    },
  };
}

export function bearerToken(inbound: InboundCall): string | undefined {
  return /^Bearer +(\S+)$/i.exec(inbound.header("authorization") ?? "")?.[1];
}
