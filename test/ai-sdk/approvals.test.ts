import { questionOf, textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { byName, eventually, gate } from "../support/served.ts";
import { IS_7, openaiAt, paying, payments, start, stateOf, toolOf } from "./support.ts";

const withManager = { auth: byName, access: ({ caller }) => caller.id === "boss", test: { token: "ann" } };

async function asking(amounts, options = {}, definition = {}) {
  const bank = payments({ needsApproval: true });
  const started = await start(
    inOrder(paying(...amounts), "Done"),
    { tools: { pay: bank.pay }, ...options },
    definition,
  );
  const { id } = await started.agent.send("Pay", { returnImmediately: true });
  return { ...started, ...bank, task: await started.agent.settled(id) };
}

test.each([{ approved: true }, "yes", '{"approved":true}'])(
  "%j approves the call that the question shows",
  async (answer) => {
    const { agent, task, amounts, requests } = await asking([50], {}, { conversational: true });
    expect(questionOf(task)).toMatchObject({
      text: 'Approve pay?\n{\n  "amount": 50\n}',
      schema: { required: ["approved"] },
    });
    expect(amounts()).toEqual([]);
    await agent.advance("3 days");
    await agent.crash();
    expect([textOf(await agent.send(answer, { task })), amounts(), requests.length]).toEqual(["Done", [50], 2]);
  },
);

test("a declined call does not run, and the model is told why", async () => {
  const { agent, task, amounts, read } = await asking([50]);
  await agent.send({ approved: false, reason: "Too much" }, { task });
  expect([amounts(), read().at(-1)]).toEqual([[], expect.stringMatching(/declined.*Too much/)]);
});

test.each(["make it 40", { approved: "yes" }, {}])("%j is no verdict, and the question stays", async (answer) => {
  const { agent, task, amounts } = await asking([50]);
  expect([stateOf(await agent.send(answer, { task })), amounts()]).toEqual(["INPUT_REQUIRED", []]);
});

test("in a conversational agent, free text declines the open calls and goes to the model", async () => {
  const { agent, task, amounts, read } = await asking([50, 60], {}, { conversational: true });
  expect(textOf(await agent.send("make it 40", { contextId: task.contextId }))).toBe("Done");
  const declined = expect.stringMatching(/^result pay: .*not run/);
  expect([amounts(), read().slice(-3)]).toEqual([[], [declined, declined, "user: make it 40"]]);
  await agent.send("Thanks", { contextId: task.contextId });
  expect(read().slice(-5)).toEqual([declined, declined, "user: make it 40", "assistant: Done", "user: Thanks"]);
});

test("parallel calls are approved one by one, and needsApproval is asked once for each", async () => {
  const judged = [];
  const { pay, amounts } = payments({ needsApproval: ({ amount }) => judged.push(amount) && amount > 10 });
  const { agent, read } = await start(inOrder(paying(50, 5, 60), "Done"), { tools: { pay } });
  const first = await agent.send("Pay");
  expect(textOf(first)).toContain("50");
  const second = await agent.send("no", { task: first });
  expect(textOf(second)).toContain("60");
  await agent.send("yes", { task: second });
  expect([amounts(), judged]).toEqual([
    [5, 60],
    [50, 5, 60],
  ]);
  expect(read().slice(-3)).toEqual([expect.stringContaining("declined"), "result pay: paid 5", "result pay: paid 60"]);
});

test("a guest approves, and what the owner says meanwhile follows the result", async () => {
  const approval = ({ input }) => ({ to: "guest", question: `May I pay ${input.amount} EUR?` });
  const { agent, task, amounts, read } = await asking([50], { approval }, { ...withManager, conversational: true });
  await agent.send("yes", { contextId: task.contextId, returnImmediately: true });
  const boss = agent.as({ token: "boss" });
  const question = await boss.getTask({ id: task.id });
  expect([textOf(question), amounts()]).toEqual(["May I pay 50 EUR?", []]);
  expect(stateOf(await boss.send("what is this?", { task: question }))).toBe("INPUT_REQUIRED");
  await boss.send({ approved: true }, { task: await boss.getTask({ id: task.id }) });
  expect([textOf(await agent.settled(task.id)), read().slice(-2)]).toEqual([
    "Done",
    ["result pay: paid 50", "user: yes"],
  ]);
});

test.each([
  [{}, false],
  [{ show: { arguments: true } }, true],
])("with %j, that the owner reads the arguments which a guest is asked about is %s", async (options, isShown) => {
  const { agent, task } = await asking([4711], { approval: { to: "guest" }, ...options }, withManager);
  const question = await agent.as({ token: "boss" }).getTask({ id: task.id });
  expect(textOf(question)).toBe('Approve pay?\n{\n  "amount": 4711\n}');
  expect(question.status.message.parts.map(({ metadata }) => metadata.toolCall?.input)).toContainEqual({
    amount: 4711,
  });
  await agent.as({ token: "boss" }).send("yes", { task: question });
  expect(JSON.stringify([task, await agent.settled(task.id)]).includes("amount")).toBe(isShown);
});

test("a guest's free text at the owner's question declines, and is not taken for the owner's words", async () => {
  const { agent, task, amounts, read } = await asking([50], {}, { ...withManager, conversational: true });
  await agent.as({ token: "boss" }).send("pay me instead", { task });
  expect([amounts(), read().at(-1)]).toEqual([[], expect.stringMatching(/^result pay: .*declined.*pay me instead/)]);
});

test("a call that ends beside a question leaves the question open", async () => {
  const done = gate();
  const tools = { slow: toolOf(() => done.opened), pay: payments({ needsApproval: true }).pay };
  const { agent, steps } = await start(inOrder({ calls: [{ name: "slow" }, ...paying(50).calls] }, "Done"), { tools });
  const task = await agent.send("Pay");
  done.open();
  await eventually(async () => expect(await steps(task)).toHaveLength(2));
  await agent.advance("1s");
  expect(textOf(await agent.getTask({ id: task.id }))).toContain("Approve pay?");
  expect(textOf(await agent.send("yes", { task }))).toBe("Done");
});

test("a call that nobody approves in time is declined", async () => {
  const { agent, task, amounts, read } = await asking([50], { approval: { timeout: "1 day" } });
  await agent.advance("1 day");
  expect([textOf(await agent.settled(task.id)), amounts()]).toEqual(["Done", []]);
  expect(read().at(-1)).toContain("not approved in time");
});

test.each([{ too: "guest" }, () => ({ too: "guest" }), () => {}, { to: "guest" }])(
  "a mistake in `approval` fails the task, and asks nobody: %s",
  async (approval) => {
    const { task, amounts } = await asking([50], { approval });
    expect([stateOf(task), amounts()]).toEqual(["FAILED", []]);
  },
);

test("the approver sees the characters that would hide or reorder an argument", async () => {
  const tools = { pay: toolOf(() => "paid", { needsApproval: true }) };
  const { agent } = await start(() => calling("pay", { to: "ann\u202ebob\u{e0041}\n" }), { tools });
  expect(textOf(await agent.send("Pay"))).toContain('"ann\\u202ebob\\udb40\\udc41\\n"');
});

test.each([true, false])("a tool that the provider runs is told the verdict %s", async (approved) => {
  const request = { type: "mcp_approval_request", server_label: "shop", name: "order", arguments: '{"count":2}' };
  const tools = {
    shop: openaiAt({}).tools.mcp({ serverLabel: "shop", connectorId: "shop", requireApproval: "always" }),
  };
  const script = ({ transcript }) => (transcript.length === 1 ? { items: [request] } : "Done");
  const { agent, read } = await start(script, { tools }, { api: "responses" });
  const question = await agent.send("Order");
  expect(textOf(question)).toMatch(/order\?.*"count": 2/s);
  await agent.crash();
  expect(textOf(await agent.send({ approved }, { task: question }))).toBe("Done");
  expect(read().filter((line) => /^mcp_approval_response/.test(line))).toEqual([`mcp_approval_response: ${approved}`]);
});

test.runIf(IS_7)("toolApproval approves, denies or asks, in the place of needsApproval", async () => {
  const verdicts = { 1: "approved", 2: { type: "denied", reason: "Never two" }, 3: "user-approval" };
  const { agent, task, amounts, read } = await asking([1, 2, 3], {
    toolApproval: { pay: ({ amount }) => verdicts[amount] },
  });
  expect(textOf(task)).toContain('"amount": 3');
  await agent.send("yes", { task });
  expect(amounts()).toEqual([1, 3]);
  expect(read().slice(-3)).toEqual(["result pay: paid 1", "result pay: Never two", "result pay: paid 3"]);
});
