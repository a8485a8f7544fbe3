import { rmSync } from "node:fs";
import { join } from "node:path";
import { connect, generateKey, publicKey, signCard, textOf } from "holdfast-a2a";
import { cardFromRecord, readHubRecords } from "holdfast-a2a/oasf";
import { expect, test } from "vitest";
import { folderWith } from "../cli/support.ts";
import { fileServer, hubWith, skill } from "../hub/registry-support.ts";
import { byName, echo, served } from "../support/served.ts";
import { cardNamed, directory, recordWith, SKILL } from "./support.ts";

const eventually = (read) => expect.poll(read, { timeout: 20_000 });
const type = "application/a2a-agent-card+json";
const namesAt = async (hub) => (await hub.get("/agents")).items.map((it) => it.displayName).sort();
const recordsOf = (...names) => names.map((name) => recordWith(cardNamed(name)));
const inFile = (value) => join(folderWith({ "all.json": JSON.stringify(value) }), "all.json");
const cardAt = async (url) => (await fetch(`${url}/.well-known/agent-card.json`)).json();
const lists = (dir) =>
  dir.requests.filter(({ url }) => url.pathname === "/v1/agents" && !url.searchParams.has("page_token"));
async function twoMoreRounds(dir) {
  const before = lists(dir).length;
  await eventually(() => lists(dir).length).toBeGreaterThan(before + 2);
}

