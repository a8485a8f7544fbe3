import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { fetchClient } from "../bindings/http-client-fetch.ts";
import type { HttpTransportOptions } from "../bindings/http-transport.ts";
import { guardedByName } from "../bindings/peers.ts";
import { portOf, unbracketed } from "../bindings/place.ts";
import { Reach } from "../bindings/reach.ts";
import type { Transport } from "../bindings/transport.ts";
import { OutboundGuard } from "../security/outbound.ts";
import type { Destinations } from "./addresses.ts";
import { CardCache } from "./card-cache.ts";
import { withFileRead } from "./card-file.ts";
import type { Client } from "./client.ts";
import {
  type CardReading,
  type ConnectOptions,
  connectOn,
  HTTP_BINDINGS,
  type Platform,
  readCardOn,
} from "./connect.ts";
import type { AgentSource } from "./discovery.ts";
import type { SkillTypes, UnknownSkills } from "./skill-types.ts";
import { traced } from "./traced.ts";

/** Connects to the agent at a host, a URL, a card or a card's file, over JSON-RPC, HTTP+JSON or gRPC. */
export async function connect<S extends SkillTypes<S> = UnknownSkills>(
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<Client<S>> {
  // `S` is the caller's word for the card, against which `skill` checks each call.
  return traced((...to) => connectOn(onNode, ...to), await withFileRead(source), options) as Promise<Client<S>>;
}

/** Finds a card as `connect` does, without choosing an interface or signing in. */
export async function readCard(source: AgentSource, options: ConnectOptions = {}): Promise<CardReading> {
  return readCardOn(onNode, await withFileRead(source), options);
}

/** One for each resolver, since a name means what its resolver says. */
const caches = new WeakMap<object, CardCache>();

function cacheFor(resolver: object = caches): CardCache {
  const cache = caches.get(resolver) ?? new CardCache();
  caches.set(resolver, cache);
  return cache;
}

/** @param isTyped Whether the user chose the address. One from a stranger has no right to be private. */
export async function onNode(
  places: Destinations,
  given: ConnectOptions,
  isCardHeld: boolean,
  isTyped = true,
): Promise<Platform> {
  // Bun puts a stub in the place of undici.
  const options = process.versions.bun && !given.fetch ? { ...given, fetch } : given;
  const reach = new Reach(places.reachable, isTyped ? places.named : undefined);
  if (options.fetch && !isTyped) reach.usable(places.named, [unbracketed(places.named.hostname)]);
  // No connection shows where such a card came from, so the way that its address is written decides.
  if (isCardHeld || options.fetch) reach.connected(places.named, unbracketed(places.named.hostname));
  const guard = new OutboundGuard(options, reach);
  const contextFor = secureContexts(options, places);

  async function openGrpc(address: URL, { limits, dialect }: HttpTransportOptions): Promise<Transport> {
    const { grpcTransport } = await import("../bindings/grpc/client.ts");
    return grpcTransport(`${address.hostname}:${portOf(address)}`, {
      tls: address.protocol === "https:" && (contextFor(address) ?? true),
      resolve: () => guard.addresses(address),
      limits,
      dialect,
    });
  }

  const bindings: Platform["bindings"] = new Map([...HTTP_BINDINGS, ["GRPC", openGrpc]]);
  // A `fetch` of the user's may add credentials unseen, so nothing that it brings is cached.
  if (options.fetch)
    return { ...guardedByName(fetchClient(options.fetch), places, reach), bindings, cutsSilence: true };
  const { undiciClient } = await import("../bindings/http-client-undici.ts");
  const http = undiciClient((origin) => guard.connector(contextFor(new URL(origin))));
  const identity = JSON.stringify([options.tls, places.named.origin, places.reachable]);
  const cached = options.cache === false ? undefined : cacheFor(options.resolve).over(http, reach, identity);
  return { http, cached, bindings, cutsSilence: false, cardFound: () => reach.cardFound() };
}

/** The client's certificate is a credential. A private CA alone vouches for the named host, and beside the usual ones for others. */
function secureContexts({ tls, fetch }: ConnectOptions, places: Destinations): (url: URL) => SecureContext | undefined {
  if (tls === undefined) return () => undefined;
  if (fetch)
    throw new TypeError(
      "`tls` has no effect on a `fetch` of your own, or on Bun's. Give the certificates to that `fetch`.",
    );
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
