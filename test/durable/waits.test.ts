import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { bearer, TimeoutError, textOf } from "holdfast-a2a";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { begin, durable, never, start, stateOf } from "../agent/support.ts";
import { makeFolder } from "../support/folder.ts";
import { eventually, gate, served } from "../support/served.ts";

const timedOut = (error) => (error instanceof TimeoutError ? "timed out" : Promise.reject(error));
const approval = z.object({ approved: z.boolean() });

describe("ask", () => {
  it.each([
    [undefined, "yes", "yes"],
    [approval, { approved: true }, { approved: true }],
    [approval, '{"approved":false}', { approved: false }],
    [approval, " Yes.\r\n", { approved: true }],
    [z.boolean(), "NO", false],
    [z.number(), "12", 12],
    [z.string(), "12", "12"],
  ])("reads an answer by its schema (%#)", async (schema, answer, value) => {
    const agent = start(durable(async (task) => ({ value: await task.ask("?", schema) })));
    const task = await agent.send(answer, { task: await agent.send("go") });
    expect(task.artifacts[0].parts).toEqual([{ data: { value } }]);
  });

  it("asks again after a wrong answer, within the first timeout", async () => {
    const agent = start(durable((task) => task.ask("Approve?", approval, { timeout: "1h" }).catch(timedOut)));
    const task = await agent.send("go");
    await agent.advance("40m");
    expect(textOf(await agent.send("maybe", { task }))).toMatch(/does not fit: approved: .*\nApprove\?/);
    await agent.advance("20m");
    expect(textOf(await agent.getTask({ id: task.id }))).toBe("timed out");
  });

  it("says who answered, and with what message", async () => {
    const run = async (task) => {
      const { value, caller, message } = await task.ask("?", undefined, { details: true });
      return `${task.caller.device} ${caller.device} ${value} ${message.metadata.note}`;
    };
    const agent = start(durable(run, { auth: bearer((token) => ({ id: "alice", device: token.length })) }));
    const task = await agent.as({ token: "a" }).send("go");
    expect(textOf(await agent.as({ token: "bb" }).send("ok", { task, metadata: { note: "n" } }))).toBe("1 2 ok n");
  });

  it("puts parallel questions one at a time, and refuses an answer to an earlier one", async () => {
    const agent = start(durable(async (task) => (await Promise.all([task.ask("A?"), task.ask("B?")])).join()));
    const first = await agent.send("go");
    const second = await agent.send("a", { task: first });
    expect([first, second].map(textOf)).toEqual(["A?", "B?"]);
    await expect(agent.send("stale", { task: first })).rejects.toThrow("another question");
    expect(textOf(await agent.send("b", { task: second }))).toBe("a,b");
  });

  it("is put and answered while a step beside it runs, whose progress does not hide it", async () => {
    const [asked, done] = [gate(), gate()];
    const work = vi.fn(async (task) => task.progress(await asked.opened).then(() => done.opened));
    const agent = start(durable(async (t) => (await Promise.all([t.ask("?"), t.step("a", () => work(t))])).join()));
    const task = await agent.send("go");
    asked.open("busy");
    await agent.advance(0);
    await begin(agent, "answer", { task });
    done.open("result");
    expect(textOf(await agent.settled(task.id))).toBe("answer,result");
    expect(work).toHaveBeenCalledOnce();
  });

  it("takes its question back when the time is up", async () => {
    const agent = start(durable((t) => t.ask("?", undefined, { timeout: "1m" }).catch(() => t.step("a", never))));
    const task = await agent.send("go");
    await agent.advance("1m");
    await expect(agent.send("late", { task })).rejects.toThrow("is working");
  });
});

describe("sleep", () => {
  it.each([["3 days"], [new Date(3 * 86_400_000)]])("lasts until %s through a crash", async (time) => {
    const agent = start(
      durable((task) => task.sleep(time)),
      { now: new Date(0) },
    );
    const id = await begin(agent);
    await agent.advance("71h");
    await agent.crash();
    expect(stateOf(await agent.getTask({ id }))).toBe("WORKING");
    await agent.advance("1h");
    expect(stateOf(await agent.getTask({ id }))).toBe("COMPLETED");
  });

  it("ends at the task's deadline", async () => {
    const agent = start(durable((task) => task.sleep("2h"), { deadline: "1h" }));
    const id = await begin(agent);
    await agent.advance("1h");
    expect(textOf(await agent.getTask({ id }))).toContain("deadline");
  });
});

