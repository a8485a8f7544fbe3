import { randomUUID } from "node:crypto";
import Database from "better-sqlite3";
import { readCatalog, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { markStore } from "../../dist/server/node/store-marks.js";
import { memoryStore } from "../../dist/store/memory.js";
import { agentSource, folderWith } from "../cli/support.ts";
import { describeWithNats } from "../support/nats.ts";
import { startCli } from "../support/process.ts";
import { echo, eventually, gate } from "../support/served.ts";
import { brokerWith, manualHeartbeats, sqlite } from "./support.ts";

const CLASH = /Another process serves nats:.*\/echo and does not share this one's tasks.*the same store/;
const saying = (text) => ({ ...echo, run: () => text });
const many = (count, work) => Promise.all(Array.from({ length: count }, work));
const answersOf = async (client) => [...new Set(await many(30, async () => textOf(await client.send("who"))))].sort();
const signedIn = (url, user) => url.replace("//", `//${user}:p@`);

test("a mark that later ones pushed out of the store is put back", async () => {
  const store = memoryStore();
  const first = await markStore(store, "echo");
  for (let count = 0; count < 300; count++) await markStore(store, "echo");
  const last = await markStore(store, "echo");
  expect([await last.has(first.own), await first.has(last.own), await last.has(first.own)]).toEqual([
    false,
    true,
    true,
  ]);
});

describeWithNats("Replicas on a broker", () => {
  test("a process with another store is refused, and so is one with a copy of the store", async () => {
    const broker = await brokerWith();
    const [store, copy] = [sqlite(), sqlite()];
    await broker.serve(saying("first"), { store });
    const file = new Database(store.slice("sqlite:".length), { readonly: true });
    await file.backup(copy.slice("sqlite:".length));
    file.close();
    for (const other of [sqlite(), copy, "memory:"])
      await expect(broker.serve(saying("other"), { store: other })).rejects.toThrow(CLASH);
    const renamed = { store, nats: `${broker.url}/echo` };
    await expect(broker.serve({ ...echo, name: "unlike" }, renamed)).rejects.toThrow(CLASH);
    await broker.serve(saying("second"), { store });
    expect(await answersOf(await broker.client("echo"))).toEqual(["first", "second"]);
  });

  test("of several that start at once one serves, or all if they share a store", async () => {
    const broker = await brokerWith();
    const ends = await Promise.allSettled([..."abcd"].map((name) => broker.serve(saying(name))));
    expect(ends.flatMap(({ reason }) => reason?.message ?? [])).toEqual(Array(3).fill(expect.stringMatching(CLASH)));
    expect(await answersOf(await broker.client("echo"))).toHaveLength(1);
    const store = sqlite();
    await many(3, () => broker.serve({ ...echo, name: "shared" }, { store }));
  });

  test("a process on memory: is succeeded while it still drains", async () => {
    const broker = await brokerWith();
    const [started, finish] = [gate(), gate()];
    const run = () => Promise.resolve(started.open()).then(() => finish.opened);
    const old = await broker.serve({ ...echo, run }, { drain: "20s" });
    const client = await broker.client("echo");
    const sent = client.send("hi");
    await started.opened;
    const closed = old.close();
    await broker.serve(saying("new"));
    expect(await answersOf(client)).toEqual(["new"]);
    finish.open("old");
    expect(textOf(await sent)).toBe("old");
    await closed;
  });

  test("of two that meet only after the broker restarts, the younger stands aside until the older has left", async () => {
    const beat = manualHeartbeats();
    const [first, second] = ["{ user: old, password: p }", "{ user: young, password: p }"];
    // Accounts keep them apart.
    const broker = await brokerWith(`accounts { A { users: [${first}] }, B { users: [${second}] } }`);
    const old = await broker.serve(saying("old"), { nats: signedIn(broker.url, "old") });
    const young = await broker.serve(saying("young"), { nats: signedIn(broker.url, "young") });
    await broker.restart(`accounts { A { users: [${first}, ${second}] } }`);
    const refusal = { level: "error", reason: expect.stringMatching(CLASH) };
    await eventually(() => expect(young.logs).toContainEqual(expect.objectContaining(refusal)));
    const client = await eventually(() => broker.client("echo", { nats: signedIn(broker.url, "old") }));
    for (let count = 0; count < 5; count++) expect(beat() && (await answersOf(client))).toEqual(["old"]);
    await old.close();
    await eventually(async () => expect(beat() && (await answersOf(client))).toEqual(["young"]));
  });

  test("a user with no permission for a2a.replicas is checked too, and a caller's word counts for nothing", async () => {
    const broker = await brokerWith(`authorization { users: [
      { user: svc, password: p, permissions: { publish: "_INBOX.a2a.>", subscribe: [a2a.agents.echo, a2a.discover, "_INBOX.a2a.svc.>"] } }
      { user: ada, password: p, permissions: { publish: [a2a.agents.echo, "_INBOX.a2a.svc.>"], subscribe: "_INBOX.a2a.ada.>" } }
    ] }`);
    const how = { nats: signedIn(broker.url, "svc"), store: sqlite() };
    await broker.serve(saying("first"), how);
    await expect(broker.serve(echo, { ...how, store: sqlite() })).rejects.toThrow(CLASH);
    await broker.serve(saying("second"), how);
    const { nats, heard } = await broker.listen("_INBOX.a2a.ada.x", { user: "ada", pass: "p" });
    for (const question of ["{", JSON.stringify({ mark: randomUUID(), rank: "", found: false })])
      nats.publish("_INBOX.a2a.svc.replicas.echo", question, { reply: "_INBOX.a2a.ada.x" });
    await eventually(() => expect(heard).toHaveLength(2));
    expect(await answersOf(await broker.client("echo", { nats: signedIn(broker.url, "ada") }))).toEqual([
      "first",
      "second",
    ]);
  });

  test("a frozen replica holds up no card, call or discovery, and runs none of them when it thaws", async () => {
    // With no beats nothing times out, so only moving on can end a call.
    manualHeartbeats();
    const broker = await brokerWith();
    const store = sqlite();
    const cwd = folderWith({ "agent.ts": agentSource('() => "thawed"') });
    const frozen = startCli(["serve", "agent.ts", "--nats", broker.url, "--store", store], { cwd });
    onTestFinished(() => frozen.kill("SIGKILL"));
    await frozen.printed(/^Listening/m);
    const awake = await broker.serve({ ...saying("awake"), name: "tester" }, { store });
    frozen.child.kill("SIGSTOP");
    const contextId = randomUUID();
    const [[client], lists] = await Promise.all([
      many(10, () => broker.client("tester")),
      many(10, () => readCatalog(broker.url)),
    ]);
    expect(lists.map((list) => list.length)).toEqual(Array(10).fill(1));
    // Such ids get no receipt, so the store would not hide a second run.
    const sent = await many(20, (_, index) => client.send("hi", { contextId, messageId: `m${index}` }));
    expect(sent.map(textOf)).toEqual(Array(20).fill("awake"));
    await awake.close();
    frozen.child.kill("SIGCONT");
    expect(textOf(await client.send("hi", { contextId }))).toBe("thawed");
    expect((await client.listTasks({ contextId })).totalSize).toBe(21);
  });
});
