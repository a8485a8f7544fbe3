/** A server made of the official SDK 0.3 alone, on Express and grpc-js. It needs nothing of Vitest. */
import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-03/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "a2a-sdk-03/server/express";
import { A2AService, grpcService } from "a2a-sdk-03/server/grpc";
import { expressAndGrpc, OFFICIAL_CARD } from "./express-and-grpc.ts";

/** Serves an executor on loopback, on all three bindings. `card` and `extendedCard` are laid over a minimal card. */
export async function serveOfficial03(executor, { card = {}, extendedCard } = {}) {
  const { app, grpc, url, endpoints, close } = await expressAndGrpc();
  const published = {
    ...OFFICIAL_CARD,
    protocolVersion: "0.3.0",
    url: endpoints.JSONRPC,
    additionalInterfaces: Object.entries(endpoints).map(([transport, address]) => ({ url: address, transport })),
    capabilities: { streaming: true, pushNotifications: true },
    supportsAuthenticatedExtendedCard: extendedCard !== undefined,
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

  return { url, endpoints, close };
}
