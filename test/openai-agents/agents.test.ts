import { Handoff, handoff } from "@openai/agents";
import { textOf } from "holdfast-a2a";
import { agentAsTool } from "holdfast-a2a/openai-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calling, inOrder } from "../support/provider.ts";
import { agentWith, goOnAfterCrash, paying, payments, start, stateOf, toolOf, wait } from "./support.ts";

/** Picks a script by the name of the model. */
const byModel = (scripts) => (request) => scripts[request.model](request);

describe("handoffs", () => {
  test("may go in a circle, and neither onHandoff nor a hook is called again by a replay", async () => {
    const heard = [];
    const billing = agentWith({ name: "billing", model: "large", tools: [wait] });
    const onHandoff = ({ context }, { why }) => heard.push(`because ${Object.assign(context, { why }).why}`);
    const triage = agentWith({
      name: "triage",
      instructions: ({ context }) => `Why: ${context.why}`,
      handoffs: [handoff(billing, { onHandoff, inputType: z.object({ why: z.string() }) })],
    });
    billing.handoffs.push(triage);
    for (const each of [triage, billing]) {
      for (const event of ["agent_start", "agent_handoff", "agent_tool_end", "agent_end"])
        each.on(event, () => heard.push(`${each.name} ${event}`));
    }
    const script = inOrder(
      calling("transfer_to_billing", { why: "money" }),
      calling("wait"),
      calling("transfer_to_triage"),
      "Done",
    );
    const { agent, requests, read } = await start(script, triage);
    expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("Done");
    expect([requests.map(({ model }) => model), read()[0]]).toEqual([
      ["small", "large", "large", "small"],
      "system: Why: money",
    ]);
    expect(heard).toEqual([
      ...["triage agent_start", "because money", "triage agent_handoff"],
      ...["billing agent_start", "billing agent_tool_end", "billing agent_handoff"],
      ...["triage agent_start", "triage agent_end"],
    ]);
  });

  test("apply their inputFilter, and a replay has those that were enabled at the time", async () => {
    let isOpen = true;
    const inputFilter = (data) => ({ ...data, preHandoffItems: [], newItems: [] });
    const billing = agentWith({ name: "billing", model: "large", tools: [wait] });
    const handoffs = [handoff(billing, { inputFilter, isEnabled: () => isOpen })];
    const script = byModel({ small: () => calling("transfer_to_billing"), large: inOrder(calling("wait"), "Done") });
    const { agent, read } = await start(script, { handoffs });
    const question = await agent.send("Hi");
    isOpen = false;
    await goOnAfterCrash(agent, question);
    expect(read()).toEqual(["user: Hi", "call wait {}", "result wait: yes"]);
  });

  test("give their inputFilter the input and the run's items apart, as the SDK alone does", async () => {
    const seen = [];
    function inputFilter(data) {
      const { inputHistory, preHandoffItems, newItems } = data;
      seen.push([inputHistory.length, ...[preHandoffItems, newItems].map((items) => items.map(({ type }) => type))]);
      return data;
    }
    const handoffs = [handoff(agentWith({ name: "billing" }), { inputFilter })];
    const triage = agentWith({ tools: [toolOf("look", () => "seen")], handoffs });
    const script = inOrder(calling("look"), calling("transfer_to_billing"), "Done");
    const { agent, read, runPlainly } = await start(script, triage);
    await agent.send("Hi");
    const durably = read();
    await runPlainly(triage, [{ role: "user", content: "Hi" }]);
    expect([seen[0], durably]).toEqual([seen[1], read()]);
  });

  test("that choose their agent at run time are refused", async () => {
    const handoffs = [new Handoff(agentWith({ name: "b" }), () => agentWith({ name: "c" }))];
    const { agent, errors } = await start(() => calling("transfer_to_b"), { handoffs });
    expect([stateOf(await agent.send("Hi")), errors()]).toEqual([
      "FAILED",
      expect.stringContaining("chose another agent"),
    ]);
  });
});

test("one frozen Agent serves many tasks at once", async () => {
  const whose = toolOf("whose", (_, { context }) => context.user);
  const billing = agentWith({ name: "billing", tools: [whose] });
  const triage = agentWith({ handoffs: [billing] });
  for (const part of [whose, ...[triage, billing].flatMap((each) => [each, each.tools, each.handoffs])])
    Object.freeze(part);
  const script = (request) =>
    inOrder(calling("transfer_to_billing"), calling("whose"), request.transcript.at(-1))(request);
  const { agent } = await start(script, triage, (task) => ({ context: { user: task.text } }));
  const users = Array.from({ length: 10 }, (_, index) => `user ${index}`);
  const answers = await Promise.all(users.map(async (user) => textOf(await agent.send(user))));
  expect(answers).toEqual(users.map((user) => `result whose: ${user}`));
});

