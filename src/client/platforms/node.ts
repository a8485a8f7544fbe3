import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import type { HttpClient } from "../../bindings/http/client.ts";
import { fetchClient } from "../../bindings/http/fetch-client.ts";
import type { HttpTransportOptions } from "../../bindings/http/transport.ts";
import { jsonRpcTransport } from "../../bindings/jsonrpc/client.ts";
import { brokerOf, checkSignIn, NATS_BINDING, withBroker } from "../../bindings/nats/broker.ts";
import type { NatsClient } from "../../bindings/nats/client.ts";
import { AddressPolicy } from "../../bindings/network/address-policy.ts";
import { pemsOf } from "../../bindings/network/certificates.ts";
import { isBroker, portOf, unbracketed } from "../../bindings/network/urls.ts";
import type { Transport } from "../../bindings/transport.ts";
import { OutboundGuard } from "../../security/outbound.ts";
import type { Client } from "../client.ts";
import { type ConnectOptions, checkBrokerOptions } from "../connect-options.ts";
import type { Destinations } from "../discovery/addresses.ts";
import { withFileRead } from "../discovery/card-file.ts";
import { type CardReading, HTTP_BINDINGS, type Platform, readCardOn } from "../discovery/discover.ts";
import type { AgentSource } from "../discovery/find-card.ts";
import type { SkillTypes, UnknownSkills } from "../skills/types.ts";
import type { Certificates } from "./brokers.ts";
import { connectTraced } from "./traced.ts";

