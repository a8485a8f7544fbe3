import type { Caller, Scheme } from "./scheme.ts";

/**
 * Requires `Authorization: Bearer TOKEN`. `verify` gives the token's caller, or `undefined` to refuse it.
 * @example auth: bearer((token) => callers.get(token))
 */
export function bearer<C extends Caller>(verify: (token: string) => C | undefined | Promise<C | undefined>): Scheme<C> {
  return {
    name: "bearer",
    declaration: { httpAuthSecurityScheme: { scheme: "Bearer" } },
    challenge: "Bearer",
    async verify(arrival) {
      const credential = /^Bearer +(\S+)$/i.exec(arrival.header("authorization") ?? "")?.[1];
      if (credential === undefined) return undefined;
      const caller = await verify(credential);
      return caller ? { caller, credential } : undefined;
    },
  };
}
