import { textOf } from "holdfast-a2a";
import { memoryStore } from "holdfast-a2a/store";
import { testAgent } from "holdfast-a2a/testing";
import { describe, expect, it, vi } from "vitest";
import { begin, durable, never, plain, start, stateOf } from "../agent/support.ts";
import { collect, eventually, gate, served } from "../support/served.ts";
import { DISK_STORES, describeStores } from "../support/stores.ts";

/** Each word is a step, with `?` a question and with `~` a sleep. With `p+` or `p-` it is only there with or without the patch `p`. */
const code = (script, effect = (_word, _task) => {}) =>
  durable(async (task) => {
    const results = [];
    for (const written of script.split(" ")) {
      const [, patch, sign, word] = /^(?:(\w+)([+-]))?(.*)$/.exec(written);
      if (patch && (await task.patched(patch)) !== (sign === "+")) continue;
      if (word === "~") await task.sleep(100);
      else if (word.endsWith("?")) results.push(await task.ask(word));
      else results.push(await task.step(word, async () => (await effect(word, task)) ?? word));
    }
    return results.join(" ");
  });

const held = (agent, id) =>
  eventually(async () => {
    const task = await agent.getTask({ id });
    expect(textOf(task.status.message)).toContain("is held");
    return task;
  });

describe("a task whose journal the code does not match", () => {
  it.each([
    ["a step added after the wait", "a ok? new b", "COMPLETED", "a yes new b"],
    ["a later step removed", "a ok?", "COMPLETED", "a yes"],
    ["a reworded question", "a sure? b", "INPUT_REQUIRED", "sure?"],
  ])("is not one with %s", async (_, script, state, text) => {
    const agent = start(code("a ok? b"));
    const task = await agent.send("go");
    await agent.crash(code(script));
    const after = await agent.send("yes", { task });
    expect([stateOf(after), textOf(after)]).toEqual([state, expect.stringContaining(text)]);
  });

  it.concurrent.for([
    [
      "a recorded step renamed",
      (effect) => code("z ok? b", effect),
      'has step "a", but the code now comes to step "z"',
    ],
    ["an answered question removed", (effect) => code("a", effect), "has ask, but the code now does not come to it"],
    ["a step put before the open question", (effect) => code("a new ok? b", effect), 'comes to step "new"'],
    ["an agent that is no longer durable", () => plain(() => "done"), "no longer durable"],
    ["a handler that throws at once", () => durable(() => JSON.parse("secret")), 'has step "a"'],
    ["a handler that fails the task at once", () => durable((task) => task.fail("No")), 'has step "a"'],
    ["output before the mismatch", () => durable((task) => task.artifact("wrong").then(() => "wrong")), 'has step "a"'],
  ])("is held by %s, and goes on under the old code", async ([_, changed, reason], { expect, onTestFinished }) => {
    const effect = vi.fn();
    const agent = testAgent(code("a ok? b", effect));
    onTestFinished(agent.close);
    const task = await agent.send("go");
    await agent.crash(changed(effect));
    await begin(agent, "yes", { task });
    const after = await held(agent, task.id);
    expect([stateOf(after), after.artifacts]).toEqual(["WORKING", undefined]);
    expect(textOf(after)).toContain(reason);
    expect(textOf(after)).not.toContain("secret");
    expect(agent.logs).toMatchObject([{ level: "error", taskId: task.id, reason: expect.stringContaining(reason) }]);

    await agent.crash(code("a ok? b", effect));
    expect(textOf(await agent.settled(task.id))).toBe("a yes b");
    expect(effect.mock.calls.map(([word]) => word)).toEqual(["a", "b"]);
  });

  it.each([
    ["a blocking send", (agent, task) => agent.send("yes", { task })],
    ["a stream", (agent, task) => collect(agent.stream("yes", { task }))],
    ["settled", (agent, task) => begin(agent, "yes", { task }).then(agent.settled)],
  ])("fails %s in a test with the reason, and goes on under the old code", async (_, wait) => {
    const agent = start(code("a ok?"));
    const task = await agent.send("go");
    await agent.crash(durable(() => JSON.parse("{")));
    await expect(wait(agent, task)).rejects.toThrow(/is held.*has step "a".*threw SyntaxError/);
    await agent.crash(code("a ok?"));
    expect(textOf(await agent.settled(task.id))).toBe("a yes");
  });

  it("fails the send that made it, in a test", async () => {
    let runs = 0;
    const agent = start(durable((task) => (runs++ === 0 ? task.sleep("1s") : "other")));
    const failure = expect(agent.send("go")).rejects.toThrow(/is held.*has sleep/);
    await agent.advance("1s");
    await failure;
  });

  it("shares a queue with all that the same replicas have tried, in whichever order", async () => {
    const store = memoryStore();
    const old = await served(code("a ok?"), { store });
    const client = await old.client();
    const tasks = await Promise.all(Array.from({ length: 6 }, () => client.send("go")));
    await old.close();
    const run = vi.fn(() => "other");
    const clients = [];
    for (let n = 0; n < 3; n++) clients.push(await (await served(durable(run), { store })).client());
    for (const [n, task] of tasks.entries()) await clients[n % 3].send("yes", { task, returnImmediately: true });
    const [{ agent }] = await store.heads([tasks[0].id]);
    await eventually(() => expect(run.mock.calls.length).toBeGreaterThanOrEqual(18));
    await eventually(async () => expect(await store.queues({ agent, horizon: 0, limit: 1 })).toHaveLength(1));
  });

  it("is tried once by each process, and says so once", async () => {
    const agent = start(code("a ok?"));
    const task = await agent.send("go", { webhook: "https://hooks.test" });
    const run = vi.fn(() => "other");
    await agent.crash(durable(run));
    await begin(agent, "yes", { task });
    await agent.advance("400d");
    expect(run).toHaveBeenCalledTimes(1);
    await agent.crash();
    await agent.advance("400d");
    expect(run).toHaveBeenCalledTimes(2);
    expect(agent.webhooks.filter(({ event }) => JSON.stringify(event).includes("is held"))).toHaveLength(1);
  });

  it("is tried again, ever less often, if the handler failed, since the cause may pass", async () => {
    const readConfig = vi.fn();
    const agent = start(durable(async (task) => `${readConfig() ?? ""}${await task.ask("?")}`));
    const task = await agent.send("go");
    readConfig.mockImplementation(() => JSON.parse("away"));
    await begin(agent, "yes", { task });
    await agent.advance("1h");
    expect(readConfig).toHaveBeenCalledTimes(8);
    readConfig.mockReset();
    await agent.advance("1h");
    expect(textOf(await agent.getTask({ id: task.id }))).toBe("yes");
  });

  it("keeps its open question, which can be answered meanwhile", async () => {
    const old = durable(async (task) => (await Promise.all([task.ask("Pay?"), task.sleep("1h")]))[0]);
    const agent = start(old);
    const task = await agent.send("go");
    await agent.crash(durable(() => "other"));
    await agent.advance("1h");
    const during = await held(agent, task.id);
    expect([stateOf(during), during.status.message.parts.at(-1)]).toEqual(["INPUT_REQUIRED", { text: "Pay?" }]);
    await agent.crash(old);
    const after = await agent.getTask({ id: task.id, historyLength: 2 });
    expect([after.status.message, after.history]).toEqual([task.status.message, task.history]);
    expect(textOf(await agent.send("yes", { task: during }))).toBe("yes");
  });

  it("can be canceled, and still has its deadline", async () => {
    const agent = start({ ...code("a ok?"), deadline: "1h" });
    const tasks = [await agent.send("go"), await agent.send("go")];
    await agent.crash(durable(() => "other", { deadline: "1h" }));
    for (const task of tasks) await begin(agent, "yes", { task });
    expect(stateOf(await agent.cancelTask({ id: tasks[0].id }))).toBe("CANCELED");
    await agent.advance("1h");
    expect(textOf(await agent.getTask({ id: tasks[1].id }))).toContain("passed its deadline");
  });

  it("goes on in the same process if the handler was only slow outside its steps", async () => {
    let loading = Promise.resolve();
    const slowBranch = (task) => loading.then(() => task.step("b", () => "b"));
    const agent = start(durable(async (task) => (await Promise.all([slowBranch(task), task.ask("?")])).join()));
    const task = await agent.send("go");
    await agent.advance(0);
    const loaded = gate();
    loading = loaded.opened;
    await begin(agent, "yes", { task });
    await held(agent, task.id);
    loaded.open();
    expect(textOf(await agent.settled(task.id))).toBe("b,yes");
  });

  it("includes one whose skill is gone before it began", async () => {
    const work = gate();
    const skill = (id) => ({ id, name: id, description: id, run: (task) => (task.text === "wait" ? work.opened : id) });
    const agent = start(plain(undefined, { skills: [skill("old"), skill("new")] }), { limits: { running: 1 } });
    await begin(agent, "wait", { metadata: { skillId: "old" } });
    const id = await begin(agent, "go", { metadata: { skillId: "new" } });
    await agent.crash(plain(undefined, { skills: [skill("old")] }));
    await held(agent, id);
    await agent.crash(plain(undefined, { skills: [skill("new")] }));
    expect(textOf(await agent.settled(id))).toBe("new");
  });

  it("includes one with a renamed step that was cut short, whose effect must not get a second key", async () => {
    const effect = vi.fn(never);
    const agent = start(code("charge", effect));
    const id = await begin(agent);
    await agent.crash(code("pay", effect));
    await held(agent, id);
    expect(effect).toHaveBeenCalledTimes(1);
  });
});

