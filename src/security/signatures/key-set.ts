import { boundedFetch } from "../../bindings/http/bounded-fetch.ts";
import type { HttpClient } from "../../bindings/http/client.ts";
import { isObject } from "../../protocol/decode.ts";
import type { Key } from "./keys.ts";

/** The keys of the JWK Set at `url`, within bounds of size and time. It follows no redirect. */
export async function fetchKeySet(http: HttpClient, url: URL, signal?: AbortSignal): Promise<Key[]> {
  const headers = { accept: "application/jwk-set+json, application/json" };
  try {
    const response = await boundedFetch(http)(url, { headers, signal, maxBytes: 64 * 1024, seconds: 5 });
    if (response.status !== 200) throw new Error(`HTTP ${response.status}`);
    const set: unknown = await response.json().catch(() => undefined);
    if (!isObject(set) || !Array.isArray(set.keys)) throw new Error("it is not a JWK Set");
    return set.keys.filter(isObject);
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : cause;
    throw new Error(`The keys at ${url.origin}${url.pathname} could not be read: ${why}`, { cause });
  }
}