test("the export shows a caller what the catalog does, and no agent's own address", async () => {
  const files = await fileServer();
  const skills = [skill("open", { tags: [`oasf:${SKILL}`, "oasf:?"] }), skill("secret", { tags: ["oasf:secret/one"] })];
  const hub = await hubWith({
    agents: [files.add("shop", { skills }), files.add("payroll")],
    auth: byName,
    allow: ({ caller, agent, skill }) => caller.id === "boss" || (agent.slug === "shop" && skill !== "secret"),
  });
  await expect(readHubRecords(hub.url)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  expect(await readHubRecords(hub.url, { token: "boss" })).toHaveLength(2);
  const records = await readHubRecords(hub.url, { token: "ann" });
  expect(records).toMatchObject([{ name: "shop", skills: [{ name: SKILL }], authors: ["Holdfast hub"] }]);
  const { json, url } = await cardFromRecord(records[0]);
  expect(url.href).toContain(`${hub.url}/agents/shop`);
  expect(JSON.stringify([records, json])).not.toMatch(new RegExp(`secret|${files.url}/`));
});

test("an export is read past its first page, and what a hub imported is imported again only from files", async () => {
  const hub = await hubWith({ oasf: [inFile(recordsOf(...Array.from({ length: 101 }, (_, n) => `a${n}`)))] });
  await eventually(async () => (await hub.get("/agents")).total).toBe(101);
  const records = await readHubRecords(hub.url);
  expect(new Set(records.map(({ name }) => name)).size).toBe(101);
  const some = [...records.slice(0, 2), ...recordsOf("own")];
  expect(await namesAt(await hubWith({ oasf: [inFile(some)] }))).toEqual([some[0].name, some[1].name, "own"].sort());
  const second = await hubWith({ oasf: [(await directory(some)).url] });
  expect(await namesAt(second)).toEqual(["own"]);
  expect(second.logs.filter(({ reason }) => /had imported it/.test(reason))).toHaveLength(2);
});

test("agents that share a URL and differ by tenant are each listed and called", async () => {
  const { url } = await served(["sales", "billing"].map((name) => ({ ...echo, name, run: () => name })));
  const cards = ["sales", "billing"].map((tenant) =>
    cardNamed(tenant, { supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0", tenant }] }),
  );
  const records = cards.map((card) => recordWith(card));
  const entries = cards.map((data) => ({ identifier: `urn:air:x:${data.name}`, displayName: data.name, type, data }));
  const catalog = (await fileServer()).publish({ specVersion: "1.0", entries }, "/catalog.json");
  const sources = [{ oasf: [inFile(records)] }, { oasf: [(await directory(records)).url] }, { catalogs: [catalog] }];
  for (const source of sources) {
    const { items } = await (await hubWith(source)).get("/agents");
    const answers = await Promise.all(items.map(async (it) => textOf(await (await connect(it)).send("who"))));
    expect(answers.sort()).toEqual(["billing", "sales"]);
  }
});

test("a tenant whose records in a Directory differ keeps its card, and does not get that of its URL", async () => {
  const files = await fileServer();
  const plain = files.card("a");
  files.publish(plain, "/.well-known/agent-card.json");
  const card = { ...plain, version: "7", supportedInterfaces: [{ ...plain.supportedInterfaces[0], tenant: "eu" }] };
  const dir = await directory([recordWith(card)]);
  const hub = await hubWith({ oasf: [dir.url], refresh: 10 });
  dir.records.push(recordWith({ ...card, version: "8" }));
  await twoMoreRounds(dir);
  expect((await hub.get("/agents")).items.map((it) => it.version)).toEqual(["7"]);
  expect(JSON.stringify(hub.logs)).toMatch(/tenant=eu differ/);
});

test("a folder's agents are called through the hub, whatever else is in it, and go with their files", async () => {
  const record = recordWith(await cardAt((await served(echo)).url));
  const folder = folderWith({ "a.json": "{", "b.json": '{"modules":[]}', "c.JSON": `\ufeff${JSON.stringify(record)}` });
  const hub = await hubWith({ oasf: [folder], refresh: 10 });
  expect(textOf(await (await connect(`${hub.url}/agents/file.echo`)).send("ping"))).toContain("ping");
  expect(JSON.stringify(hub.logs)).toMatch(/a\.json/);
  expect(JSON.stringify(hub.logs)).toMatch(/no module integration/);
  rmSync(join(folder, "c.JSON"));
  await eventually(hub.slugs).toEqual([]);
});

test("a Directory is read page by page, and each record once", async () => {
  const again = recordWith(cardNamed("b"), { created_at: "2026-06-01T00:00:00Z" });
  const dir = await directory([{ modules: [] }, ...recordsOf("a"), again, ...recordsOf("b", "c")]);
  const hub = await hubWith({
    oasf: [`${dir.url}?filter=trusted=true`],
    refresh: 10,
    upstream: () => ({ token: "t" }),
  });
  const first = await hub.get("/agents");
  expect(first.items.map((it) => `${it.displayName} ${it.version}`).sort()).toEqual(["a 2.0.0", "b 2.0.0", "c 2.0.0"]);
  await twoMoreRounds(dir);
  expect(await hub.get("/agents")).toEqual(first);
  expect(dir.requests.filter(({ url }) => url.pathname.endsWith("/export"))).toHaveLength(5);
  expect(lists(dir)[0].url.searchParams.get("filter")).toBe("trusted=true AND type=application/a2a-agent-card+json");
  expect(dir.requests.every(({ authorization }) => authorization === "Bearer t")).toBe(true);
  dir.records = recordsOf("c");
  await eventually(() => namesAt(hub)).toEqual(["c"]);
});

test("a newer record replaces an agent's card from a file, and from a Directory only as the agent says", async () => {
  const files = await fileServer();
  const card = files.card("a");
  const records = [recordWith(card), recordWith({ ...card, version: "2" }, { created_at: "2099-01-01T00:00:00Z" })];
  const versionsAt = async (hub) => (await hub.get("/agents")).items.map((it) => `${it.metadata.slug} ${it.version}`);
  const fromFile = await hubWith({ oasf: [inFile(records)] });
  expect(await versionsAt(fromFile)).toEqual(["file.a 2"]);
  expect(JSON.stringify(fromFile.logs)).toMatch(/all\.json\[0\].*has the same address/);

  const dir = await directory(records.slice(0, 1));
  const hub = await hubWith({ oasf: [dir.url], refresh: 10 });
  const [before] = await versionsAt(hub);
  dir.records = records;
  await twoMoreRounds(dir);
  expect(await versionsAt(hub)).toEqual([before]);
  files.publish({ ...card, version: "3" }, "/.well-known/agent-card.json");
  await eventually(() => versionsAt(hub)).toEqual([before.replace(/1\.0\.0$/, "3")]);
});

test.each([
  ["is down", () => 503, /HTTP 503/],
  ["repeats a page", () => ({ results: [], nextPageToken: "1" }), /same page again/],
  ["lists too much", () => ({ results: Array(10_001).fill({}) }), /more than 10000/],
])("a Directory that %s has withdrawn nothing", async (_, answer, reason) => {
  const dir = await directory(recordsOf("a"));
  const hub = await hubWith({ oasf: [dir.url], refresh: 10 });
  dir.answer = answer;
  await twoMoreRounds(dir);
  expect(JSON.stringify(hub.logs)).toMatch(reason);
  expect(await namesAt(hub)).toEqual(["a"]);
});

test("a record that fails at a restart costs neither its agent nor the others", async () => {
  const dir = await directory(recordsOf("a"));
  const options = { oasf: [dir.url], store: `sqlite:${join(folderWith({}), "hub.db")}` };
  await (await hubWith(options)).close();
  dir.answer = ({ pathname }) => (pathname.includes(dir.cidOf(dir.records[0])) ? 500 : undefined);
  dir.records.push(...recordsOf("b"));
  expect(await namesAt(await hubWith(options))).toEqual(["a", "b"]);
});

test("a private Directory or agent is not reached unless it is allowed", async () => {
  const [dir, files] = await Promise.all([directory(recordsOf("a")), fileServer()]);
  const hub = await hubWith({ oasf: [dir.url, inFile(recordWith(files.card("inner")))], allowHosts: [] });
  const agent = await connect(`${hub.url}/agents/file.inner`);
  // More calls than would open a circuit breaker.
  for (let calls = 0; calls < 12; calls++)
    await expect(agent.send("ping")).rejects.toMatchObject({
      code: "UNSUPPORTED_OPERATION",
      message: expect.stringContaining("--allow-host"),
    });
  expect([dir.requests, files.requests]).toEqual([[], []]);
});

test("a card that states its versions once is called in the newest that is known, or says why not", async () => {
  const { url } = await served(echo);
  const cardIn = (...protocolVersions) =>
    cardNamed("a", { protocolVersions, supportedInterfaces: [{ url, protocolBinding: "JSONRPC" }] });
  for (const [stated, chosen] of [
    [["0.2.6"], "0.2.6"],
    [["0.3", "2.0", "1.0"], "1.0"],
    [[], ""],
  ]) {
    const agent = await connect((await cardFromRecord(recordWith(cardIn(...stated)))).json);
    expect([agent.interface.protocolVersion, textOf(await agent.send("ping"))]).toEqual([chosen, "ping"]);
  }
  await expect(connect(cardIn("0.1"))).rejects.toThrow('offers ["JSONRPC 0.1"]');
});

test("a record passes the trust policy, and cannot give a listed agent a second slug", async () => {
  const key = await generateKey();
  const files = await fileServer();
  const [listed, signed] = await Promise.all(
    [files.card("listed"), cardNamed("signed")].map((it) => signCard(it, [key])),
  );
  const oasf = [inFile([listed, signed, cardNamed("unsigned")].map((card) => recordWith(card)))];
  const hub = await hubWith({ agents: [files.publish(listed)], oasf, trust: { keys: [publicKey(key)] } });
  expect((await hub.slugs()).sort()).toEqual(["file.signed", "listed"]);
});
