import fc from "fast-check";
import { TimeoutError, textOf } from "holdfast-a2a";
import { describe, expect, it, vi } from "vitest";
import { begin, durable, never, progressOf, start, stateOf } from "../agent/support.ts";
import { gate } from "../support/served.ts";

const dataOf = (task) => task.artifacts.at(-1).parts[0].data;

class Money {
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}

describe("a step", () => {
  it("runs once, and gives its recorded result or error on the first run and on a replay", async () => {
    const work = vi.fn((value) => value);
    const seen = [];
    const agent = start(
      durable(async (task) => {
        const results = [];
        for (const value of [{ at: new Date(0) }, undefined, null, Uint8Array.of(1)])
          results.push(await task.step("same name", () => work(value)));
        const thrown = Object.assign(new RangeError("no"), { code: 7 });
        const { name, message, code } = await task.step("bad", () => Promise.reject(work(thrown))).catch((e) => e);
        seen.push([...results, { name, message, code }]);
        await task.ask("?");
      }),
    );
    await agent.send("ok", { task: await agent.send("go") });
    const error = { name: "RangeError", message: "no", code: 7 };
    const recorded = [{ at: "1970-01-01T00:00:00.000Z" }, undefined, null, Buffer.of(1), error];
    expect(seen).toEqual([recorded, recorded]);
    expect(work).toHaveBeenCalledTimes(5);
  });

  it("retries with a doubling pause and one key, through a crash", async () => {
    const attempts = [];
    const flaky = ({ key, attempt }) => Promise.reject(attempts.push([key, attempt, +agent.now()]) && new Error("no"));
    const agent = start(
      durable((task) => task.step("flaky", flaky, { retries: 2, backoff: "10s" })),
      { now: new Date(0) },
    );
    const id = await begin(agent);
    await agent.crash();
    await agent.advance("1h");
    const [[key]] = attempts;
    expect(attempts).toEqual([
      [key, 1, 0],
      [key, 2, 10_000],
      [key, 3, 30_000],
    ]);
    expect(stateOf(await agent.settled(id))).toBe("FAILED");
  });

  it("is not retried when only its result cannot be recorded", async () => {
    const work = vi.fn(() => new Map());
    const agent = start(durable((task) => task.step("a", work, { retries: 3, backoff: 0 })));
    expect([stateOf(await agent.send("go")), work.mock.calls.length]).toEqual(["FAILED", 1]);
  });

  it("times out, and aborts its signal", async () => {
    let signal;
    const slow = (step) => {
      ({ signal } = step);
      return never();
    };
    const agent = start(
      durable((t) => t.step("slow", slow, { timeout: "1m" }).catch((e) => e instanceof TimeoutError)),
    );
    const id = await begin(agent);
    await agent.advance("1m");
    expect([dataOf(await agent.settled(id)), signal.aborted]).toEqual([true, true]);
  });

  it("keeps its key when a crash cuts it, and has another in the next turn", async () => {
    const keys = [];
    const agent = start(
      durable(async (task) => {
        await task.step("a", ({ key }) => (keys.push(key) === 1 ? never() : 1));
        return task.needInput("?");
      }),
    );
    const id = await begin(agent);
    await agent.crash();
    await agent.send("again", { task: await agent.settled(id) });
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2]);
  });

  it("is given up after too many crashes", async () => {
    const agent = start(
      durable((task) => task.step("a", never)),
      { limits: { crashes: 1 } },
    );
    const id = await begin(agent);
    await agent.crash();
    await agent.crash();
    expect(textOf(await agent.settled(id))).toContain("2 times in a row");
  });

  it("cannot hold another", async () => {
    const agent = start(durable((task) => task.step("outer", () => task.step("inner", () => 1))));
    expect(textOf(await agent.send("go"))).toContain('step "inner" was called inside step "outer"');
  });

  it("runs, and can fail the task, when its await was forgotten", async () => {
    const agent = start(durable((task) => void task.step("a", () => Promise.reject(new Error("no")))));
    expect(stateOf(await agent.send("go"))).toBe("FAILED");
  });

  it.each([[Number.NaN], [{ total: 1 / 0 }], [[new Date("soon")]], [new Money()]])(
    "throws rather than record %o as null",
    async (value) => {
      const agent = start(durable((task) => task.step("quote", () => value).catch((error) => error.message)));
      expect(textOf(await agent.send("go"))).toMatch(
        /^JSON cannot hold .*(NaN|Infinity|an invalid Date|a getter of Money)/,
      );
    },
  );

  it("is seen through in a branch that was left behind", async () => {
    const done = [];
    const buy = async (task, item) => {
      await task.step("reserve", () => done.push(`reserve ${item}`));
      await task.step("pay", () => done.push(`pay ${item}`));
    };
    const task = await start(durable((task) => void ["a", "b"].map((item) => buy(task, item)))).send("go");
    expect([stateOf(task), done.sort()]).toEqual(["COMPLETED", ["pay a", "pay b", "reserve a", "reserve b"]]);
  });

  it("can fail a generator that forgot its await", async () => {
    const run = async function* (task) {
      task.step("pay", () => Promise.reject(new Error("declined")));
      yield "paid";
    };
    expect(stateOf(await start(durable(run)).send("go"))).toBe("FAILED");
  });

  it("keeps the fields of a thrown object that is no Error", async () => {
    const insert = () => Promise.reject({ code: "23505", message: "duplicate" });
    const agent = start(durable((task) => task.step("a", insert).catch(({ code, message }) => ({ code, message }))));
    expect(dataOf(await agent.send("go"))).toEqual({ code: "23505", message: "duplicate" });
  });

  it("may fail before it is awaited, or lose a race, and disturb nothing", async () => {
    const agent = start(
      durable(async (task) => {
        const early = task.step("early", () => Promise.reject(new Error("no")));
        await task.step("a", () => 1);
        const over = gate();
        const loser = task.step("loser", () => over.opened.then(() => Promise.reject(new Error("late"))));
        await Promise.race([loser, task.step("b", () => 1)]);
        over.open();
        return early.catch(() => "caught");
      }),
    );
    expect(textOf(await agent.send("go"))).toBe("caught");
  });

  it("gets its own result in a parallel branch, in any order of finishing and with any crashes", async () => {
    const moves = fc.array(fc.oneof({ arbitrary: fc.nat(), weight: 3 }, fc.constant("crash")), { maxLength: 14 });
    const property = fc.asyncProperty(moves, async (moves) => {
      let running = [];
      const finished = [];
      const branch = async (task, name, order) => {
        for (const n of [1, 2, 3]) {
          const work = () => new Promise((resolve) => running.push(() => resolve(finished.push(name + n) && name + n)));
          order.push(`${name}${n}=${await task.step("shared name", work)}`);
        }
      };
      const run = async (task) => {
        const order = [];
        await Promise.all(["a", "b", "c"].map((name) => branch(task, name, order)));
        return order;
      };
      const agent = start(durable(run), { limits: { crashes: 20 } });
      const id = await begin(agent);
      while (finished.length < 9) {
        const move = moves.shift() ?? 0;
        if (move === "crash") {
          running = [];
          await agent.crash();
        } else running.splice(move % running.length, 1)[0]();
        await agent.advance(0);
      }
      expect(dataOf(await agent.settled(id))).toEqual(finished.map((name) => `${name}=${name}`));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("a replay", () => {
  const eventsOf = (agent) => agent.webhooks.map(({ event }) => event);
  const webhook = "https://receiver.test/";

  it("repeats no output, and starts no finished stream again", async () => {
    const model = vi.fn(() => ["a", "b"]);
    const agent = start(
      durable(async (task) => {
        await task.progress("before");
        await task.artifact("outside");
        await task.step("a", () => task.artifact("inside"));
        const text = await task.stream(model);
        await task.sleep("1h");
        await task.progress("after");
        return text.toUpperCase();
      }),
    );
    await begin(agent, "go", { webhook });
    await agent.crash();
    await agent.advance("1h");
    expect(eventsOf(agent).map(textOf).join("")).toBe("beforeoutsideinsideabafterAB");
    expect(progressOf(eventsOf(agent))).toEqual(["before", "after"]);
    expect(model).toHaveBeenCalledOnce();
  });

  it.each([
    ["goes on with", ["a", "b", "c"], "+c"],
    ["replaces", ["a", "x"], "ax"],
    ["shortens", ["a"], "a"],
  ])("%s the artifact of a cut stream", async (_, again, told) => {
    const cut = async function* () {
      yield* ["a", "b"];
      await never();
    };
    const agent = start(durable((task) => void task.stream(cut)));
    const id = await begin(agent, "go", { webhook });
    const before = agent.webhooks.length;
    await agent.crash(durable((task) => void task.stream(() => again)));
    expect((await agent.settled(id)).artifacts.map(textOf)).toEqual([again.join("")]);
    const updates = eventsOf(agent).flatMap((event, index) => (index >= before && event.artifactUpdate) || []);
    expect(updates.map(({ append, artifact }) => (append ? "+" : "") + textOf(artifact))).toEqual([told]);
  });

  it("sees the turn's inputs as they were", async () => {
    const agent = start(
      durable(async (task) => {
        if (task.text === "go") await task.ask("?");
        return [task.text, task.history.length, (await task.earlierTasks()).length];
      }),
    );
    const task = await agent.send("go");
    await agent.send("other", { contextId: task.contextId });
    expect(dataOf(await agent.send("answer", { task }))).toEqual(["go", 1, 0]);
  });

  it("is not needed by a handler that only seemed idle", async () => {
    const outside = gate();
    const agent = start(
      durable((t) => Promise.race([t.sleep("1d"), outside.opened.then(() => t.step("a", () => "a"))])),
    );
    const id = await begin(agent);
    outside.open();
    expect(textOf(await agent.settled(id))).toBe("a");
  });
});

it.each([
  ["retry", "step", ["a", () => 1]],
  ["too", "ask", ["Pay?", undefined]],
  ["timeOut", "waitFor", ["payment"]],
  ["token", "call", ["http://agent.test", "hi"]],
  ["filename", "artifact", ["text"]],
  ["append", "stream", [() => []]],
])("%s as an option of task.%s fails the task, even if the error is caught", async (key, verb, given) => {
  const attempt = async (task) => task[verb](...given, { [key]: true });
  const agent = start(durable((task) => attempt(task).catch((error) => error.message)));
  expect(stateOf(await agent.send("go"))).toBe("FAILED");
  expect(agent.logs[0].err.message).toContain(`${key} is not an option of task.${verb}`);
});
