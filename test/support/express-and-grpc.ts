/** What the servers of both official SDKs stand on. It needs nothing of Vitest. */
import { once } from "node:events";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express from "express";

/** An empty Express app and an empty gRPC server, listening on loopback. `endpoints` has an address for each binding. */
export async function expressAndGrpc() {
  const app = express();
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const url = `http://127.0.0.1:${http.address().port}`;
  const grpc = new Server();
  const grpcPort = await promisify(grpc.bindAsync.bind(grpc))("127.0.0.1:0", ServerCredentials.createInsecure());
  const endpoints = { JSONRPC: `${url}/jsonrpc`, "HTTP+JSON": `${url}/rest`, GRPC: `127.0.0.1:${grpcPort}` };
  async function close() {
    grpc.forceShutdown();
    const closed = once(http.close(), "close");
    http.closeAllConnections();
    await closed;
  }
  return { app, grpc, url, endpoints, close };
}

/** The fields of a minimal card that both versions have. */
export const OFFICIAL_CARD = {
  name: "official",
  description: "An agent on the official SDK",
  version: "1.0.0",
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [{ id: "official", name: "official", description: "Does as its executor says", tags: ["test"] }],
};
