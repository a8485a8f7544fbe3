import { promises as dns } from "node:dns";
import { connect, textOf } from "holdfast-a2a";
import { connect as portable } from "holdfast-a2a/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { undiciClient } from "../../dist/bindings/http/undici-client.js";
import { AddressPolicy } from "../../dist/bindings/network/address-policy.js";
import { OutboundGuard } from "../../dist/security/outbound.js";
import { BINDINGS, echo, served } from "../support/served.ts";
import { CARD_PATH, cardAt, mockAgent, mockFetch, mockServer } from "./mock-agent.ts";

const REFUSED = /private, loopback or link-local/;
const resolve = async () => ["127.0.0.1"];

describe("the rules", () => {
  const typed = new URL("https://agent.test");
  const other = new URL("https://other.test");
  function cardFrom(...addresses) {
    const reach = new AddressPolicy([], typed);
    for (const address of addresses) reach.connected(typed, address);
    reach.cardFound();
    return reach;
  }
  const all = ["8.8.8.8", "10.0.0.5", "fd12::1", "127.0.0.1", "::ffff:7f00:1", "169.254.1.1", "64:ff9b::a00:1"];

  test.each([
    [["8.8.4.4"], ["8.8.8.8"]],
    [["192.168.0.2"], ["8.8.8.8", "10.0.0.5", "fd12::1"]],
    [["::1"], ["8.8.8.8", "127.0.0.1", "::ffff:7f00:1"]],
    [["169.254.1.2"], ["8.8.8.8"]],
    [["127.0.0.1", "8.8.4.4"], ["8.8.8.8"]],
  ])("a card that came through %j may name %j", (through, usable) => {
    expect(cardFrom(...through).usable(other, all)).toEqual(usable);
  });

  test("a typed name may be private, but cannot turn private", () => {
    expect(new AddressPolicy([], typed).usable(typed, ["10.0.0.5"])).toEqual(["10.0.0.5"]);
    expect(() => cardFrom("8.8.4.4").usable(typed, ["10.0.0.5"])).toThrow(REFUSED);
  });
});

describe("a public card, behind a mock fetch", () => {
  test.each(["10.0.0.5", "0xa000005", "[::ffff:10.0.0.5]", "169.254.1.1", "[fe80::1]"])(
    "cannot direct calls, its own redirect or a file to %s",
    async (host) => {
      const { fetch, calls } = mockFetch(cardAt(`https://${host}`));
      const client = await connect("agent.test", { fetch });
      await expect(client.send("hi")).rejects.toThrow(REFUSED);
      await expect(client.download(`https://${host}/file`)).rejects.toThrow(REFUSED);
      expect(calls).toHaveLength(1);
      await expect(connect("agent.test", { fetch: async () => Response.redirect(`https://${host}`) })).rejects.toThrow(
        REFUSED,
      );
    },
  );

  test.each([
    ["Node's", connect],
    ["the portable", portable],
  ])("cannot lead %s client to a name with a private address, or to one that could get it", async (_, connect) => {
    const { fetch, calls } = mockFetch(cardAt("https://inner.test"));
    const resolve = async (name) => (name === "inner.test" ? ["8.8.8.8", "10.0.0.5"] : ["8.8.8.8"]);
    const client = await connect("agent.test", { fetch, resolve });
    await expect(client.send("hi")).rejects.toThrow(REFUSED);
    await expect(client.download("http://files.test/file")).rejects.toThrow(/only over https/);
    expect(calls).toHaveLength(1);
    await client.download(`https://files.test${CARD_PATH}`);
    await (await connect("agent.test", { fetch, resolve, allowHosts: ["inner.test"] })).send("hi");
  });

  test.each([
    ["Node's", connect],
    ["the portable", portable],
  ])("cannot have %s client look up or call a name under .invalid", async (_, connect) => {
    const lookup = vi.spyOn(dns, "lookup").mockRejectedValue(new Error("There is no name server"));
    onTestFinished(() => lookup.mockRestore());
    const { fetch, calls } = mockFetch(cardAt("https://agent.invalid"));
    const client = await connect("agent.test", { fetch, retry: false });
    await expect(client.send("hi")).rejects.toThrow("The name agent.invalid does not exist");
    expect(calls).toHaveLength(1);
    // Any other name may be one that only a proxy knows.
    await client.download(`https://files.test${CARD_PATH}`);
    expect(lookup.mock.calls.map(([name]) => name)).toEqual(["files.test"]);
  });

  test("cannot have a private provider asked, unless its range is allowed", async () => {
    const securitySchemes = {
      id: { openIdConnectSecurityScheme: { openIdConnectUrl: `https://10.0.0.5${CARD_PATH}` } },
    };
    const options = {
      fetch: mockFetch({ ...cardAt("https://agent.test"), securitySchemes }).fetch,
      oauth: { clientId: "app" },
    };
    await expect(connect("agent.test", options)).rejects.toThrow(REFUSED);
    await expect(connect("agent.test", { ...options, allowHosts: ["10.0.0.0/8"] })).rejects.toThrow(
      /No OAuth metadata/,
    );
  });

  test("cannot direct gRPC to a name that resolves to loopback, unless that is allowed", async () => {
    const inner = `inner.test:${new URL((await served(echo)).url).port}`;
    const options = { fetch: mockFetch(cardAt(inner, "GRPC")).fetch, resolve };
    await expect((await connect("http://agent.test", options)).send("hi")).rejects.toThrow(REFUSED);
    const client = await connect("http://agent.test", { ...options, allowHosts: [inner] });
    expect(textOf(await client.send("hi"))).toBe("hi");
    client.close();
  });
});

