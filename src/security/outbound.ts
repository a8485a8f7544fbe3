import { promises as dns } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import type { SecureContext } from "node:tls";
import type { buildConnector, Dispatcher } from "undici";
import { type BoundedRequest, boundedFetch } from "../bindings/http/bounded-fetch.ts";
import { fetchClient } from "../bindings/http/fetch-client.ts";
import { AddressPolicy, ForbiddenAddressError } from "../bindings/network/address-policy.ts";
import { type Destination, unbracketed } from "../bindings/network/urls.ts";
import { type Resolve, resolverOn } from "./resolver.ts";

export interface OutboundOptions {
  /** Private hosts that may be called all the same: names, addresses, `host:port`, or ranges such as `10.0.0.0/8`. */
  allowHosts?: readonly string[];
  /** Resolves a name to its addresses. The default is the system's resolver. */
  resolve?: (hostname: string) => Promise<string[]>;
}

const LOOKUP_TIMEOUT = 10_000;

export const systemResolve: Resolve = resolverOn(dns);

/** Calls URLs that came from a peer. The check is on the address connected to, so a name cannot change its answer. */
export class OutboundGuard {
  readonly #addressPolicy: AddressPolicy;
  readonly #resolve: Resolve;
  readonly #lookups = new Map<string, Promise<string[]>>();
  #dispatcher: Promise<Dispatcher> | undefined;

  constructor(
    { allowHosts, resolve = systemResolve }: OutboundOptions = {},
    addressPolicy = new AddressPolicy(allowHosts),
  ) {
    this.#addressPolicy = addressPolicy;
    this.#resolve = resolve;
  }

  /** Refuses early what `post` would refuse. A name that does not resolve now passes: it may later. */
  async check(url: URL): Promise<void> {
    await this.addresses(url).catch((error: unknown) => {
      if (error instanceof ForbiddenAddressError) throw error;
    });
  }

  /** Posts, follows no redirect, and gives the status. */
  async post(url: URL, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<number> {
    this.#dispatcher ??= this.#open();
    const request = { origin: url.origin, path: url.pathname + url.search, method: "POST", headers, body, signal };
    const response = await (await this.#dispatcher).request(request);
    // The status is the whole answer, whatever becomes of the body.
    await response.body.dump().catch(() => {});
    return response.statusCode;
  }

  /** Through undici's `fetch`, since its dispatcher alone does not decompress. */
  async fetch(url: string | URL, request?: BoundedRequest): Promise<Response> {
    this.#dispatcher ??= this.#open();
    const [dispatcher, { fetch }] = await Promise.all([this.#dispatcher, import("undici")]);
    return boundedFetch(fetchClient((target, init) => fetch(target, { ...init, dispatcher })))(url, request);
  }

  async close(): Promise<void> {
    await (await this.#dispatcher)?.destroy();
  }

  /** The addresses of a destination that may be connected to. Connect to these, and do not look the name up again. */
  async addresses(destination: Destination): Promise<string[]> {
    const host = unbracketed(destination.hostname);
    const usable = this.#addressPolicy.usable(destination, isIP(host) ? [host] : await this.#lookUp(host));
    // An allowed name, from a resolver of the user's. Node's `lookup` must never be answered with none.
    if (usable.length === 0) throw new Error(`The name ${host} has no address`);
    return usable;
  }

  /** Opens undici's connections, to permitted addresses alone. */
  connector(secureContext?: SecureContext): buildConnector.connector {
    return (target, done) => {
      const destination = {
        ...target,
        hostname: isIP(target.hostname) === 6 ? `[${target.hostname}]` : target.hostname,
      };
      Promise.all([this.addresses(destination), import("undici")])
        .then(([addresses, { buildConnector }]) => {
          buildConnector({ ...pinnedTo(addresses), secureContext })(target, (...outcome) => {
            // A socket that is already closed has no address, and carries nothing.
            const address = outcome[1]?.remoteAddress;
            if (address) this.#addressPolicy.connected(destination, address);
            done(...outcome);
          });
        })
        .catch((error: Error) => done(error, null));
    };
  }

  /** The system's resolver runs on a few threads that the whole process shares, so a dead name gets only one. */
  #lookUp(host: string): Promise<string[]> {
    let lookup = this.#lookups.get(host);
    if (lookup) return lookup;
    let timer: NodeJS.Timeout;
    lookup = new Promise<string[]>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`The name ${host} did not resolve in time`)), LOOKUP_TIMEOUT).unref();
      this.#resolve(host).then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      this.#lookups.delete(host);
    });
    this.#lookups.set(host, lookup);
    return lookup;
  }

  async #open(): Promise<Dispatcher> {
    const { Agent } = await import("undici");
    return new Agent({ connect: this.connector() });
  }
}

/** The options that make a socket connect to one of these addresses, and never look its host up again. */
function pinnedTo(addresses: readonly string[]): { lookup: LookupFunction; autoSelectFamily: true } {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  // It is `autoSelectFamily` that makes Node ask for a list.
  return { lookup: (_name, _options, found) => found(null, all), autoSelectFamily: true };
}
