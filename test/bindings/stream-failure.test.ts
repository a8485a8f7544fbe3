import { JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { A2AError, connect } from "holdfast-a2a/client";
import { describe, expect, test } from "vitest";
import { serveJsonRpc } from "../../dist/bindings/jsonrpc/server.js";
import { serveRest } from "../../dist/bindings/rest/server.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";
import { CARD_PATH, cardAt, taskIn } from "../client/mock-agent.ts";

/** A service whose stream fails after one event, as when its store goes away. */
const endpoint = {
  limits: WIRE_LIMITS,
  expose: (error) => error,
  admit: () => ({
    extensions: [],
    async *stream() {
      yield { task: taskIn("WORKING") };
      throw new A2AError("UNAVAILABLE", "The store is down");
    },
  }),
};

describe.each([
  ["JSONRPC", JsonRpcTransportFactory],
  ["HTTP+JSON", RestTransportFactory],
])("a failure in the middle of a %s stream", (binding, Factory) => {
  const card = cardAt("https://agent.test", binding);

  async function fetch(url, init) {
    const incoming = new Request(url, init);
    const { pathname } = new URL(url);
    if (pathname === CARD_PATH) return Response.json(card);
    const header = (name) => incoming.headers.get(name) ?? undefined;
    const request = { method: incoming.method, header, text: () => incoming.text() };
    const { body, ...head } = await (pathname === "/"
      ? serveJsonRpc(request, endpoint)
      : serveRest(request, pathname, endpoint));
    return new Response(ReadableStream.from(body).pipeThrough(new TextEncoderStream()), head);
  }

  test("reaches our client as that error", async () => {
    const events = (await connect("agent.test", { fetch, retry: false })).subscribeToTask({ id: "t1" });
    expect((await events.next()).value.task.id).toBe("t1");
    await expect(events.next()).rejects.toMatchObject({ code: "UNAVAILABLE", message: "The store is down" });
  });

  test("reaches the official client as an error", async () => {
    const transport = await new Factory({ fetchImpl: fetch }).create("https://agent.test", card);
    const events = transport.resubscribeTask({ id: "t1", tenant: "" });
    expect((await events.next()).value.payload.value.id).toBe("t1");
    await expect(events.next()).rejects.toThrow("The store is down");
  });
});
