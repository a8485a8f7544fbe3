import type { InboundCall } from "../../bindings/endpoint.ts";
import type { KnownOptions } from "../../protocol/options.ts";
import {
  type Caller,
  checkScheme,
  proofOf,
  SCHEME_OPTIONS,
  type Scheme,
  type SchemeOptions,
  type VerifyResult,
} from "../scheme.ts";

/** Where the key is: in one of these three. The header `X-API-Key` by default. */
export interface ApiKeyOptions extends SchemeOptions {
  header?: string;
  /** A header of this name does as well, since gRPC has no query. */
  query?: string;
  cookie?: string;
}

const OPTIONS: KnownOptions<ApiKeyOptions> = { ...SCHEME_OPTIONS, header: true, query: true, cookie: true };

const READERS = {
  header: (inbound, name) => inbound.header(name.toLowerCase()),
  query: (inbound, name) => inbound.query?.get(name) ?? inbound.header(name.toLowerCase()),
  cookie: (inbound, name) =>
    inbound
      .header("cookie")
      ?.split(/[;,]\s*/)
      .find((pair) => pair.startsWith(`${name}=`))
      ?.slice(name.length + 1)
      .replace(/^"(.*)"$/, "$1"),
} satisfies Record<string, (inbound: InboundCall, name: string) => string | undefined>;

/**
 * Requires an API key. `verify` gives the key's caller, or `undefined` to refuse it.
 * @example auth: apiKey((key) => partners.get(key), { header: "X-Partner-Key" })
 */
export function apiKey<C extends Caller>(
  verify: (key: string) => VerifyResult<C>,
  options: ApiKeyOptions = {},
): Scheme<C & Caller> {
  checkScheme("apiKey", "key", verify, options, OPTIONS);
  const given = (["header", "query", "cookie"] as const).filter((place) => options[place] !== undefined);
  if (given.length > 1) throw new TypeError(`An API key has one place, not ${given.join(" and ")}`);
  const [location = "header"] = given;
  const name = options[location] ?? "X-API-Key";
  if (!/^[\w.-]+$/.test(name)) throw new TypeError(`An API key's ${location} cannot be called ${JSON.stringify(name)}`);
  return {
    name: options.name ?? "apiKey",
    declaration: { apiKeySecurityScheme: { location, name, description: options.description } },
    challenge: `ApiKey location="${location}", name="${name}"`,
    async verify(inbound) {
      const key = READERS[location](inbound, name);
      return key ? proofOf(key, verify(key)) : undefined;
    },
  };
}
