import { expect, test } from "vitest";
import { hubBefore } from "../hub/gateway-support.ts";
import { byName, echo, served } from "../support/served.ts";
import { openConsole } from "./console-page.ts";
import { opened, plainServer, visit } from "./server-support.ts";

const skilled = (name, description, id, tags) => ({
  name,
  description,
  skills: [{ id, name: id, description, tags }],
  run: (task) => `${name} heard ${task.text}`,
});

test("a hub's agents are listed, searched and filtered, and one is opened and tried", async (context) => {
  const agents = [
    await served(skilled("Travel", "Books flights and hotels.", "book-trip", ["travel", "flights"])),
    await served(skilled("Billing", "Reads <b>invoices</b> and pays them.", "pay-invoice", ["finance"])),
  ].map(({ url }) => url);
  const { root } = await hubBefore("", { agents, auth: byName });
  const { page, button, goTo } = await openConsole(context, [], "", { url: root, connect: { token: "alice" } });
  const names = () => page.locator(".listing h2").allTextContents();
  const shows = (expected) => expect.poll(names, { timeout: 10_000 }).toEqual(expected);
  await shows(["Billing", "Travel"]);
  await page.getByText("Reads <b>invoices</b>").waitFor();
  await page.getByRole("link", { name: "finance" }).click();
  await shows(["Billing"]);
  await page.getByLabel("Search the hub").fill("booking a flight");
  await button("Search").click();
  await page.getByText("No agent matches").waitFor();
  await page.getByLabel("Tag").fill("");
  await page.getByLabel("Accepts").fill("text/*");
  await button("Search").click();
  await shows(["Travel"]);
  await page.reload();
  await shows(["Travel"]);

  await page.getByRole("link", { name: "Travel", exact: true }).click();
  await page.getByRole("heading", { name: "Travel", level: 1 }).waitFor();
  await goTo("Try");
  await page.getByRole("textbox", { name: "Message" }).fill("Lisbon");
  await button("Send").click();
  await page.getByText("Travel heard Lisbon").waitFor();
  await goTo("Hub");
  await shows(["Billing", "Travel"]);
  await page.getByLabel("Search the hub").fill("x".repeat(2001));
  await button("Search").click();
  await page.getByRole("alert").getByText("2000 characters").waitFor();
}, 60_000);

const entry = (name, place) => ({
  identifier: `urn:air:hub.test:${name}`,
  displayName: name,
  type: "application/a2a-agent-card+json",
  ...place,
});
const catalogOf = (entries) => plainServer((_, response) => response.end(JSON.stringify({ entries })));

test("an entry outside the hub is behind the outbound guard, and never gets the hub's credentials", async () => {
  const heard = [];
  const elsewhere = await plainServer((request, response) => {
    heard.push(request.headers.authorization);
    response.end(JSON.stringify(card));
  });
  const supportedInterfaces = [{ url: elsewhere, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  const card = { name: "Elsewhere", supportedInterfaces };
  const url = await catalogOf([
    entry("linked", { url: `${elsewhere}/card.json` }),
    entry("unlinked", { data: card }),
    entry("file", { url: "file:///no-such-card.json" }),
  ]);
  const guarded = await opened([], { url, connect: { token: "secret" } });
  const { listings } = await guarded.ask("browse");
  expect(listings.map(({ name }) => name)).toEqual(["linked", "unlinked"]);
  const agent = listings[0].id;
  await expect(guarded.ask("card", { agent })).rejects.toThrow(/loopback/);
  for (const { id } of listings) {
    await expect(guarded.send("hi", { agent: id })).rejects.toThrow(/loopback/);
    await expect(guarded.ask("check", { agent: id })).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  }
  expect(await guarded.ask("listed", { agent: elsewhere })).toBe(null);
  await expect(guarded.ask("card", { agent: elsewhere })).rejects.toMatchObject({ code: "INVALID_PARAMS" });
  expect(heard).toEqual([]);

  const allowed = await opened([], { url, connect: { token: "secret", allowHosts: ["127.0.0.1"] } });
  expect(await allowed.ask("listed", { agent })).toMatchObject({ name: "linked" });
  expect((await allowed.ask("card", { agent })).card.name).toBe("Elsewhere");
  expect(heard).toEqual([undefined]);
});

test("a browser without the key can open nothing that the hub listed to its credentials", async () => {
  const { root } = await hubBefore((await served(echo)).url, { auth: byName });
  const owner = await opened([], { url: root, connect: { token: "alice" } });
  const [{ id: agent }] = (await owner.ask("browse")).listings;
  const stranger = await visit(new URL(owner.url).origin);
  await expect(stranger.ask("listed", { agent })).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await expect(stranger.ask("card", { agent })).rejects.toMatchObject({ code: "INVALID_PARAMS" });
});

test("a long catalog comes in pages", async () => {
  const url = await catalogOf(Array.from({ length: 30 }, (_, at) => entry(`a${10 + at}`, { url: `/${at}.json` })));
  const { ask } = await opened([], { url });
  const first = await ask("browse");
  const second = await ask("browse", { page: first.next });
  expect([first.total, first.listings.length, second.next]).toEqual([30, 25, undefined]);
  expect(second.listings.map(({ name }) => name)).toEqual(["a35", "a36", "a37", "a38", "a39"]);
});
