import { PROTOCOL_VERSION } from "../../protocol/operations.ts";

export interface HeaderOptions {
  /** Sent as `Authorization: Bearer`. */
  token?: string;
  /** HTTP headers or gRPC metadata. They count as credentials: see `allowHosts`. */
  headers?: Record<string, string>;
  /** The URIs of the extensions to activate. */
  extensions?: readonly string[];
}

export type HeaderMap = Readonly<Record<string, string>>;

/** `base` with what `options` add, under lower-case names. Extensions add up, and any other header is replaced. */
export function withHeaders(
  { token, headers = {}, extensions = [] }: HeaderOptions,
  base: HeaderMap = { "a2a-version": PROTOCOL_VERSION },
): HeaderMap {
  const merged = { ...base };
  const added = Object.entries(headers);
  if (token) added.push(["authorization", `Bearer ${token.trim()}`]);
  for (const uri of extensions) added.push(["a2a-extensions", uri]);
  for (const [given, value] of added) {
    const name = given.toLowerCase();
    // The value may be a secret, so the error leaves it out.
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || typeof value !== "string" || /[^\t\x20-\x7e]/.test(value.trim())) {
      throw new TypeError(`The header ${JSON.stringify(given)} needs a plain name and one ASCII line`);
    }
    merged[name] = name === "a2a-extensions" && merged[name] ? `${merged[name]}, ${value.trim()}` : value.trim();
  }
  return merged;
}

/** Any header but the protocol's own two and the trace context may be a secret. */
export function holdsCredentials(headers: HeaderMap): boolean {
  return Object.keys(headers).some((name) => !/^(a2a-version|a2a-extensions|traceparent|tracestate)$/.test(name));
}
