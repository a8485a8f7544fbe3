import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import { type Caller, SCHEME_OPTIONS, type Scheme, type SchemeOptions } from "../security/scheme.ts";
import { bearer, bearerToken } from "../security/schemes/bearer.ts";

/** What the card and a refusal say that the middleware wants. A bearer token by default. */
export type MiddlewareOptions = SchemeOptions & Partial<Pick<Scheme, "declaration" | "challenge">>;

const OPTIONS: KnownOptions<MiddlewareOptions> = { ...SCHEME_OPTIONS, declaration: true, challenge: true };

/**
 * Lets in the caller that your own middleware has authenticated, and has given to a handler's `handle`. Nothing in a
 * request can stand in for that, so under `serve` it lets nobody in.
 */
export function fromMiddleware<C extends Caller = Caller>(options: MiddlewareOptions = {}): Scheme<C> {
  checkOptions("fromMiddleware", options, OPTIONS);
  const usual = bearer(() => undefined, { description: options.description });
  return {
    name: options.name ?? "middleware",
    declaration: options.declaration ?? usual.declaration,
    challenge: options.challenge ?? usual.challenge,
    // The guards check the id, tenant and scopes of every caller. Its other fields are the application's word.
    verify: async (inbound) =>
      inbound.vouchedFor ? { caller: inbound.vouchedFor as C, credential: bearerToken(inbound) } : undefined,
  };
}
