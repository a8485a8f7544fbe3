import { get } from "node:http";
import { json } from "node:stream/consumers";
import { connect, generateKey, publicKey, signCard, textOf, verifyCard } from "holdfast-a2a";
import { connect as connectByFetch } from "holdfast-a2a/client";
import { expect, test } from "vitest";
import { BINDINGS, byName, echo, served } from "../support/served.ts";
import { cardAt, listening } from "./support.ts";

const [key, other] = [await generateKey(), await generateKey()];
const keys = [publicKey(key)];
const refusal = (message: RegExp) => ({ code: "PERMISSION_DENIED", message: expect.stringMatching(message) });
const publishing = (body: (origin: string) => unknown) =>
  listening(async (request, response) => response.end(JSON.stringify(await body(`http://${request.headers.host}`))));

test.each(BINDINGS)("a pinned key verifies the public and the extended card over %s", async (binding) => {
  const agent = { ...echo, auth: byName, extendedCard: ({ id }) => ({ description: `For ${id}` }) };
  const client = await (await served(agent, { cardKeys: [other, key] })).client({
    binding,
    token: "ann",
    trust: { keys },
  });
  expect(client.signature).toEqual({ status: "verified", key: keys[0] });
  expect((await client.getExtendedAgentCard()).description).toBe("For ann");
  expect(textOf(await client.send("hi"))).toBe("hi");
});

test("a card's own key counts only on a trusted host, and never beside a pinned one", async () => {
  const { client, url } = await served(echo, { cardKeys: [key] });
  const [hosts, keyUrl] = [[new URL(url).host], `${url}/.well-known/agent-card-keys.json`];
  expect((await client()).signature.status).toBe("unverifiable");
  expect((await client({ trust: { hosts } })).signature).toEqual({ status: "verified", key: keys[0], keyUrl });
  expect((await connectByFetch(url, { trust: { keyUrls: [keyUrl] } })).signature.status).toBe("verified");
  await expect(client({ trust: { hosts, keys: [other] } })).rejects.toMatchObject(refusal(/not a trusted one/));
  expect(await (await fetch(keyUrl)).json()).toEqual({ keys });
});

test("a key set on another host is not fetched", async () => {
  let asked = 0;
  const keyUrl = await publishing(() => ({ keys, asked: asked++ }));
  const url = await publishing((origin) => signCard(cardAt(origin), key, { keyUrl }));
  expect([(await connect(url, { trust: { hosts: [url] } })).signature.status, asked]).toEqual(["unverifiable", 0]);
  expect((await connect(url, { trust: { keyUrls: [keyUrl] } })).signature.status).toBe("verified");
});

test("an unsigned card is absent, and refused once keys are pinned", async () => {
  const { client } = await served(echo);
  expect((await client({ trust: { keys, requireSignature: false } })).signature).toEqual({ status: "absent" });
  await expect(client({ trust: { keys } })).rejects.toMatchObject(refusal(/is not signed/));
  await expect(client({ trust: { keys: [] } })).rejects.toMatchObject(refusal(/is not signed/));
  await expect(client({ trust: { requireSignature: true } })).rejects.toThrow(/whose signature counts/);
  await expect(client({ trust: { key } })).rejects.toThrow(/key is not an option of trust/);
});

test("a host that is not listed is refused, whether the user or the card names it", async () => {
  const elsewhere = await served(echo);
  const url = await publishing(() => cardAt(elsewhere.url));
  for (const listed of [url, elsewhere.url])
    await expect(connect(url, { trust: { hosts: [listed] } })).rejects.toMatchObject(refusal(/trust.hosts/));
});

test("a field added on the way, or an address that depends on where the card lies, is refused", async () => {
  const added = await publishing(async (origin) => ({ ...(await signCard(cardAt(origin), key)), later: 1 }));
  await expect(connect(added, { trust: { keys } })).rejects.toMatchObject(refusal(/does not match/));
  for (const address of ["/a2a", "http://localhost:4100"]) {
    const fetch = async () => Response.json(await signCard(cardAt(address), key));
    await expect(connectByFetch("https://copy.test", { fetch, trust: { keys } })).rejects.toMatchObject(
      refusal(/was signed for/),
    );
  }
});

test.each([
  [/limit of 65536 bytes/, (response) => response.end(JSON.stringify({ keys, pad: "x".repeat(70_000) }))],
  [/redirect/, (response) => response.writeHead(302, { location: "/next" }).end()],
  [/not a JWK Set/, (response) => response.end("<html>")],
])("a bad key set leaves the card unverifiable: %s", async (reason, answer) => {
  const keyUrls = [await listening((_, response) => answer(response))];
  expect((await verifyCard(await signCard(cardAt("https://agent.test"), key), { keyUrls })).reason).toMatch(reason);
});

test("the Host header does not choose what is signed, and the card is signed once", async () => {
  const { url } = await served(echo, { cardKeys: [key] });
  const cardFor = (host) =>
    new Promise((resolve) => get(`${url}/.well-known/agent-card.json`, { headers: { host } }, resolve)).then(json);
  const card = await cardFor(`localhost:${new URL(url).port}`);
  expect(card.supportedInterfaces[0].url).toBe(url);
  expect(await cardFor(new URL(url).host)).toEqual(card);
});

test("a key that cannot sign stops the server from starting", async () => {
  await expect(served(echo, { cardKeys: keys })).rejects.toThrow(/must be a private/);
  await expect(served(echo, { cardKeys: [] })).rejects.toThrow(/1 to 8 keys/);
});

test("A signed card on every interface needs url, since it names one address", async () => {
  await expect(served({ ...echo, auth: byName }, { host: "0.0.0.0", cardKeys: [key] })).rejects.toThrow("give url too");
});
