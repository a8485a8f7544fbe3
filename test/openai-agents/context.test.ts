import fc from "fast-check";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { inOrder } from "../support/provider.ts";
import { calling, goOnAfterCrash, start, stateOf, toolOf, wait } from "./support.ts";

/** Runs `change` in a tool, and gives the context that a tool sees after a restart. */
async function afterRestart(makeContext, change) {
  const seen = [];
  const tools = [
    toolOf("change", (_, { context }) => void change(context)),
    wait,
    toolOf("look", (_, { context }) => seen.push(context)),
  ];
  const script = inOrder(calling("change"), calling("wait"), calling("look"), "Done");
  const { agent, errors } = await start(script, { tools }, () => ({ context: makeContext() }));
  const question = await agent.send("Hi");
  if (stateOf(question) !== "FAILED") await goOnAfterCrash(agent, question);
  return { seen: seen[0], errors: errors() };
}

test("what a tool changes in the run context is there after a restart, and clients in it are left alone", async () => {
  const database = new (class Database {
    queries = 0;
  })();
  const make = () => ({ database, seat: "1A", cart: { items: ["tea", "milk"] }, coupon: 5 });
  const { seen } = await afterRestart(make, (context) => {
    context.database.queries++;
    context.seat = "2B";
    context.cart.items.splice(0, 1, "rum", "ice");
    delete context.coupon;
  });
  expect(seen).toEqual({ database: { queries: 1 }, seat: "2B", cart: { items: ["rum", "ice", "milk"] } });
  expect(seen.database).toBe(database);
});

test("the context may be an instance of a class, and may hold a cycle", async () => {
  class Booking {
    seats = [];
    self = this;
  }
  const { seen } = await afterRestart(
    () => new Booking(),
    ({ seats }) => seats.push("2B"),
  );
  expect([seen instanceof Booking, seen.seats]).toEqual([true, ["2B"]]);
});

test("any JSON may become any other", async () => {
  const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.stringify(value));
  const examples = [['{"a":[1,2]}', '{"a":[1],"__proto__":{"isAdmin":true}}']];
  const property = fc.asyncProperty(json, json, async (before, after) => {
    const change = (context) => Object.assign(context, { value: JSON.parse(after) });
    const { seen } = await afterRestart(() => ({ value: JSON.parse(before) }), change);
    expect([seen.value, seen.value?.isAdmin]).toEqual([JSON.parse(after), undefined]);
  });
  await fc.assert(property, { seed: 1, numRuns: 15, examples });
});

test.each([
  ["seen", (context) => context.seen.add(1)],
  ["order.at", (context) => Object.assign(context, { order: { at: new Date() } })],
])("a change to %s, which JSON would lose, fails the task and says so", async (path, change) => {
  const { errors } = await afterRestart(() => ({ seen: new Set() }), change);
  expect(errors).toContain(`The change to context.${path} cannot be recorded`);
});

test("the usage of all calls adds up in the context, also after a restart", async () => {
  const tools = [wait, toolOf("count", (_, { usage }) => `${usage.requests} calls, ${usage.inputTokens} tokens`)];
  const script = (request) => inOrder(calling("wait"), calling("count"), request.transcript.at(-1))(request);
  const { agent } = await start(script, { tools });
  expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("result count: 2 calls, 20 tokens");
});
