/** `holdfast-a2a/client`: the client for any runtime that has `fetch`. Nothing that it imports needs Node. */
import { fetchClient } from "../bindings/http-client-fetch.ts";
import { guardedByName } from "../bindings/peers.ts";
import { destinations } from "./addresses.ts";
import type { Client } from "./client.ts";
import { type ConnectOptions, connectOn, HTTP_BINDINGS } from "./connect.ts";

export { ConnectionError } from "../bindings/transport.ts";
export { type Content, type PartInput, textOf } from "../protocol/content.ts";
export type { Duration } from "../protocol/duration.ts";
export { A2AError, type ErrorCode } from "../protocol/errors.ts";
export type { WireLimits } from "../protocol/limits.ts";
export type * from "../protocol/schema.ts";
export type * from "../protocol/schema-card.ts";
export type * from "../protocol/schema-requests.ts";
export type { Json, JsonObject } from "../protocol/shape.ts";
export { isInterrupted, isTerminal } from "../protocol/states.ts";
export type { CardSignature } from "../security/signatures/verify-card.ts";
export type { CallOptions, Client, FollowOptions, Reply, SendOptions } from "./client.ts";
export type { Binding, ConnectOptions } from "./connect.ts";
export type { TokenSource } from "./credentials.ts";
export type * from "./oauth/options.ts";
export type { TrustPolicy } from "./trust.ts";

/** Connects to the agent at a host, an origin, a path or a card's URL, over JSON-RPC or HTTP+JSON. */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  if (options.tls) throw new TypeError("`tls` needs Node: import `connect` from holdfast-a2a");
  const places = destinations(url, options);
  const http = guardedByName(fetchClient(options.fetch ?? fetch), places.reach);
  return connectOn({ http, places, bindings: HTTP_BINDINGS }, url, options);
}
