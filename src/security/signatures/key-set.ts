import { type HttpClient, readText } from "../../bindings/http-client.ts";
import { isObject } from "../../protocol/decode.ts";
import type { Key } from "./keys.ts";

const KEY_SET_BYTES = 64 * 1024;
const KEY_SET_WAIT = 5000;

/** The keys of the JWK Set at `url`, within bounds of size and time. It follows no redirect. */
export async function fetchKeySet(http: HttpClient, url: URL, signal?: AbortSignal): Promise<Key[]> {
  const { origin, pathname, search } = url;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error(`no answer within ${KEY_SET_WAIT} ms`)), KEY_SET_WAIT);
  try {
    const reply = await http.send({
      method: "GET",
      origin,
      path: pathname + search,
      headers: { accept: "application/jwk-set+json, application/json" },
      signal: AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal]),
    });
    const text = await readText(reply, KEY_SET_BYTES);
    if (reply.status !== 200) throw new Error(`HTTP ${reply.status}`);
    const set: unknown = await new Response(text).json().catch(() => undefined);
    if (!isObject(set) || !Array.isArray(set.keys)) throw new Error("it is not a JWK Set");
    return set.keys.filter(isObject);
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : cause;
    throw new Error(`The keys at ${origin}${pathname} could not be read: ${why}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}
