import { promises as dns, type LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import type { Dispatcher } from "undici";

export interface OutboundOptions {
  /** Private hosts that may be called all the same: names, addresses, `host:port`, or ranges such as `10.0.0.0/8`. */
  allowHosts?: readonly string[];
  /** Resolves a name to its addresses. The default is the system's resolver. */
  resolve?: (hostname: string) => Promise<string[]>;
}

/** A URL from a peer leads somewhere that it may not. */
export class ForbiddenAddressError extends Error {
  override readonly name: string = "ForbiddenAddressError";
}

const LOOKUP_TIMEOUT = 10_000;

type Allowance = (host: string, port: string) => boolean;

const unbracketed = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");

function parseAllowance(entry: string): Allowance {
  if (ipaddr.isValidCIDR(entry)) {
    const [network, bits] = ipaddr.parseCIDR(entry);
    return (host) => {
      const address = isIP(host) ? ipaddr.process(host) : undefined;
      return address?.kind() === network.kind() && address.match(network, bits);
    };
  }
  const url = URL.parse(`http://${isIP(entry) === 6 ? `[${entry}]` : entry}`);
  if (url?.pathname !== "/") {
    throw new TypeError(
      `${JSON.stringify(entry)} is not a host to allow. Give a name, an address, host:port or a range.`,
    );
  }
  const onlyPort = isIP(entry) ? undefined : /:(\d+)$/.exec(entry)?.[1];
  return (host, port) => host === unbracketed(url.hostname) && (onlyPort === undefined || onlyPort === port);
}

function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  // Global IPv6 addresses are in 2000::/3. The rest includes forms that embed an IPv4 address.
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(ipaddr.parse("2000::"), 3));
}

async function systemResolve(hostname: string): Promise<string[]> {
  return (await dns.lookup(hostname, { all: true })).map(({ address }) => address);
}

/** Calls URLs that came from a peer. The check is on the address connected to, so a name cannot change its answer. */
export class OutboundGuard {
  readonly #allowances: Allowance[];
  readonly #resolve: (hostname: string) => Promise<string[]>;
  readonly #lookups = new Map<string, Promise<string[]>>();
  #dispatcher: Promise<Dispatcher> | undefined;

  constructor({ allowHosts = [], resolve = systemResolve }: OutboundOptions = {}) {
    this.#allowances = allowHosts.map(parseAllowance);
    this.#resolve = resolve;
  }

  /** Refuses early what `post` would refuse. A name that does not resolve now passes: it may later. */
  async check(url: URL): Promise<void> {
    await this.#addresses(url).catch((error: unknown) => {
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

  async close(): Promise<void> {
    await (await this.#dispatcher)?.destroy();
  }

  async #addresses({
    hostname,
    port,
    protocol,
  }: Pick<URL, "hostname" | "port" | "protocol">): Promise<LookupAddress[]> {
    const host = unbracketed(hostname);
    const allowed = (name: string): boolean =>
      this.#allowances.some((allows) => allows(name, port || (protocol === "https:" ? "443" : "80")));
    const all = isIP(host) ? [host] : await this.#lookUp(host);
    const usable = allowed(host) ? all : all.filter((address) => isPublic(address) || allowed(address));
    if (usable.length > 0) return usable.map((address) => ({ address, family: isIP(address) }));
    throw new ForbiddenAddressError(
      `${host} is a private, loopback or link-local address. The operator can allow it with --allow-host.`,
    );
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
    const { Agent, buildConnector } = await import("undici");
    return new Agent({
      connect: (target, done) => {
        this.#addresses(target).then(
          (addresses) => {
            const lookup: LookupFunction = (_name, _options, found) => found(null, addresses);
            buildConnector({ lookup, autoSelectFamily: true })(target, done);
          },
          (error: Error) => done(error, null),
        );
      },
    });
  }
}
