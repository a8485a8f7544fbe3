import { setTimeout as sleep } from "node:timers/promises";
import { textOf } from "holdfast-a2a";
import { describe, expect, it, vi } from "vitest";
import { begin, durable, never, start, stateOf } from "../agent/support.ts";
import { byName, eventually, gate, served } from "../support/served.ts";
import { DISK_STORES, describeStores } from "../support/stores.ts";

/** An agent whose limited steps run until `finish` ends the oldest. */
function model(max, more = {}) {
  const started = [];
  const running = [];
  const run = vi.fn((task) => {
    if (task.text === "unlimited") return "done";
    const work = () => new Promise((resolve) => started.push(task.text) && running.push(resolve));
    return task.step("model", work, { limit: { key: "model", max } });
  });
  return { code: durable(run, more), run, started, running, finish: () => running.shift()("done") };
}

describe("a step's limit", () => {
  it("lets waiters go in their order, and they hold no place and are replayed once", async () => {
    const { code, run, started, running, finish } = model(2);
    const agent = start(code, { limits: { running: 3 } });
    const texts = Array.from({ length: 30 }, (_, n) => `${n}`);
    for (const text of texts) await begin(agent, text);
    await agent.advance("30d");
    expect(textOf(await agent.send("unlimited"))).toBe("done");
    for (const _ of texts) {
      expect(running.length).toBe(Math.min(2, running.length + texts.length - started.length));
      finish();
      await agent.advance(0);
    }
    expect(started).toEqual(texts);
    expect(run).toHaveBeenCalledTimes(1 + 30 + 26);
  });

  it("lets callers take turns", async () => {
    const { code, started, finish } = model(1, { auth: byName });
    const agent = start(code, { token: "alice" });
    for (let n = 0; n < 20; n++) await begin(agent, "alice");
    await begin({ ...agent, ...agent.as({ token: "bob" }) }, "bob");
    for (let n = 0; n < 3; n++) {
      finish();
      await agent.advance(0);
    }
    expect(started).toContain("bob");
  });

  it("lets another caller in between the many steps of one task", async () => {
    const started = [];
    const running = [];
    const work = (name) => new Promise((resolve) => started.push(name) && running.push(resolve));
    const step = (task) => task.step("model", () => work(task.caller.id), { limit: { key: "model", max: 1 } });
    const run = (task) => Promise.all(Array.from({ length: Number(task.text) }, () => step(task)));
    const agent = start(durable(run, { auth: byName }), { token: "alice" });
    await begin(agent, "20");
    await agent.advance("30d");
    await agent.as({ token: "bob" }).send("1", { returnImmediately: true });
    for (let n = 0; n < 3; n++) {
      await agent.advance(0);
      running.shift()("done");
    }
    expect(started).toContain("bob");
  });

  it("holds among the steps of one task, and apart from other keys", async () => {
    const running = { a: 0, b: 0 };
    const most = { a: 0, b: 0 };
    async function work(key) {
      most[key] = Math.max(most[key], ++running[key]);
      await sleep(2);
      running[key]--;
    }
    const step = (task, key, max) => task.step(key, () => work(key), { limit: { key, max } });
    const both = (task) => [step(task, "a", 3), step(task, "b", 1)];
    const agent = start(durable((task) => Promise.all(Array.from({ length: 20 }, () => both(task)).flat())));
    const tasks = await Promise.all([agent.send("go"), agent.send("go"), agent.send("go")]);
    expect([tasks.map(stateOf), most]).toEqual([["COMPLETED", "COMPLETED", "COMPLETED"], { a: 3, b: 1 }]);
  });

  it("gets its slots back after a crash, and passes over a waiter that is canceled", async () => {
    const { code, started, running, finish } = model(1);
    const agent = start(code);
    const ids = [];
    for (const text of "abcd") ids.push(await begin(agent, text));
    await agent.cancelTask({ id: ids[2] });
    running.length = 0;
    await agent.crash();
    for (let n = 0; n < 3; n++) {
      expect(running).toHaveLength(1);
      finish();
      await agent.advance(0);
    }
    expect(started.toSorted()).toEqual(["a", "a", "b", "d"]);
  });

  it("does not keep a waiter from its deadline, or count the wait towards the step's timeout", async () => {
    const limit = { key: "model", max: 1 };
    const work = (task) => (task.text === "first" ? never() : "done");
    const run = (task) => task.step("model", () => work(task), { limit, timeout: task.text === "first" ? "1h" : "1s" });
    for (const [deadline, end] of [
      [undefined, "COMPLETED"],
      ["1m", "FAILED"],
    ]) {
      const agent = start(durable(run, { deadline }));
      let id = await begin(agent, "first");
      for (let n = 0; n < 4; n++) id = await begin(agent);
      await agent.advance(deadline ?? "1h");
      expect(stateOf(await agent.getTask({ id }))).toBe(end);
    }
  });
});

describeStores(
  "A step's limit on several replicas",
  (freshUrl) => {
    it("is reached and never passed, also by two agents", async () => {
      const store = await freshUrl();
      const full = gate();
      let running = 0;
      let most = 0;
      async function work() {
        most = Math.max(most, ++running);
        if (running === 5) full.open();
        await Promise.all([full.opened, sleep(10)]);
        running--;
      }
      const run = (task) => task.step("model", work, { limit: { key: "model", max: 5 } });
      const clients = [];
      for (const name of ["one", "one", "two"])
        clients.push(await (await served(durable(run, { name }), { store })).client());
      const tasks = await Promise.all(Array.from({ length: 90 }, (_, n) => clients[n % 3].send("go")));
      expect([new Set(tasks.map(stateOf)), most]).toEqual([new Set(["COMPLETED"]), 5]);
    });

    it("passes the slot of a replica that stops to a waiter on another", async () => {
      const store = await freshUrl();
      const { code, started } = model(1);
      const first = await served(code, { store });
      await (await first.client()).send("first", { returnImmediately: true });
      await eventually(() => expect(started).toEqual(["first"]));
      await (await (await served(code, { store })).client()).send("second", { returnImmediately: true });
      await first.close();
      await eventually(() => expect(started).toHaveLength(2));
    });
  },
  DISK_STORES,
);
