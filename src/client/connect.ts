import { clientClosed, type HttpClient } from "../bindings/http-client.ts";
import { jsonRpcTransport } from "../bindings/jsonrpc/client.ts";
import type { BrokerOptions, NATS_BINDING } from "../bindings/nats/broker.ts";
import { peerFetch } from "../bindings/peers.ts";
import { restTransport } from "../bindings/rest/client.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { type Binding, VERSIONS, type Version } from "../protocol/operations.ts";
import { declaredRepeats } from "../protocol/repeats.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";
import { addressOf, type Destinations, destinations } from "./addresses.ts";
import { authorize } from "./authorize.ts";
import { Breaker, type BreakerPolicy } from "./breaker.ts";
import type { Patience } from "./call-options.ts";
import { type Client, clientLimits, clientOf } from "./client.ts";
import type { CredentialOptions } from "./credentials.ts";
import { inTime } from "./deadline.ts";
import { type AgentSource, type FoundCard, findCard, heldCard } from "./discovery.ts";
import { type HeaderOptions, holdsCredentials, withHeaders } from "./headers.ts";
import type { Interceptor } from "./interceptors.ts";
import { type Route, Routes } from "./routes.ts";
import type { Trust, TrustPolicy } from "./trust.ts";
import { NO_POLICY } from "./unchecked.ts";
import { type OpenTransport, openInterface, versionOf } from "./versions.ts";
import { unlessAborted } from "./waiting.ts";

/** How to find, trust, sign in to and call one agent. */
export interface ConnectOptions extends Omit<HeaderOptions, "token">, CredentialOptions, Patience {
  /** The card's first usable one when left out. */
  binding?: Binding | typeof NATS_BINDING;
  /** On Node: a NATS broker and its credentials. Without a `url`, they are for the broker in the agent's address. */
  nats?: string | BrokerOptions;
  /** The only version of A2A to speak. When left out, the newest that the card offers. `"0.3"` includes 0.2. */
  version?: Version;
  /**
   * Hosts (`host` or `host:port`) that may be sent credentials, and be reached at a private address. An origin with
   * `http://` may be sent them unencrypted. A range such as `10.0.0.0/8` may only be reached.
   */
  allowHosts?: readonly string[];
  /** With `true`, the card's address is sent `token` only after it has answered with a Bearer challenge. */
  cardMustAsk?: boolean;
  /** Which hosts may be talked to, and whose signature a card needs. */
  trust?: TrustPolicy;
  /** Gives up connecting. Each later call takes a signal of its own. */
  signal?: AbortSignal;
  /** Bounds on what is read from the agent. `messageBytes` is 256 MiB when left out. */
  limits?: Partial<WireLimits>;
  /** Makes every HTTP request, in place of the built-in client. */
  fetch?: typeof globalThis.fetch;
  /** When an agent that keeps failing is left alone. With `false`, never. */
  breaker?: BreakerPolicy | false;
  /** They wrap every operation, the first outermost. */
  interceptors?: readonly Interceptor[];
  /** On Node: with `false`, the card is fetched even if a fresh copy is at hand, and is not kept. */
  cache?: boolean;
  /** Resolves a name to its addresses, for the guard. The default is the system's resolver, where there is one. */
  resolve?: (hostname: string) => Promise<string[]>;
}

/** What a runtime gives `connect`. */
export interface Platform {
  /** It connects only to permitted addresses. `peerFetch(http)` adds bounds, for a URL from a peer. */
  readonly http: HttpClient;
  /** From now on, connections say nothing about where the card came from. */
  cardFound(): void;
  /** `http` behind a cache. */
  readonly cached?: HttpClient;
  /** Whether `http` gives up a request that stays unanswered for some minutes. */
  readonly cutsSilence: boolean;
  /** By the name that a card gives each binding. */
  readonly bindings: ReadonlyMap<string, OpenTransport>;
  /** Where the named address is a broker: its agents, as a catalog's entries that have yet to be checked. */
  entries?(signal?: AbortSignal): Promise<unknown[]>;
  /** Throws to refuse a card, before any of its addresses is used. */
  vet?(found: FoundCard): void;
}

export const HTTP_BINDINGS: Platform["bindings"] = new Map([
  ["JSONRPC", jsonRpcTransport],
  ["HTTP+JSON", restTransport],
]);

export type PlatformFor = (
  places: Destinations,
  options: ConnectOptions,
  isCardHeld: boolean,
) => Platform | Promise<Platform>;

/** A card, and what is known about it. */
export interface CardReading extends FoundCard {
  /** What the `trust` policy made of its signatures. */
  readonly signature: CardSignature;
}

export interface Discovery {
  readonly platform: Platform;
  readonly places: Destinations;
  readonly trust: Trust;
  readonly found: FoundCard;
  /** The card as the agent serves it at this moment. */
  findAgain(): Promise<FoundCard>;
}

