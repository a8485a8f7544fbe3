import type { HttpClient } from "../bindings/http-client.ts";
import type { HttpTransportOptions } from "../bindings/http-transport.ts";
import { jsonRpcTransport } from "../bindings/jsonrpc/client.ts";
import { peerFetch } from "../bindings/peers.ts";
import { restTransport } from "../bindings/rest/client.ts";
import { ConnectionError, type Transport } from "../bindings/transport.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { PROTOCOL_VERSION } from "../protocol/operations.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { addressOf, type Destinations } from "./addresses.ts";
import { authorize } from "./authorize.ts";
import { type Client, clientLimits, createClient } from "./client.ts";
import type { CredentialOptions } from "./credentials.ts";
import { findCard } from "./discovery.ts";
import { type HeaderOptions, holdsCredentials, withHeaders } from "./headers.ts";
import { type TrustPolicy, trustOf } from "./trust.ts";
import { unlessAborted } from "./waiting.ts";

export type Binding = "JSONRPC" | "HTTP+JSON" | "GRPC";

export interface ConnectOptions extends Omit<HeaderOptions, "token">, CredentialOptions {
  /** The card's first usable one when left out. */
  binding?: Binding;
  /**
   * Hosts (`host` or `host:port`) that may be sent credentials, and be reached at a private address. An origin with
   * `http://` may be sent them unencrypted. A range such as `10.0.0.0/8` may only be reached.
   */
  allowHosts?: readonly string[];
  /** Which hosts may be talked to, and whose signature a card needs. */
  trust?: TrustPolicy;
  /** Gives up connecting. Each later call takes a signal of its own. */
  signal?: AbortSignal;
  /** Bounds on what is read from the agent. `messageBytes` is 256 MiB when left out. */
  limits?: Partial<WireLimits>;
  /** Makes every HTTP request, in place of the built-in client. */
  fetch?: typeof globalThis.fetch;
  /** On Node: resolves a name to its addresses. The default is the system's resolver. */
  resolve?: (hostname: string) => Promise<string[]>;
}

type OpenTransport = (url: URL, options: HttpTransportOptions) => Transport | Promise<Transport>;

/** What a runtime gives `connect`. */
export interface Platform {
  /** It connects only where `places.reach` permits. `peerFetch(http)` adds bounds, for a URL from a peer. */
  readonly http: HttpClient;
  readonly places: Destinations;
  /** By the name that a card gives each binding. */
  readonly bindings: ReadonlyMap<string, OpenTransport>;
}

export const HTTP_BINDINGS: Platform["bindings"] = new Map([
  ["JSONRPC", jsonRpcTransport],
  ["HTTP+JSON", restTransport],
]);

/** Finds the card, chooses an interface and makes the client. */
export async function connectOn(platform: Platform, url: string | URL, options: ConnectOptions): Promise<Client> {
  const { http, places } = platform;
  const closing = new AbortController();
  function close(): void {
    closing.abort(new ConnectionError("The client is closed"));
    http.close?.();
  }
  try {
    const { named } = places;
    const trust = trustOf(options.trust, http, options.signal);
    trust.checkHost(named);
    const token =
      typeof options.token === "function" ? await unlessAborted(options.token({}), options.signal) : options.token;
    const headers = withHeaders({ ...options, token });
    if (holdsCredentials(headers)) places.checkEncrypted(named);
    const limits = clientLimits(options.limits);
    const found = await findCard(named, { http, headers, limits, signal: options.signal });
    places.reach.cardFound();
    const { card } = found;
    const { entry, open } = choose(card, platform, options.binding);
    const address = addressOf(entry, card, found.url);
    const signature = await trust.admit(found, entry, address);
    const isGrpc = entry.protocolBinding.toUpperCase() === "GRPC";
    const fetch = peerFetch(http);
    const credentials = await authorize(options, { card, address, isGrpc, places, fetch, signal: closing.signal });
    const transport = credentials.wrap(await open(address, { http, limits }));
    const client = createClient({
      ...options,
      token: undefined,
      headers: credentials.headers,
      fetch,
      card,
      signature,
      transport,
      interface: entry,
      url: String(url),
      checkCredentials: () => places.checkCredentials(address),
    });
    return {
      ...client,
      getExtendedAgentCard: async (request, call) =>
        trust.admitExtended(await client.getExtendedAgentCard(request, call), call?.signal),
      close(): void {
        client.close();
        close();
      },
    };
  } catch (error) {
    close();
    throw error;
  }
}

/** Spec §8.3.2: the first interface that the client can use. */
function choose(
  card: AgentCard,
  { bindings }: Platform,
  wanted: string | undefined,
): { entry: AgentInterface; open: OpenTransport } {
  let otherVersion = false;
  for (const entry of card.supportedInterfaces) {
    const binding = entry.protocolBinding.toUpperCase();
    const open = bindings.get(binding);
    if (open === undefined || binding !== (wanted?.toUpperCase() ?? binding)) continue;
    // The patch number plays no part (§3.6), and a 1.0 card that states no version can mean no other.
    if (`${entry.protocolVersion || PROTOCOL_VERSION}.`.startsWith(`${PROTOCOL_VERSION}.`)) return { entry, open };
    otherVersion = true;
  }
  const offered = card.supportedInterfaces.map((entry) => `${entry.protocolBinding} ${entry.protocolVersion}`);
  throw new A2AError(
    otherVersion ? "VERSION_NOT_SUPPORTED" : "UNSUPPORTED_OPERATION",
    `${JSON.stringify(card.name)} offers ${JSON.stringify(offered)}. This client speaks version ${PROTOCOL_VERSION} ` +
      `over ${[...bindings.keys()].join(", ")}${wanted ? `, and was asked for ${wanted}` : ""}.`,
  );
}