describe("verbs that have changed places", () => {
  it("are noticed among questions, but a new wording is not", async () => {
    const agent = start(code("amount? account? ~ pay"));
    const task = await agent.send("50", { task: await agent.send("go") });
    await begin(agent, "9911", { task });
    await agent.crash(code("account? amount? ~ pay"));
    await agent.advance("1s");
    await held(agent, task.id);
    await agent.crash(code("sum? iban? ~ pay"));
    expect(textOf(await agent.settled(task.id))).toBe("50 9911 pay");
  });

  const debit = () => "debit";
  const credit = () => "credit";
  const booking = (...works) =>
    durable(async (task) => {
      const results = [];
      for (const work of works) results.push(await (work ? task.step("book", work) : task.sleep("1s")));
      return results.join();
    });

  it.each([
    ["both recorded", [debit, credit, undefined], [credit, debit, undefined]],
    ["one recorded", [debit, undefined, credit], [credit, undefined, debit]],
  ])("are noticed among steps of one name, with %s", async (_, before, after) => {
    const agent = start(booking(...before));
    const id = await begin(agent);
    await agent.crash(booking(...after));
    await agent.advance("1s");
    await held(agent, id);
    await agent.crash(booking(...before.map((work) => work && (() => `${work()}`))));
    expect(textOf(await agent.settled(id))).toMatch(/^debit,+credit/);
  });

  it("are noticed among calls", async () => {
    const peers = { "http://peer.test": start(plain((task) => task.text)) };
    const calling = (...texts) =>
      durable(async (task) => {
        for (const text of texts) await task.call("http://peer.test", text);
        await task.sleep("1s");
      });
    const agent = start(calling("debit", "credit"), { peers });
    const id = await begin(agent);
    await eventually(async () => expect((await agent.inspect(id)).timeline.at(-1).verb).toBe("sleep"));
    await agent.crash(calling("credit", "debit"));
    await agent.advance("1s");
    expect(textOf(await held(agent, id))).toContain("in another place");
  });
});

