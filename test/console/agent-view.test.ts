import { defineSkill, generateKey, publicKey, signCard } from "holdfast-a2a";
import { expect, test } from "vitest";
import { z } from "zod";
import { cardAt, mockServer } from "../client/mock-agent.ts";
import { byName, echo, served } from "../support/served.ts";
import { openConsole } from "./console-page.ts";

test("a card shows its skills' schemas, its schemes and its interfaces, and leads to a skill's form", async (context) => {
  const input = z.object({
    lines: z.array(z.object({ sku: z.string().describe("The article") })),
    rush: z.boolean().optional(),
  });
  const quote = defineSkill({ id: "quote", description: "Prices", input, run: () => "5" });
  const { url } = await served({ name: "shop", description: "Sells", auth: byName, skills: [quote] });
  const { page, card } = await openConsole(context, url);
  await card("Skills").getByText("The article", { exact: true }).waitFor();
  expect(await card("Skills").innerText()).toMatch(/lines\[\]\.sku\s+string The article\s+rush\?\s+boolean/);
  expect(await card("Security").innerText()).toMatch(/Required: bearer.*HTTP Bearer/s);
  expect(await card("Interfaces").innerText()).toMatch(/JSONRPC.*HTTP\+JSON.*GRPC/s);
  expect(await card("About").innerText()).toMatch(/Valid card.*Not signed/s);
  await page.getByRole("link", { name: "Try quote" }).click();
  await page.getByText("Rush").waitFor();
});

test("a broken card shows what is wrong, and what it says stays text", async (context) => {
  const elsewhere = await mockServer(({ json }) => json({}));
  const markup = `<img src="${elsewhere.url}/x" onerror="document.title = 'run'">`;
  const { url } = await mockServer(({ json, url }) =>
    json({
      ...cardAt(url),
      name: markup,
      iconUrl: `${elsewhere.url}/icon.png`,
      documentationUrl: "javascript:alert(1)",
      skills: [{ id: "a", name: markup, description: markup, examples: [markup] }],
    }),
  );
  const { page, card } = await openConsole(context, url);
  await page.getByRole("heading", { level: 1, name: markup }).waitFor();
  expect(await card("Problems with the card").innerText()).toContain("skills[0].tags");
  expect(await card("About").innerText()).toContain("Invalid card");
  expect(await page.locator("main img, a[href^=javascript]").count()).toBe(0);
  expect(elsewhere.requests).toEqual([]);
});

test("a signature counts as verified only by a trusted key", async (context) => {
  const key = await generateKey();
  const { url } = await mockServer(async ({ json, url }) => json(await signCard(cardAt(url), key)));
  const trusting = { url, name: "trusting", connect: { trust: { keys: [publicKey(key)] } } };
  const { page, card } = await openConsole(context, [{ url, name: "stranger" }, trusting]);
  await card("About").getByText("Signature not verified").waitFor();
  await page.getByRole("combobox", { name: "Agent" }).selectOption("trusting");
  await card("About").getByText("Signature verified").waitFor();
});

test("the conformance check creates tasks only after a click, and passes a sound agent", async (context) => {
  const server = await served(echo, { singleUser: true, bindings: ["JSONRPC"] });
  const { card, button } = await openConsole(context, server.url);
  await card("Conformance").getByText("It creates real tasks").waitFor();
  expect((await (await server.client()).listTasks({})).totalSize).toBe(0);
  await button("Run the check").click();
  await card("Conformance").getByText("Conforms").waitFor();
});

test("the conformance check shows what an agent got wrong", async (context) => {
  const agent = await served(echo);
  const { url } = await mockServer(({ json }) => json(cardAt(agent.url)));
  const { card, button } = await openConsole(context, { url, connect: { allowHosts: [new URL(agent.url).host] } });
  await button("Run the check").click();
  await card("Conformance").getByText("Does not conform").waitFor();
  expect(await card("Conformance").innerText()).toMatch(/Error.*§\d.*Fix: /s);
});

test("a card that cannot be read says why, and can be read again", async (context) => {
  let up = false;
  const { url } = await mockServer(({ json, url }) => (up ? json(cardAt(url)) : json({}, 404)));
  const { page, button } = await openConsole(context, url);
  await page.getByRole("alert").getByText("The card could not be read").waitFor();
  up = true;
  await button("Try again").click();
  await page.getByRole("heading", { name: "mock" }).waitFor();
});
