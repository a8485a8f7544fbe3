import { connect } from "holdfast-a2a";
import { describe, onTestFinished } from "vitest";
import { describeIsolation } from "../auth/matrix.ts";
import { bindingContract } from "../bindings/contract.ts";
import { BINDINGS } from "../support/served.ts";
import { serveThroughHub } from "./gateway-support.ts";

describe.each(BINDINGS)("%s through the hub", (binding) => {
  // The extended card is the one that the agent shows the hub, and the contract expects Ada's.
  bindingContract(
    (url, options) => connect(url, { binding, ...options }),
    {},
    (agent, options) => serveThroughHub(agent, options, "ada"),
  );

  describeIsolation(
    "the hub",
    async (agent) => {
      const { url, close } = await serveThroughHub(agent);
      onTestFinished(close);
      return async (token) => {
        const client = await connect(url, { binding, token, retry: false, breaker: false });
        onTestFinished(client.close);
        return client;
      };
    },
    binding !== "GRPC",
  );
});