/** Finds the card and runs `work`, within the timeout. If either fails, the connections are closed. */
export function discover<T>(
  platformFor: PlatformFor,
  source: AgentSource,
  given: ConnectOptions,
  work: (discovery: Discovery, options: ConnectOptions) => Promise<T>,
): Promise<T> {
  return inTime(given, {}, async (options) => {
    const { version } = options;
    if (version !== undefined && !VERSIONS.includes(version)) throw new TypeError('version must be "1.0" or "0.3"');
    const limits = clientLimits(options.limits);
    if (Object(source).identifier) source = (await import("./catalog-entry.ts")).sourceOf(source);
    const held =
      typeof source === "string" || source instanceof URL ? undefined : await heldCard(source, { limits, version });
    const places = destinations(held?.url ?? String(source), options);
    const platform = await platformFor(places, options, held !== undefined);
    async function find(http: HttpClient, signal?: AbortSignal): Promise<FoundCard> {
      const token =
        typeof options.token === "function" ? await unlessAborted(options.token({}), signal) : options.token;
      const headers = withHeaders({ ...options, token });
      if (holdsCredentials(headers)) places.checkEncrypted(places.named);
      const atFirst = options.cardMustAsk && token ? withHeaders({ ...options, token: undefined }) : undefined;
      return findCard(places.named, { http, headers, atFirst, limits, version, signal });
    }
    try {
      const trust =
        options.trust === undefined
          ? NO_POLICY
          : (await import("./trust.ts")).trustOf(options.trust, platform.http, options.signal);
      trust.checkHost(places.named);
      const found = held ?? (await find(platform.cached ?? platform.http, options.signal));
      platform.cardFound();
      platform.vet?.(found);
      return await work({ platform, places, trust, found, findAgain: () => find(platform.http) }, options);
    } catch (error) {
      platform.http.close?.();
      throw error;
    }
  });
}

export function readCardOn(
  platformFor: PlatformFor,
  source: AgentSource,
  options: ConnectOptions,
): Promise<CardReading> {
  return discover(platformFor, source, options, async ({ platform, trust, found }) => {
    const signature = await trust.judge(found);
    platform.http.close?.();
    return { ...found, signature };
  });
}

/** Finds the card, chooses an interface and makes the client. */
export function connectOn(platformFor: PlatformFor, source: AgentSource, given: ConnectOptions): Promise<Client> {
  return discover(platformFor, source, given, async ({ platform, places, trust, found, findAgain }, options) => {
    const { http, cutsSilence } = platform;
    const { card } = found;
    const limits = clientLimits(options.limits);
    const breaker = options.breaker === false ? undefined : new Breaker(options.breaker);
    const fetch = peerFetch(http);
    const closing = new AbortController();
    const shared = { card, places, fetch, signal: closing.signal, session: {} };

    async function routeTo({ entry, open }: Choice, address: URL, signal?: AbortSignal): Promise<Route> {
      const isGrpc = entry.protocolBinding.toUpperCase() === "GRPC";
      const credentials = await authorize({ ...options, signal }, { ...shared, address, isGrpc });
      const headers = withHeaders({ headers: credentials.headers, extensions: options.extensions });
      const checkCredentials = (): void => places.checkCredentials(address);
      if (holdsCredentials(headers)) checkCredentials();
      return {
        entry,
        headers,
        checkCredentials,
        transport: credentials.wrap(await openInterface(entry, open, address, { http, limits })),
      };
    }

    const [first, ...others] = choose(card, platform, options);
    const address = addressOf(first.entry, card, found.url);
    const signature = await trust.admit(found, first.entry, address);
    const route = await routeTo(first, address, options.signal).catch((error: unknown) => {
      closing.abort(clientClosed());
      throw error;
    });
    const origins = new Set([address.origin]);
    const fallbacks = others.map((choice) => async (): Promise<Route | undefined> => {
      const other = addressOf(choice.entry, card, found.url);
      // What is out of reach is a host and port, whichever binding it speaks.
      if (origins.has(other.origin) || origins.size >= ORIGINS || !trust.permits(signature, choice.entry, other))
        return undefined;
      origins.add(other.origin);
      return routeTo(choice, other);
    });
    const client = clientOf({
      card,
      signature,
      limits,
      breaker,
      fetch,
      cutsSilence,
      routes: new Routes(route, fallbacks),
      url: String(typeof source === "string" || source instanceof URL ? source : found.url),
      usual: options,
      interceptors: options.interceptors,
      repeatsNow: async () => declaredRepeats((await findAgain()).card),
    });
    const { getExtendedAgentCard, close } = client;
    client.getExtendedAgentCard = async (request, call) =>
      trust.admitExtended(await getExtendedAgentCard(request, call), call?.signal);
    client.close = () => {
      close();
      closing.abort(clientClosed());
      http.close?.();
    };
    return client;
  });
}

/** The most origins of one card that are tried. */
const ORIGINS = 8;

interface Choice {
  readonly entry: AgentInterface;
  readonly open: OpenTransport;
}

/** Spec §8.3.2: the interfaces that the client can use, in the order of the card, in the newest version that has any. */
function choose(card: AgentCard, { bindings }: Platform, { binding, version }: ConnectOptions): [Choice, ...Choice[]] {
  const reachable = card.supportedInterfaces.flatMap((entry) => {
    const name = entry.protocolBinding.toUpperCase();
    const open = bindings.get(name);
    return open && name === (binding?.toUpperCase() ?? name) ? { entry, open } : [];
  });
  for (const each of version ? [version] : VERSIONS) {
    const offers = reachable.filter(({ entry }) => versionOf(entry) === each);
    // The official SDKs lose or garble parts over the other bindings of 0.3.
    const rank = ({ entry }: Choice): number =>
      Number(each === "0.3" && entry.protocolBinding.toUpperCase() !== "JSONRPC");
    const [first, ...others] = offers.sort((a, b) => rank(a) - rank(b));
    if (first) return [first, ...others];
  }
  const offered = card.supportedInterfaces.map((entry) => `${entry.protocolBinding} ${entry.protocolVersion}`);
  const asked = [binding, version].filter(Boolean).join(" ");
  throw new A2AError(
    reachable.length > 0 ? "VERSION_NOT_SUPPORTED" : "UNSUPPORTED_OPERATION",
    `${JSON.stringify(card.name)} offers ${JSON.stringify(offered)}. This client speaks versions 1.0, 0.3 and 0.2 ` +
      `over ${[...bindings.keys()].join(", ")}${asked && `, and was asked for ${asked}`}.`,
  );
}
