import { BINDINGS, served } from "../support/served.ts";
import { describeIsolation } from "./matrix.ts";

for (const binding of BINDINGS) {
  describeIsolation(binding, async (agent) => {
    const server = await served(agent, { allowHosts: ["127.0.0.1"] });
    return (token) => server.client({ binding, token });
  });
}