describe("waitFor", () => {
  it("takes signals that come early or late, each once and in order", async () => {
    const agent = start(
      durable(async (task) => {
        await task.sleep("1m");
        return `${await task.waitFor("n")} ${await task.waitFor("n")} ${await task.waitFor("n")}`;
      }),
    );
    const id = await begin(agent);
    for (const [name, value] of Object.entries({ other: 0, n: 1 })) await agent.signal(id, name, value);
    await expect(agent.signal(id)).rejects.toThrow(TypeError);
    await agent.signal(id, "n", 2);
    await agent.advance("1m");
    await agent.crash();
    await agent.signal(id, "n", 3);
    expect(textOf(await agent.settled(id))).toBe("1 2 3");
    await expect(agent.signal(id, "n", 4)).rejects.toThrow("has ended");
  });

  it("gives out one callback URL, whose first post counts", async () => {
    const callback = vi.fn();
    const agent = start(durable((task) => task.waitFor("paid", { callback })));
    const id = await begin(agent);
    await agent.crash();
    const [url] = callback.mock.calls[0];
    await expect(agent.callback(`${url}0`, "forged")).rejects.toThrow("404");
    await agent.callback(url, "first");
    await agent.callback(url, "second");
    expect([textOf(await agent.settled(id)), callback.mock.calls.length]).toEqual(["first", 1]);
  });

  it("takes a callback that arrives before its step has ended", async () => {
    const agent = start(durable((task) => task.waitFor("paid", { callback: (url) => agent.callback(url, "quick") })));
    expect(textOf(await agent.send("go"))).toBe("quick");
  });

  it("times out, and then refuses its callback", async () => {
    const callback = vi.fn();
    const agent = start(durable((task) => task.waitFor("paid", { callback, timeout: "1d" }).catch(timedOut)));
    const id = await begin(agent);
    await agent.advance("1d");
    expect(textOf(await agent.settled(id))).toBe("timed out");
    await expect(agent.callback(callback.mock.calls[0][0])).rejects.toThrow("stopped waiting");
  });

  it("asks for a credential again after a crash", async () => {
    const agent = start(
      durable(async (task) => {
        const token = await task.waitFor("login", { auth: "Sign in" });
        await task.sleep("1m");
        return task.step("use", () => `${token.length}`);
      }),
    );
    const { id } = await agent.settled(await begin(agent));
    await expect(agent.signal(id, "login", "x")).rejects.toThrow("Use authorize");
    await agent.authorize(id, "login", "one");
    await agent.advance(0);
    await agent.crash();
    await agent.advance("1m");
    expect(stateOf(await agent.getTask({ id }))).toBe("AUTH_REQUIRED");
    await agent.authorize(id, "login", "second");
    expect(textOf(await agent.settled(id))).toBe("6");
  });

  it("keeps the send's stream open for a credential, which another replica takes and nothing stores", async () => {
    const { path: folder, remove } = makeFolder();
    onTestFinished(remove);
    const agent = durable(async (task) => {
      const token = await task.waitFor("login", { auth: (url) => url });
      return task.step("use", () => `used ${token.length}`);
    });
    const options = { store: `sqlite:${join(folder, "tasks.db")}` };
    const [a, b] = [await served(agent, options), await served(agent, options)];
    const events = [];
    for await (const event of (await a.client()).stream("go")) {
      events.push(event);
      if (event.statusUpdate?.status.state !== "TASK_STATE_AUTH_REQUIRED") continue;
      await fetch(textOf(event).replace(a.url, b.url), { method: "POST", body: "s3cr3t" });
    }
    const files = readdirSync(folder).map((file) => readFileSync(join(folder, file), "latin1"));
    expect(files.join()).toContain("used 6");
    expect(files.join() + inspect([events, a.logs, b.logs], { depth: null })).not.toContain("s3cr3t");
    expect(stateOf(events.at(-1).statusUpdate)).toBe("COMPLETED");
  });
});

it.each(["ask", "sleep", "waitFor"])("a task that waits in %s holds no memory", async (verb) => {
  setFlagsFromString("--expose-gc");
  const gc = runInNewContext("gc");
  const held = [];
  const { client } = await served(
    durable(async (task) => {
      const local = await task.step("load", () => task.progress("loading").then(() => ({})));
      held.push(new WeakRef(local), new WeakRef(task));
      await task[verb]("1h");
      return [local, task.id];
    }),
  );
  await (await client()).send("go", { returnImmediately: true });
  await eventually(() => {
    gc();
    expect(held.map((ref) => ref.deref() === undefined)).toEqual([true, true]);
  });
});

describe.each([
  ["ask", "Pay?"],
  ["sleep", "1d"],
  ["waitFor", "payment"],
])("task.%s", (verb, argument) => {
  it("fails a task that went on without awaiting it", async () => {
    const task = await start(durable((task) => task[verb](argument) && task.step("pay", () => "paid"))).send("go");
    expect([stateOf(task), textOf(task)]).toEqual([
      "FAILED",
      expect.stringContaining(`did not await its task.${verb}`),
    ]);
  });

  it("may be dropped on purpose", async () => {
    const agent = start(durable((task) => void task[verb](argument).catch(() => {})));
    expect(stateOf(await agent.send("go"))).toBe("COMPLETED");
  });
});
