import { bearer, textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { begin, durable, never, plain, start, stateOf } from "../agent/support.ts";
import { byName, eventually, gate, onManualClock, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";

/** A token is a caller's name, or `tenant/name`. */
const auth = bearer((token) => (token.includes("/") ? { id: token, tenant: token.split("/")[0] } : { id: token }));

/** An agent whose work goes on until `finish` ends the oldest. */
function workshop() {
  const started = [];
  const running = [];
  async function run(task) {
    if (task.text === "ask") return task.ask("Approve?");
    if (task.text === "wait") await task.waitFor("go");
    const name = task.text === "work" ? task.caller.id : task.text;
    return task.step("work", () => new Promise((resolve) => started.push(name) && running.push(resolve)));
  }
  return { code: durable(run, { auth }), started, finish: () => running.shift()("done") };
}

/** The order in which one place goes to these callers' tasks, sent in this order. */
async function turnsOf(...senders) {
  const { code, started, finish } = workshop();
  const agent = start(code, { limits: { running: 1 } });
  for (const [token, tenant] of senders.map((sender) => sender.split(" in ")))
    await agent.as({ token }).sendMessage({
      tenant,
      message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "work" }] },
      configuration: { returnImmediately: true },
    });
  for (const _ of senders) {
    await agent.advance(0);
    finish();
  }
  return started.slice(1).join(" ");
}

describe("places go", () => {
  it("to callers in turn", async () => {
    expect(await turnsOf("x", "a", "a", "a", "a", "b", "b", "c")).toBe("a b c a b a a");
  });

  it("to tenants in turn, and within each to its callers", async () => {
    expect(await turnsOf("x", "t/a", "t/a", "t/b", "t/c", "u/d", "u/d")).toBe("t/a u/d t/b u/d t/c t/a");
  });

  it("no more often to a caller who names many tenants", async () => {
    expect(await turnsOf("x", "a in 1", "a in 2", "a in 3", "b", "b")).toBe("a b a b a");
  });

  it("to a caller's tasks under way before its new ones", async () => {
    const { code, started, finish } = workshop();
    const agent = start(code, { token: "a", limits: { running: 1 } });
    const id = await begin(agent, "wait");
    for (const text of ["first", "second"]) await begin(agent, text);
    await agent.signal(id, "go");
    await agent.advance(0);
    expect(started).toEqual(["first"]);
    finish();
    await agent.advance(0);
    expect(started).toEqual(["first", "wait"]);
  });
});

describeStores("With one caller's batch in every place and the whole queue", (freshUrl) => {
  it("that caller alone is refused, never for an answer, and others' tasks under way go on", async () => {
    const { code, started, finish } = workshop();
    const server = await served(code, { store: await freshUrl(), limits: { running: 2, queued: 6 } });
    const [alice, bob] = [await server.client({ token: "alice" }), await server.client({ token: "bob" })];
    const soon = { returnImmediately: true };
    const [hers, his, waiting] = [await alice.send("ask"), await bob.send("ask"), await bob.send("wait", soon)];
    await eventually(async () => expect((await server.inspect(waiting.id)).timeline.at(-1).kind).toBe("wait"));
    // A task on its way into the queue, or out of it, may count twice for a moment.
    for (let n = 0; n < 8; n++) await eventually(() => alice.send("work", soon));
    await expect(alice.send("work", soon)).rejects.toMatchObject({ code: "UNAVAILABLE" });

    expect(stateOf(await bob.send("work", soon))).toBe("SUBMITTED");
    expect(textOf(await bob.send("yes", { task: his }))).toBe("yes");
    expect(stateOf(await alice.send("yes", { task: hers, ...soon }))).toBe("SUBMITTED");
    await server.signal(waiting.id, "go");
    await eventually(() => expect(started).toEqual(["alice", "alice", "wait"]));
    for (let n = 0; n < 3; n++) finish();
    await eventually(() => expect(started).toContain("bob"));
    expect(started.length).toBeLessThanOrEqual(5);
  });
});

