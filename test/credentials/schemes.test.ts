import { apiKey, basic, bearer, connect, mutualTls, textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { cardAt, mockFetch } from "../client/mock-agent.ts";
import { certificates } from "../support/certificates.ts";
import { BINDINGS, byName, collect, echo, served } from "../support/served.ts";

const whoAmI = (auth) => ({ ...echo, auth, run: (task) => task.caller.id });
const asId = (id) => ({ id });
const byPassword = basic((user, password) => asId(`${user}/${password}`));

describe.each(BINDINGS)("over %s", (binding) => {
  test.each([
    ["an API key in a header", apiKey(asId, { header: "X-Key" }), { apiKey: "k1\n" }, "k1"],
    ["an API key in the query", apiKey(asId, { query: "key" }), { apiKey: "a&b+c=" }, "a&b+c="],
    ["an API key in a cookie", apiKey(asId, { cookie: "key" }), { apiKey: "k1", headers: { cookie: "a=b" } }, "k1"],
    ["a password", byPassword, { basic: { username: "zoë", password: "p:€" } }, "zoë/p:€"],
    ["a token", byName, { token: "t1" }, "t1"],
    ["a token function", byName, { token: async () => "t1" }, "t1"],
    ["the alternative that was given", [byName, byPassword, apiKey(asId)], { apiKey: "k1" }, "k1"],
  ])("%s is applied", async (_, auth, options, id) => {
    const client = await (await served(whoAmI(auth))).client({ binding, ...options });
    const task = await client.send("hi");
    expect(textOf(await client.getTask({ id: task.id, historyLength: 1 }))).toBe(id);
    expect((await collect(client.stream("hi"))).map(textOf).join("")).toBe(id);
  });

  test("a token function is told which token was refused", async () => {
    const server = await served(whoAmI(bearer((token) => (token === "after-old" ? asId(token) : undefined))));
    const client = await server.client({ binding, token: ({ rejected }) => (rejected ? `after-${rejected}` : "old") });
    expect(textOf(await client.send("hi"))).toBe("after-old");
  });

  test("the error says what the card requires", async () => {
    const server = await served(whoAmI([byName, apiKey(asId)]));
    const wanted = /requires a bearer token \(token\), or an API key \(apiKey\)/;
    await expect(server.client({ binding, basic: { username: "a", password: "b" } })).rejects.toThrow(wanted);
    await expect((await server.client({ binding })).send("hi")).rejects.toThrow(wanted);
  });

  test("a client certificate and a private CA are used, by address and by name", async () => {
    const { ca, server: own, alice, strangerCa } = certificates();
    const server = await served(whoAmI(mutualTls(({ subject }) => asId(subject))), { tls: { ...own, ca } });
    for (const url of [server.url, server.url.replace("127.0.0.1", "localhost")]) {
      const client = await server.client({ binding, tls: { ...alice, ca: Buffer.from(`\uFEFF${ca}`) } }, url);
      expect(textOf(await client.send("hi"))).toContain("alice");
    }
    await expect((await server.client({ binding, tls: { ca } })).send("hi")).rejects.toThrow(/client certificate/);
    await expect(server.client({ binding, tls: { ca: strangerCa } })).rejects.toThrow(/certificate/);
  });

  test("a certificate for another name is refused", async () => {
    const { ca, server: own } = certificates();
    const other = await served(echo, { tls: { ...certificates().issue("other", "DNS:other.test"), ca } });
    const server = await served(echo, { tls: { ...own, ca }, url: other.url.replace("127.0.0.1", "agent.test") });
    const client = await server.client({ binding, tls: { ca }, resolve: async () => ["127.0.0.1"] });
    await expect(client.send("hi")).rejects.toMatchObject({
      message: expect.stringContaining("altnames"),
      unsent: true,
      lasting: true,
    });
  });
});

describe("with a card that requires two keys", () => {
  const key = (location, name) => ({ apiKeySecurityScheme: { location, name } });
  const cardOn = (url) => ({
    ...cardAt(url),
    securitySchemes: { app: key("header", "X-App"), user: key("query", "user") },
    securityRequirements: [{ schemes: { app: {}, user: {} } }],
  });
  const both = { app: "a", user: "u" };

  test("both are needed, and each goes to its place", async () => {
    const { fetch, calls } = mockFetch(cardOn("https://agent.test"));
    await expect(connect("agent.test", { fetch, apiKey: { app: "a" } })).rejects.toThrow(/do not meet/);
    await (await connect("agent.test", { fetch, apiKey: both })).send("hi");
    expect(calls.at(-1)).toMatchObject({ url: "https://agent.test/?user=u", headers: { "x-app": "a" } });
  });

  test("neither goes to another host", async () => {
    const { fetch } = mockFetch(cardOn("https://other.test"));
    await expect(connect("agent.test", { fetch, apiKey: both })).rejects.toThrow(/directs calls to/);
  });

  test("nothing goes in clear text until the http origin is allowed", async () => {
    const url = "http://agent.test";
    const { fetch, calls } = mockFetch(cardOn(url));
    await expect(connect(url, { fetch, token: "t" })).rejects.toThrow(/not encrypted/);
    expect(calls).toEqual([]);
    await expect(connect(url, { fetch, apiKey: both, allowHosts: ["agent.test"] })).rejects.toThrow(/not encrypted/);
    await (await connect(url, { fetch, apiKey: both, allowHosts: [url] })).send("hi");
    expect(calls.at(-1).headers["x-app"]).toBe("a");
  });
});

test("a path in place of a certificate is named as the mistake", async () => {
  await expect(connect("agent.test", { tls: { ca: "./ca.pem" }, resolve: async () => [] })).rejects.toThrow(
    /contents of a PEM file/,
  );
});

test("https to a port that serves plain HTTP names the cause", async () => {
  const { url } = await served(echo);
  await expect(connect(url.replace("http", "https"))).rejects.toThrow(/does not speak TLS.*http:\/\//);
});
