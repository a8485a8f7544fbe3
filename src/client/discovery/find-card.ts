import { redirectOf, withTimeout } from "../../bindings/http/bounded-fetch.ts";
import { type HttpClient, type HttpReply, isRedirect, readText } from "../../bindings/http/client.ts";
import { httpError, parseReply } from "../../bindings/http/transport.ts";
import { brokerUrl, isBroker } from "../../bindings/network/urls.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { decodeReply, isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { WIRE_LIMITS, type WireLimits } from "../../protocol/limits.ts";
import type { Version } from "../../protocol/operations.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import { type HeaderMap, withHeaders } from "../calls/headers.ts";
import { httpUrl, namedUrl } from "./addresses.ts";
import type { CatalogEntry } from "./catalog-entry.ts";
import { inCurrentForm } from "./versions.ts";

const WELL_KNOWN = "/.well-known/agent-card.json";
/** Agents of 0.2 have their card at the second. */
const WELL_KNOWN_PATHS = [WELL_KNOWN, "/.well-known/agent.json"];
export const CARD_BYTES = 4 * 1024 * 1024;
const CARD_SECONDS = 30;
const REDIRECTS = 5;

/** A host, a URL, a card itself, a catalog's entry or, on Node, a file with one of the last two. */
export type AgentSource = string | URL | AgentCard | CatalogEntry | Readonly<Record<string, unknown>>;

export interface CardRequest {
  readonly http: HttpClient;
  /** They go to the named origin alone, and along no redirect. */
  readonly headers: HeaderMap;
  /** Sent instead of `headers`, until a Bearer challenge comes back. */
  readonly headersWithoutToken?: HeaderMap;
  readonly limits: WireLimits;
  /** The version that the user requires. An agent may have a card for each. */
  readonly version?: Version;
  readonly signal?: AbortSignal;
}

type DecodeOptions = Pick<CardRequest, "limits" | "version">;

export interface FoundCard {
  readonly card: AgentCard;
  /** The card as it arrived, which is what its signatures cover. */
  readonly json: unknown;
  /** Where it came from, after any redirects. */
  readonly url: URL;
}

/** A card that was given in place of an address. Its first address stands for the one that the user named. */
export async function inlineCard(json: unknown, options: DecodeOptions): Promise<FoundCard> {
  const card = await readCard(json, options);
  const address = card?.supportedInterfaces
    .map(({ url }) => url.replace(/^grpc(s?):/i, "http$1:"))
    .find((url) => /^(https?|nats|tls):|^[^/]+:\d+$/i.test(url));
  if (!card || !address)
    throw new A2AError(
      "INVALID_AGENT_RESPONSE",
      "An Agent Card needs a name, and an interface with an absolute address",
    );
  try {
    return { card, json, url: namedUrl(address) };
  } catch (cause) {
    throw new A2AError(
      "INVALID_AGENT_RESPONSE",
      "The card's address is not a valid URL, or holds a user or a password",
      { cause },
    );
  }
}

/**
 * Reads a card of any version of A2A from its JSON, with no request and no check of its signatures.
 * @throws A2AError if it has no name, or no interface with an absolute address.
 */
export function parseCard(json: unknown): Promise<FoundCard> {
  return inlineCard(json, { limits: WIRE_LIMITS });
}

/** Finds the card of the agent at `named`: under its path, at its origin, or at that very URL. */
export async function findCard(named: URL, request: CardRequest): Promise<FoundCard> {
  return withTimeout(CARD_SECONDS, `${named.origin} gave no Agent Card`, request.signal, (signal) =>
    tryLocations(named, { ...request, signal }),
  );
}

/** @param base The address's path, without a trailing slash. */
function cardPaths(named: URL, base: string): Iterable<string> {
  if (/\.json$/i.test(base)) return [base];
  if (isBroker(named)) return [base + WELL_KNOWN];
  return new Set([...WELL_KNOWN_PATHS.map((path) => base + path), ...WELL_KNOWN_PATHS, named.pathname]);
}

async function tryLocations(named: URL, request: CardRequest): Promise<FoundCard> {
  const base = named.pathname.replace(/\/$/, "");
  const misses: string[] = [];
  let refusal: A2AError | undefined;
  for (const path of cardPaths(named, base)) {
    const candidate = named.origin + path;
    const { reply, url } = await getAfterChallenge(brokerUrl(candidate) ?? new URL(candidate + named.search), request);
    const text = await readText(reply, Math.min(CARD_BYTES, request.limits.messageBytes));
    const json = reply.status === 200 ? parseReply(text, request.limits, JSON.parse) : undefined;
    const card = await readCard(json, request);
    if (card === undefined) {
      if ([401, 403, 429].includes(reply.status) || reply.status >= 500) refusal ??= httpError(reply, candidate, text);
      misses.push(`${candidate} (${reply.status === 200 ? "not a card" : `HTTP ${reply.status}`})`);
    } else if (!WELL_KNOWN_PATHS.includes(path) || base === "" || base === path || answersUnder(base, card, url)) {
      return { card, json, url };
    } else misses.push(`${candidate} (the card of ${JSON.stringify(card.name)}, which does not answer under ${base})`);
  }
  throw refusal ?? new ConnectionError(`No Agent Card was found. Tried ${misses.join(", ")}`);
}

/** The origin's card may be another agent's, which a mistyped path must not reach. */
function answersUnder(base: string, card: AgentCard, cardUrl: URL): boolean {
  return card.supportedInterfaces.some(({ url }) => `${httpUrl(url, cardUrl)?.pathname}/`.startsWith(`${base}/`));
}

async function getAfterChallenge(candidate: URL, request: CardRequest): ReturnType<typeof get> {
  if (!request.headersWithoutToken) return get(candidate, request);
  const first = await get(candidate, { ...request, headers: request.headersWithoutToken });
  const { reply } = first;
  if (reply.status < 400 || !/(^|,)\s*bearer(\s|,|$)/i.test(reply.header("www-authenticate") ?? "")) return first;
  reply.cancel();
  return get(candidate, request);
}

async function get(
  first: URL,
  { http, headers, version, signal }: CardRequest,
): Promise<{ reply: HttpReply; url: URL }> {
  let url = first;
  for (let hops = 0; hops <= REDIRECTS; hops++) {
    const reply = await http.send({
      method: "GET",
      origin: url.origin,
      path: url.pathname + url.search,
      headers: {
        accept: "application/json",
        ...(hops === 0 ? headers : withHeaders({})),
        ...(version && { "a2a-version": version }),
      },
      signal,
    });
    if (!isRedirect(reply)) return { reply, url };
    reply.cancel();
    const location = reply.header("location");
    const next = redirectOf(url, location);
    if (next === undefined) {
      const target = JSON.stringify(location ?? "a hidden address");
      throw new ConnectionError(`${url.origin} redirects its card to ${target}, which is not safe to follow`);
    }
    url = next;
  }
  throw new ConnectionError(`${first.origin} redirects its card more than ${REDIRECTS} times`);
}

async function readCard(json: unknown, { limits, version }: DecodeOptions): Promise<AgentCard | undefined> {
  const current = isObject(json) && typeof json.name === "string" && (await inCurrentForm(json, version));
  if (!current) return undefined;
  try {
    return decodeReply(AgentCard, current, limits);
  } catch {
    const { repair } = await import("../cards/repair.ts");
    return decodeReply(AgentCard, repair(AgentCard, current), limits);
  }
}
