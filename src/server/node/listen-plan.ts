import { isIPv6 } from "node:net";
import type { InboundCall } from "../../bindings/endpoint.ts";
import type { KnownOptions } from "../../protocol/options.ts";
import { checkExposure, type ExposedService, type ExposureOptions, isLoopback } from "../exposure.ts";
import { hostnameOf } from "../http/browsers.ts";
import { forwardedHost, isForwardedHttps } from "../http/forwarded.ts";
import type { Config } from "../options.ts";
import { Listener } from "./listener.ts";
import { checkTls, type Tls, type TlsOptions } from "./tls.ts";

export interface ListenOptions extends ExposureOptions {
  port?: number;
  /** 127.0.0.1 by default. */
  host?: string;
  /** Serves all bindings over TLS. */
  tls?: TlsOptions;
}

export const LISTEN_OPTIONS: KnownOptions<Omit<ListenOptions, keyof ExposureOptions>> = {
  port: true,
  host: true,
  tls: { cert: true, key: true, ca: true },
};

/** A port that has been taken. */
export interface OpenListener {
  readonly listener: Listener;
  readonly url: string;
  origin(inbound?: InboundCall): string;
  isOwnName(hostname: string): boolean;
}

const EVERY_INTERFACE = /^(0\.0\.0\.0|::)$/;

/** Checks where a server would listen, and for whom, before anything is opened. */
export function planListener(
  config: Config,
  options: ListenOptions,
  services?: readonly ExposedService[],
): { readonly tls: Tls | undefined; open(defaultPort: number): Promise<OpenListener> } {
  const tls = options.tls && checkTls(options.tls);
  const scheme = tls ? "https" : "http";
  // Node takes an empty host, as an unset variable gives, for every interface.
  const address = options.host || "127.0.0.1";
  const listening = {
    address,
    checksCertificates: tls?.pem.ca !== undefined,
    isCertified: (name: string) => tls?.leaf.checkHost(name) !== undefined,
  };
  const isOwnName = checkExposure(config, options, listening, services);
  // A cache files an answer under its Host, but not under a forwarded one. So that one cannot be just any IP address.
  const isGivenName = (name: string): boolean =>
    isLoopback(name) || options.hostnames?.some((given) => hostnameOf(given) === name) === true;
  if (config.cardKeys && !config.url && EVERY_INTERFACE.test(address))
    throw new TypeError("A signed card names one address. To listen on every interface with cardKeys, give url too.");

  async function open(defaultPort: number): Promise<OpenListener> {
    const listener = new Listener(config);
    const { port } = await listener.open(options.port ?? defaultPort, address);
    const reachable = EVERY_INTERFACE.test(address) ? "127.0.0.1" : address;
    const url = `${scheme}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
    // The request is right where our own address is not: in a container, or behind a forwarded port or a proxy.
    function origin(inbound?: InboundCall): string {
      if (!inbound) return url;
      const reachedBy = isForwardedHttps(inbound) ? "https" : scheme;
      return (
        originAt(reachedBy, forwardedHost(inbound), isGivenName) ??
        originAt(reachedBy, inbound.header("host"), isOwnName) ??
        url.replace(scheme, reachedBy)
      );
    }
    return { listener, url, origin, isOwnName };
  }
  return { tls, open };
}

function originAt(scheme: string, host = "", isAccepted: (name: string) => boolean): string | undefined {
  const name = hostnameOf(host);
  return name && isAccepted(name) ? URL.parse(`${scheme}://${host}`)?.origin : undefined;
}
