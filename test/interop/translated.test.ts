/** Clients of 1.0 that are made to call our server in 0.3. */
import { connect, serve } from "holdfast-a2a";
import { afterAll, beforeAll, describe } from "vitest";
import { connectOfficial } from "../support/official-client.ts";
import { agent, options } from "./agent.ts";
import { BINDINGS, GAPS_03, interoperates } from "./contract.ts";

let server: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  server = await serve(agent, options);
});
afterAll(() => server.close());

const headers = { authorization: "Bearer open-sesame" };

describe.each(BINDINGS)("our client, calling our server in 0.3 over %s", (binding) => {
  let client: Awaited<ReturnType<typeof connect>>;
  beforeAll(async () => {
    client = await connect(server.url, { binding, headers, version: "0.3" });
  });
  afterAll(() => client.close());

  interoperates(
    () => client,
    (error) => error.code ?? error,
    GAPS_03,
  );
});

/** What its translation drops from the proto. Protobuf also cannot tell a history length of 0 from none. */
const DROPPED = ["part details", "append", "artifact extensions"];
const ITS_GAPS = { JSONRPC: [], "HTTP+JSON": DROPPED, GRPC: [...DROPPED, "no history"] };

describe.each(BINDINGS)("the official 1.3 client, calling our server in 0.3 over %s", (binding) => {
  let client: Awaited<ReturnType<typeof connectOfficial>>;
  beforeAll(async () => {
    client = await connectOfficial(server.url, { binding, headers, version: "0.3" });
  });

  interoperates(
    () => client,
    (error) => error.reason ?? error.cause?.reason ?? error,
    [...GAPS_03, ...ITS_GAPS[binding]],
  );
});
