/** What comes before a client: the runtime's connections, the trust policy and the card. */

import type { HttpClient } from "../../bindings/http/client.ts";
import { jsonRpcTransport } from "../../bindings/jsonrpc/client.ts";
import { restTransport } from "../../bindings/rest/client.ts";
import { VERSIONS } from "../../protocol/operations.ts";
import { checkOptions } from "../../protocol/options.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import type { CardSignature } from "../../security/signatures/verify-card.ts";
import { withDeadline } from "../calls/deadline.ts";
import { holdsCredentials, withHeaders } from "../calls/headers.ts";
import { CONNECT_OPTIONS, type ConnectOptions, clientLimits, TRUST_HINTS } from "../connect-options.ts";
import { type Destinations, destinationsOf } from "./addresses.ts";
import { type AgentSource, type FoundCard, findCard, inlineCard } from "./find-card.ts";
import { NO_POLICY, unverifiedSignature } from "./no-trust-policy.ts";
import type { Trust } from "./trust.ts";
import type { OpenTransport } from "./versions.ts";

/** What a runtime gives `connect`. */
export interface Platform {
  /** It connects only to permitted addresses. `boundedFetch(http)` adds bounds, for a URL from a peer. */
  readonly http: HttpClient;
  /** From now on, connections say nothing about where the card came from. */
  cardFound(): void;
  /** `http` behind a cache. */
  readonly cached?: HttpClient;
  /** Whether `http` gives up a request that stays unanswered for some minutes. */
  readonly hasResponseTimeout: boolean;
  /** By the name that a card gives each binding. */
  readonly bindings: ReadonlyMap<string, OpenTransport>;
  /** Where the named address is a broker: its agents, as a catalog's entries that have yet to be checked. */
  entries?(signal?: AbortSignal): Promise<unknown[]>;
  /** Throws to refuse a card, before any of its addresses is used. */
  checkAddresses?(found: FoundCard): void;
}

export const HTTP_BINDINGS: Platform["bindings"] = new Map([
  ["JSONRPC", jsonRpcTransport],
  ["HTTP+JSON", restTransport],
]);

export type PlatformFor = (
  destinations: Destinations,
  options: ConnectOptions,
  isInlineCard: boolean,
) => Platform | Promise<Platform>;

/** A card, and what is known about it. */
export interface CardReading extends FoundCard {
  /** What the `trust` policy made of its signatures. */
  readonly signature: CardSignature;
}

export interface Discovery {
  readonly platform: Platform;
  readonly destinations: Destinations;
  readonly trust: Trust;
  readonly found: FoundCard;
  /** The card as the agent serves it at this moment. */
  findAgain(): Promise<FoundCard>;
}

/** Finds the card and runs `work`, within the timeout. If either fails, the connections are closed. */
export async function discover<T>(
  platformFor: PlatformFor,
  source: AgentSource,
  given: ConnectOptions,
  work: (discovery: Discovery, options: ConnectOptions) => Promise<T>,
): Promise<T> {
  checkOptions("connect", given, CONNECT_OPTIONS, TRUST_HINTS);
  return withDeadline(given, {}, async (options) => {
    const { version } = options;
    if (version !== undefined && !VERSIONS.includes(version)) throw new TypeError('version must be "1.0" or "0.3"');
    const limits = clientLimits(options.limits);
    const { identifier, listedBy } = Object(source);
    const entries = identifier === undefined ? undefined : await import("./catalog-entry.ts");
    if (entries) source = entries.sourceOf(source);
    const inline =
      typeof source === "string" || source instanceof URL ? undefined : await inlineCard(source, { limits, version });
    const destinations = destinationsOf(inline?.url ?? String(source), options);
    if (typeof listedBy === "string") entries?.checkListed(listedBy, destinations, options);
    const platform = await platformFor(destinations, options, inline !== undefined);
    async function find(http: HttpClient, signal?: AbortSignal): Promise<FoundCard> {
      const token =
        typeof options.token === "function" ? await unlessAborted(options.token({}), signal) : options.token;
      const headers = withHeaders({ ...options, token });
      if (holdsCredentials(headers)) destinations.checkEncrypted(destinations.named);
      const headersWithoutToken =
        options.cardMustAsk && token ? withHeaders({ ...options, token: undefined }) : undefined;
      return findCard(destinations.named, { http, headers, headersWithoutToken, limits, version, signal });
    }
    try {
      const trust =
        options.trust === undefined
          ? NO_POLICY
          : (await import("./trust.ts")).trustOf(options.trust, platform.http, unverifiedSignature, options.signal);
      trust.checkHost(destinations.named);
      const found = inline ?? (await find(platform.cached ?? platform.http, options.signal));
      platform.cardFound();
      platform.checkAddresses?.(found);
      return await work({ platform, destinations, trust, found, findAgain: () => find(platform.http) }, options);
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
