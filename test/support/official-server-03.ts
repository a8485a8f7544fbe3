/** A server made of the official SDK 0.3 alone, on Express and grpc-js. It needs nothing of Vitest. */
import { once } from "node:events";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-03/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "a2a-sdk-03/server/express";
import { A2AService, grpcService } from "a2a-sdk-03/server/grpc";
import express from "express";

/** Serves an executor on loopback, on all three bindings. `card` and `extendedCard` are laid over a minimal card. */
export async function serveOfficial03(executor, { card = {}, extendedCard } = {}) {
  const app = express();
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const url = `http://127.0.0.1:${http.address().port}`;
  const grpc = new Server();
  const grpcPort = await promisify(grpc.bindAsync.bind(grpc))("127.0.0.1:0", ServerCredentials.createInsecure());

  const endpoints = { JSONRPC: `${url}/jsonrpc`, "HTTP+JSON": `${url}/rest`, GRPC: `127.0.0.1:${grpcPort}` };
  const published = {
    name: "official",
    description: "An agent on the official SDK 0.3",
    version: "1.0.0",
    protocolVersion: "0.3.0",
    url: endpoints.JSONRPC,
    additionalInterfaces: Object.entries(endpoints).map(([transport, address]) => ({ url: address, transport })),
    capabilities: { streaming: true, pushNotifications: true },
    supportsAuthenticatedExtendedCard: extendedCard !== undefined,
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [{ id: "official", name: "official", description: "Does as its executor says", tags: ["test"] }],
    ...card,
  };
  const extended = extendedCard && (async () => ({ ...published, ...extendedCard }));
  const defaults = [undefined, undefined, undefined];
  const requestHandler = new DefaultRequestHandler(published, new InMemoryTaskStore(), executor, ...defaults, extended);

  const handling = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/jsonrpc", jsonRpcHandler(handling));
  app.use("/rest", restHandler(handling));
  grpc.addService(A2AService, grpcService(handling));

  return {
    url,
    endpoints,
    async close() {
      grpc.forceShutdown();
      const closed = once(http.close(), "close");
      http.closeAllConnections();
      await closed;
    },
  };
}
