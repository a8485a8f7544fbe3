import fc from "fast-check";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { agentWith, goOnAfterCrash, start, stateOf, toolOf, wait } from "./support.ts";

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
    connect = () => {};
  })();
  const make = () => ({ database, seat: "1A", cart: { items: ["tea", "milk"] }, coupon: 5 });
  const { seen } = await afterRestart(make, (context) => {
    context.database.queries++;
    context.seat = "2B";
    context.cart.items.splice(0, 1, "rum", "ice");
    delete context.coupon;
  });
  expect(seen).toEqual({ database, seat: "2B", cart: { items: ["rum", "ice", "milk"] } });
  expect([seen.database === database, database.queries]).toEqual([true, 1]);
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
  ["cart", (context) => context.cart.items.push("tea")],
  ["order.at", (context) => Object.assign(context, { order: { at: new Date() } })],
])("a change to %s, which JSON would lose, fails the task and says so", async (path, change) => {
  class Cart {
    items = [];
  }
  const { errors } = await afterRestart(() => ({ seen: new Set(), cart: new Cart() }), change);
  expect(errors).toContain(`The change to context.${path} cannot be recorded`);
});

test("the usage of all calls adds up in the context, also after a restart", async () => {
  const tools = [wait, toolOf("count", (_, { usage }) => `${usage.requests} calls, ${usage.inputTokens} tokens`)];
  const script = (request) => inOrder(calling("wait"), calling("count"), request.transcript.at(-1))(request);
  const { agent } = await start(script, { tools });
  expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("result count: 2 calls, 20 tokens");
});

test("what a tool changed before it threw is there after a restart", async () => {
  const { seen } = await afterRestart(
    () => ({ tries: 0 }),
    (context) => {
      context.tries++;
      throw new Error("The bank is closed");
    },
  );
  expect(seen).toEqual({ tries: 1 });
});

test("what a hook changes is there after a restart", async () => {
  const clerk = agentWith({ tools: [wait], instructions: ({ context }) => `Starts: ${context.starts}` });
  clerk.on("agent_start", ({ context }) => context.starts++);
  const { agent, read } = await start(inOrder(calling("wait"), "Done"), clerk, () => ({ context: { starts: 0 } }));
  await goOnAfterCrash(agent, await agent.send("Hi"));
  expect(read()[0]).toBe("system: Starts: 1");
});

test("a replay leaves alone a default that a tool has replaced", async () => {
  const defaults = { language: "en", tags: ["new"] };
  const { seen } = await afterRestart(
    () => ({ settings: defaults }),
    (context) => Object.assign(context, { settings: { language: "de", tags: [...defaults.tags, "known"] } }),
  );
  expect([seen.settings, defaults]).toEqual([
    { language: "de", tags: ["new", "known"] },
    { language: "en", tags: ["new"] },
  ]);
});

test("a replay does not undo what other tasks have done to an object that they share", async () => {
  const stock = { tea: 10 };
  const tools = [toolOf("take", (_, { context }) => context.stock.tea--), wait];
  const script = inOrder(calling("take"), calling("wait"), "Done");
  const { agent } = await start(script, { tools }, () => ({ context: { stock } }));
  const first = await agent.send("Hi");
  await agent.send("Hi");
  expect([textOf(await goOnAfterCrash(agent, first)), stock]).toEqual(["Done", { tea: 8 }]);
});
