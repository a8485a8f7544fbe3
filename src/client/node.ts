import { fetchClient } from "../bindings/http-client-fetch.ts";
import type { HttpTransportOptions } from "../bindings/http-transport.ts";
import type { Transport } from "../bindings/transport.ts";
import { portOf } from "./addresses.ts";
import type { Client } from "./client.ts";
import { type ConnectOptions, connectOn, HTTP_BINDINGS, type Platform } from "./connect.ts";

async function openGrpc(url: URL, { limits }: HttpTransportOptions): Promise<Transport> {
  const { grpcTransport } = await import("../bindings/grpc/client.ts");
  return grpcTransport(`${url.hostname}:${portOf(url)}`, { tls: url.protocol === "https:", limits });
}

const bindings: Platform["bindings"] = new Map([...HTTP_BINDINGS, ["GRPC", openGrpc]]);

/** Connects to the agent at a host, an origin, a path or a card's URL, over JSON-RPC, HTTP+JSON or gRPC. */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  const http = options.fetch
    ? fetchClient(options.fetch)
    : (await import("../bindings/http-client-undici.ts")).undiciClient();
  return connectOn({ http, bindings }, url, options);
}
