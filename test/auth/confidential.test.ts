import { apiKey, textOf } from "holdfast-a2a";
import { expect, test, vi } from "vitest";
import { durable, start, stateOf } from "../agent/support.ts";
import { BINDINGS, byName, collect, eventually, gate, onManualClock, served } from "../support/served.ts";

const SECRET = "fraud score";
const access = ({ caller }) => caller.id === "boss";
const ask = (task, round) => task.ask(`Pay ${round}?`, undefined, { to: "guest", confidential: `${SECRET} ${round}` });
const agentOf = (run, more = {}) => durable(run, { auth: byName, access, ...more });
const twice = agentOf(async (task) => `${await ask(task, 1)} ${await ask(task, 2)}`);
const whole = (round) => `Pay ${round}?\n${SECRET} ${round}`;
const questionsIn = (events) => events.map(textOf).filter((text) => text.startsWith("Pay"));

test.each(BINDINGS)(
  "over %s, a guest reads what is confidential in a question, and the owner never does",
  async (binding) => {
    const server = await served(twice);
    const [ann, boss] = await Promise.all(["ann", "boss"].map((token) => server.client({ token, binding })));
    const task = await ann.send("go");
    const { id } = task;
    const streams = [ann, boss].map((client) => client.subscribeToTask({ id })[Symbol.asyncIterator]());
    const opening = await Promise.all(streams.map(async (stream) => (await stream.next()).value));
    const first = await boss.getTask({ id, historyLength: 0 });
    const second = await boss.send("yes", { task: first });
    const meanwhile = [await ann.getTask({ id }), await ann.listTasks()];
    await boss.send("sure", { task: second });
    const [owners, guests] = await Promise.all(streams.map(collect));

    expect([first, second].map(textOf)).toEqual([whole(1), whole(2)]);
    expect(questionsIn([opening[1], ...guests])).toEqual([whole(1), whole(2)]);
    expect(questionsIn([opening[0], ...owners])).toEqual(["Pay 1?", "Pay 2?"]);
    expect(JSON.stringify([task, opening[0], owners, meanwhile, await ann.getTask({ id })])).not.toContain(SECRET);
    expect(JSON.stringify(await server.inspect(id))).toContain(SECRET);
  },
);

test("a guest's stream of its answer has the next question whole", async () => {
  const agent = start(twice, { token: "ann" });
  const task = await agent.send("go");
  expect(questionsIn(await collect(agent.as({ token: "boss" }).stream("yes", { task })))).toEqual([whole(2)]);
});

test("so has a guest's send that waits while the task sleeps", async () => {
  const asleep = gate();
  async function run(task) {
    await ask(task, 1);
    asleep.open();
    await task.sleep("1h");
    return ask(task, 2);
  }
  const agent = start(agentOf(run), { token: "ann" });
  const second = agent.as({ token: "boss" }).send("yes", { task: await agent.send("go") });
  await asleep.opened;
  await agent.advance("1h");
  expect(textOf(await second)).toBe(whole(2));
});

test("the owner's webhooks do not have it", async () => {
  const post = vi.fn(async () => 200);
  const { client, clock } = onManualClock(twice, post);
  await client("ann").send("go", { webhook: "https://hooks.test/" });
  await eventually(async () => {
    await clock.advance(1000);
    expect(JSON.stringify(post.mock.calls)).toContain("Pay 1?");
  });
  expect(JSON.stringify(post.mock.calls)).not.toContain(SECRET);
});

test("nor has an owner who comes back under another scheme", async () => {
  const agent = start({ ...twice, auth: [byName, apiKey((id) => ({ id }))], access: () => true });
  const { id } = await agent.as({ token: "ann" }).send("go");
  const read = async (key) => textOf(await agent.as({ headers: { "x-api-key": key } }).getTask({ id }));
  expect([await read("ann"), await read("boss")]).toEqual(["Pay 1?", whole(1)]);
});

test("access can decide by it", async () => {
  const agent = start({ ...twice, access: ({ task }) => textOf(task) === whole(1) }, { token: "ann" });
  const task = await agent.send("go");
  await agent.as({ token: "boss" }).send("yes", { task });
  await expect(agent.as({ token: "boss" }).getTask({ id: task.id })).rejects.toMatchObject({
    code: "TASK_NOT_FOUND",
  });
});

test("it stays while the task is held", async () => {
  const waiting = (name) =>
    agentOf(async (task) => {
      await task.step(name, () => 1);
      await Promise.all([ask(task, 1), task.sleep("1h")]);
    });
  const agent = start(waiting("old"), { token: "ann" });
  const { id } = await agent.send("go");
  await agent.crash(waiting("new"));
  await agent.advance("1h");
  const read = async (token) => textOf(await agent.as({ token }).getTask({ id }));
  await eventually(async () => expect(await read("boss")).toMatch(/is held.*\nPay 1\?\nfraud score 1$/s));
  expect(await read("ann")).toMatch(/is held.*\nPay 1\?$/s);
  await agent.crash(waiting("old"));
  await eventually(async () => expect(await read("boss")).toBe(whole(1)));
});

test("an answer does not count for a question whose confidential part a deploy has changed", async () => {
  const asking = (confidential) => agentOf((task) => task.ask("Pay?", undefined, { to: "guest", confidential }));
  const agent = start(asking("50"), { token: "ann" });
  const task = await agent.send("go");
  await agent.crash(asking("5000"));
  expect(textOf(await agent.as({ token: "boss" }).send("yes", { task }))).toBe("Pay?\n5000");
});

test("a question to the owner cannot have one", async () => {
  const agent = start(durable((task) => task.ask("Pay?", undefined, { confidential: SECRET })));
  const task = await agent.send("go");
  expect([stateOf(task), JSON.stringify(task).includes(SECRET)]).toEqual(["FAILED", false]);
  expect(agent.logs.find(({ err }) => err).err.message).toContain('needs to: "guest"');
});
