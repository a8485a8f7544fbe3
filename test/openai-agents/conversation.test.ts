import { textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { gate } from "../support/served.ts";
import { APIS, agentWith, paying, payments, start, stateOf, toolOf } from "./support.ts";

describe.each(APIS)("through the %s API", (api) => {
  test("after a failed turn the model knows the request, the handoff, and that the tool has run", async () => {
    const { pay, amounts } = payments();
    const handoffs = [agentWith({ name: "billing", tools: [pay] })];
    const replies = [
      calling("transfer_to_billing"),
      { reasoning: "Hm", text: "Paying.", ...paying(50) },
      { status: 400 },
    ];
    const { agent, read } = await start(() => replies.shift() ?? "It is paid", { handoffs }, {}, { api });
    const chat = agent.conversation();
    expect(stateOf(await chat.send("Pay 50"))).toBe("FAILED");
    expect([textOf(await chat.send("Try again")), amounts()]).toEqual(["It is paid", [50]]);
    expect(read()).toEqual([
      ...["user: Pay 50", "call transfer_to_billing {}", 'result transfer_to_billing: {"assistant":"billing"}'],
      ...["assistant: Paying.", 'call pay {"amount":50}', "result pay: paid 50"],
      ...[expect.stringMatching(/^assistant: .*failed/), "user: Try again"],
    ]);
  });

  test("files reach the model, also on later turns", async () => {
    const { agent, requests } = await start(() => "Seen", {}, {}, { api });
    const raw = new Uint8Array([1, 2, 3]);
    const chat = agent.conversation();
    const note = { raw: new TextEncoder().encode("Urgent"), mediaType: "text/plain", filename: "note.txt" };
    await chat.send([
      { text: "Look" },
      { raw, mediaType: "image/png" },
      { raw, mediaType: "application/pdf", filename: "a.pdf" },
      note,
    ]);
    await chat.send("Again");
    expect(requests).toHaveLength(2);
    for (const { body } of requests)
      expect(JSON.stringify(body)).toMatch(
        /Look.*data:image\/png;base64,AQID.*data:application\/pdf;base64,AQID.*a\.pdf.*Urgent/,
      );
  });

  test("a message sent while a tool runs comes after that tool's result, and maxTurns still counts", async () => {
    const [begun, sent] = [gate(), gate()];
    const tools = [toolOf("look", async () => begun.open() ?? (await sent.opened) ?? "seen")];
    const { agent, requests } = await start(
      () => calling("look"),
      { tools },
      { maxTurns: 3 },
      { api, conversational: true },
    );
    const { id, contextId } = await agent.send("Look", { returnImmediately: true });
    await begun.opened;
    await agent.send("It was the 3rd", { contextId, returnImmediately: true });
    sent.open();
    expect([stateOf(await agent.settled(id)), requests.length]).toEqual(["FAILED", 3]);
    expect(requests[2].transcript).toEqual([
      ...["user: Look", "call look {}", "result look: seen"],
      ...["user: It was the 3rd", "call look {}", "result look: seen"],
    ]);
  });

  test("free text at an approval declines the call and goes to the model", async () => {
    const { pay, paid } = payments({ needsApproval: true });
    const { agent, read } = await start(
      inOrder(paying(50), "Noted"),
      { tools: [pay] },
      {},
      { api, conversational: true },
    );
    const chat = agent.conversation();
    await chat.send("Pay");
    expect([textOf(await chat.send("Make it 40")), paid]).toEqual(["Noted", []]);
    expect(read().slice(-2)).toEqual([expect.stringMatching(/^result pay: .*not run/), "user: Make it 40"]);
  });

  test("a provider that numbers each turn's calls from the start loses none of them", async () => {
    const { pay, amounts } = payments();
    function script({ transcript }) {
      const [, amount] = /^user: (\d+)/.exec(transcript.at(-1)) ?? [];
      return amount ? { calls: [{ id: "call_0", name: "pay", input: { amount: Number(amount) } }] } : "Done";
    }
    const { agent, read } = await start(script, { tools: [pay] }, {}, { api });
    const chat = agent.conversation();
    for (const text of ["1", "2", "3"]) await chat.send(text);
    expect([amounts(), read().filter((line) => line.startsWith("result"))]).toEqual([
      [1, 2, 3],
      [1, 2, 3].map((amount) => `result pay: paid ${amount}`),
    ]);
  });
});

test("a later turn knows what a hosted MCP server has done", async () => {
  const items = [{ type: "mcp_call", server_label: "crm", name: "erase", arguments: "{}", output: "Erased" }];
  const { agent, read } = await start(inOrder({ items, text: "Done" }, "Yes"));
  const chat = agent.conversation();
  await chat.send("Erase it");
  await chat.send("Did you?");
  expect(read()[1]).toMatch(/^assistant: .*erase.*was called/);
});

test("after a cancel at its approval, the model knows that a call was not run", async () => {
  const { agent, read } = await start(inOrder(paying(50), "No"), { tools: [payments({ needsApproval: true }).pay] });
  const { id, contextId } = await agent.send("Pay");
  await agent.cancelTask({ id });
  await agent.send("Did you?", { contextId });
  expect(read()[2]).toMatch(/^result pay: The call was not run/);
});
