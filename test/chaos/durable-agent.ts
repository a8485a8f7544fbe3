import { setTimeout as sleep } from "node:timers/promises";
import { defineAgent } from "holdfast-a2a";
import { note } from "./ledger.ts";

export default defineAgent({
  name: "durable",
  description: "Gets a quote, may wait, and places an order",
  durable: true,
  async run(task) {
    const { job, kind } = JSON.parse(task.text);
    // Each run of a step has a result of its own, so a second run cannot pass for the first.
    async function step(name: string) {
      const result = await task.step(name, async ({ key }) => {
        const result = crypto.randomUUID();
        note({ ran: name, job, key, result });
        await sleep(job % 100);
        return result;
      });
      note({ saw: name, job, result });
      return result;
    }

    const [quote] = await Promise.all([step("quote"), step("stock")]);
    if (kind === "ask" || kind === "cancel") await task.ask("Approve?");
    if (kind === "sleep") await task.sleep(200);
    if (kind === "stream") {
      await task.stream(async function* () {
        for (let chunk = 0; chunk < 3; chunk++) yield await sleep(20, `${process.pid} `);
      });
    }
    return { quote, order: await step("order") };
  },
});