/** Connects to the agent at a host, a URL, a card or a card's file, over JSON-RPC, HTTP+JSON, gRPC or NATS. */
export async function connect<S extends SkillTypes<S> = UnknownSkills>(
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<Client<S>> {
  // `S` is the caller's word for the card, against which `skill` checks each call.
  return connectTraced(onNode, ...withBroker(await withFileRead(source), options)) as Promise<Client<S>>;
}

/** Finds a card as `connect` does, without choosing an interface or signing in. */
export async function readCard(source: AgentSource, options: ConnectOptions = {}): Promise<CardReading> {
  return readCardOn(onNode, ...withBroker(await withFileRead(source), options));
}

/** @param isUserChosen Whether the user chose the address. One from a stranger has no right to be private. */
export async function onNode(
  destinations: Destinations,
  given: ConnectOptions,
  isInlineCard: boolean,
  isUserChosen = !given.untrustedAddress,
): Promise<Platform> {
  checkBrokerOptions(given.nats);
  // Bun puts a stub in the place of undici.
  const options = process.versions.bun && !given.fetch ? { ...given, fetch } : given;
  // Only a broker that the user spelled out is reached on that account.
  const hasBrokerUrl = typeof options.nats === "string" || options.nats?.url !== undefined;
  const usesBroker = hasBrokerUrl || isBroker(destinations.named);
  const own = options.nats && usesBroker ? brokerOf(options.nats, destinations.named.href) : undefined;
  const reachable = own && hasBrokerUrl ? [...destinations.reachable, own.url.host] : destinations.reachable;
  const addressPolicy = new AddressPolicy(reachable, isUserChosen ? destinations.named : undefined);
  // No connection shows where such a card came from, so the way that its address is written decides.
  if (isInlineCard) addressPolicy.connected(destinations.named, unbracketed(destinations.named.hostname));
  const guard = new OutboundGuard(options, addressPolicy);
  const tls = tlsSettings(options, destinations);

  async function openGrpc(address: URL, { limits, dialect }: HttpTransportOptions): Promise<Transport> {
    const { grpcTransport } = await import("../../bindings/grpc/client.ts");
    return grpcTransport(`${address.hostname}:${portOf(address)}`, {
      tls: address.protocol === "https:" && (tls?.contextFor(address) ?? true),
      resolve: () => guard.addresses(address),
      limits,
      dialect,
    });
  }

  /** By origin. Only the named broker and those of opened interfaces are here, so no file's URL leads to another. */
  const brokers = new Map<string, NatsClient>();

  async function openBroker(url: URL): Promise<NatsClient> {
    // A hub's own `allowHosts` arrives in `reachable`.
    if (own?.url.origin === url.origin) checkSignIn(own, [...(options.allowHosts ?? []), ...destinations.reachable]);
    const { brokerAt } = await import("./brokers.ts");
    const fresh = await brokerAt(url, { own, addressPolicy, certificates: tls?.certificatesFor(url) });
    const broker = brokers.get(url.origin) ?? fresh;
    brokers.set(url.origin, broker);
    return broker;
  }

  async function openNats(address: URL, how: HttpTransportOptions): Promise<Transport> {
    await openBroker(address);
    return jsonRpcTransport(address, how);
  }

  const nats = NATS_BINDING.toUpperCase();
  const web = await onHttp(new Map([...HTTP_BINDINGS, ["GRPC", openGrpc], [nats, openNats]]));
  const http: HttpClient = {
    send: (call) => (brokers.get(call.origin) ?? web.http).send(call),
    close() {
      for (const broker of brokers.values()) broker.close();
      web.http.close?.();
    },
  };
  if (!isBroker(destinations.named)) return withRecorder({ ...web, http }, options);
  // An agent that was found on a broker is called there. Its keys, files and token endpoints are still on the web.
  const broker = await openBroker(destinations.named);
  const onBroker: Platform = {
    http,
    bindings: new Map([[nats, jsonRpcTransport]]),
    hasResponseTimeout: false,
    cardFound: web.cardFound,
    entries: async (signal) => (await import("./brokers.ts")).catalogOf(broker, destinations.named, signal),
  };
  return withRecorder(onBroker, options);

  async function onHttp(bindings: Platform["bindings"]): Promise<Platform> {
    const cardFound = (): void => addressPolicy.cardFound();
    if (options.fetch) {
      const { guardedFetch } = await import("./fetch-guard.ts");
      const http = guardedFetch(fetchClient(options.fetch), { destinations, addressPolicy, resolve: options.resolve });
      // It may add credentials unseen, so nothing that it brings is cached.
      return { http, bindings, hasResponseTimeout: true, cardFound };
    }
    const { undiciClient } = await import("../../bindings/http/undici-client.ts");
    const http = undiciClient((origin) => guard.connector(tls?.contextFor(new URL(origin))));
    const identity = JSON.stringify([options.tls, destinations.named.origin, destinations.reachable]);
    const cache =
      options.cache === false ? undefined : (await import("../discovery/card-cache.ts")).cacheFor(options.resolve);
    const cached = cache?.over(http, addressPolicy, identity);
    return { http, cached, bindings, hasResponseTimeout: false, cardFound };
  }
}

async function withRecorder(platform: Platform, options: ConnectOptions): Promise<Platform> {
  if (!options.onRequest) return platform;
  const { recordedPlatform } = await import("../wire/recorder.ts");
  return recordedPlatform(platform, options, options.onRequest);
}

interface ClientTls {
  certificatesFor(url: URL): Certificates;
  contextFor(url: URL): SecureContext;
}

/**
 * The client's certificate is a credential. A private CA alone vouches for the named host, and beside the usual ones
 * for others.
 */
function tlsSettings({ tls, fetch }: ConnectOptions, destinations: Destinations): ClientTls | undefined {
  if (tls === undefined) return undefined;
  if (fetch)
    throw new TypeError(
      "`tls` has no effect on a `fetch` of your own, or on Bun's. Give the certificates to that `fetch`.",
    );
  const { ca, cert, key } = pemsOf(tls, "tls");
  const identity = { cert, key, passphrase: tls.passphrase };
  const own = { ca, ...identity };
  const ownContext = createSecureContext(own);
  function certificatesFor(url: URL): Certificates {
    const isTrusted = destinations.mayHaveCredentials(url);
    const isNamed = url.hostname === destinations.named.hostname;
    if (isNamed && isTrusted) return own;
    return { ca: ca && !isNamed ? [ca, ...rootCertificates].join("\n") : ca, ...(isTrusted && identity) };
  }
  function contextFor(url: URL): SecureContext {
    const certificates = certificatesFor(url);
    return certificates === own ? ownContext : createSecureContext(certificates);
  }
  return { certificatesFor, contextFor };
}
