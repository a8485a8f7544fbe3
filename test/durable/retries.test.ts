import { A2AError, textOf } from "holdfast-a2a";
import { describe, expect, it, vi } from "vitest";
import { begin, durable, start, stateOf } from "../agent/support.ts";

class AccountClosed extends Error {}

describe("retryIf", () => {
  it.each([
    [new AccountClosed("closed"), 1],
    [new Error("closed for lunch"), 6],
  ])("gets the error itself, and is not asked again by a replay: %s", async (error, attempts) => {
    const work = vi.fn(() => Promise.reject(error));
    const retryIf = vi.fn(async (thrown) => !(thrown instanceof AccountClosed));
    const pay = (task) => task.step("pay", work, { retries: 5, retryIf });
    const agent = start(durable((task) => pay(task).catch(({ message }) => task.sleep("1m").then(() => message))));
    const id = await begin(agent);
    await agent.advance("1h");
    expect(textOf(await agent.getTask({ id }))).toBe(error.message);
    expect([work.mock.calls.length, retryIf.mock.calls.length]).toEqual([attempts, Math.min(attempts, 5)]);
  });

  it("fails the step if it throws", async () => {
    const options = { retries: 5, retryIf: (error) => error.response.status > 499 };
    const agent = start(durable((task) => task.step("pay", () => Promise.reject(new Error("no")), options)));
    expect(stateOf(await agent.send("go"))).toBe("FAILED");
    expect(agent.logs.at(-1).err.name).toBe("TypeError");
  });
});

const NOW = new Date("2030-01-01T00:00:00Z");
const failure = (fields) => Object.assign(new Error("busy"), fields);

it.each([
  ["an A2AError", new A2AError("RATE_LIMITED", "busy", { retryAfter: 30 }), 30_000],
  ["Headers", failure({ headers: new Headers({ "Retry-After": "30" }) }), 30_000],
  ["milliseconds", failure({ headers: { "retry-after-ms": "2500", "retry-after": "3" } }), 2500],
  ["a date", failure({ responseHeaders: { "Retry-After": "Tue, 01 Jan 2030 00:02:00 GMT" } }), 120_000],
  ["a response", failure({ response: new Response(null, { headers: { "retry-after": "30" } }) }), 30_000],
  ["a cause", failure({ cause: { lastError: { responseHeaders: { "retry-after": "30" } } } }), 30_000],
  ["a response beside other headers", failure({ headers: {}, response: { headers: { "retry-after": "30" } } }), 30_000],
  ["text", failure({ retryAfter: "30" }), 30_000],
  ["less than the backoff", failure({ retryAfter: 0 }), 1000],
  ["nonsense", failure({ headers: { "retry-after": "-5" } }), 1000],
  ["more than a day", failure({ retryAfter: 1e9 }), 86_400_000],
])("A step waits as Retry-After says, across a crash, given %s", async (_, error, pause) => {
  const times = [];
  const work = () => (times.push(agent.now() - NOW) === 1 ? Promise.reject(error) : "paid");
  const agent = start(
    durable((task) => task.step("pay", work, { retries: 1 })),
    { now: NOW },
  );
  await begin(agent);
  await agent.crash();
  await agent.advance("2d");
  expect(times).toEqual([0, pause]);
});

it.each([
  [{ retries: "3" }, "retries must be"],
  [{ retryIf: true }, "retryIf must be"],
  [{ limit: 20 }, "must be an object"],
  [{ limit: { key: "model" } }, "whole number"],
  [{ limit: { key: "model", max: 0 } }, "whole number"],
])("A step with %j fails its task", async (options, text) => {
  const agent = start(durable((task) => task.step("pay", () => 1, options)));
  expect(stateOf(await agent.send("go"))).toBe("FAILED");
  expect(agent.logs[0].err.message).toContain(text);
});
