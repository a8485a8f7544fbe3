/** The outbound guard of a client that has only `fetch`. Most pages never load it. */
import type { HttpClient } from "../../bindings/http/client.ts";
import { AddressPolicy } from "../../bindings/network/address-policy.ts";
import { unbracketed } from "../../bindings/network/urls.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { neverResolves, type Resolve, resolverOn } from "../../security/resolver.ts";
import type { Destinations } from "../discovery/addresses.ts";

/** Node, Bun and Deno have a resolver. A browser has none, and guards its own network. */
const dns = globalThis.process?.getBuiltinModule?.("node:dns");
const system: Resolve | undefined = dns && resolverOn(dns.promises);

interface FetchGuardOptions {
  readonly destinations: Destinations;
  readonly addressPolicy?: AddressPolicy;
  readonly resolve?: Resolve;
  /** Until then, each host that is called counts as one that the card came from. */
  readonly hasCard?: () => boolean;
}

/** Behind a proxy, a name need not resolve here. One that was never looked up must not be left for `fetch` to look up. */
function unresolved(hostname: string): string[] {
  if (neverResolves(hostname)) throw new ConnectionError(`The name ${hostname} does not exist`, { unsent: true });
  return [];
}

export function guardedFetch(
  http: HttpClient,
  {
    destinations: { named, reachable },
    addressPolicy = new AddressPolicy(reachable, named),
    resolve = system,
    hasCard,
  }: FetchGuardOptions,
): HttpClient {
  const passed = new Set<string>();
  const lookUp: Resolve | undefined = resolve && ((hostname) => resolve(hostname).catch(() => unresolved(hostname)));
  addressPolicy.connected(named, unbracketed(named.hostname));
  return {
    async send(call) {
      if (!passed.has(call.origin)) {
        const url = new URL(call.origin);
        await unlessAborted(addressPolicy.permit(url, lookUp), call.signal);
        if (!hasCard?.()) addressPolicy.connected(url, unbracketed(url.hostname));
        passed.add(call.origin);
      }
      return http.send(call);
    },
  };
}
