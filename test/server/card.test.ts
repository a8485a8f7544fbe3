import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { decode } from "../../dist/protocol/decode.js";
import { AgentCard } from "../../dist/protocol/schema-card.js";
import { BINDINGS, byName, echo, served } from "../support/served.ts";

const CARD = "/.well-known/agent-card.json";
const named = (name) => ({ ...echo, name, run: () => name });

test("The card of the smallest agent is valid, and revalidated by its ETag", async () => {
  const { url } = await served(echo);
  const current = { "a2a-version": "1.0" };
  const response = await fetch(url + CARD, { headers: current });
  const card = await response.json();
  expect(decode(AgentCard, card)).toEqual(card);
  expect(card).toMatchObject({ skills: [{ id: "echo" }], defaultInputModes: ["*/*"] });
  expect(card.supportedInterfaces.map((each) => each.url)).toEqual([url, url, new URL(url).host]);
  const status = async (tag) => (await fetch(url + CARD, { headers: { ...current, "if-none-match": tag } })).status;
  expect([await status(`W/${response.headers.get("etag")}`), await status('"old"')]).toEqual([304, 200]);
});

test("Under a public sub-path the card names it, whether or not the proxy strips it", async () => {
  const { url } = await served(echo, { url: "https://agents.test/public/" });
  for (const path of [CARD, `/public${CARD}`]) {
    expect((await (await fetch(url + path)).json()).supportedInterfaces).toMatchObject([
      { protocolBinding: "JSONRPC", url: "https://agents.test/public" },
      { protocolBinding: "HTTP+JSON", url: "https://agents.test/public" },
    ]);
  }
});

test("A public path that is also an agent's name reaches that agent either way", async () => {
  const { url } = await served([named("shop"), named("stock")], { url: "https://agents.test/shop" });
  const name = async (path) => (await (await fetch(url + path + CARD)).json()).name;
  const names = await Promise.all(["/shop", "/shop/shop", "/stock", "/shop/stock"].map(name));
  expect(names).toEqual(["shop", "shop", "stock", "stock"]);
});

test.each(BINDINGS)("Several agents share a port over %s, each with its own authentication", async (binding) => {
  const server = await served([named("Café Bot"), named("healthz"), { ...named("locked"), auth: byName }]);
  for (const { name, url } of server.agents) {
    const client = await server.client({ binding, token: "alice" }, url);
    expect(textOf(await client.send("hi"))).toBe(name);
  }
  const stranger = await server.client({ binding }, `${server.url}/locked`);
  await expect(stranger.send("hi")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
});

test("At the root of several agents the tenant chooses, and a miss lists them", async () => {
  const { url } = await served([named("a"), named("é")]);
  async function send(tenant) {
    const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: "hi" }] };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { tenant, message } });
    const headers = { "content-type": "application/json", "a2a-version": "1.0" };
    return (await fetch(url, { method: "POST", headers, body })).json();
  }
  expect(textOf((await send("é")).result.task)).toBe("é");
  expect((await send("c")).error.message).toContain("a, é");
  expect(await (await fetch(url + CARD)).text()).toContain(`${url}/a`);
  expect((await fetch(`${url}/%c3%a9${CARD}`)).status).toBe(200);
});

test.each([
  [[], {}, "no agent"],
  [[named("A b"), named("a-b")], {}, "Two agents"],
  [echo, { url: "agents.test" }, "public url"],
  [echo, { limits: { runing: 1 } }, "runing is not an option of limits"],
  [echo, { limits: { webhooks: 0 } }, "limits.webhooks"],
  [echo, { allowHosts: ["http://inner.test"] }, "not a host"],
])("Mistake %# in the options is named", async (agents, options, message) => {
  await expect(served(agents, options)).rejects.toThrow(message);
});
