import { setTimeout as realDelay } from "node:timers/promises";
import { textOf } from "holdfast-a2a";
import { testCrashes } from "holdfast-a2a/testing";
import { describe, expect, it, vi } from "vitest";
import { begin, durable, never, plain, start, stateOf } from "../agent/support.ts";

const nested = { nested: true };

describe("A nested step", () => {
  it("asks, is called again from its top, and is skipped whole once it has ended", async () => {
    const inner = vi.fn(() => "quote");
    const top = vi.fn();
    const agent = start(
      durable(async (task) => {
        const tool = async () => {
          top();
          return `${await task.step("quote", inner)} ${await task.ask("Go on?")}`;
        };
        const result = await task.step("tool", tool, nested);
        return `${result} ${await task.ask("More?")}`;
      }),
    );
    const asked = await agent.send("go");
    await agent.crash();
    const again = await agent.send("yes", { task: asked });
    expect(textOf(again.status.message)).toBe("More?");
    await agent.crash();
    expect(textOf(await agent.send("no", { task: again }))).toBe("quote yes no");
    expect([top.mock.calls.length, inner.mock.calls.length]).toEqual([2, 1]);
  });

  it("gives up its task while it only waits", async () => {
    const run = vi.fn((task) => task.step("tool", () => task.sleep("3d"), { nested: true, timeout: "1s" }));
    const agent = start(durable(run));
    const id = await begin(agent);
    await agent.advance("4d");
    expect([stateOf(await agent.getTask({ id })), run.mock.calls.length]).toEqual(["COMPLETED", 2]);
  });

  it("times out in its own work after a wait", async () => {
    const tool = (task) => task.step("tool", () => task.sleep("1h").then(never), { nested: true, timeout: "1s" });
    const agent = start(durable((task) => tool(task).catch(({ name }) => name)));
    const id = await begin(agent);
    await agent.advance("2h");
    expect(textOf(await agent.getTask({ id }))).toBe("TimeoutError");
  });

  it("is not held for slow work on the way to its recorded verbs", async () => {
    let calls = 0;
    const tool = (task) => async () => {
      if (++calls === 2) await realDelay(1200);
      return task.ask("Go on?");
    };
    const agent = start(durable((task) => task.step("tool", tool(task), nested)));
    expect(textOf(await agent.send("yes", { task: await agent.send("go") }))).toBe("yes");
    expect(agent.logs.filter(({ level }) => level === "error")).toEqual([]);
  });

  it("may end without coming to its verbs again", async () => {
    let calls = 0;
    const tool = (task) => () => (++calls === 1 ? task.sleep("1h") : "done already");
    const run = async (task) => `${await task.step("tool", tool(task), nested)} ${await task.ask("More?")}`;
    const agent = start(durable(run));
    const id = await begin(agent);
    await agent.advance("2h");
    await agent.crash();
    expect(textOf(await agent.send("no", { taskId: id }))).toBe("done already no");
  });

  it("withdraws its question when it fails beside it", async () => {
    const tool = (task) => () => Promise.all([task.ask("Go on?"), task.sleep("1m").then(() => Promise.reject("no"))]);
    const run = (task) => task.step("tool", tool(task), nested).catch(() => task.sleep("1h").then(() => "gave up"));
    const agent = start(durable(run));
    const id = await begin(agent);
    await agent.advance("2m");
    expect(stateOf(await agent.getTask({ id }))).toBe("WORKING");
    await agent.advance("1h");
    expect(textOf(await agent.getTask({ id }))).toBe("gave up");
  });

  it("runs its steps again on a retry, under the same idempotency keys", async () => {
    const keys = [];
    const charge = ({ key }) => (keys.push(key) === 1 ? Promise.reject(new Error("busy")) : "paid");
    const tool = (task) => () => task.step("charge", charge);
    const pay = (task) => task.step("tool", tool(task), { nested: true, retries: 1 });
    const agent = start(durable(async (task) => `${await pay(task)} ${await pay(task)}`));
    const id = await begin(agent);
    await agent.advance("1m");
    expect(textOf(await agent.getTask({ id }))).toBe("paid paid");
    expect([keys.length, keys[0] === keys[1], keys[1] === keys[2]]).toEqual([3, true, false]);
  });

  it("holds its task when a step is added before its question, unless that is patched", async () => {
    const version = (before) =>
      durable((task) => task.step("tool", () => before(task).then(() => task.ask("Go on?")), nested));
    const audit = vi.fn();
    const agent = start(version(async () => {}));
    const { id } = await agent.send("go");
    await agent.crash(version((task) => task.step("audit", audit)));
    await agent.send("yes", { taskId: id, returnImmediately: true });
    await vi.waitFor(async () => expect(textOf((await agent.getTask({ id })).status.message)).toContain("held"), 5000);
    await agent.crash(version(async (task) => (await task.patched("audit")) && task.step("audit", audit)));
    expect(textOf(await agent.settled(id))).toBe("yes");
    expect(audit).not.toHaveBeenCalled();
  });

  it("fails if it does not await its question", async () => {
    const agent = start(durable((task) => task.step("tool", () => void task.ask("Go on?"), nested)));
    const id = await begin(agent);
    expect(textOf((await agent.settled(id)).status.message)).toContain("did not await its task.ask");
  });

  it("cannot wait while it holds the slot of a limit", async () => {
    const options = { nested: true, limit: { key: "bank", max: 1 } };
    const agent = start(durable((task) => task.step("tool", () => task.sleep("1h"), options)));
    expect(textOf((await agent.send("go")).status.message)).toContain("no limit");
  });

  it("survives a crash at any point, in parallel, at depth, and with a call", async () => {
    const peers = { "https://peer.example": start(plain((task) => task.text.toUpperCase())) };
    const agent = durable(async (task) => {
      const tool = (name, pause) => async (step) => {
        await task.patched("v2");
        await task.step("inner", () => task.sleep(pause), nested);
        const reply = textOf(await task.call("https://peer.example", name));
        await step.emit(`${reply} `);
        return `${reply} ${await task.ask(`${name}?`)}`;
      };
      const results = await Promise.all([
        task.step("tool", tool("a", "2h"), nested),
        task.step("tool", tool("b", "1h"), nested),
      ]);
      await task.sleep("1s");
      return results.join(", ");
    });
    const scenario = async (started) => {
      const id = await begin(started);
      for (const [question, answer] of [
        ["b?", "2"],
        ["a?", "1"],
      ]) {
        await started.advance("61m");
        expect(textOf((await started.settled(id)).status.message)).toBe(question);
        await started.send(answer, { taskId: id, returnImmediately: true });
      }
      await started.advance("1m");
      expect((await started.settled(id)).artifacts.map((each) => textOf(each))).toEqual(["B A ", "A 1, B 2"]);
    };
    await testCrashes(agent, scenario, { peers });
  });
});