describe("task.patched", () => {
  it("is false for a task that went past it, true for one that had not, and the same for each call and replay", async () => {
    const agent = start(code("one? a two? b"));
    const [before, asked] = [await agent.send("go"), await agent.send("go")];
    const past = await agent.send("1", { task: asked });
    await agent.crash(code("one? p+b a two? p-b"));
    const patched = await agent.send("1", { task: before });
    await agent.crash();
    expect(textOf(await agent.send("2", { task: past }))).toBe("1 a 2 b");
    expect(textOf(await agent.send("2", { task: patched }))).toBe("1 b a 2");
  });

  it("keeps a task from code without it, until it is deprecated", async () => {
    const version = (patch) => durable(async (task) => `${await patch(task)} ${await task.ask("?")}`);
    const agent = start(version((task) => task.patched("p")));
    const patched = await agent.send("go");
    await agent.crash(version((task) => task.patched("p", { deprecated: true })));
    const [first, second] = [await agent.send("go"), await agent.send("go")];
    await agent.crash(version(() => "gone"));
    expect(textOf(await agent.send("yes", { task: first }))).toBe("gone yes");
    await begin(agent, "yes", { task: patched });
    await held(agent, patched.id);
    await agent.crash(version((task) => task.patched("p")));
    expect(textOf(await agent.send("yes", { task: second }))).toBe("true yes");
    expect(textOf(await agent.settled(patched.id))).toBe("true yes");
  });

  it.each([
    ["inside a step", (task) => task.step("a", () => task.patched("p")), "inside step"],
    ["without a name", (task) => task.patched(), "takes the name"],
  ])("fails the task %s", async (_, run, text) => {
    const agent = start(durable(run));
    expect(stateOf(await agent.send("go"))).toBe("FAILED");
    expect(agent.logs[0].err.message).toContain(text);
  });
});

describeStores(
  "Old and new replicas side by side",
  (freshUrl) => {
    it.each([
      ["added without a patch", "a ok? new b ~ c", ["a yes b c", "a yes new b c"]],
      ["added", "a p+new ok? b ~ c", ["a yes b c", "a new yes b c"]],
      ["removed", "a ok? p-b ~ c", ["a yes b c", "a yes c"]],
      ["moved", "a p+c ok? b ~ p-c", ["a yes b c", "a c yes b"]],
    ])("complete every task with a step %s", async (_, script, results) => {
      const store = await freshUrl();
      const effects = [];
      const note = (word, task) => void effects.push(`${task.id} ${word}`);
      const clients = [];
      for (const each of ["a ok? b ~ c", script])
        clients.push(await (await served(code(each, note), { store })).client());
      const tasks = Array.from({ length: 20 }, async (_, n) => {
        const task = await clients[n % 2].send("go");
        return textOf(await clients[Math.floor(n / 2) % 2].send("yes", { task }));
      });
      expect(new Set(await Promise.all(tasks))).toEqual(new Set(results));
      expect(effects).toHaveLength(new Set(effects).size);
    });
  },
  DISK_STORES,
);