describe("an agent as a tool", () => {
  const outer = (request) =>
    inOrder(calling("cashier", { input: "Pay 50" }), `Outer: ${request.transcript.at(-1)}`)(request);
  const script = byModel({ small: outer, large: inOrder(paying(50), calling("wait"), "Paid") });

  test("by agentAsTool has steps and approvals of its own, and only the outer agent's words are shown", async () => {
    const { pay, amounts } = payments({ needsApproval: true });
    const cashier = agentWith({ name: "cashier", model: "large", tools: [pay, wait] });
    const { agent, requests } = await start(script, { tools: [agentAsTool(cashier, { toolDescription: "Pays" })] });
    const waiting = await goOnAfterCrash(agent, await agent.send("Hi"), { approved: true });
    expect(textOf(await goOnAfterCrash(agent, waiting))).toBe("Outer: result cashier: Paid");
    expect([amounts(), requests.length, requests[1].transcript]).toEqual([[50], 5, ["user: Pay 50"]]);
  });

  test("by agentAsTool leaves its changes in the run context", async () => {
    const note = toolOf("note", (_, { context }) => context.notes.push("noted"));
    const tools = [agentAsTool(agentWith({ name: "clerk", model: "large", tools: [note] })), wait];
    const small = inOrder(calling("clerk", { input: "Note" }), calling("wait"), "Done");
    const instructions = ({ context }) => context.notes.join();
    const options = () => ({ context: { notes: ["first"] } });
    const { agent, read } = await start(
      byModel({ small, large: inOrder(calling("note"), "Done") }),
      { tools, instructions },
      options,
    );
    await goOnAfterCrash(agent, await agent.send("Hi"));
    expect(read()[0]).toBe("system: first,noted");
  });

  test.each([{}, { onStream() {} }])("by the SDK's asTool(%j) is retried and counted as a model", async (options) => {
    const replies = ["Paid", { status: 503 }];
    const tools = [agentWith({ name: "cashier", model: "large" }).asTool(options)];
    const { agent, steps } = await start(byModel({ small: outer, large: () => replies.pop() }), { tools });
    const task = await agent.send("Hi");
    expect(textOf(task)).toBe("Outer: result cashier: Paid");
    expect((await steps(task)).flatMap(({ usage = [] }) => usage.map(({ model }) => model))).toEqual([
      "small",
      "large",
      "small",
    ]);
  });

  test.each([
    ["agentAsTool", (cashier) => agentAsTool(cashier)],
    ["asTool", (cashier) => cashier.asTool({})],
  ])("by %s fails the task with its provider's error, of which no model hears", async (_, asTool) => {
    const tools = [asTool(agentWith({ name: "cashier", model: "large" }))];
    const small = (request) => (request.transcript.includes("user: Why?") ? "Sorry" : outer(request));
    const { agent, read, errors } = await start(
      byModel({ small, large: () => ({ status: 400 }) }),
      { tools },
      {},
      { conversational: true },
    );
    const chat = agent.conversation();
    expect(stateOf(await chat.send("Hi"))).toBe("FAILED");
    await chat.send("Why?");
    expect(read().join()).not.toContain("provider-secret");
    expect(errors()).toContain("provider-secret");
  });

  test("by asTool with a model object keeps its provider's error from the outer model", async () => {
    const make = async (models) => ({
      tools: [agentWith({ name: "cashier", model: await models.getModel("large") }).asTool({})],
    });
    const { agent } = await start(byModel({ small: outer, large: () => ({ status: 400 }) }), make);
    expect(textOf(await agent.send("Hi"))).toMatch(/Please try again\.$/);
  });

  test.each([
    ["a model's name", true, {}],
    ["a model's name and its own context", true, { runOptions: { context: {} } }],
    ["a model object", false, {}],
  ])("by the SDK's asTool, with tools and %s, is refused before a tool runs", async (_, isName, options) => {
    const { pay, paid } = payments();
    async function make(models) {
      const model = isName ? "large" : await models.getModel("large");
      return { tools: [agentWith({ name: "cashier", model, tools: [pay] }).asTool(options)] };
    }
    const { agent, errors } = await start(script, make);
    expect([stateOf(await agent.send("Hi")), paid]).toEqual(["FAILED", []]);
    expect(errors()).toContain("use agentAsTool");
  });

  test.each([false, true])("and with both of its own, once it has run (needsApproval: %s)", async (needsApproval) => {
    async function make(models) {
      const tools = [payments({ needsApproval }).pay];
      const cashier = agentWith({ name: "cashier", model: await models.getModel("large"), tools });
      return { tools: [cashier.asTool({ runOptions: { context: {} } })] };
    }
    const { agent, errors } = await start(byModel({ small: outer, large: inOrder(paying(50), "Paid") }), make);
    expect([stateOf(await agent.send("Hi")), errors()]).toEqual(["FAILED", expect.stringContaining("use agentAsTool")]);
  });
});
