/** Requests, bounded in size and time, to URLs that came from another party: keys, token endpoints, files. */

import { httpUrl } from "../network/urls.ts";
import { ConnectionError } from "../transport.ts";
import { type HttpClient, isRedirect, readBytes } from "./client.ts";

const MAX_REDIRECTS = 5;

export interface BoundedRequest {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: string;
  readonly signal?: AbortSignal;
  /** 1 MiB when left out. */
  readonly maxBytes?: number;
  /** For the whole exchange. 30 when left out. */
  readonly seconds?: number;
  /** Follows redirects, without the headers and never from https down to http. Otherwise one is an error. */
  readonly follow?: boolean;
}

/** Like `fetch`, behind the guard, and with the body read within its bounds. */
export type BoundedFetch = (url: string | URL, request?: BoundedRequest) => Promise<Response>;

/** A redirect was not to be followed, led from https to http or to no web address, or was one too many. */
export class UnsafeRedirectError extends ConnectionError {}

export function boundedFetch(http: HttpClient): BoundedFetch {
  return async (
    given,
    { method = "GET", headers = {}, body, signal, maxBytes = 1 << 20, seconds = 30, follow } = {},
  ) => {
    let url = httpUrl(String(given));
    if (url === undefined) throw new ConnectionError(`${JSON.stringify(given)} is not an http or https URL`);
    const first = url.origin;
    return withTimeout(seconds, `${first} did not answer`, signal, async (signal) => {
      for (let hops = 0; url && hops <= MAX_REDIRECTS; hops++) {
        const { origin, pathname, search }: URL = url;
        const reply = await http.send({
          method,
          origin,
          path: pathname + search,
          headers: hops ? {} : headers,
          body,
          signal,
        });
        if (!isRedirect(reply)) {
          const bytes = await readBytes(reply, maxBytes);
          if (reply.status > 599) throw new ConnectionError(`${origin} answered with HTTP ${reply.status}`);
          const type = reply.header("content-type") ?? "application/octet-stream";
          return new Response(bytes.length ? new Uint8Array(bytes) : null, {
            status: reply.status,
            headers: { "content-type": type },
          });
        }
        reply.cancel();
        url = follow ? redirectOf(url, reply.header("location")) : undefined;
      }
      throw new UnsafeRedirectError(`${first} answered with a redirect that is not safe to follow`);
    });
  };
}

/** Where a redirect leads, unless that is from https to http. */
export function redirectOf(url: URL, location: string | undefined): URL | undefined {
  const next = location === undefined ? undefined : httpUrl(location, url);
  return url.protocol === "https:" && next?.protocol === "http:" ? undefined : next;
}

/** Runs `work` with a signal that aborts when `signal` does, or after `seconds`. */
export async function withTimeout<T>(
  seconds: number,
  timeoutMessage: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const onAbort = (): void => deadline.abort(signal?.reason);
  const onTimeout = (): void => deadline.abort(new ConnectionError(`${timeoutMessage} within ${seconds} seconds`));
  const timer = setTimeout(onTimeout, seconds * 1000);
  try {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", onAbort);
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
  }
}
