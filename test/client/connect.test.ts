import { connect as connectWithFetch } from "holdfast-a2a/client";
import { describe, expect, test } from "vitest";
import { connect } from "../../dist/client/platforms/node.js";
import { CARD_PATH, cardAt, mockFetch, mockServer, taskIn } from "./mock-agent.ts";

/** Serves, at `cardPath` alone, the card of an agent that answers at `agentPath`. */
const serveCard = (cardPath, agentPath) =>
  mockServer(({ path, url, json }) => (path === cardPath ? json(cardAt(url + agentPath)) : json({}, 404)));

describe("finding the card", () => {
  test.each([
    ["an origin", CARD_PATH, "/"],
    ["a path, with the card under it", `/agents/a${CARD_PATH}`, "/agents/a/"],
    ["a path, with the card only at the origin", CARD_PATH, "/agents/a"],
    ["a card's URL", "/cards/a.json", "/cards/a.json"],
    ["a card's URL without an extension", "/card", "/card"],
  ])("from %s", async (_, cardPath, given) => {
    const { url } = await serveCard(cardPath, "/agents/a");
    const client = await connect(url + given);
    expect(client).toMatchObject({ url: url + given, card: { name: "mock" }, interface: { url: `${url}/agents/a` } });
  });

  test.each([
    ["agent.test", "https://agent.test"],
    [" Agent.Test:8443/a ", "https://agent.test:8443/a"],
    ["localhost:4100", "http://localhost:4100"],
    ["[::1]:4100", "http://[::1]:4100"],
  ])("the host %j means %s", async (given, meant) => {
    const { fetch, calls } = mockFetch(cardAt(meant));
    await connect(given, { fetch });
    expect(calls[0].url).toBe(meant + CARD_PATH);
  });

  test("a mistyped path does not reach the agent at the origin", async () => {
    const { url } = await serveCard(CARD_PATH, "/");
    await expect(connect(`${url}/typo`)).rejects.toThrow(/No Agent Card.*does not answer under \/typo/);
  });

  test("a site without a card gives every place that was tried", async () => {
    const { url } = await mockServer(({ response }) => response.end("<html>"));
    await expect(connect(url)).rejects.toThrow(
      `Tried ${url}${CARD_PATH} (not a card), ${url}/.well-known/agent.json (not a card), ${url}/ (not a card)`,
    );
  });

  test("a card saved with a byte-order mark is read", async () => {
    const { url } = await mockServer((call) => call.response.end(`\uFEFF${JSON.stringify(cardAt(call.url))}`));
    expect((await connect(url)).card.name).toBe("mock");
  });

  test("a card behind authentication needs the token", async () => {
    const { url } = await mockServer((call) =>
      call.headers.authorization === "Bearer secret" ? call.json(cardAt(call.url)) : call.json({}, 401),
    );
    await expect(connect(url)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
    expect((await connect(url, { token: "secret\r\n" })).card.name).toBe("mock");
  });

  test("an abort ends the search, and so does a loop of redirects", async () => {
    const stop = new AbortController();
    const silent = await mockServer(() => stop.abort("enough"));
    await expect(connect(silent.url, { signal: stop.signal })).rejects.toBe("enough");
    const loop = await mockServer(({ json }) => json({}, 302, { location: "/again" }));
    await expect(connect(loop.url)).rejects.toThrow(/more than 5 times/);
  });

  test.each(["", "ftp://agent.test", "two words", "https://me:secret@agent.test"])("%j is refused", async (given) => {
    const error = await connect(given, { fetch: mockFetch({}).fetch }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TypeError);
    expect(error.message).not.toContain("secret");
  });
});

describe("choosing an interface", () => {
  const entry = (protocolBinding, protocolVersion) => ({ url: "https://agent.test", protocolBinding, protocolVersion });
  const offering = (...supportedInterfaces) => ({ fetch: mockFetch({ name: "mock", supportedInterfaces }).fetch });

  test("the first usable one wins, unless a binding is asked for", async () => {
    const usable = [entry("HTTP+JSON", "1.0.1"), entry("JSONRPC", "1.0")];
    const options = offering(entry("GRPC", "1.0"), entry("JSONRPC", "0.3"), ...usable);
    expect((await connectWithFetch("agent.test", options)).interface).toEqual(usable[0]);
    expect((await connectWithFetch("agent.test", { ...options, binding: "JSONRPC" })).interface).toEqual(usable[1]);
  });

  test("without a match, the error says what is on offer", async () => {
    await expect(connect("agent.test", { ...offering(entry("JSONRPC", "1.0")), binding: "GRPC" })).rejects.toThrow(
      /JSONRPC 1\.0.*asked for GRPC/,
    );
    const oldCard = { fetch: mockFetch({ name: "old", url: "https://agent.test", protocolVersion: "0.3.0" }).fetch };
    for (const options of [offering(entry("JSONRPC", "0.3")), oldCard]) {
      await expect(connect("agent.test", { ...options, version: "1.0" })).rejects.toMatchObject({
        code: "VERSION_NOT_SUPPORTED",
        message: expect.stringContaining("0.3"),
      });
    }
  });

  test.each([
    ["http://0.0.0.0:8000/rpc", "http://localhost:32768"],
    ["http://[::]:8000/rpc", "https://agent.test"],
    ["http://localhost:8000/rpc", "https://agent.test"],
    ["http://localhost:8000/rpc", "http://127.0.0.1:8000"],
    ["/rpc", "https://agent.test"],
  ])("a card that advertises %s is called where it was found, at %s", async (advertised, origin) => {
    const { fetch, calls } = mockFetch(cardAt(advertised));
    await (await connect(origin, { fetch, token: "secret" })).send("hi");
    expect(calls[1]).toMatchObject({ url: `${origin}/rpc`, headers: { authorization: "Bearer secret" } });
  });
});

describe("credentials", () => {
  describe.each(["https://other.test", "https://agent.test:8443", "http://agent.test:8080"])(
    "a card naming %s",
    (other) => {
      test("gets none, whether they are the client's or one call's", async () => {
        const { fetch, calls } = mockFetch(cardAt(other));
        await expect(connect("agent.test", { fetch, token: "secret" })).rejects.toThrow(/allowHosts/);
        await expect(connect("agent.test", { fetch, headers: { "X-Key": "secret" } })).rejects.toThrow(/allowHosts/);
        const client = await connect("agent.test", { fetch, resolve: async () => ["8.8.8.8"] });
        await expect(client.send("hi", { headers: { "X-Key": "secret" } })).rejects.toThrow(/allowHosts/);
        expect(calls.filter(({ url }) => url.startsWith(other))).toEqual([]);
        const plain = client.send("hi", { extensions: ["urn:x"] });
        if (other.startsWith("https:")) expect(await plain).toEqual(taskIn("COMPLETED"));
        else await expect(plain).rejects.toThrow(/only over https/);
      });

      test("gets them once its host is allowed", async () => {
        const { fetch, calls } = mockFetch(cardAt(other));
        await (await connect("agent.test", { fetch, token: "secret", allowHosts: [other] })).send("hi");
        expect(calls[1].headers.authorization).toBe("Bearer secret");
      });
    },
  );

  test.each([connect, connectWithFetch])("they do not follow a card's redirect", async (connectTo) => {
    const other = await mockServer(({ json }) => json(cardAt(named.url)));
    const named = await mockServer(({ json }) => json({}, 302, { location: `${other.url}/card` }));
    await connectTo(named.url, { token: "secret", headers: { "x-key": "secret" } });
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests)).not.toContain("secret");
  });

  test("a header that holds a line break is refused, without being shown", async () => {
    const error = await connect("agent.test", { fetch: mockFetch({}).fetch, token: "secret\r\nx: y" }).catch(
      (thrown) => thrown,
    );
    expect(error.message).toMatch(/"authorization" needs/);
    expect(error.message).not.toContain("secret");
  });
});
