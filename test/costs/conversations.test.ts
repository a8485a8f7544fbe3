import { chatTurns } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { durable, plain } from "../agent/support.ts";
import { countingStore, overriding, replica } from "./support.ts";

describe.each([
  ["plain", plain],
  ["durable", durable],
])("A turn of a %s agent", (_, kind) => {
  it.each([undefined, () => "A summary"])("reads only the two ends of a long conversation (%o)", async (summarize) => {
    const counting = await countingStore();
    let heads = 0;
    const store = overriding(counting.store, {
      async list(query) {
        const page = await counting.store.list(query);
        heads += page.length;
        return page;
      },
    });
    let said;
    async function run(task) {
      if (task.text === "read") said = (await chatTurns(task, { budget: 200, summarize })).map((turn) => turn.content);
      return "ok";
    }
    const chat = (await replica(kind(run), store)).client.conversation();
    let turns = 0;
    async function costAfter(length) {
      while (turns < length) await chat.send(`turn ${turns++}`);
      await chat.send("read");
      heads = 0;
      return { ...(await counting.readBy(() => chat.send("read"))), heads };
    }
    const [short, long] = [await costAfter(120), await costAfter(600)];
    expect([said[0], said.at(-5)]).toEqual(["turn 0", "turn 599"]);
    expect(long.rows).toBeLessThan(2 * short.rows);
    expect(long.heads).toBeLessThan(2 * short.heads);
  });
});
