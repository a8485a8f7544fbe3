import { apiKey, textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { echo } from "../support/served.ts";
import { dataOf, message, ON_A_TASK, outcome, spelledOut, WEBHOOK } from "./support.ts";

function start(fields) {
  const agent = testAgent({ ...echo, auth: spelledOut, ...fields });
  onTestFinished(agent.close);
  return { ...agent, as: (token) => agent.as({ token }) };
}

describe("The access hook", () => {
  const access = ({ caller, action }) => caller.id === "boss" && action !== "cancel";
  const asking = { access, run: (task) => task.needInput("?") };

  test("lets an approver answer, who shows up as the answer's caller", async () => {
    const run = async (task) =>
      [task.caller.id, (await task.ask("Approve?", undefined, { details: true })).caller.id].join();
    const { as } = start({ access, durable: true, run });
    const { id } = await as("alice").send("buy");
    expect(await outcome(as("bob").send("yes", { taskId: id }))).toBe("TASK_NOT_FOUND");
    expect(textOf(await as("boss").send("yes", { taskId: id }))).toBe("alice,boss");
  });

  const askGuest = (task) => task.ask("Approve?", undefined, { to: "guest" });

  test("keeps a question to a guest from the owner, even one who may answer others'", async () => {
    const { as } = start({ access: () => true, durable: true, run: askGuest });
    const task = await as("boss").send("buy");
    expect(await outcome(as("boss").send("mine", { task }))).toBe("PERMISSION_DENIED");
    expect(textOf(await as("deputy").send("yes", { task }))).toBe("yes");
  });

  test("keeps a question to a guest from an owner who comes back under another scheme", async () => {
    const auth = [spelledOut, apiKey((id) => ({ id }))];
    const agent = testAgent({ ...echo, auth, access: () => true, durable: true, run: askGuest });
    onTestFinished(agent.close);
    const task = await agent.as({ token: "boss" }).send("buy");
    expect(await outcome(agent.as({ headers: { "x-api-key": "boss" } }).send("mine", { task }))).toBe(
      "PERMISSION_DENIED",
    );
    expect(textOf(await agent.as({ headers: { "x-api-key": "deputy" } }).send("yes", { task }))).toBe("yes");
  });

  test("is needed for a question to a guest", async () => {
    const { as, logs } = start({ durable: true, run: askGuest });
    expect((await as("alice").send("buy")).status.state).toBe("TASK_STATE_FAILED");
    expect(logs.find(({ err }) => err).err.message).toMatch(/Give the agent access/);
  });

  test("opens only the actions that it allows, and never lists or webhooks", async () => {
    const { as } = start(asking);
    const { id } = await as("alice").send("a");
    await as("alice").createTaskPushNotificationConfig({ ...WEBHOOK, taskId: id });
    const hooked = { message: message({ taskId: id }), configuration: { taskPushNotificationConfig: WEBHOOK } };
    expect(await outcome(as("boss").sendMessage(hooked))).toBe("PERMISSION_DENIED");
    const allowed = [];
    for (const [name, act] of Object.entries(ON_A_TASK))
      if ((await outcome(act(as("boss"), id))) !== "TASK_NOT_FOUND") allowed.push(name);
    expect(allowed).toEqual(["getTask", "subscribeToTask", "sendMessage", "sendStreamingMessage"]);
    expect((await as("boss").listTasks({})).tasks).toEqual([]);
  });

  test("is told which scheme vouches for each of the two", async () => {
    const seen = [];
    const auth = [spelledOut, apiKey((id) => ({ id, scheme: "bearer" }))];
    const agent = testAgent({
      ...echo,
      auth,
      access: ({ caller, owner }) => void seen.push(caller.scheme, owner.scheme),
    });
    onTestFinished(agent.close);
    const { id } = await agent.as({ token: "alice" }).send("a");
    await outcome(agent.as({ headers: { "x-api-key": "alice" } }).getTask({ id }));
    expect(seen).toEqual(["apiKey", "bearer"]);
  });

  test("does not reach into another tenant", async () => {
    const { as } = start(asking);
    const { id } = await as("alice@acme").send("a");
    const read = (token, tenant?) => outcome(as(token).getTask({ id, tenant }));
    expect([await read("boss@acme"), await read("boss@globex"), await read("boss", "acme")]).toEqual([
      "OK",
      "TASK_NOT_FOUND",
      "TASK_NOT_FOUND",
    ]);
  });

  test.each([false, true])("gives a guest's turn nobody's memory (durable: %s)", async (durable) => {
    const run = async (task) =>
      task.text === "ask"
        ? task.needInput("?")
        : { seen: [...(await task.earlierTasks()), ...(await task.referencedTasks())].length };
    const { as } = start({ access, durable, run });
    const earlier = await as("alice").send("secret", { contextId: "chat" });
    await as("boss").send("secret", { contextId: "chat" });
    const { id } = await as("alice").send("ask", { contextId: "chat" });
    expect(dataOf(await as("boss").send("tell", { taskId: id, referenceTaskIds: [earlier.id] }))).toEqual({ seen: 0 });
  });

  test("is asked again when a guest repeats an answer", async () => {
    let invited = true;
    const { as } = start({ ...asking, access: () => invited });
    const answer = { message: message({ taskId: (await as("alice").send("a")).id }) };
    await as("boss").sendMessage(answer);
    invited = false;
    expect(await outcome(as("boss").sendMessage(answer))).toBe("TASK_NOT_FOUND");
  });
});

describe("A skill's own handler", () => {
  const refund = { id: "refund", description: "Refunds", scopes: ["refund"], run: (task) => task.needInput("refund") };
  const agent = { skills: [refund], run: (task) => task.needInput("agent") };
  const metadata = { skillId: "refund" };

  test.each([
    ["the message's metadata", { message: message({ metadata }) }],
    ["the request's metadata", { message: message(), metadata }],
    ["a data part", { message: message({ parts: [{ text: "a" }, { data: metadata }] }) }],
  ])("is selected by %s, ahead of reply, for those with its scopes", async (_, request) => {
    const { as } = start({ ...agent, reply: () => "reply" });
    expect(await outcome(as("bob").sendMessage(request))).toBe("PERMISSION_DENIED");
    expect((await as("bob").listTasks({})).tasks).toEqual([]);
    expect(textOf((await as("bob+refund").sendMessage(request)).task)).toBe("refund");
  });

  test("is fixed by the first message, and needs its scopes on every turn", async () => {
    const { as } = start(agent);
    const plain = await as("bob").send("a");
    expect(textOf(await as("bob").send("a", { taskId: plain.id, metadata }))).toBe("agent");
    const { id } = await as("bob+refund").send("a", { metadata });
    expect(textOf(await as("bob+refund").send("a", { taskId: id }))).toBe("refund");
    expect(await outcome(as("bob").send("a", { taskId: id }))).toBe("PERMISSION_DENIED");
  });

  test("holds a waiting task when it is gone from the agent", async () => {
    const { as, crash, advance } = start(agent);
    const { id } = await as("bob+refund").send("a", { metadata });
    await crash({ ...echo, auth: spelledOut });
    await as("bob").send("a", { taskId: id, returnImmediately: true });
    await advance(0);
    expect(textOf((await as("bob").getTask({ id })).status.message)).toContain("no longer has the skill refund");
  });
});
