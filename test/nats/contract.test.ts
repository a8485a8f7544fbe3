import { randomUUID } from "node:crypto";
import { connect, serve } from "holdfast-a2a";
import { pino } from "pino";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { describeIsolation } from "../auth/matrix.ts";
import { bindingContract } from "../bindings/contract.ts";
import { describeWithNats, type Nats, startNats } from "../support/nats.ts";

describeWithNats("NATS", () => {
  let broker: Nats;
  beforeAll(async () => {
    broker = await startNats();
  });
  afterAll(() => broker.close());

  /** Under a name of its own, or it would be a replica of the last. */
  const host = (agent, options) => serve(agent, { ...options, nats: `${broker.url}/${randomUUID()}` });

  // The contract's webhooks need an HTTP address, so this server has a port, and the client takes NATS from its card.
  bindingContract(
    async (url, options) => {
      const client = await connect(url, { binding: "urn:holdfast:nats", allowHosts: [broker.url], ...options });
      expect(client.interface.url).toMatch(/^nats:/);
      return client;
    },
    {},
    host,
  );

  describeIsolation("NATS alone", async (agent) => {
    const server = await host(agent, { store: "memory:", allowHosts: ["127.0.0.1"], logger: pino({ enabled: false }) });
    onTestFinished(() => server.close());
    return async (token) => {
      const client = await connect(server.agents[0].url, { token });
      onTestFinished(() => client.close());
      return client;
    };
  });
});