it("A full queue takes only so many of those who have few in it", async () => {
  const agent = start(workshop().code, { limits: { running: 1, queued: 10 } });
  const sends = [];
  for (let n = 0; n < 40; n++)
    sends.push(
      await agent
        .as({ token: `${n}` })
        .send("work", { returnImmediately: true })
        .catch(() => undefined),
    );
  expect(sends.filter(Boolean)).toHaveLength(21);
});

it("One caller's tasks that wake, however many, do not shut out another's new one", async () => {
  const agent = start(workshop().code, { token: "alice", limits: { running: 1, queued: 4 } });
  const ids = [];
  for (let n = 0; n < 8; n++) ids.push(await begin(agent, "wait"));
  for (let n = 0; n < 5; n++) await begin(agent, "work");
  for (const id of ids) await agent.signal(id, "go");
  await agent.advance(0);
  await expect(begin(agent, "work")).rejects.toMatchObject({ code: "UNAVAILABLE" });
  expect(stateOf(await agent.as({ token: "bob" }).send("work", { returnImmediately: true }))).toBe("SUBMITTED");
});

describe.each([
  ["plain", plain],
  ["durable", durable],
])("A %s task that waits for a call", (_, kind) => {
  it("holds no place, and takes one again before it goes on", async () => {
    let working = 0;
    let most = 0;
    async function work() {
      most = Math.max(most, ++working);
      await new Promise(setImmediate);
      working--;
    }
    async function run(task) {
      const depth = Number(task.text);
      if (depth > 0) await Promise.all([task.call(self, `${depth - 1}`), task.call(self, `${depth - 1}`)]);
      await (task.durable ? task.step("work", work) : work());
    }
    const server = await served(kind(run), { limits: { running: 2 } });
    const self = await server.client();
    const tasks = await Promise.all(Array.from({ length: 20 }, () => self.send("2")));
    expect(new Set(tasks.map(stateOf))).toEqual(new Set(["COMPLETED"]));
    expect(most).toBeLessThanOrEqual(3);
  });

  it("takes its turn with other callers' tasks when it goes on", async () => {
    const started = [];
    const running = [];
    const work = (name) => new Promise((resolve) => started.push(name) && running.push(resolve));
    const answer = gate();
    async function run(task) {
      if (task.text === "call") await task.call("http://peer.test", "hi");
      await (task.durable ? task.step("work", () => work(task.caller.id)) : work(task.caller.id));
    }
    const peers = { "http://peer.test": start(plain(() => answer.opened)) };
    const agent = start(kind(run, { auth }), { peers, token: "alice", limits: { running: 1 } });
    for (let n = 0; n < 10; n++) await begin(agent, "call");
    answer.open();
    await eventually(() => expect(started).toEqual(["alice"]));
    await agent.as({ token: "bob" }).send("work", { returnImmediately: true });
    await eventually(() => {
      running.shift()?.();
      expect(started).toHaveLength(11);
    });
    expect(started.slice(0, 3)).toContain("bob");
  });

  it("counts towards the queue, so that their number is bounded", async () => {
    const peers = { "http://peer.test": start(plain(never)) };
    const agent = start(
      kind((task) => task.call("http://peer.test", "hi")),
      { peers, limits: { running: 2, queued: 3 } },
    );
    for (let n = 0; n < 5; n++) await begin(agent);
    await expect(begin(agent)).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });
});

it.each([
  ["on the same host", 200, () => "https://hooks.test/alice"],
  ["on any number of hosts", 1100, (n) => `https://${n}.test/alice`],
])("Webhooks that hang %s delay no other caller's", async (_, count, urlOf) => {
  const posted = [];
  const post = async (url) => (url.pathname === "/alice" ? never() : posted.push(url.href) && 200);
  const { client, clock } = onManualClock(
    plain(() => "done", { auth: byName }),
    post,
  );
  await Promise.all(Array.from({ length: count }, (_, n) => client("alice").send("go", { webhook: urlOf(n) })));
  await clock.advance(0);
  await client("bob").send("go", { webhook: "https://hooks.test/bob" });
  await eventually(() => expect(posted).toContain("https://hooks.test/bob"));
});
