/** A private HTTP cache for Agent Cards (RFC 9111; spec §8.6), on Node. */
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { type HttpClient, type HttpReply, readBytes } from "../../bindings/http/client.ts";
import type { AddressPolicy } from "../../bindings/network/address-policy.ts";
import { isThisMachine } from "../../bindings/network/urls.ts";
import { CARD_BYTES } from "./find-card.ts";

const KEPT_CARDS = 1000;
const KEPT_BYTES = 16 * 1024 * 1024;
const FIELDS = ["cache-control", "etag", "expires", "last-modified", "vary"] as const;

interface CachedCard {
  readonly body: Uint8Array;
  readonly fields: Partial<Record<(typeof FIELDS)[number], string>>;
  readonly freshUntil: number;
  /** Where it came from, which decides the addresses that it may lead to. */
  readonly address: string;
}

/** A card without a stated lifetime is asked for each time. */
function freshUntil({ "cache-control": control = "", expires = "" }: CachedCard["fields"], reply: HttpReply): number {
  if (/\bno-cache\b/i.test(control)) return 0;
  const now = Date.now();
  const maxAge = /(?:^|[\s,])max-age="?(\d+)/i.exec(control)?.[1];
  const date = Date.parse(reply.header("date") ?? "") || now;
  const lifetime = maxAge ? Number(maxAge) * 1000 : Date.parse(expires) - date;
  if (Number.isNaN(lifetime)) return 0;
  const statedAge = Number(reply.header("age")) * 1000 || 0;
  return now + lifetime - Math.max(statedAge, now - date);
}

function replyOf(body: Uint8Array): HttpReply {
  const unread = [body];
  return { status: 200, header: () => undefined, read: async () => unread.pop(), cancel() {} };
}

class CardCache {
  readonly #entries = new LRUCache<string, CachedCard>({
    max: KEPT_CARDS,
    maxSize: KEPT_BYTES,
    sizeCalculation: ({ body }) => body.length || 1,
  });

  /** @param identity Whatever tells this client from others beside its headers, such as its certificate. */
  over(http: HttpClient, addressPolicy: AddressPolicy, identity: string): HttpClient {
    return {
      send: async (call) => {
        const url = new URL(call.origin);
        const request = JSON.stringify([call.origin, call.path, call.headers, identity]);
        const key = createHash("sha256").update(request).digest("base64");
        const cached = this.#entries.get(key);
        // On this machine asking costs nothing, and a port soon belongs to another agent.
        if (cached && cached.freshUntil > Date.now() && !isThisMachine(url)) {
          addressPolicy.connected(url, cached.address);
          return replyOf(cached.body);
        }
        const headers = { ...call.headers };
        const { etag, "last-modified": modified } = cached?.fields ?? {};
        if (etag) headers["if-none-match"] = etag;
        else if (modified) headers["if-modified-since"] = modified;
        const reply = await http.send({ ...call, headers });
        this.#entries.delete(key);
        const confirmed = reply.status === 304 ? cached : undefined;
        if (!confirmed && reply.status !== 200) return reply;
        const sent = await readBytes(reply, CARD_BYTES);
        // A copy, since the socket's buffer may be much larger.
        const body = confirmed?.body ?? new Uint8Array(sent);
        const fields = Object.fromEntries(FIELDS.map((name) => [name, reply.header(name) ?? confirmed?.fields[name]]));
        const address = addressPolicy.lastAddress(url);
        if (address && !/\bno-store\b/i.test(fields["cache-control"] ?? "") && !fields.vary?.includes("*"))
          this.#entries.set(key, { body, fields, address, freshUntil: freshUntil(fields, reply) });
        return replyOf(body);
      },
    };
  }
}

const caches = new WeakMap<object, CardCache>();

/** One for each resolver, since a name means what its resolver says. */
export function cacheFor(resolver: object = caches): CardCache {
  const cache = caches.get(resolver) ?? new CardCache();
  caches.set(resolver, cache);
  return cache;
}
