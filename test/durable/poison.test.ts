import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { memoryStore } from "holdfast-a2a/store";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { begin, durable, never, start, stateOf } from "../agent/support.ts";
import { serveCli } from "../support/process.ts";
import { eventually, gate, served } from "../support/served.ts";
import { temporaryFolder } from "../support/stores.ts";

/** A supervisor's view: the process dies whenever a poison task has run for `fuse`, and other tasks take `length`. */
async function supervise(texts, { fuse = 0, length = 1 }) {
  const DAY = 86_400_000;
  let running = [];
  const work = (text) => new Promise((resolve) => running.push({ text, resolve, since: agent.now() }));
  const agent = start(durable((task) => (task.text === "new" ? "done" : task.step("work", () => work(task.text)))));
  const ids = [];
  for (const text of texts) ids.push((await agent.send(text, { returnImmediately: true })).id);
  let restarts = 0;
  for (await agent.advance(0); running.length > 0; ) {
    const isOver = ({ text, since }) => agent.now() - since >= DAY * (text === "poison" ? fuse : length);
    if (running.some((each) => each.text === "poison" && isOver(each))) {
      running = [];
      restarts++;
      await agent.crash();
      expect(textOf(await agent.send("new"))).toBe("done");
      continue;
    }
    for (const { resolve } of running.filter(isOver)) resolve("done");
    running = running.filter((each) => !isOver(each));
    await agent.advance(DAY);
  }
  const tasks = await Promise.all(ids.map((id) => agent.getTask({ id })));
  return { restarts, ends: tasks.map(stateOf) };
}

const innocents = (count) => Array.from({ length: count }, () => "innocent");
const endsOf = (texts) => texts.map((text) => (text === "poison" ? "FAILED" : "COMPLETED"));

describe("a task that kills its process", () => {
  it.each([
    [0, 6],
    [10, 6],
    [200, 7],
    [900, 8],
  ])("is the only one to fail among %i neighbours, after %i restarts at most", async (neighbours, most) => {
    const texts = [...innocents(neighbours / 2), "poison", ...innocents(neighbours / 2)];
    const { restarts, ends } = await supervise(texts, {});
    expect(ends).toEqual(endsOf(texts));
    expect(restarts).toBeLessThanOrEqual(most);
  });

  // A lease is a day here, so a suspect is cleared after three.
  it.each([
    ["there are three", ["poison", ...innocents(20), "poison", "poison", ...innocents(20)], {}],
    ["its neighbours take very long", [...innocents(20), "poison"], { length: 200 }],
    ["it takes very long to", ["poison", ...innocents(20)], { fuse: 10, length: 50 }],
  ])("is found also if %s", async (_, texts, times) => {
    expect((await supervise(texts, times)).ends).toEqual(endsOf(texts));
  });

  it("is not taken to be there after one crash: all tasks resume at once", async () => {
    let starts = 0;
    const agent = start(durable((task) => task.step("work", () => ++starts && never())));
    for (let n = 0; n < 20; n++) await begin(agent);
    await agent.crash();
    expect(starts).toBe(40);
  });
});

it("A server that closes after an exception does not wait for a suspect, and leaves the next one time to serve others", async () => {
  const store = memoryStore();
  const work = vi.fn(never);
  const code = durable((task) => task.step("work", work));
  let id: string | undefined;
  for (const [life, drain] of [0, 0, "1h"].entries()) {
    const server = await served(code, { store, drain, lease: "1h" });
    id ??= (await (await server.client()).send("go", { returnImmediately: true })).id;
    await eventually(() => expect(work).toHaveBeenCalledTimes(life + 1));
    await server.close({ crashed: true });
  }
  const [{ agent }] = await store.heads([id]);
  const [{ dueIn }] = await store.due({ agent, leased: true, horizon: 3_600_000, limit: 1 });
  expect(dueIn).toBeGreaterThan(0);
});

it("testAgent's crash recovers the tasks that wait in memory, however few may run", async () => {
  const peers = { "http://peer.test": start(durable((task) => task.sleep("1s"))) };
  const run = vi.fn((task) => task.call("http://peer.test", "hi"));
  const agent = start(durable(run), { peers, limits: { running: 1 } });
  for (let n = 0; n < 5; n++) await begin(agent);
  await agent.crash();
  await eventually(() => expect(run).toHaveBeenCalledTimes(10));
});

it("holdfast serve gives up a task whose exception nothing catches, and then stays up", {
  timeout: 120_000,
}, async () => {
  const folder = temporaryFolder();
  const entry = JSON.stringify(import.meta.resolve("holdfast-a2a"));
  writeFileSync(
    join(folder, "agent.mjs"),
    `import { defineAgent } from ${entry};
    const poison = () => new Promise(() => setTimeout(() => JSON.parse("not JSON"), 200));
    export default defineAgent({ name: "a", description: "a", durable: true, run: (task) => task.step("work", poison) });`,
  );
  const flags = ["--store", `sqlite:${join(folder, "tasks.db")}`, "--drain", "100ms", "--lease", "2s"];
  async function serve() {
    const process = await serveCli([join(folder, "agent.mjs"), ...flags]);
    onTestFinished(() => process.kill());
    return process;
  }
  let process = await serve();
  const { id } = await (await connect(process.url)).send("go", { returnImmediately: true });
  for (let crashes = 0; crashes < 6; crashes++) {
    expect((await process.ended).code).not.toBe(0);
    process = await serve();
  }
  const client = await connect(process.url);
  await eventually(async () => expect(textOf(await client.getTask({ id }))).toContain("stopped 6 times in a row"));
});

describe("a task whose step has a limit", () => {
  const limit = { key: "model", max: 1 };

  it("is not given up for crashes while it only waits for its slot", async () => {
    const store = memoryStore();
    const { open, opened } = gate();
    const taken = vi.fn(() => opened);
    const holder = await served(
      durable((task) => task.step("hold", taken, { limit }), { name: "holder" }),
      { store },
    );
    await (await holder.client()).send("hold", { returnImmediately: true });
    await eventually(() => expect(taken).toHaveBeenCalled());

    const agent = durable((task) => task.step("model", () => "done", { limit }));
    async function replica() {
      let isCutOff = false;
      const commit = (changes) => (isCutOff ? Promise.reject(new Error("cut off")) : store.commit(changes));
      const server = await served(agent, {
        store: { ...store, commit },
        drain: 0,
        lease: "300ms",
        limits: { crashes: 2 },
      });
      const die = () => {
        isCutOff = true;
        return server.close();
      };
      return { ...server, die };
    }
    let server = await replica();
    const { id } = await (await server.client()).send("innocent", { returnImmediately: true });
    const rows = async () => (await store.read(id, { after: 0, rows: 99, size: 1e6 })).rows;
    for (let crashes = 0; crashes < 4; crashes++) {
      await server.die();
      const before = (await rows()).length;
      server = await replica();
      await eventually(async () => expect((await rows()).slice(before).at(-1).data).toContain("inLine"));
    }
    open();
    const client = await server.client();
    await eventually(async () => expect(textOf(await client.getTask({ id }))).toBe("done"));
  });

  it("is given up if the step itself is the cause", async () => {
    const agent = start(durable((task) => task.step("model", never, { limit })));
    const id = await begin(agent);
    for (let crashes = 0; crashes < 6; crashes++) await agent.crash();
    expect(stateOf(await agent.getTask({ id }))).toBe("FAILED");
  });
});
