import { textOf } from "holdfast-a2a";
import { expect } from "vitest";
import { byName, eventually, served } from "./served.ts";

export const WAITS = "The task waits for someone else to answer";

/** An agent whose first question only `boss` can answer. After "more" it asks the owner too. `ann` is the owner. */
export async function approvals(options = {}) {
  const server = await served(
    {
      name: "expenses",
      description: "Pays once a manager agrees",
      durable: true,
      auth: byName,
      access: ({ caller }) => caller.id === "boss",
      async run(task) {
        if (task.text === "hi") return "Hello";
        const verdict = await task.ask("Pay this?", undefined, { to: "guest" });
        return verdict === "more" ? `Paid to ${await task.ask("Which account?")}` : `Paid: ${verdict}`;
      },
    },
    options,
  );
  const [ann, boss] = await Promise.all(["ann", "boss"].map((token) => server.client({ token })));
  /** The task of ann's that waits for boss. */
  async function asked() {
    let found;
    await eventually(async () => {
      found = (await ann.listTasks()).tasks.find(({ status }) => textOf(status.message) === "Pay this?");
      expect(found).toBeDefined();
    });
    return found;
  }
  const approve = async (verdict = "yes") => boss.send(verdict, { task: await asked() });
  return { url: server.url, ann, boss, asked, approve };
}
