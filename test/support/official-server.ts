/** A server made of the official SDK alone, on Express and grpc-js. It needs nothing of Vitest. */
import { AGENT_CARD_PATH, AgentCard, StreamResponse } from "@a2a-js/sdk";
import { LegacyA2AService, legacyGrpcService } from "@a2a-js/sdk/compat/v0_3/server/grpc";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { expressAndGrpc, OFFICIAL_CARD } from "./express-and-grpc.ts";

/** Publishes one event, given as the wire's JSON, on an executor's bus. */
export function publish(bus, event) {
  const { $case, value } = StreamResponse.fromJSON(event).payload;
  bus.publish(AgentEvent[$case](value));
}

/**
 * Serves an official `AgentExecutor` on loopback, on all three bindings. `card` and `extendedCard` are the wire's JSON,
 * laid over a minimal card. `endpoints` gives the address of each binding. With `version: "0.3"` it speaks
 * through its compatibility layer.
 */
export async function serveOfficial(
  executor,
  { store = new InMemoryTaskStore(), card = {}, extendedCard, version = "1.0" } = {},
) {
  const { app, grpc, url, endpoints, close } = await expressAndGrpc();
  const published = {
    ...OFFICIAL_CARD,
    supportedInterfaces: Object.entries(endpoints).map(([protocolBinding, address]) => ({
      url: address,
      protocolBinding,
      protocolVersion: version,
    })),
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: extendedCard !== undefined },
    ...card,
  };
  const extended = extendedCard && (async () => AgentCard.fromJSON({ ...published, ...extendedCard }));
  const defaults = [undefined, undefined, undefined];
  const requestHandler = new DefaultRequestHandler(
    AgentCard.fromJSON(published),
    store,
    executor,
    ...defaults,
    extended,
    undefined,
    { validateInputModes: "defaultInputModes" in card },
  );

  const handling = {
    requestHandler,
    userBuilder: UserBuilder.noAuthentication,
    legacyCompat: { enabled: version === "0.3" },
  };
  app.use(`/${AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/jsonrpc", jsonRpcHandler(handling));
  app.use("/rest", restHandler(handling));
  if (version === "0.3") grpc.addService(LegacyA2AService, legacyGrpcService(handling));
  else grpc.addService(A2AService, grpcService(handling));

  return { url, endpoints, close };
}