test("after a public card, no HTTP connection is opened to loopback, by address or by name", async () => {
  const { url, requests } = await mockServer(({ json }) => json({}));
  const typed = new URL(url.replace("127.0.0.1", "agent.test"));
  const reach = new AddressPolicy([], typed);
  reach.connected(typed, "8.8.4.4");
  reach.cardFound();
  const http = undiciClient(() => new OutboundGuard({ resolve }, reach).connector());
  for (const origin of [url, typed.origin, url.replace("127.0.0.1", "inner.test")]) {
    await expect(http.send({ method: "GET", origin, path: "/", headers: {} })).rejects.toThrow(REFUSED);
  }
  http.close();
  expect(requests).toEqual([]);
});

test.each(BINDINGS)("a local card may name another local address, for %s", async (binding) => {
  const { url } = await served(echo);
  const front = await mockServer(({ json }) => json(cardAt(url, binding)));
  const client = await connect(front.url);
  expect(textOf(await client.send("hi"))).toBe("hi");
  client.close();
});

test("a file comes without credentials, along a redirect, and within the limit", async () => {
  const { url, requests } = await mockAgent("JSONRPC", ({ path, json, response }) =>
    path === "/moved" ? json({}, 302, { location: "/3" }) : response.end("x".repeat(Number(path.slice(1)))),
  );
  const client = await connect(url, { token: "secret", limits: { messageBytes: 1000 } });
  expect(await client.download(`${url}/moved`)).toEqual(new TextEncoder().encode("xxx"));
  await expect(client.download(`${url}/1001`)).rejects.toMatchObject({ code: "TOO_LARGE" });
  await expect(client.download("file:///notes.txt")).rejects.toThrow(/not an http/);
  expect(JSON.stringify(requests.slice(1))).not.toContain("secret");
});

test("a name under localhost leads nowhere but to loopback", () => {
  const typed = new URL("http://agent.localhost");
  expect(new AddressPolicy([], typed).usable(typed, ["8.8.4.4", "127.0.0.1"])).toEqual(["127.0.0.1"]);
  expect(() => new AddressPolicy([], typed).usable(typed, ["8.8.4.4"])).toThrow("resolves to another");
});

test.each(["localhost", "localhost.", "[::ffff:127.0.0.1]"])(
  "a public card's %s means where the card is, and gives no file",
  async (host) => {
    const { fetch } = mockFetch(cardAt(`https://${host}`));
    const hosts = new Set();
    const client = await connect("agent.test", {
      fetch(url, init) {
        hosts.add(new URL(url).hostname);
        return fetch(url, init);
      },
    });
    await client.send("hi");
    await expect(client.download(`https://${host}/file`)).rejects.toThrow(REFUSED);
    expect([...hosts]).toEqual(["agent.test"]);
  },
);
