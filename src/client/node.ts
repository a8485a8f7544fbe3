import { fetchClient } from "../bindings/http-client-fetch.ts";
import type { Client } from "./client.ts";
import { type ConnectOptions, connectOn, HTTP_BINDINGS } from "./connect.ts";

/** Connects to the agent at a host, an origin, a path or a card's URL, over JSON-RPC or HTTP+JSON. */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  const http = options.fetch
    ? fetchClient(options.fetch)
    : (await import("../bindings/http-client-undici.ts")).undiciClient();
  return connectOn({ http, bindings: HTTP_BINDINGS }, url, options);
}
