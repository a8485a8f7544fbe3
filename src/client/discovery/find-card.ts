import { redirectOf, withTimeout } from "../../bindings/http/bounded-fetch.ts";
import { type HttpClient, type HttpReply, isRedirect, readText } from "../../bindings/http/client.ts";
import { httpError, parseReply } from "../../bindings/http/transport.ts";
import { brokerUrl, isBroker } from "../../bindings/network/urls.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { decodeReply, isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { Version } from "../../protocol/operations.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import { type HeaderMap, withHeaders } from "../calls/headers.ts";
import type { CatalogEntry } from "../registry/catalog-entry.ts";
import { httpUrl, namedUrl } from "./addresses.ts";
import { inCurrentForm } from "./versions.ts";

const WELL_KNOWN = "/.well-known/agent-card.json";
/** Where agents of 0.2 have their card. */
const OLD_WELL_KNOWN = "/.well-known/agent.json";
export const CARD_BYTES = 4 * 1024 * 1024;
const CARD_SECONDS = 30;
const REDIRECTS = 5;

/** A host, a URL, a card itself, a catalog's entry or, on Node, a file with one of the last two. */
export type AgentSource = string | URL | AgentCard | CatalogEntry | Readonly<Record<string, unknown>>;

export interface Search {
  readonly http: HttpClient;
  /** They go to the named origin alone, and along no redirect. */
  readonly headers: HeaderMap;
  /** Sent in their place, until a Bearer challenge comes back. */
  readonly atFirst?: HeaderMap;
  readonly limits: WireLimits;
  /** The version that the user requires. An agent may have a card for each. */
  readonly version?: Version;
  readonly signal?: AbortSignal;
}

type Reading = Pick<Search, "limits" | "version">;

export interface FoundCard {
  readonly card: AgentCard;
  /** The card as it arrived, which is what its signatures cover. */
  readonly json: unknown;
  /** Where it came from, after any redirects. */
  readonly url: URL;
}

/** A card that the user holds. Its first address stands for the one that the user named. */
export async function heldCard(json: unknown, reading: Reading): Promise<FoundCard> {
  const card = await readCard(json, reading);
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

/** Finds the card of the agent at `named`: under its path, at its origin, or at that very URL. */
export async function findCard(named: URL, search: Search): Promise<FoundCard> {
  return withTimeout(CARD_SECONDS, `${named.origin} gave no Agent Card`, search.signal, (signal) =>
    tryPlaces(named, { ...search, signal }),
  );
}

async function tryPlaces(named: URL, search: Search): Promise<FoundCard> {
  const base = named.pathname.replace(/\/$/, "");
  const atOrigin = [WELL_KNOWN, OLD_WELL_KNOWN];
  const paths = /\.json$/i.test(base)
    ? [base]
    : isBroker(named)
      ? [base + WELL_KNOWN]
      : new Set([...atOrigin.map((path) => base + path), ...atOrigin, named.pathname]);
  const misses: string[] = [];
  let refusal: A2AError | undefined;
  for (const path of paths) {
    const place = named.origin + path;
    const { reply, url } = await getAsAsked(brokerUrl(place) ?? new URL(place + named.search), search);
    const text = await readText(reply, Math.min(CARD_BYTES, search.limits.messageBytes));
    const json = reply.status === 200 ? parseReply(text, search.limits, JSON.parse) : undefined;
    const card = await readCard(json, search);
    if (card === undefined) {
      if ([401, 403, 429].includes(reply.status) || reply.status >= 500) refusal ??= httpError(reply, place, text);
      misses.push(`${place} (${reply.status === 200 ? "not a card" : `HTTP ${reply.status}`})`);
    } else if (!atOrigin.includes(path) || base === "" || base === path || answersUnder(base, card, url)) {
      return { card, json, url };
    } else misses.push(`${place} (the card of ${JSON.stringify(card.name)}, which does not answer under ${base})`);
  }
  throw refusal ?? new ConnectionError(`No Agent Card was found. Tried ${misses.join(", ")}`);
}

/** The origin's card may be another agent's, which a mistyped path must not reach. */
function answersUnder(base: string, card: AgentCard, cardUrl: URL): boolean {
  return card.supportedInterfaces.some(({ url }) => `${httpUrl(url, cardUrl)?.pathname}/`.startsWith(`${base}/`));
}

async function getAsAsked(place: URL, search: Search): ReturnType<typeof get> {
  if (!search.atFirst) return get(place, search);
  const first = await get(place, { ...search, headers: search.atFirst });
  const { reply } = first;
  if (reply.status < 400 || !/(^|,)\s*bearer(\s|,|$)/i.test(reply.header("www-authenticate") ?? "")) return first;
  reply.cancel();
  return get(place, search);
}

async function get(first: URL, { http, headers, version, signal }: Search): Promise<{ reply: HttpReply; url: URL }> {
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

async function readCard(json: unknown, { limits, version }: Reading): Promise<AgentCard | undefined> {
  const current = isObject(json) && typeof json.name === "string" && (await inCurrentForm(json, version));
  if (!current) return undefined;
  try {
    return decodeReply(AgentCard, current, limits);
  } catch {
    const { salvage } = await import("../cards/repair.ts");
    return decodeReply(AgentCard, salvage(AgentCard, current), limits);
  }
}
