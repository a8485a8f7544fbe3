import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { fetchClient } from "../bindings/http-client-fetch.ts";
import type { HttpTransportOptions } from "../bindings/http-transport.ts";
import { guardedByName } from "../bindings/peers.ts";
import { portOf } from "../bindings/reach.ts";
import type { Transport } from "../bindings/transport.ts";
import { OutboundGuard } from "../security/outbound.ts";
import { type Destinations, destinations } from "./addresses.ts";
import type { Client } from "./client.ts";
import { type ConnectOptions, connectOn, HTTP_BINDINGS, type Platform } from "./connect.ts";

/** Connects to the agent at a host, an origin, a path or a card's URL, over JSON-RPC, HTTP+JSON or gRPC. */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  const places = destinations(url, options);
  const guard = new OutboundGuard(options, places.reach);
  const contextFor = secureContexts(options, places);

  async function openGrpc(address: URL, { limits }: HttpTransportOptions): Promise<Transport> {
    const { grpcTransport } = await import("../bindings/grpc/client.ts");
    return grpcTransport(`${address.hostname}:${portOf(address)}`, {
      tls: address.protocol === "https:" && (contextFor(address) ?? true),
      resolve: () => guard.addresses(address),
      limits,
    });
  }

  const http = options.fetch
    ? guardedByName(fetchClient(options.fetch), places.reach)
    : (await import("../bindings/http-client-undici.ts")).undiciClient((origin) =>
        guard.connector(contextFor(new URL(origin))),
      );
  const bindings: Platform["bindings"] = new Map([...HTTP_BINDINGS, ["GRPC", openGrpc]]);
  return connectOn({ http, bindings, places }, url, options);
}

/** The client's certificate is a credential. A private CA alone vouches for the named host, and beside the usual ones for others. */
function secureContexts({ tls, fetch }: ConnectOptions, places: Destinations): (url: URL) => SecureContext | undefined {
  if (tls === undefined) return () => undefined;
  if (fetch)
    throw new TypeError("`tls` has no effect on a `fetch` of your own. Give the certificates to that `fetch`.");
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((pem) => pem && Buffer.from(pem).toString());
  for (const [name, pem] of Object.entries({ ca, cert, key })) {
    if (pem?.includes("-----BEGIN") === false) throw new TypeError(`tls.${name} takes the contents of a PEM file`);
  }
  if (!cert !== !key) throw new TypeError("A client certificate needs both tls.cert and tls.key");
  const identity = { cert, key, passphrase: tls.passphrase };
  const own = createSecureContext({ ca, ...identity });
  return (url) => {
    const isTrusted = places.mayHaveCredentials(url);
    const isNamed = url.hostname === places.named.hostname;
    if (isNamed && isTrusted) return own;
    return createSecureContext({ ca: ca && !isNamed ? [ca, ...rootCertificates] : ca, ...(isTrusted && identity) });
  };
}
